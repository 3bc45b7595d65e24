"""JSON Lines: an object for each row. Nested fields become columns with dots in their names."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec
import pyarrow as pa

from interwoven.producers.files.source import CHUNK, FEW_BROKEN, MOST_BROKEN, Source
from interwoven.producers.tables.columns import column_of
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_NESTING, MAX_SENSORS
from interwoven.schemas.wording import counted

# Objects whose fields are sensors, as in a reading and in Telegraf's JSON.
_ENVELOPES = ("values", "fields")

_decode = msgspec.json.Decoder(dict[str, Any]).decode


def chunks_of_json(source: Source) -> Iterator[pa.Table]:
    file, count, broken, example = source.text(), 0, 0, ""
    source.facts["format"] = "JSON Lines"
    while lines := file.readlines(CHUNK // 2):
        if not count and "".join(lines).lstrip().startswith("["):
            raise InterwovenError("is one JSON array: write one object on each line, as `jq -c '.[]'` does")
        rows = []
        for number, line in enumerate(lines, count + 1):
            try:
                rows.append(_decode(line))
            except ValueError, RecursionError:
                if (row := _leniently(line)) is not None:
                    rows.append(row)
                elif line.strip():
                    broken, example = broken + 1, example or f"line {number}: {line.strip()!r:.60}"
        count += len(lines)
        if broken > max(FEW_BROKEN, MOST_BROKEN * count):
            raise InterwovenError(f"each line must be one JSON object, unlike {example}")
        columns = list(_columns(rows, "", 0))
        yield pa.table([column for _, column in columns], [name for name, _ in columns])
        source.report(None)
    if broken:
        source.notes.append(f"left out {counted(broken, 'line')} without a JSON object, such as {example}")


def _leniently(line: str) -> dict[str, Any] | None:
    """Python writes bare NaN, and lines that were cut from an array end in a comma."""
    try:
        row = json.loads(line.strip().removesuffix(","))
    except ValueError, RecursionError:
        return None
    return row if isinstance(row, dict) else None


def _columns(rows: list[dict[str, Any]], prefix: str, depth: int) -> Iterator[tuple[str, pa.Array]]:
    keys = dict.fromkeys(chain.from_iterable(rows))
    if len(keys) > 4 * MAX_SENSORS or depth > MAX_NESTING:
        raise InterwovenError(f"its objects have over {4 * MAX_SENSORS:,} fields or {MAX_NESTING} levels")
    for key in keys:
        values = [row.get(key) for row in rows]
        if dict in set(map(type, values)):
            inner = [value if isinstance(value, dict) else {} for value in values]
            yield from _columns(inner, "" if not prefix and key in _ENVELOPES else f"{prefix}{key}.", depth + 1)
            values = [None if isinstance(value, dict) else value for value in values]
            if values.count(None) == len(values):
                continue
        yield prefix + key, column_of(values)
