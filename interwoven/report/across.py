"""What the page and the studio show of the assets together: influences, risks and bursts."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure

from interwoven.api.cascades import Cascades
from interwoven.pipeline.fleet.cascades import FEWEST_INCIDENTS, Outlook
from interwoven.pipeline.fleet.neighbours import natural
from interwoven.pipeline.influence.finding import Influence
from interwoven.report.canvas import ACTUAL, SEVERITIES, as_svg
from interwoven.report.circle import MOST_ARROWS, MOST_NAMES, Arrow, circle
from interwoven.schemas.times import format_duration, plain_time
from interwoven.schemas.wording import counted, some

INFLUENCE_LEGEND = "An arrow runs from an asset to one whose outcome its settings move. The wider, the stronger."
UNMARKED = (
    "No sensor is marked as a setting or an outcome, so no influence was looked for: give --setting and --outcome."
)
TOO_FEW = f"No asset had {FEWEST_INCIDENTS} incidents, which is the least that a risk is learned from."

_NO_RISK = {"too_few_incidents": "too few incidents", "incident": "in an incident", "unjudged": "not judged"}


class Spreading(NamedTuple):
    about: str
    graph: str
    risks: list[dict[str, str]]
    bursts: list[dict[str, str]]


def influence_graph(found: Sequence[Influence]) -> str:
    strongest = {(one.source, one.target): one.strength for one in reversed(found)}
    return _graph(strongest, ACTUAL) if found else ""


def spreading(cascades: Cascades) -> Spreading:
    outlooks, horizon = cascades.outlooks, format_duration(cascades.horizon)
    links = {(one.source, name): one.spread for name, outlook in outlooks.items() for one in outlook.influencers}
    ranked = sorted(outlooks.items(), key=lambda pair: -(pair[1].risk or pair[1].usual_risk or 0))
    is_learned = any(one.usual_risk is not None for one in outlooks.values())
    about = f"A risk is the chance of an incident within {horizon}. "
    about += "An arrow shows where incidents spread, the wider the likelier." if links else "None was seen to spread."
    bursts = [
        {
            "began": plain_time(time),
            "likely origin": asset,
            "followed by": some(
                [f"{name} after {format_duration(at - time)}" if at > time else name for at, name in later]
            ),
        }
        for (time, asset), later in cascades.bursts
    ]
    risks = [_row(*pair) for pair in ranked if is_learned]
    return Spreading(
        about if is_learned else TOO_FEW, _graph(links, SEVERITIES["critical"]) if links else "", risks, bursts
    )


def _row(name: str, outlook: Outlook) -> dict[str, str]:
    return {
        "asset": name,
        "incidents": f"{outlook.incidents:,}",
        "risk at the end": _NO_RISK.get(outlook.cause, outlook.cause)
        if outlook.risk is None
        else f"{outlook.risk:.1%}",
        "usual risk": "" if outlook.usual_risk is None else f"{outlook.usual_risk:.1%}",
        "incidents spread to it from": some([f"{one.source}: {one.spread:.0%}" for one in outlook.influencers]),
    }


@as_svg
def _graph(links: dict[tuple[str, str], float], colour: str) -> Figure:
    ranked = sorted(links, key=lambda pair: -links[pair])
    names = list(dict.fromkeys(name for pair in ranked for name in pair))
    shown = dict.fromkeys(sorted(names[:MOST_NAMES], key=natural), ACTUAL)
    arrows = [Arrow(*pair, colour, 0.6 + 3 * links[pair]) for pair in ranked if shown.keys() >= set(pair)]
    left_out = f"and {counted(len(names) - len(shown), 'asset')} with weaker links" if len(names) > len(shown) else ""
    return circle(shown, arrows[:MOST_ARROWS], left_out)
