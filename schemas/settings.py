"""Every setting. One left unset is chosen from the data, or takes the default that its description gives."""

import difflib
import re
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, structs

from interwoven.schemas.condition import parse_condition
from interwoven.schemas.connection import parse_connection
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings, MappingSettings
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.keys import PREFIX_PATTERN, about, check_durations, parsed
from interwoven.schemas.limits import MAX_LAG, MAX_MAGNITUDE
from interwoven.schemas.patterns import matches, matches_any
from interwoven.schemas.times import duration_text, parse_span, parse_utc, to_micros
from interwoven.schemas.topics import Topics

SensorType = Literal["measurement", "counter", "setting"]


class RelationSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The form of a sensor's relations, and how closely it is watched."""

    degree: Annotated[int, about("Highest degree of a term", ge=1, le=8)] | None = None
    d: Annotated[int, about("Frames between one delay and the next", ge=1, le=MAX_LAG)] | None = None
    nd: Annotated[int, about("Number of delays: inputs lag 0, d, …, nd·d frames", ge=0, le=32)] | None = None
    recursive: Annotated[bool, about("Use the sensor's own past. Default: one relation of each form")] | None = None

    min_deviation: Annotated[float, about("An error too small to alert on, in its units", ge=0)] | None = None
    type: Annotated[SensorType, about("Default: told from the readings")] | None = None
    on_change: Annotated[bool, about("It reports only when it changes. Default: told from its rhythm")] | None = None
    limits: Annotated[tuple[float, float], about("The lowest and highest valid reading")] | None = None

    def __post_init__(self) -> None:
        if self.limits and not self.limits[0] < self.limits[1]:
            raise ValueError(f"limits are the lowest valid reading and then the highest, not {list(self.limits)}")
        if self.limits:  # JSON has no infinity, and no reading is larger than this.
            structs.force_setattr(
                self, "limits", tuple(max(min(one, MAX_MAGNITUDE), -MAX_MAGNITUDE) for one in self.limits)
            )
        if self.longest_lag() > MAX_LAG:
            raise ValueError(f"d × nd is {self.longest_lag()} frames and may be {MAX_LAG} at most: set a longer step")

    def lags(self) -> range | None:
        """The delays asked for, or None to choose them from the data."""
        if self.d is None and self.nd is None:
            return None
        d = self.d or 1
        return range(0, d * (1 if self.nd is None else self.nd) + 1, d)

    def longest_lag(self) -> int:
        return max(self.d or 0, *(self.lags() or [0]))


class AssetSettings(RelationSettings, frozen=True, kw_only=True):
    """How one asset is framed, learned and watched."""

    step: Annotated[str, about("Time between frames, such as 10s")] | None = None
    lateness: Annotated[str, about("How long an incomplete frame waits. Default: 5 steps or 5s")] | None = None
    sensors: Annotated[tuple[str, ...], about("Use only these sensors", min_length=1)] | None = None
    learn_for: Annotated[str, about("Length of the learning period. Default: 7d")] | None = None
    learn_until: Annotated[datetime, about("End of the learning period; overrides learn_for")] | None = None
    half_life: Annotated[str, about("Memory of the dependency estimates. Default: 1d or 1,000 frames")] | None = None
    aligned_above: Annotated[float, about("Correlation of aligned sensors. Default: 0.95", gt=0, le=1)] | None = None
    targets: Annotated[tuple[str, ...], about("Fit relations for these sensors only", min_length=1)] | None = None
    sensitivity: Annotated[float, about("Above 1 for more alerts. Default: 1", ge=0.01, le=4)] | None = None
    off_when: Annotated[str, about("Such as speed < 50. Default: learned", max_length=2000)] | None = None
    settle_for: Annotated[str, about("How long after a stop nothing is judged")] | None = None
    exclude: Annotated[tuple[str, ...], about("Spans not to learn from, each START/END")] | None = None
    refit: Annotated[bool, about("Refit by itself when that is safe. Default: true")] | None = None
    settings: Annotated[tuple[str, ...], about("Sensors that someone sets, by name or pattern")] | None = None
    outcomes: Annotated[tuple[str, ...], about("Sensors that neighbours' settings may move")] | None = None
    summary_every: Annotated[str, about("The bucket of their means. Default: 1m")] | None = None
    sensor: Annotated[dict[str, RelationSettings], about("Overrides by sensor name")] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_durations(self, "step", "learn_for", "half_life", "summary_every")
        check_durations(self, "lateness", "settle_for", least=0)
        if self.off_when is not None:
            parsed("off_when", parse_condition, self.off_when)
        for span in self.exclude or ():
            parsed("exclude", parse_span, span)
        for name in self.sensor or ():
            self.for_sensor(name)

    def learning_end(self, start: int) -> int | None:
        """`learn_until`, unless an asset that first reports at `start` comes too late for it."""
        return to_micros(self.learn_until) if self.learn_until and to_micros(self.learn_until) > start else None

    def differences(self, other: AssetSettings) -> tuple[str, ...]:
        return tuple(key for key in AssetSettings.__struct_fields__ if getattr(self, key) != getattr(other, key))

    @property
    def has_roles(self) -> bool:
        return bool(
            self.settings or self.outcomes or any(one.type == "setting" for one in (self.sensor or {}).values())
        )

    def role_of(self, name: str) -> Literal["setting", "outcome"] | None:
        """A name counts before a pattern, and then an outcome before a setting."""
        if name in (self.outcomes or ()):
            return "outcome"
        if name in (self.settings or ()) or (self.sensor or {}).get(name, self).type == "setting":
            return "setting"
        if matches_any(self.outcomes or (), name):
            return "outcome"
        return "setting" if matches_any(self.settings or (), name) else None

    def for_sensor(self, name: str) -> RelationSettings:
        return _layered(RelationSettings, self, (self.sensor or {}).get(name, self))


class Settings(AssetSettings, frozen=True, kw_only=True):
    """The settings file. Asset settings at the top level apply to every asset."""

    bootstrap: Annotated[str, about("host:port,host:port, or a URL for TLS and SASL", min_length=1)] | None = None
    topic_prefix: Annotated[str, Meta(pattern=PREFIX_PATTERN)] = "interwoven"
    group: Annotated[str, about("Consumer group. Default: <topic_prefix>.workers", min_length=1)] | None = None
    metrics_host: str = "127.0.0.1"
    metrics_port: Annotated[int, about("0 picks a free port", ge=0, le=65535)] = 9464
    max_future: Annotated[str, about("How far a reading's time may lie ahead of its arrival")] = "1d"
    max_assets: Annotated[int, about("Assets on one partition", ge=1)] = 5000
    max_sensors: Annotated[int, about("Sensors of all the assets on one partition", ge=1)] = 250_000
    detail_sensors: Annotated[int, about("Sensors with series of their own, on one worker", ge=0)] = 10_000
    checkpoint_every: Annotated[str, about("The longest that a change goes unsaved")] = "10m"
    session_timeout: Annotated[str, about("How soon a dead worker's partitions move")] = "30s"
    stall_after: Annotated[str, about("How long lag may stand still before /healthz fails")] = "10m"
    log_format: Annotated[Literal["text", "json"], about("Default: text on a terminal")] | None = None
    log_level: Literal["debug", "info", "warning"] = "info"
    files: Annotated[FileSettings, about("How files are read")] = FileSettings()
    mapping: Annotated[MappingSettings, about("How route and mqtt read messages")] = MappingSettings()
    fleet: Annotated[FleetSettings, about("What is found across assets")] = FleetSettings()
    assets: Annotated[dict[str, AssetSettings], about("Overrides by asset pattern; later ones win")] = {}

    def __post_init__(self) -> None:
        super().__post_init__()
        check_durations(self, "max_future", "checkpoint_every", "session_timeout", "stall_after")
        if self.bootstrap:
            parsed("bootstrap", parse_connection, self.bootstrap)
        for override in self.assets.values():
            _layered(AssetSettings, self, override)

    @property
    def topics(self) -> Topics:
        return Topics.under(self.topic_prefix, self.fleet.shared_prefix)

    @property
    def consumer_group(self) -> str:
        return self.group or f"{self.topic_prefix}.workers"

    def for_asset(self, name: str) -> AssetSettings:
        matching = (own for pattern, own in self.assets.items() if matches(pattern, name))
        return _layered(AssetSettings, self, *matching)


TABLES: dict[str, type[Struct]] = {"files": FileSettings, "mapping": MappingSettings, "fleet": FleetSettings}


def settings_from(keys: dict[str, Any], source: str = "settings") -> Settings:
    """Checked settings from plain values, which may be text. `source` says where they came from."""
    try:
        return msgspec.convert(_normalised(keys), Settings, strict=False)
    except (msgspec.ValidationError, InterwovenError) as error:
        problem = str(error).replace("$.", "")
        if unknown := re.match(r"Object contains unknown field `(.*?)`(.*)", problem, re.DOTALL):
            close = difflib.get_close_matches(unknown[1], _keys_at(unknown[2]), n=1)
            problem = f"unknown setting {unknown[1]!r}{unknown[2]}" + (f"; did you mean {close[0]}?" if close else "")
        problem = re.sub(r" - at `(files|mapping|fleet)`$", "", problem) if source == "flags" else problem
        raise InterwovenError(f"{source}: {problem}") from None


def _keys_at(place: str) -> tuple[str, ...]:
    return TABLES.get(place.removeprefix(" - at `").removesuffix("`"), Settings).__struct_fields__


def _normalised(keys: dict[str, Any]) -> dict[str, Any]:
    """Takes times and durations as people write them: a date alone, a timedelta."""
    plain = dict(keys)
    for key, value in keys.items():
        if key == "assets" and isinstance(value, dict):
            plain[key] = {name: _normalised(own) if isinstance(own, dict) else own for name, own in value.items()}
        elif key == "learn_until" and value is not None:
            plain[key] = parse_utc(str(value))
        elif hasattr(value, "tolist"):  # From numpy or pandas.
            plain[key] = value.tolist()
        elif isinstance(value, timedelta):
            plain[key] = duration_text(value)
    return plain


def _layered[S: RelationSettings](kind: type[S], *layers: RelationSettings) -> S:
    """What each layer sets replaces what those before it set; tables by sensor are merged."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in structs.asdict(layer).items():
            if value is not None and key in kind.__struct_fields__:
                merged[key] = {**merged.get(key, {}), **value} if isinstance(value, dict) else value
    return kind(**merged)
