"""What the visitor has chosen for one asset, and the model that follows from it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from interwoven.api.backtest import Run
from interwoven.api.workbench import RelationKey
from interwoven.pipeline.relations.model import Model
from interwoven.producers.files.recording import Recording
from interwoven.producers.tables.history import History
from interwoven.report.charts import Span
from interwoven.schemas.settings import Settings


@dataclass
class Choices:
    """Streamlit forgets a widget that is not shown, so these are kept apart."""

    training: tuple[int, int]
    sensitivity: float
    sensor: str | None = None
    sensors: dict[str, dict[str, Any]] = field(default_factory=dict)
    dropped: set[RelationKey] = field(default_factory=set)
    _own: UUID = field(default_factory=uuid4)

    def key(self, *parts: object) -> str:
        """For a widget that belongs to this asset."""
        return repr((self._own, *parts))


class Desk(NamedTuple):
    recording: Recording
    history: History
    choices: Choices
    base: Settings  # Without those choices.
    settings: Settings
    fitted: Model
    model: Model  # Without what was dropped.
    training: Span

    def run(self, model: Model) -> Run:
        return Run(self.history, self.settings, self.settings.for_asset(self.history.name), model)
