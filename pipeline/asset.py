"""One asset, and its rare events: a new sensor, the first frame, a jump in time, a fit, an incident."""

from typing import NamedTuple, Protocol

import msgspec

from interwoven.pipeline.dependencies.moments import forgetting
from interwoven.pipeline.frames import grid, jumps
from interwoven.pipeline.frames.held import HeldRows
from interwoven.pipeline.frames.sources import Sources
from interwoven.pipeline.incidents.tracker import Moment, Tracker
from interwoven.pipeline.intake.rows import Layout
from interwoven.pipeline.learning.discover import discover_model
from interwoven.pipeline.learning.period import Period
from interwoven.pipeline.learning.sample import Sample
from interwoven.pipeline.learning.stops import is_stopped
from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.residuals.frozen import frozen_sensors
from interwoven.pipeline.residuals.program import with_model
from interwoven.pipeline.state import NEVER, Arrays, address_table, new_arrays, widened
from interwoven.schemas.alert import AlertEvent
from interwoven.schemas.limits import MAX_SENSORS
from interwoven.schemas.reading import Reading
from interwoven.schemas.rejection import Rejection
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import format_time, to_datetime

# Frames of history, and so the length of a sample segment: four times the longest delay that is found unaided.
HISTORY_FRAMES = 128


class Output(NamedTuple):
    events: list[AlertEvent]
    rejections: list[Rejection]


class Running(NamedTuple):
    """Replaced as a whole, so that another thread always reads arrays and a model that belong together."""

    arrays: Arrays
    model: Model | None


class Learning(NamedTuple):
    period: Period
    sample: Sample


class Host(Protocol):
    provisional_fits: bool

    def bind(self, slot: int, address: int) -> None: ...


class Asset:
    def __init__(self, name: str, partition: int, settings: AssetSettings, slot: int, host: Host) -> None:
        self.name, self.partition, self.settings, self.slot, self._host = name, partition, settings, slot, host
        self._wanted = settings.sensors and frozenset(settings.sensors)
        self.columns: dict[str, int] = {}
        self.layouts: dict[tuple[str, ...], Layout] = {}
        self.sources = Sources()
        self.held = HeldRows()
        self.held_at = 0  # The asset's time when a jump was first held.
        self.earliest_decision = -NEVER  # Later than the asset's time after a flush, or while a jump is released.
        self.running: Running | None = None
        self.learning: Learning | None = None
        self.tracker = Tracker()

    def wants(self, sensor: str) -> bool:
        return not self._wanted or sensor in self._wanted

    def register(self, sensors: list[str]) -> list[str]:
        """Give new sensors a column, which is inert until it has a value. Returns those that there is no room for."""
        new = list(dict.fromkeys(sensor for sensor in sensors if sensor not in self.columns))
        room = MAX_SENSORS - len(self.columns)
        if new[:room]:
            columns = self.columns | {sensor: column for column, sensor in enumerate(new[:room], len(self.columns))}
            if self.running:
                self.run_on(widened(self.running.arrays, len(columns)), self.running.model)
            self.columns = columns
        return new[room:]

    def run_on(self, arrays: Arrays, model: Model | None) -> None:
        self._table = address_table(arrays)
        self._host.bind(self.slot, self._table.ctypes.data)
        self.running = Running(arrays, model)

    def hold(self, time: int, values: list[tuple[int, float]], offset: int, output: Output) -> HeldRows | None:
        """Keep one of the first rows, or one far ahead. If it is returned others to run first, it was not kept."""
        if self.running:
            self._drop_refuted(output)
        if time not in self.held.rows:
            if self.running is None and grid.has_enough(self.held):
                return self._start(output)
            if self.running and jumps.is_confirmed(self.held, self.running.arrays):
                confirmed, self.held = self.held, HeldRows()
                self.running.arrays.head[0]["trusted"] = min(confirmed.rows)
                return confirmed
        if self.running and not self.held.rows:
            head = self.running.arrays.head[0]
            self.held_at, head["wake_count"] = int(head["newest"]), min(head["wake_count"], head["count"] + 1)
        self.held.add(time, values, offset)
        return None

    def flush(self, output: Output) -> None:
        if self.running:
            self._refuse(list(self.held.rows), "the feed ended before later readings confirmed the jump to", output)
            self.held = HeldRows()
            head = self.running.arrays.head[0]
            head["due_index"] = max(head["due_index"], head["placed_index"])
            # That the feed has ended is known only after its last reading.
            self.earliest_decision = int(head["newest"]) + 1

    def attend(self, offset: int, output: Output) -> None:
        """Do whatever has fallen due, and tell the kernel when to stop next."""
        assert self.running
        self._drop_refuted(output)
        if self.learning:
            self._learn(self.learning, self.running.arrays)
        (arrays, model), wake_count, wake_index = self.running, NEVER, NEVER
        head = arrays.head[0]
        if self.learning:
            wake_count, wake_index = self.learning.period.wake(arrays)
            wake_count = min(wake_count, self.learning.sample.due_count)
        elif model:
            now = max(int(head["newest"]), self.earliest_decision)
            frozen, stopped = frozen_sensors(arrays, model, self.columns), is_stopped(arrays, model, self.columns)
            moment = Moment(self.name, now, self.partition, offset, self.columns, frozen, stopped)
            output.events.extend(self.tracker.review(arrays, model, moment))
            wake_count = self.tracker.wake_count(arrays)
        head["wake_count"] = min(wake_count, head["count"] + 1) if self.held.rows else wake_count
        head["wake_index"] = wake_index

    def fit(self, provisional: bool) -> Model:
        """A model from what has been sampled so far."""
        assert self.running
        assert self.learning
        arrays = self.running.arrays
        table = Table(list(self.columns), *self.learning.sample.frames(arrays))
        step, phase, index = arrays.head[0][["step", "phase", "next_index"]].item()
        return discover_model(table, self.settings, step, index * step + phase, provisional)

    def _start(self, output: Output) -> HeldRows:
        step, phase, lateness, start = grid.infer_grid(self.held, self.settings)
        self._refuse([time for time in self.held.rows if time < start], "no other reading is near", output)
        forms = [self.settings, *map(self.settings.for_sensor, self.settings.sensor or ())]
        depth = max(HISTORY_FRAMES, 1 << (4 * max(form.longest_lag() for form in forms) - 1).bit_length())
        arrays = new_arrays(lateness + 1, depth, len(self.columns))
        head, index = arrays.head[0], (start - phase + step // 2) // step
        head["step"], head["phase"], head["forgetting"] = step, phase, forgetting(self.settings, step)
        head["newest"], head["next_index"], head["due_index"], head["placed_index"] = start, index, index - 1, index
        arrays.sensors["known_from"][list(self.held.readings)] = -NEVER
        head["expected"] = len(self.held.readings)
        self.learning = Learning(Period.of(self.settings, start, step), Sample(depth))
        self.run_on(arrays, None)
        first, self.held = self.held, HeldRows()
        return first

    def _learn(self, learning: Learning, arrays: Arrays) -> None:
        period, sample = learning
        count = arrays.head[0]["count"]
        if count == sample.due_count:
            sample.take(arrays)
        over = period.is_over(arrays)
        if (period.take_provisional(arrays) and self._host.provisional_fits) or over:
            model = self.fit(provisional=not over)
            self.run_on(with_model(arrays, model, self.columns, self.settings), model)
        if over:
            arrays.head[0]["armed"], arrays.head[0]["score"], self.learning = True, 0, None

    def _drop_refuted(self, output: Output) -> None:
        """A jump is refuted when the asset's time goes on without it."""
        assert self.running
        if self.held.rows and self.running.arrays.head[0]["newest"] > self.held_at:
            self._refuse(list(self.held.rows), "the asset's other readings did not follow the jump to", output)
            self.held = HeldRows()

    def _refuse(self, times: list[int], why: str, output: Output) -> None:
        names = list(self.columns)
        for time in times:
            values: dict[str, float | bool | None] = {
                names[at]: value for at, value in self.held.rows.pop(time).items()
            }
            rejection = Rejection(
                reason="time_jump",
                detail=f"{why} {format_time(time)}",
                asset=self.name,
                count=len(values),
                partition=self.partition,
                offset=self.held.offsets[time],
                message=msgspec.json.encode(Reading(self.name, to_datetime(time), values)),
            )
            output.rejections.append(rejection)
