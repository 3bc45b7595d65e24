"""`python -m interwoven.schemas FOLDER` writes the JSON Schema of each message and of the settings file."""

import sys
from pathlib import Path

import msgspec

from interwoven.schemas.alert import Alert, AlertEvent
from interwoven.schemas.block import BlockHeader
from interwoven.schemas.command import Command
from interwoven.schemas.knowledge import Card, Page
from interwoven.schemas.reading import Reading
from interwoven.schemas.rejection import Rejection
from interwoven.schemas.search import Query, Reply
from interwoven.schemas.settings import Settings
from interwoven.schemas.summary import Summary

TYPES = {
    "reading": Reading,
    "block-header": BlockHeader,
    "command": Command,
    "alert": Alert,
    "alert-event": AlertEvent,
    "rejection": Rejection,
    "summary": Summary,
    "knowledge": Card | Page,
    "search": Query | Reply,
    "settings": Settings,
}


def write_schemas(folder: Path) -> None:
    for name, kind in TYPES.items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(kind)}
        (folder / f"{name}.json").write_bytes(msgspec.json.format(msgspec.json.encode(schema)) + b"\n")


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))
