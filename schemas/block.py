"""The block: many rows of one asset in one binary message.

    "IWB" | version u8 | header length u32 | header JSON | times i64[rows] | values f64[rows][sensors]

Numbers are little-endian, times are microseconds since the epoch, and NaN is no value. Version 2 is for blocks that
are mostly NaN. After the header it has:

    rows u32 | times i64[rows] | a bit for each cell, set if it has a value | those values f64[]
"""

import struct
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from interwoven.schemas.limits import MAX_MAGNITUDE, MAX_MESSAGE_BYTES
from interwoven.schemas.nesting import check_nesting
from interwoven.schemas.reading import Name
from interwoven.schemas.rejection import UnreadableError
from interwoven.schemas.times import NEVER

MAGIC = b"IWB"
DENSE, SPARSE = 1, 2
_PREFIX = struct.Struct("<3sBI")

# In place of a value that its sender knows to be bad: the one before is held no longer.
LOST = -MAX_MAGNITUDE

# A fifth of Kafka's default limit on a message. So many bytes cannot stand for more cells than a block may have.
BLOCK_BYTES = 200_000

# Below this many cells, or with values in more than this share of them, the sparse form does not pay.
FEWEST_SPARSE_CELLS = 64
SPARSE_SHARE = 0.5

_Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]


class BlockHeader(msgspec.Struct, omit_defaults=True, frozen=True):
    """The JSON header of a block."""

    asset: Name
    sensors: tuple[str, ...] = ()
    flush: Annotated[bool, msgspec.Meta(description="The feed ends here: close every open frame")] = False
    source: Annotated[Name, msgspec.Meta(description="Which of the asset's several feeders sent this")] | None = None
    source_offset: Annotated[_Int64, msgspec.Meta(description="Rises with each block of a source")] | None = None
    watermark: Annotated[_Int64, msgspec.Meta(description="The source has sent everything up to this time")] | None = (
        None
    )
    idle: Annotated[bool, msgspec.Meta(description="Do not wait for this source until its next block")] = False
    horizon: Annotated[_Int64, msgspec.Meta(description="Some source has not sent everything after this time")] | (
        None
    ) = None
    patience: Annotated[int, msgspec.Meta(ge=0, le=10**12, description="Milliseconds to wait for other sources")] | (
        None
    ) = None
    on_change: Annotated[tuple[str, ...], msgspec.Meta(description="Sensors that report only when they change")] = ()
    states: Annotated[
        dict[str, tuple[str, ...]], msgspec.Meta(description="For each sensor of text, what its values 0, 1, … mean")
    ] = {}


@dataclass(frozen=True, slots=True)
class Block:
    header: BlockHeader
    times: NDArray[np.int64]
    values: NDArray[np.float64]

    @classmethod
    def marker(cls, header: BlockHeader) -> Block:
        """A block without rows, such as a flush."""
        return cls(header, np.empty(0, np.int64), np.empty((0, len(header.sensors))))

    def span(self) -> tuple[int, int]:
        """Its earliest time and its latest. Without rows, they are the wrong way round."""
        if len(self.times) == 1:
            return (time := self.times.item()), time
        return int(self.times.min(initial=NEVER)), int(self.times.max(initial=-NEVER))

    def rows(self, which: slice | NDArray[np.bool_]) -> Block:
        return Block(self.header, self.times[which], self.values[which])


_decode_header = msgspec.json.Decoder(BlockHeader).decode


def encode_block(block: Block) -> bytes:
    header = msgspec.json.encode(block.header)
    times, values = block.times.astype("<i8", copy=False), block.values.astype("<f8", copy=False)
    version, body = DENSE, [times.tobytes(), values.tobytes()]
    if FEWEST_SPARSE_CELLS <= values.size <= MAX_MESSAGE_BYTES // 8:
        given = values == values
        if np.count_nonzero(given) <= SPARSE_SHARE * values.size:
            cells = np.packbits(given).tobytes(), values[given].tobytes()
            version, body = SPARSE, [len(times).to_bytes(4, "little"), body[0], *cells]
    return b"".join([_PREFIX.pack(MAGIC, version, len(header)), header, *body])


def parts_of(block: Block) -> list[Block]:
    """Its rows in blocks that Kafka takes."""
    rows, width = block.values.shape
    if 8 * rows * (1 + width) <= BLOCK_BYTES:
        return [block]
    # Whichever form a block takes, a row needs no more than this.
    sizes = 8 + np.minimum(width // 8 + 16 * np.count_nonzero(block.values == block.values, axis=1), 8 * width)
    starts = np.flatnonzero(np.diff(sizes.cumsum() // BLOCK_BYTES, prepend=-1)).tolist()
    return [block.rows(slice(*ends)) for ends in pairwise([*starts, rows])]


def decode_block(message: bytes) -> Block:
    if len(message) < _PREFIX.size:
        raise UnreadableError("malformed", "the block is cut short")
    _, version, header_length = _PREFIX.unpack_from(message)
    if version not in (DENSE, SPARSE):
        raise UnreadableError("unknown_version", f"block version {version}; this release reads versions 1 and 2")
    body = _PREFIX.size + header_length
    check_nesting(message[_PREFIX.size : body])
    try:
        header = _decode_header(message[_PREFIX.size : body])
    except ValueError as error:
        raise UnreadableError("malformed", f"block header: {error}") from None
    return (_dense if version == DENSE else _sparse)(header, message, body)


def _dense(header: BlockHeader, message: bytes, body: int) -> Block:
    width = len(header.sensors)
    rows, spare = divmod(len(message) - body, 8 * (1 + width))
    if spare or rows < 0:
        raise UnreadableError("malformed", f"the block's length is not a whole number of rows of {width} sensors")
    times = np.frombuffer(message, "<i8", rows, body)
    values = np.frombuffer(message, "<f8", rows * width, body + 8 * rows)
    return Block(header, times, values.reshape(rows, width))


def _sparse(header: BlockHeader, message: bytes, body: int) -> Block:
    rows, width = int.from_bytes(message[body : body + 4], "little"), len(header.sensors)
    if 8 * rows * width > MAX_MESSAGE_BYTES:
        raise UnreadableError("too_large", f"a block may have {MAX_MESSAGE_BYTES // 8:,} cells at most")
    bits = body + 4 + 8 * rows
    numbers = bits + -(-rows * width // 8)
    given = np.unpackbits(np.frombuffer(message[bits:numbers], np.uint8))[: rows * width].view(bool)
    if len(message) != numbers + 8 * np.count_nonzero(given):
        raise UnreadableError("malformed", f"the block's length does not fit {rows} rows of {width} sensors")
    values = np.full(rows * width, np.nan)
    values[given] = np.frombuffer(message[numbers:], "<f8")
    return Block(header, np.frombuffer(message, "<i8", rows, body + 4), values.reshape(rows, width))
