"""One sensor's relations: their form, their terms and how well they hold."""

from typing import Any

import streamlit as st

from interwoven.api.tracing import View, trace
from interwoven.api.workbench import key_of
from interwoven.pipeline.relations.model import Relation, format_polynomial
from interwoven.report.charts import relation_chart
from interwoven.schemas.limits import MAX_LAG
from interwoven.studio.desk import Desk
from interwoven.studio.widgets import kept, picture, table, time_span

_FORMS = {
    "static": "From other sensors",
    "alignment": "Aligned with another",
    "lagged": "From others, with inertia",
    "recursive": "With its own past",
    "recent": "Its recent level",
    "level": "Its usual level",
}
_RECURSIONS = {"Both kinds": None, "With its own past": True, "Without": False}
_SHARE = st.column_config.ProgressColumn(format="percent", min_value=0, max_value=1)


def show_relations(desk: Desk) -> None:
    names, choices = list(desk.fitted.profiles), desk.choices
    best = min(desk.fitted.relations, key=_rank, default=None)
    usual = choices.sensor if choices.sensor in names else best.target.sensor if best else names[0]
    first, *others = st.columns([2, 1, 1, 1, 1.5])
    st.session_state.setdefault(desk.choices.key("sensor"), usual)
    sensor = choices.sensor = first.selectbox("Sensor", names, key=desk.choices.key("sensor"))
    _tune(desk, sensor, others)
    own = [one for one in desk.fitted.relations if one.target.sensor == sensor]
    own.sort(key=_rank)
    if not own:
        st.info("This sensor only explains others.")
        return
    at = st.radio("Relation", range(len(own)), format_func=lambda at: _title(own[at]), horizontal=True)
    if gone := [_title(one) for one in own if key_of(one) in choices.dropped]:
        st.caption(f"Dropped: {'; '.join(gone)}")
    _describe(desk, own[at])
    with st.expander("All relations"):
        table([_row(desk, one) for one in desk.fitted.relations if one.form != "level"], explains=_SHARE)


def _rank(relation: Relation) -> tuple[int, float]:
    return list(_FORMS).index(relation.form), -relation.explained


def _title(relation: Relation) -> str:
    return _FORMS[relation.form] + ", with delays" * (relation.form == "static" and bool(key_of(relation)[2]))


def _tune(desk: Desk, sensor: str, columns: list[Any]) -> None:
    """A change is noted before the page is made again, so that the model above has it."""
    own = desk.choices.sensors.setdefault(sensor, {})
    now = desk.settings.for_asset(desk.history.name).for_sensor(sensor)

    def note(name: str) -> None:
        value = st.session_state[desk.choices.key(sensor, name)]
        own[name] = _RECURSIONS[value] if name == "recursive" else value
        if own[name] is None:
            del own[name]

    def linked(name: str) -> dict[str, Any]:
        return {"key": desk.choices.key(sensor, name), "on_change": note, "args": (name,)}

    fields = {
        "degree": ("Degree", 1, 8, "The highest degree of a term."),
        "nd": ("Delays", 0, 32, "How many earlier frames of each input are tried (nd)."),
        "d": ("Frames apart", 1, MAX_LAG, "Between one delay and the next (d)."),
    }
    for column, (name, (title, low, high, about)) in zip(columns, fields.items(), strict=False):
        column.number_input(title, low, high, getattr(now, name), help=about, placeholder="auto", **linked(name))
    columns[-1].selectbox(
        "Recursion", _RECURSIONS, list(_RECURSIONS.values()).index(now.recursive), **linked("recursive")
    )


def _describe(desk: Desk, relation: Relation) -> None:
    st.code(relation.equation, language=None, wrap_lines=True)
    dropped, key = desk.choices.dropped, key_of(relation)
    figures, terms = st.columns(2)
    with figures:
        explains, error, tolerance = st.columns(3)
        explains.metric(
            "Explains", f"{relation.explained:.2%}", help="Of the variance, in readings that were held back."
        )
        error.metric("Usual error", f"{relation.error:.3g}", help="In the sensor's units, likewise.")
        tolerance.metric("Tolerance", f"±{relation.tolerances[0]:.3g}", help="For one frame, at a sensitivity of 1.")
        st.toggle(
            "Keep this relation",
            key not in dropped,
            key=(switch := desk.choices.key("keep", key)),
            on_change=lambda: dropped.discard(key) if st.session_state[switch] else dropped.add(key),
            disabled=relation.form == "level",
            help="A sensor's usual level always stays, since the checks of its health go with it.",
        )
    with terms:
        rows = [
            {
                "term": format_polynomial([(1, list(map(str, term.factors)))]),
                "coefficient": f"{term.coefficient:.6g}",
                "contribution": term.contribution,
            }
            for term in sorted(relation.terms, key=lambda term: -term.contribution)
        ]
        if rows:
            table(rows, contribution=_SHARE)
    (window, zoom), whole = st.columns([1, 2], gap="large"), (desk.history.start, desk.history.end)
    frames = window.select_slider("Frames in the rolling window", [1, 4, 16, 64, 256, 1024, 4096], 16)
    with zoom:
        shown = time_span("Time shown", "Narrow it to zoom in.", desk.history, whole, desk.choices.key("shown"))
    view = View(relation.equation, frames, *shown)
    traced = kept(
        "trace", (desk.history, desk.settings, view), lambda: trace(desk.run(desk.fitted), [view]), "Replaying"
    )
    picture(relation_chart(relation.target.sensor, view, traced.views[0], [desk.training]))


def _row(desk: Desk, relation: Relation) -> dict[str, Any]:
    return {
        "sensor": relation.target.sensor,
        "kept": key_of(relation) not in desk.choices.dropped,
        "form": relation.form,
        "explains": max(relation.explained, 0),
        "equation": relation.equation,
    }
