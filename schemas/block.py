"""The block: many rows of one asset in one binary message.

    "IWB" | version u8 | header length u32 | header JSON | times i64[rows] | values f64[rows][sensors]

Numbers are little-endian, times are microseconds since the epoch, and NaN is no value.
"""

import struct
from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from interwoven.schemas.nesting import check_nesting
from interwoven.schemas.reading import Name
from interwoven.schemas.rejection import UnreadableError

MAGIC = b"IWB"
VERSION = 1
_PREFIX = struct.Struct("<3sBI")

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
    states: Annotated[
        dict[str, tuple[str, ...]], msgspec.Meta(description="For each sensor of text, what its values 0, 1, … mean")
    ] = {}


@dataclass(frozen=True, slots=True)
class Block:
    header: BlockHeader
    times: NDArray[np.int64]
    values: NDArray[np.float64]

    @classmethod
    def marker(cls, header: BlockHeader) -> "Block":
        """A block without rows, such as a flush."""
        return cls(header, np.empty(0, np.int64), np.empty((0, len(header.sensors))))

    def rows(self, which: slice | NDArray[np.bool_]) -> "Block":
        return Block(self.header, self.times[which], self.values[which])


_decode_header = msgspec.json.Decoder(BlockHeader).decode


def encode_block(block: Block) -> bytes:
    header = msgspec.json.encode(block.header)
    times, values = block.times.astype("<i8", copy=False), block.values.astype("<f8", copy=False)
    return b"".join([_PREFIX.pack(MAGIC, VERSION, len(header)), header, times.tobytes(), values.tobytes()])


def decode_block(message: bytes) -> Block:
    if len(message) < _PREFIX.size:
        raise UnreadableError("malformed", "the block is cut short")
    _, version, header_length = _PREFIX.unpack_from(message)
    if version != VERSION:
        raise UnreadableError("unknown_version", f"block version {version}; this release reads version {VERSION}")
    body = _PREFIX.size + header_length
    check_nesting(message[_PREFIX.size : body])
    try:
        header = _decode_header(message[_PREFIX.size : body])
    except ValueError as error:
        raise UnreadableError("malformed", f"block header: {error}") from None
    width = len(header.sensors)
    rows, spare = divmod(len(message) - body, 8 * (1 + width))
    if spare or rows < 0:
        raise UnreadableError("malformed", f"the block's length is not a whole number of rows of {width} sensors")
    times = np.frombuffer(message, "<i8", rows, body)
    values = np.frombuffer(message, "<f8", rows * width, body + 8 * rows)
    return Block(header, times, values.reshape(rows, width))
