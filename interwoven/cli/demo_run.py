"""The demo's script: a week of learning in a few seconds, then faults at a pace that can be followed."""

import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import NamedTuple

from msgspec import structs
from prometheus_client import CollectorRegistry

from interwoven.cli.demo_view import Scene, showing
from interwoven.consumers.exporter import registry_of, worker_registry
from interwoven.consumers.server import MetricsServer
from interwoven.consumers.tally import Tally
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.engine import Engine
from interwoven.producers.simulator.faults import Fault
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.block import Block
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import DAY, HOUR, MINUTE

ASSETS, STEP, SEED = 4, MINUTE, 1

# The default learning period passes in this many ticks of a tenth of a second; after it, a tick is this many frames.
WEEK, TICK, LEARNING_TICKS, FRAMES_A_TICK = 7 * DAY, 0.1, 40, 4

FAULTS = {
    Fault("pump-2", "bias", "discharge_pressure", WEEK + 1 * HOUR): "its discharge pressure sensor starts to read high",
    Fault("compressor-1", "friction", None, WEEK + 4 * HOUR): "a bearing starts to fail",
    Fault("pump-1", "stuck", "flow", WEEK + 7 * HOUR, 4 * HOUR): "its flow meter sticks for four hours",
}


class Pipeline(NamedTuple):
    assets: Callable[[], list[Asset]]
    registry: CollectorRegistry
    send: Callable[[list[Block]], None]


def run_demo(settings: Settings, seconds: float) -> None:
    ticks = round(seconds / TICK)
    # It starts at a midnight far enough back that no reading is from the future.
    start = (time.time_ns() // 1000 - WEEK - ticks * FRAMES_A_TICK * STEP) // DAY * DAY
    plant = Plant(ASSETS, start, STEP, SEED, list(FAULTS))
    with MetricsServer(settings) as server, (_on_kafka if settings.bootstrap else _in_process)(settings) as pipeline:
        server.start(pipeline.registry)
        with showing(Scene(plant, pipeline.assets, FAULTS, server.url)) as refresh:
            for tick in range(ticks):
                began = time.monotonic()
                pipeline.send(
                    list(plant.advance(WEEK // STEP // LEARNING_TICKS if tick < LEARNING_TICKS else FRAMES_A_TICK))
                )
                refresh()
                time.sleep(max(began + TICK - time.monotonic(), 0))


@contextmanager
def _in_process(settings: Settings) -> Iterator[Pipeline]:
    engine, tally = Engine(settings), Tally()

    def assets() -> list[Asset]:
        return list(engine.roster.by_name.values())

    yield Pipeline(
        assets,
        registry_of(assets, tally, settings),
        lambda blocks: tally.add(len(blocks), engine.process_blocks(blocks, time.time_ns() // 1000)),
    )


@contextmanager
def _on_kafka(settings: Settings) -> Iterator[Pipeline]:
    """On topics of its own, removed afterwards, so that it can neither take nor feed a real worker's partitions."""
    from interwoven.consumers.worker import Worker
    from interwoven.producers.publisher import Publisher
    from interwoven.producers.topics import create_topics, delete_topics

    settings, stop = structs.replace(settings, topic_prefix=f"interwoven-demo-{secrets.token_hex(3)}"), Event()
    create_topics(settings, partitions=2)
    print(f"Using topics {settings.topic_prefix}.* on {settings.bootstrap} until the demo ends", flush=True)
    try:
        worker, sent = Worker(settings), 0
        with ThreadPoolExecutor(1) as thread:
            working = thread.submit(worker.run, stop)
            try:
                with Publisher(settings) as publisher:

                    def send(blocks: list[Block]) -> None:
                        nonlocal sent
                        for block in blocks:
                            publisher.send_block(block)
                        publisher.flush()
                        sent += len(blocks)
                        while worker.tally.messages < sent and not working.done():  # Keep the story in step.
                            time.sleep(0.005)
                        if working.done():
                            working.result()

                    yield Pipeline(worker.assets, worker_registry(worker), send)
            finally:
                stop.set()
    finally:
        delete_topics(settings)
