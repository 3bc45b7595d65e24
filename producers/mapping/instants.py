"""A message's time, in whichever form it has it."""

import re
from datetime import datetime

from interwoven.producers.conventions.epochs import micros_of, unit_of
from interwoven.schemas.feeds import MappingSettings
from interwoven.schemas.rejection import UnreadableError
from interwoven.schemas.times import EARLIEST, LATEST, parse_zone, to_micros

ARRIVAL = object()  # Stands for the time that the broker gave the message.

_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?")


class Instants:
    def __init__(self, mapping: MappingSettings) -> None:
        self._unit, self._format = mapping.time_unit, mapping.time_format
        self._zone = parse_zone(mapping.timezone) if mapping.timezone else None
        self._last: tuple[object, int] = (object(), 0)

    def micros(self, time: object, arrival_ms: int) -> int:
        if time == self._last[0]:
            return self._last[1]
        if time is ARRIVAL:
            return arrival_ms * 1000
        try:
            moment = self._parsed(time)
            if isinstance(moment, datetime) and moment.tzinfo is None:
                return _checked(self._local(moment, arrival_ms))
            self._last = time, _checked(to_micros(moment) if isinstance(moment, datetime) else self._counted(moment))
        except (ValueError, OverflowError) as error:
            advice = f"{error}" if self._format else "set time_format or time_unit"
            raise UnreadableError("bad_time", f"{time!r:.60} is not a time from 1900 to 9000: {advice}") from None
        return self._last[1]

    def _parsed(self, time: object) -> datetime | float:
        if self._format and isinstance(time, str | int):
            return datetime.strptime(str(time), self._format)
        if isinstance(time, str):
            number = _NUMBER.fullmatch(time := time.strip())
            return datetime.fromisoformat(time) if not number else float(time) if number[1] else int(time)
        if isinstance(time, bool) or not isinstance(time, int | float | datetime):
            raise ValueError
        return time

    def _counted(self, count: float) -> int:
        unit = self._unit or unit_of(count)
        if not unit or (unit == "days" and not self._unit):
            raise UnreadableError("bad_time", f"the unit of the time {count!r:.40} cannot be told: set time_unit")
        return micros_of(count, unit)

    def _local(self, moment: datetime, arrival_ms: int) -> int:
        """In the hour that comes twice, it is the one nearer to the message's arrival."""
        if not self._zone:
            raise UnreadableError(
                "bad_time", f"the time {moment} has no zone: set timezone, such as UTC or Europe/Berlin"
            )
        both = (to_micros(moment.replace(tzinfo=self._zone, fold=fold)) for fold in (0, 1))
        return min(both, key=lambda micros: abs(micros - arrival_ms * 1000))


def _checked(micros: int) -> int:
    if not EARLIEST <= micros <= LATEST:
        raise ValueError("it is out of range")
    return micros
