"""Which column holds the time, the asset, the sensor's name, and so on. The first rows decide."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from interwoven.producers.conventions.epochs import unit_of
from interwoven.producers.conventions.names import any_of
from interwoven.producers.conventions.quality import code_of, is_good, own_qualities
from interwoven.producers.tables.numbers import PADDING
from interwoven.producers.tables.stamps import TIME_OF_DAY, is_date
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.reading import is_state
from interwoven.schemas.wording import some

UNNAMED = "unnamed column"

# Each in order of preference, and as `key_of` gives them.
TIME_NAMES = ("time", "timestamp", "datetime", "date", "ts", "timestring", "epoch", "unixtime", "timestampms", "timems")
ASSET_NAMES = (
    "asset",
    "assetid",
    "assetname",
    "machine",
    "machineid",
    "equipment",
    "equipmentid",
    "device",
    "deviceid",
)
TAG_NAMES = (
    "tag",
    "tagname",
    "tagid",
    "tagpath",
    "sensor",
    "sensorid",
    "varname",
    "variable",
    "signal",
    "metric",
    "field",
    "name",
)
VALUE_NAMES = ("value", "varvalue", "val", "reading", "v")
QUALITY_NAMES = ("opcquality", "dataintegrity", "quality", "qualitycode", "validity", "valid", "statuscode", "q")
MESSAGE_NAME = re.compile(r"text|message|msg|description|event|alarm")

# A column of text that changes in more than this share of rows is no state of the machine.
MOST_TURNS = 0.4

_SAMPLE_ROWS = 100

_ENDS_A_TIME = re.compile(r"[AP]M|(UTC|GMT)?[-+]\d\d:\d\d", re.IGNORECASE).fullmatch
_PLACE = re.compile(r"(area|unit|line|site|plant|station|location|measurement|host|source)(name|id|no)?")


class Roles(NamedTuple):
    time: str
    time_parts: tuple[str, ...]  # What `time` lacks: the time of day, AM or PM, the offset.
    asset: str | None
    tag: str | None  # These two if each row is one reading.
    value: str | None
    quality: str | None
    own_qualities: dict[str, str]  # By the column that each is for.
    doubt: str  # Why the rows must not be mixed, if they seem to be of several assets or sensors.

    def taken(self) -> set[str | None]:
        return {
            self.time,
            *self.time_parts,
            self.asset,
            self.tag,
            self.value,
            self.quality,
            *self.own_qualities.values(),
        }


@lru_cache(10_000)
def key_of(name: str) -> str:
    """
    >>> key_of("Time_Stamp [UTC]")
    'timestamp'
    """
    return re.sub(r"[\W_]|utc$", "", re.sub(r"[\[(].*", "", name.lower()).strip())


def roles_of(table: pa.Table, settings: FileSettings) -> Roles:
    is_ignored = any_of(settings.ignore)
    free = [name for name in table.column_names if not is_ignored(name)]

    def take(flag: str, given: str | None, keys: Iterable[str]) -> str | None:
        if given and not (found := next((name for name in table.column_names if any_of([given])(name)), None)):
            raise InterwovenError(f"--{flag}-column: there is no column {given!r}, only {some(table.column_names)}")
        found = found if given else next((name for key in keys for name in free if key_of(name) == key), None)
        free[:] = [name for name in free if name != found]
        return found

    time, time_of_day = _time_columns(table, free, take("time", settings.time_column, ()))
    following = table.column_names[table.column_names.index(time_of_day or time) + 1 :][:2]
    time_parts = (*filter(None, [time_of_day]), *takewhile(lambda name: _mostly(table[name], _ENDS_A_TIME), following))
    free[:] = [name for name in free if name not in (time, *time_parts)]
    is_kept = any_of(settings.keep)
    names = (key for key in ASSET_NAMES if any(key_of(one) == key and _names_things(table[one], key) for one in free))
    asset = take("asset", settings.asset_column, () if any(is_kept(key) for key in ASSET_NAMES) else names)
    texts = [name for name in free if is_text(table[name])]
    tags = [key for key in TAG_NAMES if any(key_of(name) == key for name in free if name in texts or key[:3] == "tag")]
    turning = [name for name in texts if _takes_turns(table[name]) and key_of(name) not in QUALITY_NAMES]
    turning = [name for name in turning if not is_kept(name)]
    others = [name for name in free if name not in texts and key_of(name) not in (*QUALITY_NAMES, *TAG_NAMES)]
    others = [name for name in others if not name.startswith(UNNAMED)]
    is_log = not tags and any(MESSAGE_NAME.search(key_of(name)) for name in turning)
    values = [name for name in free if key_of(name) in VALUE_NAMES]
    values = values or (others if len(others) == 1 and not is_log else [])
    tag = value = None
    if settings.tag_column or settings.value_column or (values and (tags or len(turning) == 1 == len(others))):
        tag = take("tag", settings.tag_column, tags or map(key_of, turning))
        value = take("value", settings.value_column, map(key_of, values))
        if not tag or not value:
            raise InterwovenError(f"give --{'value' if tag else 'tag'}-column too: the columns are {some(free)}")
    quality = take("quality", settings.quality_column, (*QUALITY_NAMES, "status") if tag else ())
    qualities = {} if tag else {one: own for one, own in own_qualities(free).items() if not is_kept(own)}
    qualities = {one: own for one, own in qualities.items() if _holds_verdicts(table[own])}
    if tag:
        series = [name for name in (asset, tag) if name]
        turning = [name for name in texts if name in free and not is_kept(name) and _splits(table, series, name)]
    turning = [name for name in turning if name in free and name not in qualities.values()]
    doubt = _doubt(turning[0], table[turning[0]]) if turning else ""
    return Roles(time, time_parts, asset, tag, value, quality, qualities, doubt)


def columns_of_times(table: pa.Table) -> list[str]:
    dates = [name for name in table.column_names if _holds_dates(table[name])]
    return dates if any(_has_clock(table[name]) for name in dates) else []


def _holds_verdicts(column: pa.ChunkedArray) -> bool:
    """Some instruments measure a quality, such as that of an echo."""
    codes = Counter(map(code_of, _sample(column)))
    usual = max(codes, key=codes.__getitem__, default="")
    return len(codes) <= 8 and (usual in (0, 1, 192) or (isinstance(usual, str) and is_good(usual, None) is not None))


def _splits(table: pa.Table, series: list[str], name: str) -> bool:
    """Whether a column that names a place has several values for most of the series, which are then several each."""
    if not _PLACE.fullmatch(key_of(name)):
        return False
    counts = table.group_by(series, use_threads=False).aggregate([(name, "count_distinct")]).columns[-1].to_numpy()
    return bool(np.median(counts) > 1)


def _doubt(name: str, column: pa.ChunkedArray) -> str:
    problem = f"the column {name} seems to name each row's asset or sensor, such as {_sample(column)[0][:40]!r}"
    return f"{problem}: give it as --asset-column or --tag-column, or else to --ignore or --keep"


def _time_columns(table: pa.Table, names: list[str], given: str | None) -> tuple[str, str | None]:
    ranked = sorted(names, key=lambda name: (*TIME_NAMES, key_of(name)).index(key_of(name)))
    named = [name for name in ranked if key_of(name) in TIME_NAMES]
    dates = [name for name in ranked if _holds_dates(table[name])]
    epochs = (
        name
        for name in ranked
        if re.search("time|date|zeit|epoch|stamp|^ts?$", key_of(name)) and _holds_epochs(table[name])
    )
    with_clock = (name for name in dates if _has_clock(table[name]))
    if not (time := given or next(chain(with_clock, epochs, dates, named), None)):
        found = some([repr(name) for name in table.column_names])
        raise InterwovenError(f"no column of dates among {found}: name the one with the times, with --time-column")
    if _has_clock(table[time]) or not _holds_dates(table[time]):
        return time, None
    return time, next((name for name in ranked if name != time and _mostly(table[name], TIME_OF_DAY.fullmatch)), None)


def _sample(column: pa.ChunkedArray, most: int = _SAMPLE_ROWS) -> list[str]:
    """Its first cells that are not blank."""
    if len(first := _filled(column[:most])) == most:
        return first
    return _filled(column[: 100 * _SAMPLE_ROWS].drop_null()[:_SAMPLE_ROWS])[:most]


def _filled(cells: pa.ChunkedArray) -> list[str]:
    texts = (cells if pa.types.is_string(cells.type) else cells.cast(pa.string())).to_pylist()
    return [text for cell in texts if cell and (text := cell.strip(PADDING))]


def _mostly(column: pa.ChunkedArray, test: Callable[[str], object]) -> bool:
    sample = _sample(column, 20)
    return 2 * sum(bool(test(text)) for text in sample) >= len(sample) > 0


def _holds_dates(column: pa.ChunkedArray) -> bool:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return True
    return bool(pa.types.is_string(column.type)) and _mostly(column, is_date)


def _holds_epochs(column: pa.ChunkedArray) -> bool:
    return not pa.types.is_temporal(column.type) and _mostly(column, is_epoch)


def is_epoch(text: str) -> bool:
    return bool(re.fullmatch(r"\d[\d.]*(e\+?\d+)?", text)) and text.count(".") < 2 and unit_of(float(text)) is not None


def _has_clock(column: pa.ChunkedArray) -> bool:
    """Whether some date has a time of day other than midnight."""
    clocks = (re.search(r"\d\d?:\d\d?(:\d\d?)?", text) for text in _sample(column))
    return any(clock and clock[0].strip("0:") not in ("", "12") for clock in clocks)


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type)) and _mostly(column, is_state)


def _names_things(column: pa.ChunkedArray, key: str) -> bool:
    """A column named `machine` may as well say whether the machine is on."""
    signal = re.compile(r"on|off|true|false|run\w*|stop\w*|idle|-?\d*[.,]\d*[1-9]\d*", re.IGNORECASE)
    return key.startswith("asset") or not _mostly(column, signal.fullmatch)


def _takes_turns(column: pa.ChunkedArray) -> bool:
    coded = column.drop_null().combine_chunks().dictionary_encode()
    turns = np.count_nonzero(np.diff(coded.indices.to_numpy()))
    return bool(1 < len(coded.dictionary) <= len(coded) / 4 and turns > MOST_TURNS * len(column))
