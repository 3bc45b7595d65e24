"""One page that needs nothing else: no script, no font, no network."""

import re
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from itertools import chain, zip_longest
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from interwoven.api.backtest import Backtest
from interwoven.api.cascades import cascades_of
from interwoven.api.influence import is_marked, study
from interwoven.api.labels import Scored
from interwoven.api.survey import SensorSurvey, survey
from interwoven.api.tracing import readings
from interwoven.producers.files.recording import Recording
from interwoven.report.across import INFLUENCE_LEGEND, UNMARKED, influence_graph, spreading
from interwoven.report.charts import fleet_timeline, known_fault, readings_chart, span_of
from interwoven.report.conditions import MAP_LEGEND, conditions_of
from interwoven.report.graph import LEGEND, relation_graph
from interwoven.report.sections import draw, gravity
from interwoven.schemas.alert import Alert
from interwoven.schemas.times import plain_time, to_micros
from interwoven.schemas.wording import counted, plain, some

# A page can be sent by mail. If the limits below do not see to that, fewer assets are shown.
MOST_BYTES = 9_900_000
MOST_ASSETS = 24
MOST_CHARTS = 50
MOST_READINGS = 96  # Sensors that are drawn from start to end, over all assets.
MOST_PLANES = 72  # Of maps, over all assets.
MOST_ROWS = 2400  # Of each kind of table, over all assets.
LONGEST_TEXT = 400

# Such a name would take the numbers and signs that follow it along, unless a mark ends it.
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]+(?: +[\u0590-\u08ff]+)*")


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
        sections.append(_section(result, [one for one in charted if one.asset == result.asset], scored, len(shown)))
        on_share(len(sections) / len(shown))
    across = _across(results) if len(results) > 1 else None
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, finalize=_text
    )
    templates.filters |= {
        "counted": counted,
        "some": some,
        "figure": lambda value: f"{value:.5g}" if abs(value) < 1e5 else f"{value:,.0f}",
        "moment": lambda time: plain_time(time if isinstance(time, int) else to_micros(time)),
    }
    render = partial(
        templates.get_template("page.html").render,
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
        unmonitored=[one.asset for one in results if not one.model],
        across=across,
        notes=recording.short_notes(),
        scored=scored,
        legend=LEGEND,
        map_legend=MAP_LEGEND,
        headings=SensorSurvey.HEADINGS,
        most=MOST_ROWS // len(shown),
        most_rows=MOST_ROWS,
    )
    while len((page := render()).encode()) > MOST_BYTES and len(sections) > 1:
        sections.pop()
    return page


def _across(results: list[Backtest]) -> dict[str, Any]:
    histories, settings = [one.run.history for one in results], results[0].run.settings
    studied = study(histories, settings) if is_marked(histories, settings) else None
    found = studied.influences.found if studied else []
    return {
        "remarks": studied.remarks() if studied else [UNMARKED],
        "verdict": studied and studied.verdict,
        "legend": INFLUENCE_LEGEND,
        "graph": influence_graph(found),
        "influences": [dict(zip(one.HEADINGS, one.cells(), strict=True)) for one in found],
        "measures": list(dict.fromkeys(one.why_measure for one in found)),
        "spreading": spreading(cascades_of(results, settings.fleet)),
    }


def _section(result: Backtest, charted: list[Alert], scored: Scored | None, assets: int) -> dict[str, Any]:
    labels = [label for label, _ in scored.outcomes if label.asset == result.asset] if scored else []
    model, (whole, sensors) = result.model, survey(result.run.history, result.run.own)
    suspects = {alert.suspects[0] for alert in result.alerts}
    relations = [one for one in model.relations if one.terms] if model else []
    sensors.sort(key=lambda one: (one.name not in suspects, not one.problems))
    names = [one.name for one in sensors if one.type not in ("state", "constant")][: MOST_READINGS // max(assets, 4)]
    spans = [span_of(alert, result.end) for alert in result.alerts]
    drawn = model and draw(result, charted, [known_fault(label.start, label.end) for label in labels])
    return {
        "conditions": model and drawn and conditions_of(model, drawn.frames, MOST_PLANES // assets),
        "readings": readings_chart(readings(result.run.history, names), names, spans) if names else "",
        "result": result,
        "drawn": drawn,
        "graph": relation_graph(model, suspects) if model and model.edges() else "",
        "relations": sorted(relations, key=lambda one: (one.target.sensor not in suspects, one.target.sensor)),
        "sensors": sensors,
        "survey": whole,
    }


def _text(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return _RIGHT_TO_LEFT.sub("\\g<0>\u200e", plain(value[:LONGEST_TEXT])) + "…" * (len(value) > LONGEST_TEXT)
    return value
