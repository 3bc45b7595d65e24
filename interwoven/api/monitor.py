"""The engine in the user's own process."""

import time as clock
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import msgspec
import pandas as pd

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.engine import Engine
from interwoven.pipeline.ports import Message
from interwoven.pipeline.readouts import dependencies_of, information_of
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.status import Status, status_of
from interwoven.pipeline.upkeep.exchange import export_model
from interwoven.pipeline.upkeep.versions import Entry
from interwoven.producers.playback import play
from interwoven.producers.tables.frames import histories_of
from interwoven.producers.tables.history import header_of
from interwoven.producers.tables.singles import block_of
from interwoven.schemas.alert import Alert, AlertLog
from interwoven.schemas.block import Block
from interwoven.schemas.command import command_of
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.rejection import Rejection
from interwoven.schemas.settings import Settings, settings_from
from interwoven.schemas.times import duration_text, parse_utc

RECENT_REJECTIONS = 100


class Dependencies(NamedTuple):
    mean: pd.Series[float]
    covariance: pd.DataFrame
    correlation: pd.DataFrame
    information: pd.DataFrame  # How much a column's sensor, now or earlier, says of a row's.


class Monitor:
    """Learns and watches any number of assets, exactly as a worker does.

    Keywords are the keys of the settings file, such as `Monitor(learn_for="12h", targets=["flow"])`.
    """

    def __init__(self, settings: Settings | None = None, /, **keys: Any) -> None:
        settings = settings or settings_from(keys)
        self.engine, self._files = Engine(settings, provisional_fits=False), settings.files
        self._log = AlertLog()
        self.rejected: Counter[str] = Counter()  # Values, by reason.
        self.rejections: deque[Rejection] = deque(maxlen=RECENT_REJECTIONS)

    def update(self, asset: str, time: datetime | str, values: Mapping[str, float | str | None]) -> list[Alert]:
        """Take one reading. Returns the alerts that it opened, changed or resolved."""
        return self.update_blocks([block_of(asset, time, values)])

    def update_frame(self, frame: pd.DataFrame, asset: str = "asset") -> list[Alert]:
        """Take a table with times in its index or a `time` column. An `asset` column overrides `asset`."""
        return self.update_blocks(play(histories_of(frame, asset, self._files)))

    def update_blocks(self, blocks: Iterable[Block]) -> list[Alert]:
        events = []
        for block in blocks:
            output = self.engine.process_blocks([block], clock.time_ns() // 1000)
            events += output.events
            self.rejections += output.rejections
            for rejection in output.rejections:
                self.rejected[rejection.reason] += rejection.count
        return self._log.add(events) if events else []

    def flush(self) -> list[Alert]:
        """The feeds have ended: close the frames that are waiting for later readings."""
        return self.update_blocks(Block.marker(header_of(asset, flush=True)) for asset in self.assets)

    @property
    def assets(self) -> list[str]:
        return list(self.engine.roster.by_name)

    @property
    def alerts(self) -> list[Alert]:
        """Every alert so far, oldest first. An open one has no `resolved_at`."""
        return self._log.alerts()

    def status(self, asset: str = "asset") -> Status:
        return status_of(self._asset(asset))

    def model(self, asset: str = "asset") -> Model | None:
        """The asset's relations. While it learns, provisional ones fitted now; before its first frame, None."""
        found = self._asset(asset)
        return found.fit(provisional=True) if found.period else found.running.model if found.running else None

    def dependencies(self, asset: str = "asset") -> Dependencies:
        """The running mean, covariance, correlation and mutual information of the asset's sensors."""
        found = dependencies_of(self._asset(asset))
        matrices = found.covariance, found.correlation, information_of(self._asset(asset))
        square = (pd.DataFrame(matrix, found.sensors, found.sensors) for matrix in matrices)
        return Dependencies(pd.Series(found.mean, found.sensors), *square)

    def history(self, asset: str = "asset") -> list[Entry]:
        """The asset's last refits and operator actions, oldest first."""
        return list(self._asset(asset).versions.record)

    def ack(self, asset: str = "asset", alert: Alert | str | None = None, *, note: str = "") -> list[Alert]:
        """Mark this alert, or every open one, as seen. Each action returns the alerts that it changed."""
        return self._act(asset, "ack", note, alert=_id_of(alert))

    def accept(self, asset: str = "asset", alert: Alert | str | None = None, *, note: str = "") -> list[Alert]:
        """Take what this alert, or every open one, shows as the new normal."""
        return self._act(asset, "accept", note, alert=_id_of(alert))

    def mute(
        self,
        asset: str = "asset",
        *,
        start: datetime | str | None = None,
        end: datetime | str | None = None,
        duration: timedelta | str | None = None,
        note: str = "",
    ) -> list[Alert]:
        """Open no alert from `start`, or the asset's newest reading, until `end` or for `duration`."""
        first, last = (None if time is None else parse_utc(str(time)) for time in (start, end))
        length = None if duration is None else duration_text(duration)
        return self._act(asset, "mute", note, start=first, end=last, duration=length)

    def unmute(self, asset: str = "asset", *, note: str = "") -> list[Alert]:
        return self._act(asset, "unmute", note)

    def relearn(self, asset: str = "asset", *, learn_for: timedelta | str | None = None, note: str = "") -> list[Alert]:
        """Learn afresh from the readings that follow. Nothing is watched meanwhile."""
        return self._act(asset, "relearn", note, learn_for=None if learn_for is None else duration_text(learn_for))

    def rollback(self, asset: str = "asset", *, note: str = "") -> list[Alert]:
        """Undo the last refit, accept, relearn or import."""
        return self._act(asset, "rollback", note)

    def forget(self, asset: str = "asset") -> list[Alert]:
        """Resolve the asset's alerts and drop all that is known of it."""
        return self._act(asset, "forget", "")

    def export_model(self, asset: str = "asset") -> str:
        """The model that watches the asset, as JSON."""
        return export_model(self._asset(asset).standing_model())

    def import_model(self, asset: str, model: str | bytes, *, note: str = "") -> list[Alert]:
        """Watch the asset with an exported model. One that has not reported yet then needs no learning."""
        try:
            document = msgspec.json.decode(model, type=dict)
        except (ValueError, TypeError, RecursionError) as error:
            raise InterwovenError(f"the model must be the JSON text of an export: {error}") from None
        return self._act(asset, "import", note, model=document)

    def _act(self, asset: str, action: str, note: str, **fields: Any) -> list[Alert]:
        """As a record, exactly as it would reach a worker."""
        record = msgspec.json.encode(command_of(asset, action, note=note, **fields))
        output = self.engine.process([Message(record, clock.time_ns() // 1000_000)])
        for rejection in output.rejections:
            if rejection.reason == "bad_command":
                raise InterwovenError(f"cannot {action}: {rejection.detail}")
        return self._log.add(output.events)

    def _asset(self, name: str) -> Asset:
        if name not in self.engine.roster.by_name:
            raise InterwovenError(f"no reading of {name!r} has come; the assets are {self.assets[:10]}")
        return self.engine.roster.by_name[name]


def _id_of(alert: Alert | str | None) -> str | None:
    return alert.id if isinstance(alert, Alert) else alert
