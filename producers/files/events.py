"""Reads event logs: rows with a time, a message and perhaps an asset."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
from msgspec import structs

from interwoven.producers.conventions.names import any_of, tidy
from interwoven.producers.files.opening import File, asset_name, naming
from interwoven.producers.tables.roles import MESSAGE_NAME, Roles, is_text, key_of, roles_of
from interwoven.producers.tables.spool import Spool
from interwoven.producers.tables.table import read_table
from interwoven.producers.tables.words import OTHER, Words, are_words, numbers_of_words
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.wording import some

Events = dict[str, list[tuple[int, str]]]  # By asset.


def read_events(paths: Sequence[Path], settings: FileSettings) -> tuple[Events, list[str]]:
    """Also returns what was assumed or left out."""
    spool, words, found, notes = Spool(), Words(), Events(), list[str]()
    settings = structs.replace(settings, tag_column=None, value_column=None, tag_pattern=None, quality_column=None)
    for path in paths:
        with naming(path), closing(File(path, settings, lambda share: None)) as file:
            name = settings.asset_name or tidy(asset_name(path))
            table = read_table(file.chunks, name, settings, spool, words, file.is_workbook, _roles)
        for asset, part in table.assets.items():
            for times, _, values in map(spool.cells, part.pieces):
                is_word = are_words(values := values.ravel())
                texts = (words.texts[at] for at in numbers_of_words(values[is_word]).tolist())
                found.setdefault(asset, []).extend(
                    pair for pair in zip(times[is_word].tolist(), texts, strict=True) if pair[1] != OTHER
                )
        notes += [
            f"{path}: {note}"
            for note in [f"events are read from {table.roles.value}", *file.source.notes, *table.notes]
        ]
    return {asset: sorted(own) for asset, own in found.items() if own}, notes


def _roles(table: pa.Table, settings: FileSettings) -> Roles:
    """The messages are in the column of text that is named for them, or else in the one with the longest."""
    roles, is_ignored = roles_of(table, settings), any_of(settings.ignore)
    taken = {roles.time, *roles.time_parts, roles.asset}
    texts = [name for name in table.column_names if name not in taken and not is_ignored(name) and is_text(table[name])]
    if not texts:
        raise InterwovenError(
            f"an event log needs a column of messages, and none of {some(table.column_names)} has text"
        )
    sizes = {name: np.mean([len(cell or "") for cell in table[name][:1000].to_pylist()]) for name in texts}
    column = max(texts, key=lambda name: (bool(MESSAGE_NAME.search(key_of(name))), sizes[name]))
    return roles._replace(tag=None, value=column, quality=None, own_qualities={}, doubt="")
