"""What the demo shows: a live view on a terminal, and one line for each development anywhere else."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.status import status_of
from interwoven.producers.simulator.faults import Fault
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.alert import Alert
from interwoven.schemas.times import DAY, HOUR, MINUTE, to_micros

_STARTING = "Starting. The first run compiles the engine, which takes about ten seconds."

# Lines of the story that fit a 24-line terminal under the table.
_LINES = 9


class Scene(NamedTuple):
    plant: Plant
    assets: Callable[[], list[Asset]]
    faults: dict[Fault, str]
    url: str


class Story:
    """Notices what has changed since it last looked."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._told: set[object] = set()
        self._open: dict[str, Alert] = {}

    def news(self) -> Iterator[Text]:
        plant, held, faults, _ = self._scene
        now, assets = plant.frames * plant.step, held()
        for asset in assets:
            status = status_of(asset)
            if status.cause in ("learning", "ok") and self._is_new(asset.name, status.state):
                reason = "relations from a week of healthy running" if status.state == "learning" else status.reason
                yield self._line(now, asset.name, status.state, reason, "dim")
        for fault, what in faults.items():
            if now > fault.start and self._is_new(fault):
                yield self._line(fault.start, fault.asset, "fault", what, "yellow")
        still_open = {alert.id: alert for asset in assets for alert in asset.tracker.alerts()}
        for alert in still_open.values():
            if self._is_new(alert.id, alert.suspects[0]):
                revised = alert.id in self._open
                at, what = (now, "update") if revised else (to_micros(alert.fired_at) - plant.start, "ALERT")
                yield self._line(at, alert.asset, what, alert.summary, "bold red")
        for alert in self._open.values():
            if alert.id not in still_open:
                yield self._line(
                    now, alert.asset, "resolved", f"{alert.suspects[0]} agrees with the others again", "green"
                )
        self._open = still_open

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._told
        self._told.add(key)
        return is_new

    @staticmethod
    def _line(elapsed: int, asset: str, what: str, detail: str, style: str) -> Text:
        return Text.assemble(f"{_clock(elapsed)}  {asset:<12}  ", (f"{what:<10}", style), "  ", detail)


@contextmanager
def showing(scene: Scene) -> Iterator[Callable[[], None]]:
    """Yields the function that brings the display up to date."""
    story, lines = Story(scene), list[Text]()
    if not sys.stdout.isatty():
        print(f"{_STARTING}\nMetrics are at {scene.url}", flush=True)
        yield lambda: print(*(f"{line.plain}\n" for line in story.news()), sep="", end="", flush=True)
        return
    with Live(Text(_STARTING), auto_refresh=False) as live:

        def refresh() -> None:
            lines.extend(line for line in story.news() if line.spans[0].style != "dim")
            live.update(_screen(scene, lines[-_LINES:]), refresh=True)

        yield refresh


def _screen(scene: Scene, lines: list[Text]) -> RenderableType:
    table = Table(box=None, pad_edge=False, expand=True)
    for name, width in (("asset", 12), ("status", 10), ("score", 10), ("suspects, or a relation", None)):
        table.add_column(name, width=width, ratio=None if width else 1, no_wrap=True)
    assets = {asset.name: asset for asset in scene.assets()}
    for name in scene.plant.assets:
        if asset := assets.get(name):
            table.add_row(name, *_cells(asset))
    story = Table.grid(padding=(0, 2))
    story.add_column(no_wrap=True)
    for line in lines:
        story.add_row(line[: line.spans[0].end], line[line.spans[0].end + 2 :])
    title = f"  simulated plant, {_clock(scene.plant.frames * scene.plant.step)}   {scene.url}"
    return Group(Text.assemble(("interwoven", "bold"), title), "", table, "", story)


def _cells(asset: Asset) -> tuple[RenderableType, ...]:
    status, alerts, model = status_of(asset), asset.tracker.alerts(), asset.model
    relation = model and model.relation("current" if "current" in model.profiles else "mass_flow")
    equation = Text(relation.equation if relation else "", "dim")
    if status.score is None:
        return Text(status.state, "cyan"), ProgressBar(1, status.progress, width=10), equation
    if alerts:
        suspects = ", ".join(dict.fromkeys(sensor for alert in alerts for sensor in alert.suspects))
        suspects += " (stopped; the alert stays open)" if status.state == "off" else ""
        return Text("ALERT", "bold red"), Text(f"{status.score:.1f}", "red"), Text(suspects, "red")
    return Text(status.state, "green"), f"{status.score:.1f}", equation


def _clock(elapsed: int) -> str:
    return f"day {elapsed // DAY + 1} {elapsed % DAY // HOUR:02}:{elapsed % HOUR // MINUTE:02}"
