"""The settings that say how a plant's own files and messages are read."""

import codecs
import re
from typing import Annotated, Literal

from msgspec import Struct

from interwoven.schemas.connection import REGISTRY_PASSWORD_VARIABLE
from interwoven.schemas.keys import about, check_durations, parsed
from interwoven.schemas.reading import Name
from interwoven.schemas.times import parse_zone

Preset = Literal["narrow", "wide", "telegraf", "kepware", "umh", "opc-ua", "influx"]
QualityCodes = Literal["opc-ua", "opc-da", "boolean", "ignore"]

# Where a field is in a message. Of several, the first that the message has counts.
Paths = str | list[str] | None


class FeedSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """What files and messages have in common."""

    asset_name: Annotated[Name, about("The asset of readings that name none")] | None = None
    tag_pattern: Annotated[str, about("A regular expression with the groups asset and sensor, for tags")] | None = None
    ignore: Annotated[tuple[str, ...], about("Columns or tags to leave out; * stands for any text")] = ()
    time_unit: Annotated[Literal["s", "ms", "us", "ns", "days"], about("Of times that are numbers")] | None = None
    timezone: Annotated[str, about("Of times without one, such as Europe/Berlin")] | None = None
    quality_codes: Annotated[QualityCodes, about("What a number means as a quality")] | None = None

    def __post_init__(self) -> None:
        _check_pattern("tag_pattern", self.tag_pattern)
        parsed("timezone", parse_zone, self.timezone or "UTC")


class FileSettings(FeedSettings, frozen=True, kw_only=True):
    """What is left unset is told from the file."""

    keep: Annotated[tuple[str, ...], about("Columns that are sensors, though they look like labels")] = ()
    time_column: Annotated[str, about("The column of times")] | None = None
    asset_column: Annotated[str, about("The column that names each row's asset")] | None = None
    tag_column: Annotated[str, about("With one reading a row: the column that names its sensor")] | None = None
    value_column: Annotated[str, about("With one reading a row: the column of values")] | None = None
    quality_column: Annotated[str, about("The column that says whether a row is good")] | None = None
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], about("The order of day, month and year")] | None = None
    decimal: Annotated[Literal["point", "comma"], about("The decimal mark")] | None = None
    separator: Annotated[str, about("One character, or tab", pattern=r"^([ -~\t]|tab)$")] | None = None
    encoding: Annotated[str, about("Of the text, such as cp1251")] | None = None
    header_line: Annotated[int, about("The line with the columns' names", ge=1)] | None = None
    sheet: Annotated[str, about("The sheet of a workbook")] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"{self.encoding!r:.40} is no encoding: try utf-8, cp1252 or utf-16") from None


class MappingSettings(FeedSettings, frozen=True, kw_only=True):
    """What is left unset is as the preset has it."""

    preset: Annotated[Preset, about("The shape of the messages")] | None = None
    format: Annotated[Literal["json", "influx", "avro"], about("Their encoding")] | None = None
    registry: Annotated[str, about("The URL of Avro's schema registry", pattern=r"^https?://")] | None = None
    each: Annotated[str, about("The path to the items of a message")] | None = None
    asset: Annotated[Paths, about("The field that names the asset")] = None
    sensor: Annotated[Paths, about("The field that names the sensor")] = None
    value: Annotated[Paths, about("The value of the sensor")] = None
    values: Annotated[Paths, about("An object with a field for each sensor")] = None
    prefix: Annotated[Paths, about("What goes before the names of those fields")] = None
    time: Annotated[Paths, about("The field with the time")] = None
    quality: Annotated[Paths, about("The field that says whether the value is good")] = None
    key_pattern: Annotated[str, about("A regular expression for the key, whose groups become fields")] | None = None
    topic_pattern: Annotated[str, about("The same for the topic")] | None = None
    time_format: Annotated[str, about("Of times that are not ISO 8601, as for strptime")] | None = None
    on_change: Annotated[bool | list[str], about("All sensors, or these, report only when they change")] | None = None
    patience: Annotated[str, about("How long an asset waits for its other partitions")] = "5s"
    group: Annotated[Name, about("The routers' consumer group, by default PREFIX.routers")] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_pattern("key_pattern", self.key_pattern)
        _check_pattern("topic_pattern", self.topic_pattern)
        if self.registry and re.match(r"https?://[^/@]*:[^/@]*@", self.registry):
            raise ValueError(f"registry must not hold a password: set {REGISTRY_PASSWORD_VARIABLE}")
        check_durations(self, "patience", least=0)


def _check_pattern(key: str, pattern: str | None) -> None:
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise ValueError(f"{key} is not a regular expression: {error}") from None
