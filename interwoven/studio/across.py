"""The assets together: whose settings move whose outcomes, and how incidents spread."""

import streamlit as st
from msgspec import structs

from interwoven.api.backtest import backtest
from interwoven.api.cascades import cascades_of
from interwoven.api.influence import study
from interwoven.report.across import INFLUENCE_LEGEND, influence_graph, spreading
from interwoven.schemas.errors import InterwovenError
from interwoven.studio.desk import Desk
from interwoven.studio.widgets import kept, literal, picture, table


def show_across(desk: Desk) -> None:
    assets, base = desk.recording.assets, desk.base
    if len(assets) < 2:
        st.info("This needs several assets: give a file for each, or try the simulated line.")
        return
    st.subheader("Who influences whom")
    try:
        _show_influences(desk)
    except InterwovenError as error:
        st.warning(literal(str(error)))
    st.subheader("What fails next")
    st.caption("From a backtest of every asset, with the settings that the studio started with.")
    found = kept(
        "cascades",
        (desk.recording, base),
        lambda: spreading(cascades_of([backtest(one, base) for one in assets], base.fleet)),
        "Replaying every asset",
    )
    st.text(found.about)
    if found.graph:
        picture(found.graph, narrow=True)
    for rows in filter(None, (found.risks, found.bursts)):
        table(rows)


def _show_influences(desk: Desk) -> None:
    assets, base = desk.recording.assets, desk.base
    names = sorted({name for one in assets for name in one.header.sensors})
    marks = kept("marks", desk.recording, lambda: {"settings": base.settings, "outcomes": base.outcomes})
    for column, key in zip(st.columns(2), marks, strict=True):
        st.session_state.setdefault(widget := desk.choices.key(key), list(marks[key] or ()))
        options = list(dict.fromkeys([*names, *(marks[key] or ())]))
        marks[key] = tuple(column.multiselect(key.capitalize(), options, placeholder="Automatic", key=widget)) or None
    settings = structs.replace(base, **marks)
    studied = kept("influences", (desk.recording, settings), lambda: study(assets, settings), "Examining")
    if found := studied.influences.found:
        st.caption(INFLUENCE_LEGEND)
        picture(kept("influence graph", found, lambda: influence_graph(found)), narrow=True)
        table([dict(zip(one.HEADINGS, one.cells(), strict=True)) for one in found])
    st.text(
        "\n".join(
            [
                *([] if found else [studied.verdict]),
                *studied.remarks(),
                *dict.fromkeys(one.why_measure for one in found),
            ]
        )
    )
