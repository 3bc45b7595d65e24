"""Decides which of an asset's columns are sensors, once all of its rows have been seen, and says what is left out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from interwoven.producers.conventions.names import any_of
from interwoven.producers.tables import clock_change
from interwoven.producers.tables.history import History, Sensor
from interwoven.producers.tables.roles import MESSAGE_NAME, key_of
from interwoven.producers.tables.words import BAD_QUALITY, OTHER
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.reading import is_state
from interwoven.schemas.times import format_duration, format_time
from interwoven.schemas.wording import counted, some

# If more rows than this share repeat a time with other values, they are not one asset's frames.
MOST_CLASHES = 0.2

# No instrument is named as the first are. The second may be alarm contacts.
_LABEL = re.compile(r"(is)?(anomal(y|ous)|outlier|attack)(label|flag)?|labels?|changepoint|attflag|groundtruth")
_PERHAPS_LABEL = re.compile(r"(is|machine)?(fault|failure)(y|number|type|class|id|status)?|class|target|normal|y")

# In a feed, most rows are within this factor of the usual time apart.
EVEN = 1.5


class Review:
    """Notes are gathered over all assets, so that a thousand of them give no more notes than one."""

    def __init__(self, settings: FileSettings, is_file: bool) -> None:
        """A table from Python may be a few rows of a longer feed, and its columns are all meant."""
        self._is_kept, self._is_file = any_of(settings.keep), is_file
        self._names: defaultdict[str, dict[str, None]] = defaultdict(dict)  # By the note about them.
        self._bad: Counter[str] = Counter()
        self._clashes: list[tuple[str, int, int]] = []

    def add(self, history: History, may_be_local: bool, doubt: str) -> None:
        """`may_be_local` says whether it has times that were only assumed to be UTC."""
        sensors = [sensor for sensor in history.sensors if self._is_sensor(sensor)]
        clashes = history.use(sensors)
        if self._is_file:
            _check_not_an_event_log(history)
        if doubt:
            raise InterwovenError(doubt)
        if len(clashes) and may_be_local and clock_change.may_repeat(clashes).all():
            raise clock_change.repeated_hour(int(clashes[0]))
        if len(clashes) > MOST_CLASHES * history.rows:
            problem = f"{counted(len(clashes), 'time')} of {history.name} come again with other values"
            advice = "name the column that tells the rows apart with --asset-column or --tag-column"
            raise InterwovenError(
                f"{problem}, such as {format_time(int(clashes[0]))}: {advice}, or give times all their digits"
            )
        if len(clashes):
            self._clashes.append((history.name, len(clashes), int(clashes[0])))

    def notes(self) -> Iterator[str]:
        yield from (note.format(some(list(names))) for note, names in self._names.items())
        if self._bad:
            kinds = ", ".join(f"{count:,} × {word!r:.40}" for word, count in self._bad.most_common(3))
            yield f"left out {counted(self._bad.total(), 'cell')} without a good number: {kinds}"
        if self._clashes:
            (name, _, first), count = self._clashes[0], sum(count for _, count, _ in self._clashes)
            example = f"{format_time(first)} of {name}"
            yield f"{counted(count, 'time')} came again with other values, such as {example}; the first stands"

    def _is_sensor(self, sensor: Sensor) -> bool:
        key, states = key_of(sensor.name), sensor.states
        if self._is_file and not self._is_kept(sensor.name) and (sensor.numbers or states):
            if _LABEL.fullmatch(key):
                return self._note("left out {}, which look like labels and not sensors; --keep uses them", sensor)
            if _PERHAPS_LABEL.fullmatch(key):
                self._note("{} may be labels, which would give the answer away; --ignore leaves them out", sensor)
        if sensor.numbers or states:
            self._bad.update({word: count for word, count in sensor.words.items() if word not in states})
            if states and self._is_file:
                self._note("read {} as states", sensor)
            return True
        if sensor.words:
            is_text = any(is_state(word) for word in sensor.words if word != BAD_QUALITY)
            example = next(iter(sensor.words))
            self._bad.update({} if is_text else sensor.words)
            why = f"free text, such as {example!r:.40}".replace("{", "{{").replace("}", "}}")
            why = next((note for note in self._names if "free text" in note), f"left out {{}}, with {why}")
            return self._note(why if is_text else "left out {}, with no good number at all", sensor)
        return not self._is_file

    def _note(self, note: str, sensor: Sensor) -> bool:
        self._names[note][sensor.name] = None
        return False


def _check_not_an_event_log(history: History) -> None:
    messages = [one for one in history.sensors if _holds_messages(one) and 2 * one.words.total() > history.rows]
    if not messages or len(steps := np.diff(next(history.blocks()).times)) < 8:
        return
    usual = np.median(steps)
    if np.mean((steps < EVEN * usual) & (steps > usual / EVEN)) < 0.5:
        column = max(messages, key=lambda one: bool(MESSAGE_NAME.search(key_of(one.name))))
        example = next(word for word, _ in column.words.most_common() if word != OTHER)
        apart = f"{format_duration(int(steps.min()))} to {format_duration(int(steps.max()))} apart"
        raise InterwovenError(
            f"this is an event log, not a sensor feed: its rows come at irregular times, {apart}, and {column.name} "
            f"holds messages such as {example!r:.60}. Relations are learned from sensors that are sampled regularly, "
            f"so export the measurements instead. If these are such, leave out the messages with --ignore"
        )


def _holds_messages(sensor: Sensor) -> bool:
    words = [word for word in sensor.words if word != OTHER and not sensor.numbers]
    is_prose = 2 * sum(len(re.findall(r"[^\W\d]{2,}", word)) > 1 for word in words) > len(words)
    return len(words) > 1 and (bool(MESSAGE_NAME.search(key_of(sensor.name))) or (is_prose and not sensor.states))
