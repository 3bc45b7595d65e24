"""`Publisher`, beside confluent-kafka sending the same table as JSON rows. Both wait until the broker has it all."""

from collections.abc import Iterator
from functools import partial

import confluent_kafka
import msgspec
import numpy as np
import pandas as pd

from benchmarks.feed import table_of
from benchmarks.fleet import fleet_of
from benchmarks.speed.timing import Bench, Result, compared, in_turns, timed
from interwoven import Publisher

SINGLES = 10_000


def results(bench: Bench) -> Iterator[Result]:
    with fleet_of(bench.bootstrap, "publishing", 0, learned=False) as fleet, Publisher(fleet.settings) as publisher:
        options = {"bootstrap.servers": bench.bootstrap, "enable.idempotence": True, "queue.buffering.max.messages": 0}
        producer, topic = confluent_kafka.Producer(options), fleet.settings.topics.readings

        def by_publisher(frame: pd.DataFrame) -> None:
            publisher.send_frame(frame, "pump")
            publisher.flush()

        def by_confluent(frame: pd.DataFrame) -> None:
            sensors, times = list(frame.columns), np.datetime_as_string(frame.index.values, "s", "UTC").tolist()
            for time, row in zip(times, frame.to_numpy(), strict=True):
                reading = {"asset": "pump", "time": time, "values": dict(zip(sensors, row.tolist(), strict=True))}
                producer.produce(topic, msgspec.json.encode(reading), b"pump")
            producer.flush()

        for rows in (1000, 50_000, 500_000):
            frame = table_of(rows, bench.seed)
            own, peer = in_turns(bench.laps, *(timed(partial(send, frame)) for send in (by_publisher, by_confluent)))
            yield compared(f"`Publisher.send_frame`, {rows:,} rows / confluent-kafka", own, peer, 2)

        readings = list(table_of(SINGLES, bench.seed).to_dict("index").items())

        def singly_by_publisher() -> None:
            for time, values in readings:
                publisher.send("pump", time, values)  # type: ignore[arg-type]
            publisher.flush()

        def singly_by_confluent() -> None:
            for time, values in readings:
                reading = {"asset": "pump", "time": time.isoformat(), "values": values}  # type: ignore[attr-defined]
                producer.produce(topic, msgspec.json.encode(reading), b"pump")
            producer.flush()

        own, peer = in_turns(bench.laps, timed(singly_by_publisher, SINGLES), timed(singly_by_confluent, SINGLES))
        yield compared("`Publisher.send`, a row / confluent-kafka", own, peer)
