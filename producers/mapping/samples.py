"""Messages from a file, to try a mapping on."""

from pathlib import Path
from typing import NamedTuple

from interwoven.schemas.errors import InterwovenError


class Sample(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes
    timestamp: int
    offset: int
    partition: int = 0


def samples_in(path: Path, topic: str, now_ms: int) -> list[Sample]:
    """A message on each line, after its key and a tab if it has one."""
    try:
        lines = [line for line in path.read_bytes().splitlines() if line.strip()]
    except OSError as error:
        raise InterwovenError(f"cannot read {path}: {error.strerror}") from None
    pairs = (
        line.split(b"\t", 1) if b"\t" in line and not line.startswith((b"{", b"[")) else (None, line) for line in lines
    )
    return [Sample(topic, key, value or b"", now_ms, offset) for offset, (key, value) in enumerate(pairs)]
