"""Small feeds whose truth is known, and ways to pass them to an engine."""

import json

import msgspec
import numpy as np
import pandas as pd
from numpy.lib.recfunctions import repack_fields

from interwoven import Monitor
from interwoven.pipeline.engine import Engine
from interwoven.pipeline.ports import Message
from interwoven.pipeline.snapshot import snapshot
from interwoven.pipeline.state import BREAK, FRESH, HELD, MISSING
from interwoven.schemas.alert import AlertLog
from interwoven.schemas.block import Block, BlockHeader, encode_block
from interwoven.schemas.settings import settings_from

START = pd.Timestamp("2024-03-01T00:00:00Z")
ARRIVAL_MS = pd.Timestamp("2025-01-01T00:00:00Z").value // 10**6
LEARNING_ROWS = 1000
TRUE_EDGES = {frozenset(pair) for pair in [("rpm", "flow"), ("valve", "flow"), ("load", "heat"), ("fan", "heat")]}


def at(seconds):
    return START + pd.Timedelta(microseconds=round(seconds * 1e6))


LEARN_UNTIL = at(LEARNING_ROWS).isoformat()


def rig(rows=1600, seed=0):
    """Two unconnected parts, a row a second: flow = 0.05·rpm + 40·valve, and heat = 3·load − 2·fan + 20."""
    rng = np.random.default_rng(seed)

    def wandering(mean, spread):
        return mean + 3 * spread * pd.Series(rng.normal(size=rows + 50)).ewm(alpha=0.2).mean().to_numpy()[50:]

    rpm, valve, load, fan = wandering(1400, 100), wandering(0.6, 0.1), wandering(10, 2), wandering(8, 2)
    flow = 0.05 * rpm + 40 * valve + rng.normal(0, 0.1, rows)
    heat = 3 * load - 2 * fan + 20 + rng.normal(0, 0.1, rows)
    columns = {"rpm": rpm, "valve": valve, "flow": flow, "load": load, "fan": fan, "heat": heat}
    return pd.DataFrame(columns, pd.date_range(START, periods=rows, freq="s", name="time")).round(5)


def biased(frame, sensor, by, first, end=None):
    frame = frame.copy()
    frame.iloc[first:end, frame.columns.get_loc(sensor)] += by
    return frame


def reading(seconds, values, asset="rig"):
    return json.dumps({"asset": asset, "time": at(seconds).isoformat(), "values": values}).encode()


def readings(frame, asset="rig"):
    seconds = (frame.index - START).total_seconds()
    rows = ({name: value for name, value in row.items() if value == value} for row in frame.to_dict("records"))
    return [reading(second, row, asset) for second, row in zip(seconds, rows, strict=True)]


def block(frame, asset="rig", **header):
    times = frame.index.as_unit("us").asi8
    return encode_block(Block(BlockHeader(asset, tuple(frame.columns), **header), times, frame.to_numpy(float)))


def flush(asset="rig"):
    return encode_block(Block.marker(BlockHeader(asset, flush=True)))


class Run:
    """An engine and everything that it has put out."""

    def __init__(self, messages=(), guarded=False, **settings):
        self.engine = Engine(settings_from({"learn_until": LEARN_UNTIL, **settings}), False, guarded)
        self.events, self.rejections, self.receipts, self.offset = [], [], [], 0
        self.feed(messages)

    def feed(self, messages, arrival=ARRIVAL_MS, key=b"rig"):
        records = [Message(value, arrival, self.offset + n, 0, key) for n, value in enumerate(messages)]
        self.offset += len(records)
        output = self.engine.process(records)
        self.events += output.events
        self.rejections += output.rejections
        self.receipts += output.receipts
        return self

    @property
    def asset(self):
        return self.engine.roster.by_name["rig"]

    @property
    def head(self):
        return self.asset.running.arrays.head[0]

    @property
    def alerts(self):
        log = AlertLog()
        log.add(self.events)
        return log.alerts()

    @property
    def reasons(self):
        return [(rejection.reason, rejection.count) for rejection in self.rejections]

    def last_frames(self, sensor, count):
        """Values, and marks as a string: Fresh, Held, Missing or Break."""
        arrays, column = self.asset.running.arrays, self.asset.columns[sensor]
        rows = np.arange(self.head["count"] - count, self.head["count"]) % len(arrays.history)
        letters = {FRESH: "F", HELD: "H", MISSING: "M", BREAK: "B"}
        return arrays.history[rows, column].tolist(), "".join(letters[mark] for mark in arrays.marks[rows, column])


def state_of(asset):
    """All of it, in a form that can be compared. A snapshot also has the padding between fields."""
    arrays = [repack_fields(array).tobytes() for array in asset.running.arrays] if asset.running else []
    sections = snapshot(asset)
    return msgspec.msgpack.decode(sections.pop("running")[1:]) | {"arrays": arrays} | sections


def monitored(frame, **settings):
    monitor = Monitor(**{"learn_until": LEARN_UNTIL, **settings})
    monitor.update_frame(frame)
    return monitor


def paging(monitor):
    return [alert for alert in monitor.alerts if alert.pages]


def kinds(monitor):
    return [(alert.kind, alert.severity, alert.suspects[0]) for alert in monitor.alerts]


def pump(load, seed=0, warming=20):
    """A row a second from a machine whose load is 1 when usual and 0 when it stands. `warming` is in rows."""
    rng, load = np.random.default_rng(seed), pd.Series(load).ewm(alpha=0.5, adjust=False).mean().to_numpy()
    true = {
        "speed": 1400 * load,
        "flow": 90 * load,
        "pressure": 5 * load**2,
        "power": 20 * load**3,
        "bearing": 20 + 30 * pd.Series(load).ewm(alpha=1 / warming, adjust=False).mean().to_numpy(),
    }
    noise = {"speed": 1, "flow": 0.1, "pressure": 0.01, "power": 0.03, "bearing": 0.03}
    columns = {name: values + rng.normal(0, noise[name], len(load)) for name, values in true.items()}
    return pd.DataFrame(columns, pd.date_range(START, periods=len(load), freq="s", name="time")).round(5)


def loads(rows, seed=0, spread=0.08):
    """Wandering about 1."""
    noise = np.random.default_rng([seed, 1]).normal(size=rows + 100)
    return 1 + spread * 6.2 * pd.Series(noise).ewm(alpha=0.05).mean().to_numpy()[100:]


def command(action, asset="rig", id=None, **fields):
    return json.dumps({"asset": asset, "command": {"action": action, **fields}, "id": id}).encode()
