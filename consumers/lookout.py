"""Watches, from a thread of its own, what a busy or stuck worker cannot: lag, stalls, and the other partitions."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Thread

from interwoven.consumers.partition import Partition
from interwoven.consumers.state.records import Pointer
from interwoven.consumers.state.topics import Reader
from interwoven.producers.client.connecting import CONNECT_SECONDS, UnavailableError
from interwoven.producers.client.polling import log_connection
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import SECOND, parse_duration

log = logging.getLogger(__name__)

# Between looks at the lag, which is one request, and at other workers' checkpoints, which have to be read.
LAG_SECONDS = 1
DIRECTORY_SECONDS = 5

# Assets that are named in the log after one look. A producer without keys splits them all.
MOST_LOGGED = 10


@dataclass
class Progress:
    end: int
    seen_at: float  # When `end` was asked for.
    read_until: float  # Every message that arrived before this time has been processed.
    mark: object = None  # Changes when the partition advances.
    moved_at: float = 0.0
    is_standing: bool = False  # Whether it had lag at the last look, and had not advanced since the one before.


class Lookout:
    def __init__(self, settings: Settings, partitions: dict[int, Partition], steps: Callable[[], int]) -> None:
        """`steps` rises while any partition is being restored."""
        self._reader, self._partitions, self._steps = Reader(settings), partitions, steps
        self._stall_seconds = parse_duration(settings.stall_after) / SECOND
        self._directory: dict[int, tuple[Pointer, set[str]]] = {}  # The established assets of each partition.
        self._heard, self._stop = time.monotonic(), Event()
        self._was_connected = True
        self.progress: dict[Partition, Progress] = {}
        self.splits: dict[str, list[int]] = {}  # This worker's assets that are on several partitions.
        self.stalled: list[int] = []
        self._thread = Thread(target=self._run, name="lookout", daemon=True)
        self._thread.start()

    @property
    def connected(self) -> bool:
        return time.monotonic() - self._heard < CONNECT_SECONDS

    def close(self) -> None:
        self._stop.set()
        self._thread.join(LAG_SECONDS)

    def _run(self) -> None:
        directory_due, complaint = 0.0, ""
        while not self._stop.wait(LAG_SECONDS):
            try:
                self._measure(list(self._partitions.values()))
                if time.monotonic() >= directory_due:
                    directory_due = time.monotonic() + DIRECTORY_SECONDS
                    self._find_splits(dict(self._partitions))
            except Exception as error:  # Nothing may end this thread: the watchdog would go blind.
                self._log_outages()
                if not self.connected:  # A restart would not bring the broker back.
                    self.stalled = []
                if not isinstance(error, UnavailableError) and complaint != (complaint := str(error)):
                    log.warning("cannot look at the topics: %s", error, exc_info=not isinstance(error, InterwovenError))
        self._reader.close()

    def _log_outages(self) -> None:
        if self._was_connected != self.connected:
            self._was_connected = not self._was_connected
            log_connection(self._was_connected)

    def _measure(self, partitions: list[Partition]) -> None:
        now, was_connected, progress = time.time(), self.connected, {}
        ends = self._reader.ends(self._reader.topics.readings, {0, *(one.number for one in partitions)})
        self._log_outages()  # The answer may have taken the whole of one.
        self._heard = time.monotonic()
        self._log_outages()
        for partition in partitions:
            end, position = ends[partition.number], partition.position or 0
            seen = progress[partition] = self.progress.get(partition) or Progress(end, now, 0.0)
            caught_up_at = now if position >= end else seen.seen_at if position >= seen.end else 0
            if partition.is_restored:
                seen.read_until = max(seen.read_until, caught_up_at, partition.last_arrival)
            mark = position if partition.is_restored else ("restoring", self._steps())
            seen.is_standing = mark == seen.mark and position < end
            if not seen.is_standing or partition.phase == "unserved" or not was_connected:
                seen.mark, seen.moved_at = mark, self._heard
            seen.end, seen.seen_at = end, now
        stalled = [one.number for one, seen in progress.items() if self._heard - seen.moved_at > self._stall_seconds]
        if stalled and not self.stalled:
            log.error("partitions %s have lag and do not advance", stalled, extra={"event": "stalled"})
        self.progress, self.stalled = progress, stalled

    def _find_splits(self, own: dict[int, Partition]) -> None:
        """Another worker's assets are known from its checkpoints."""
        for number, pointer in self._reader.pointers().items() if own else ():
            is_known = number in self._directory and self._directory[number][0] == pointer
            if number not in own and not is_known and (manifest := self._reader.manifest(number, pointer)):
                self._directory[number] = pointer, manifest.assets.keys() - manifest.newcomers
        held = {number: set(one.engine.roster.by_name) for number, one in own.items()}
        places = {number: names for number, (_, names) in self._directory.items()} | held
        mine, found = set[str]().union(*held.values()), dict[str, list[int]]()
        for number, names in sorted(places.items()):
            for name in names & mine:
                found.setdefault(name, []).append(number)
        splits = {name: numbers for name, numbers in found.items() if len(numbers) > 1}
        for name in sorted(splits.keys() - self.splits.keys())[:MOST_LOGGED]:
            message = "%r is on partitions %s, and each has only its own readings: key them by asset, with one hash"
            log.error(message, name, splits[name], extra={"event": "second_partition", "asset": name})
        self.splits = splits
