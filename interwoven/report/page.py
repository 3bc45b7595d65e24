"""One page that needs nothing else: no script, no font, no network."""

from collections.abc import Callable
from importlib.metadata import version
from itertools import chain, zip_longest
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from interwoven.api.backtest import Backtest
from interwoven.api.labels import Scored
from interwoven.api.survey import SensorSurvey, survey
from interwoven.producers.files.recording import Recording
from interwoven.report.charts import fleet_timeline, known_fault
from interwoven.report.graph import LEGEND, relation_graph
from interwoven.report.sections import draw, gravity, moment
from interwoven.schemas.alert import Alert
from interwoven.schemas.times import to_micros
from interwoven.schemas.wording import counted, plain, some

# These keep a page under 10 MB, whatever the input.
MOST_ASSETS = 24
MOST_CHARTS = 60
MOST_ROWS = 2400  # Of each kind of table, over all assets.
LONGEST_TEXT = 400


def page_of(
    recording: Recording, results: list[Backtest], scored: Scored | None, on_share: Callable[[float], None]
) -> str:
    ranked = sorted(
        results, key=lambda one: max((gravity(alert, one.end) for alert in one.alerts), default=()), reverse=True
    )
    shown = ranked[:MOST_ASSETS]
    # The gravest of each asset come before the second of any.
    turns = zip_longest(*(sorted(one.alerts, key=lambda alert: gravity(alert, one.end), reverse=True) for one in shown))
    charted, sections = list(filter(None, chain(*turns)))[:MOST_CHARTS], []
    for result in shown:
        sections.append(_section(result, [one for one in charted if one.asset == result.asset], scored))
        on_share(len(sections) / len(shown))
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, finalize=_text
    )
    templates.filters |= {
        "counted": counted,
        "moment": lambda time: moment(time if isinstance(time, int) else to_micros(time)),
    }
    return templates.get_template("page.html").render(
        title=counted(len(paths), "file")
        if len(paths := list(recording.facts)) > 2
        else some([one.name for one in paths]),
        version=version("interwoven"),
        results=ranked,
        sections=sections,
        start=min(one.start for one in recording.assets),
        end=max(one.end for one in results),
        incidents=sum(len(one.alerts) for one in results),
        fleet=fleet_timeline(shown) if len(results) > 1 else "",
        notes=recording.short_notes(),
        scored=scored,
        legend=LEGEND,
        headings=SensorSurvey.HEADINGS,
        most=MOST_ROWS // len(shown),
        most_rows=MOST_ROWS,
    )


def _section(result: Backtest, charted: list[Alert], scored: Scored | None) -> dict[str, Any]:
    labels = [label for label, _ in scored.outcomes if label.asset == result.asset] if scored else []
    model, (whole, sensors) = result.model, survey(result.run.history, result.run.own)
    suspects = {alert.suspects[0] for alert in result.alerts}
    relations = [one for one in model.relations if one.terms] if model else []
    return {
        "result": result,
        "drawn": model and draw(result, charted, [known_fault(label.start, label.end) for label in labels]),
        "graph": relation_graph(model, suspects) if model and model.edges() else "",
        "relations": sorted(relations, key=lambda one: (one.target.sensor not in suspects, one.target.sensor)),
        "sensors": sorted(sensors, key=lambda one: not one.problems),
        "survey": whole,
    }


def _text(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return plain(value[:LONGEST_TEXT]) + "…" * (len(value) > LONGEST_TEXT)
    return value
