"""Where producers will put an asset's key once there are more partitions, going by where they have put it so far."""

import zlib
from collections.abc import Callable

from interwoven.consumers.state.records import Manifest
from interwoven.producers.client.sending import java_partition
from interwoven.schemas.errors import InterwovenError


def _fnv1a_partition(key: bytes, partitions: int) -> int:
    digest = 0x811C9DC5
    for byte in key:
        digest = (digest ^ byte) * 0x01000193 % 2**32
    return min(digest, 2**32 - digest) % partitions  # Its size as a signed number.


# The defaults of Java clients and interwoven, of librdkafka, and of Sarama.
PARTITIONERS: dict[str, Callable[[bytes, int], int]] = {
    "murmur2": java_partition,
    "crc32": lambda key, partitions: zlib.crc32(key) % partitions,
    "fnv1a": _fnv1a_partition,
}


class Placement:
    """Of the hashes that account for an asset's partition, the one that accounts for most of the fleet's wins."""

    def __init__(self, manifests: dict[int, Manifest], partitions: int, partitioner: str | None) -> None:
        if partitioner and partitioner not in PARTITIONERS:
            raise InterwovenError(f"the partitioner must be one of {', '.join(PARTITIONERS)}")
        self._partitions = partitions
        places = [(name.encode(), n, one.partitions) for n, one in manifests.items() for name in one.assets]
        self._votes = {
            kind: float("inf") if kind == partitioner else sum(place(key, count) == n for key, n, count in places)
            for kind, place in PARTITIONERS.items()
        }

    def likeliest(self) -> str:
        """Without any assets to go by, interwoven's own."""
        return max(self._votes, key=self._votes.__getitem__)

    def target(self, name: str, number: int, count: int) -> int | None:
        """For an asset that is on partition `number` of `count`. None if no hash puts it there."""
        key = name.encode()
        fitting = {kind: self._votes[kind] for kind, place in PARTITIONERS.items() if place(key, count) == number}
        best = [kind for kind, votes in fitting.items() if votes == max(fitting.values())]
        targets = {PARTITIONERS[kind](key, self._partitions) for kind in best}
        if len(targets) > 1:
            advice = (
                "give --partitioner: murmur2 for Java clients and interwoven, crc32 for librdkafka, fnv1a for Sarama"
            )
            raise InterwovenError(f"cannot tell whether {' or '.join(best)} placed {name!r}: {advice}")
        return targets.pop() if targets else None
