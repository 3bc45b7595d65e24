"""One asset: its settings, its sensors, and the model that it runs on."""

from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple, Protocol

from msgspec import structs

from interwoven.pipeline.conditions.casebook import Casebook
from interwoven.pipeline.dependencies.information import hints_of
from interwoven.pipeline.duty.gates import with_gates
from interwoven.pipeline.duty.spans import Span
from interwoven.pipeline.frames import grid
from interwoven.pipeline.frames.held import HeldRows
from interwoven.pipeline.frames.on_change import declare, holding
from interwoven.pipeline.frames.sources import Sources
from interwoven.pipeline.health.bounds import set_bounds
from interwoven.pipeline.health.changes import Changes
from interwoven.pipeline.incidents.incident import Moment
from interwoven.pipeline.incidents.tracker import Tracker
from interwoven.pipeline.intake.rows import Layout
from interwoven.pipeline.learning.discover import discover_model
from interwoven.pipeline.learning.period import Period
from interwoven.pipeline.learning.sample import Sample
from interwoven.pipeline.learning.table import Sensors, Table
from interwoven.pipeline.ports import Output
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.residuals.program import as_it_stands, with_model
from interwoven.pipeline.state import SOUND, Arrays, address_table, widened
from interwoven.pipeline.summaries.marks import with_marks
from interwoven.pipeline.upkeep.study import Planner
from interwoven.pipeline.upkeep.versions import Versions
from interwoven.schemas.condition import parse_condition
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_SENSORS
from interwoven.schemas.reading import sensor_of
from interwoven.schemas.settings import AssetSettings
from interwoven.schemas.times import NEVER, parse_span

# Frames of history, and so the length of a sample segment: four times the longest delay that is found unaided.
HISTORY_FRAMES = 128

_WAKING = ["count", "next_index", "wake_count", "wake_index"]


def history_frames(settings: AssetSettings, lag: int) -> int:
    """Enough for the delays that the settings ask for, and for this one."""
    asked = (form.longest_lag() for form in (settings, *map(settings.for_sensor, settings.sensor or ())))
    return max(HISTORY_FRAMES, 1 << (4 * max(*asked, lag) - 1).bit_length())


class Running(NamedTuple):
    """Replaced as a whole, so that another thread always reads arrays and a model that belong together."""

    arrays: Arrays
    model: Model | None


class Host(Protocol):
    provisional_fits: bool

    def bind(self, slot: int, address: int) -> None: ...
    def grant(self, asset: Asset, sensors: int) -> int: ...


class Asset:
    def __init__(self, name: str, partition: int, settings: AssetSettings, slot: int, host: Host) -> None:
        self.name, self.partition, self.slot, self.host = name, partition, slot, host
        self.wanted = settings  # Its `settings` are as much of these as it can use yet.
        self.first_rows = 0  # Counted until it is no newcomer.
        self.heard = self.offset = 0  # When its last message arrived, in milliseconds, and where.
        self.wake_time = -NEVER  # Roughly the first reading that will take it to Python, and perhaps to a fit.
        self.failure = ""  # The exception that has stopped it.
        self.columns: dict[str, int] = {}
        self.states: dict[str, list[str]] = {}  # Of each sensor of text.
        self.on_change: list[str] = []  # Sensors that its feed has said report only when they change.
        self.ahead: list[str] = []  # Sensors whose last block had times in the future.
        self.layouts: dict[tuple[str, ...], Layout] = {}
        self.layout_bytes = 0
        self.sources = Sources()
        self.held = HeldRows()
        self.held_at = 0  # The asset's time when a jump was first held.
        self.earliest_decision = -NEVER  # Later than the asset's time after a flush, or while a jump is released.
        self.running: Running | None = None
        self.preset: Model | None = None  # Imported before the first frame.
        self.period: Period | None = None  # While it learns.
        self.sample: Sample | None = None  # While it learns, or gathers for a refit.
        self.memory: Sample | None = None  # A little of what its model was fitted to. Without it there are no refits.
        self.tracker, self.changes, self.planner, self.versions = Tracker(), Changes(), Planner(), Versions()
        self.covered: list[str] = []  # Dead sensors that other relations stand in for.
        self.mutes: list[Span] = []
        self.command_ids: list[str] = []
        self.checkup_count = 0
        self.casebook, self.cased_count = Casebook(), 0  # Frames before this count have been offered to it.
        self.use(settings)

    def use(self, settings: AssetSettings) -> None:
        self.settings, self.layouts, self.layout_bytes = settings, {}, 0
        self.excluded = list(map(parse_span, settings.exclude or ()))
        self.clauses = parse_condition(settings.off_when).clauses if settings.off_when else []
        self._chosen = settings.sensors and {*settings.sensors, *(clause.sensor for clause in self.clauses)}
        self.register([clause.column for clause in self.clauses])
        self.declare_on_change()
        for clause in self.clauses:
            if clause.state is not None and clause.column in self.columns:
                self.states[clause.sensor] = list(dict.fromkeys([*self.states.get(clause.sensor, ()), clause.state]))
        self.mark()

    @property
    def is_newcomer(self) -> bool:
        return self.first_rows < grid.FIRST_READINGS

    @property
    def model(self) -> Model | None:
        return running.model if (running := self.running) else None

    @property
    def now(self) -> int:
        """The time of a decision made now."""
        return max(int(self.running.arrays.head[0]["newest"]), self.earliest_decision) if self.running else 0

    def moment(self, offset: int) -> Moment:
        assert self.running
        assert self.running.model
        return Moment(
            self.name, self.now, self.partition, offset, self.running.arrays, self.running.model, self.columns
        )

    def standing_model(self) -> Model:
        """The model that watches it, with the drift that it has followed."""
        if self.preset:
            return self.preset
        if self.period or not self.running or not self.running.model:
            raise InterwovenError(f"{self.name} has no model yet: it is still learning")
        return as_it_stands(self.running.arrays, self.running.model)

    def cases(self) -> Casebook:
        """Up to its last frame."""
        return self.casebook.since(self.cased_count, self.running.arrays) if self.running else self.casebook

    def wants(self, sensor: str) -> bool:
        """A state's signal has a column once it is wanted."""
        return not self._chosen or sensor in self._chosen or sensor in self.columns

    def register(self, sensors: list[str]) -> list[str]:
        """Give new sensors a column, which is inert until it has a value. Returns those that there is no room for."""
        new = list(dict.fromkeys(sensor for sensor in sensors if sensor not in self.columns))
        room = self.host.grant(self, min(len(new), MAX_SENSORS - len(self.columns)))
        if new[:room]:
            columns = self.columns | {sensor: column for column, sensor in enumerate(new[:room], len(self.columns))}
            if self.running:
                self.run_on(widened(self.running.arrays, len(columns)), self.running.model)
            self.columns = columns
            self.declare_on_change()
            self.mark()
        return new[room:]

    def declare_on_change(self, sensors: Iterable[str] = ()) -> None:
        self.on_change = sorted({*self.on_change, *sensors})
        if self.running:
            declare(self.running.arrays, self.columns, set(self.on_change), self.settings)

    def mark(self) -> None:
        if self.running:
            sensors = (sensor_of(column, self.states) for column in self.columns)
            self.run_on(with_marks(self.running.arrays, sensors, self.settings), self.running.model)

    def run_on(self, arrays: Arrays, model: Model | None) -> None:
        self._table = address_table(arrays)
        self.host.bind(self.slot, 0 if self.failure else self._table.ctypes.data)
        self.running = Running(arrays, model)

    def set_failure(self, failure: str) -> None:
        """Kernels pass over an asset while it has one."""
        self.failure = failure
        if self.running:
            self.run_on(*self.running)

    def foresee_wake(self) -> None:
        if self.running:
            count, index, wake_count, wake_index = self.running.arrays.head[0][_WAKING].item()
            self.wake_time = grid.time_of(self.running.arrays, min(wake_index, index + wake_count - count) - 1)

    def sensors(self) -> Sensors:
        """Whether a sensor is a counter is as the settings say, or else as the model has it."""
        model = None if self.period else self.model
        counters = {name: profile.counter for name, profile in model.profiles.items()} if model else {}
        types = ((name, self.settings.for_sensor(name).type) for name in self.columns)
        counters |= {name: kind == "counter" for name, kind in types if kind}
        held = set(compress(self.columns, holding(self.running.arrays.sensors))) if self.running else set()
        return Sensors(list(self.columns), counters, self.states, held)

    def table(self, sample: Sample) -> Table:
        return Table(self.sensors(), *sample.frames(len(self.columns)))

    def fit(self, provisional: bool, mapped: bool = True) -> Model:
        """A model from what the learning period has given so far."""
        assert self.running
        assert self.period
        assert self.sample
        arrays = self.running.arrays
        step, until = int(arrays.head[0]["step"]), grid.time_of(arrays, arrays.head[0]["next_index"])
        table, span = self.table(self.sample.finished(arrays)), self.period.taught(arrays) * step
        model = discover_model(table, self.settings, step, until, span, hints_of(arrays, self.columns), mapped)
        return structs.replace(model, provisional=provisional)

    def install(self, model: Model, afresh: bool = False) -> None:
        """Unless `afresh`, relations that the present model has too go on as they were."""
        assert self.running
        arrays, before = self.running.arrays, None if afresh else self.running.model
        steps = {name: rounding.step for name, rounding in self.changes.coarse.items()}
        arrays = with_model(arrays, model, self.columns, self.settings, before, steps)
        if not model.provisional:
            set_bounds(arrays, model, self.columns, self.settings, self.changes.coarse)
            arrays = with_gates(arrays, model, self.columns, self.settings)
        self.run_on(arrays, model)

    def replace_model(self, model: Model, offset: int, output: Output) -> None:
        """An incident ends if none of its relations is left."""
        self.install(model)
        self.checkup_count = 0  # New relations need their allowance for the season.
        moment = self.moment(offset)
        emptied = [incident for incident in self.tracker.incidents if not moment.members(incident)]
        output.events.extend(self.tracker.resolve(incident, "new_model", moment) for incident in emptied)
        self.tracker.spare(moment)

    def begin_learning(self, settings: AssetSettings, start: int) -> None:
        assert self.running
        arrays = self.running.arrays
        self._forget(arrays)
        self.period, self.sample, self.memory = Period.of(settings, start, arrays), Sample.from_now(arrays), None
        empty = {name: getattr(arrays, name)[:0].copy() for name in ("inputs", "products", "terms", "relations")}
        arrays.head[0]["armed"] = 0
        # The gates of the model before still tell stops, which must not use up the period.
        arrays = arrays._replace(**empty)
        self.run_on(arrays if len(arrays.gates) else with_gates(arrays, None, self.columns, self.settings), None)

    def begin_watching(self, model: Model, memory: Sample | None) -> None:
        assert self.running
        self._forget(self.running.arrays)
        self.install(model, afresh=True)
        head = self.running.arrays.head[0]
        head["armed"], self.period, self.sample, self.memory = 1, None, None, memory
        self.checkup_count = 0
        self.planner.strengths_count, self.planner.strange = int(head["count"]), int(head["strange"])

    def _forget(self, arrays: Arrays) -> None:
        """All that was concluded under another model."""
        self.changes, self.planner, self.covered, self.tracker.earlier = Changes(), Planner(), [], []
        self.casebook, self.cased_count, self.tracker.blamed = Casebook(), int(arrays.head[0]["count"]), {}
        arrays.head[0]["score"] = arrays.head[0]["peak_score"] = 0
        arrays.sensors["checked"], arrays.sensors["trouble"], arrays.sensors["resets"] = 0, SOUND, 0
