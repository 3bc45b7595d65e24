"""A line of machines. Each one's quality depends on its neighbours' settings, and a jam tends to spread downstream."""

from collections.abc import Iterator

import numpy as np
from scipy.signal import lfilter

from interwoven.producers.simulator.coupled import Coupled, Link
from interwoven.schemas.block import Block, BlockHeader
from interwoven.schemas.times import DAY

MODES = ("ECO", "NORMAL", "RUSH")

# Frames that a setting may take to act: half of what the search for influences tries by default.
LONGEST_LAG = 8

# The chance, in each frame, that a setting changes.
CHANGING = 0.04

# Likewise: that a machine jams by itself, that it does while the one before it is jammed, and that a jam is cleared.
JAMMING = 1 / 1500
SPREADING = 1 / 20
CLEARING = 1 / 40

# How much of the quality's own disturbance is left after a frame.
WANDER = 0.95


class Line(Coupled):
    """Along the line, the couplings take turns: a speed with a peak, a mode, a gear that must match, and a pair.

    A jam makes a machine draw more `power` than its `speed` and `gear` account for. None comes in the first week.
    """

    kind, settings, outcomes = "machine", ("speed", "gear", "mode"), ("quality",)
    sensors = ("speed", "gear", "mode", "quality", "power", "current")
    healthy_for = 7 * DAY

    def links(self) -> Iterator[Link]:
        lags = np.random.default_rng([self._seed, 1]).integers(0, LONGEST_LAG + 1, (len(self.assets), 2)).tolist()
        for at, target in list(enumerate(self.assets))[1:]:
            sources = [[(1, "speed")], [(1, "mode")], [(1, "gear")], [(1, "speed"), (2, "gear")]][(at - 1) % 4]
            for (back, setting), lag in zip(sources, lags[at], strict=False):
                yield Link(self.assets[at - back], setting, target, "quality", lag)

    def jams(self, frames: int, may_jam: np.ndarray | None = None) -> np.ndarray:
        """[frame, machine]: the next frames' jams."""
        draws = self.random("jams").random((frames, len(self.assets)))
        jammed, found = self._last.get("jams", np.zeros(len(self.assets), bool)), np.zeros(draws.shape, bool)
        for frame in range(frames) if may_jam is None else np.flatnonzero(may_jam):
            found[frame] = jammed = next_jams(jammed, draws[frame])
        self._last["jams"] = jammed
        return found

    def _blocks(self, times: np.ndarray) -> Iterator[Block]:
        frames, count, place = len(times), len(self.assets), {name: at for at, name in enumerate(self.assets)}
        drawn = self.with_past("past", self.held("settings", (count, 3), CHANGING, frames), LONGEST_LAG)
        past = {"speed": drawn[..., 0], "gear": np.floor(4 * drawn[..., 1]), "mode": np.floor(3 * drawn[..., 2])}
        speed, gear, mode = (values[LONGEST_LAG:] for values in past.values())
        felt: list[list[np.ndarray]] = [[] for _ in self.assets]
        for link in self.links():
            felt[place[link.target]].append(past[link.setting][LONGEST_LAG - link.lag :, place[link.source]][:frames])
        noise = self.random("noise").normal(size=(frames, 4, count))
        state = self._last.get("wander", np.zeros((1, count)))
        wander, self._last["wander"] = lfilter([0.3], [1, -WANDER], noise[:, 0], axis=0, zi=state)
        quality = 90 - 4 * speed + 0.5 * gear + wander + 0.3 * noise[:, 1]
        for at in range(1, count):
            quality[:, at] += _coupling((at - 1) % 4, felt[at], gear[:, at])
        jammed = self.jams(frames, times >= self.start + self.healthy_for)
        power = 10 + 20 * speed + 2 * gear + 8 * jammed
        columns = [
            50 + 50 * speed,
            gear + 1,
            mode,
            quality,
            power + 0.05 * noise[:, 2],
            1.8 * power + 0.1 * noise[:, 3],
        ]
        values = np.stack(columns, axis=-1).round(4)
        for at, name in enumerate(self.assets):
            yield Block(BlockHeader(name, self.sensors, states={"mode": MODES}), times, values[:, at])


def next_jams(jammed: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Machines are on the last axis."""
    upstream = np.concatenate([np.zeros_like(jammed[..., :1]), jammed[..., :-1]], axis=-1)
    return np.asarray(np.where(jammed, draws >= CLEARING, draws < JAMMING + SPREADING * upstream))


def _coupling(turn: int, felt: list[np.ndarray], own_gear: np.ndarray) -> np.ndarray:
    """None of them is a correlation: each is nil on average along a straight line through its settings."""
    match turn:
        case 0:
            return np.asarray(-8 * (felt[0] - 0.5) ** 2)
        case 1:
            return np.asarray(1.2 * (felt[0] == 1))
        case 2:
            return np.asarray(1.2 * ((felt[0] >= 2) == (own_gear >= 2)))
    return np.asarray(1.2 * ((felt[0] > 0.5) == (felt[1] >= 2)))
