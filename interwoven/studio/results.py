"""The backtest with the model as it has been tuned, and what can be taken away."""

import shlex
from urllib.parse import quote

import streamlit as st

from interwoven.api.backtest import Backtest, backtest
from interwoven.api.tracing import trace
from interwoven.api.workbench import settings_text
from interwoven.pipeline.conditions.regimes import MOST_SENSORS
from interwoven.pipeline.upkeep.exchange import export_model
from interwoven.report.conditions import MAP_LEGEND, conditions_of
from interwoven.report.page import page_of
from interwoven.report.sections import draw, incidents_of
from interwoven.schemas.wording import counted
from interwoven.studio.desk import Desk
from interwoven.studio.widgets import kept, picture, table


def _backtest(desk: Desk) -> Backtest:
    chosen = desk.history, desk.settings, desk.model
    return kept("backtest", chosen, lambda: backtest(desk.history, desk.settings, model=desk.model), "Replaying")


def show_backtest(desk: Desk) -> None:
    result = _backtest(desk)
    incidents, top = incidents_of(result), st.container()
    titles = {f"{one.number}. {one.fired}  {one.kind}: {one.alert.suspects[0]}": one for one in incidents}
    chosen = [titles[st.selectbox("Incident", titles)]] if titles else []
    charted = [one.alert for one in chosen]
    drawn = kept("incident", (result.run, charted), lambda: draw(result, charted, [desk.training]), "Drawing")
    with top:
        st.subheader(counted(len(incidents), "incident"))
        st.caption("The whole history, the training range too, as a worker would watch it with this model.")
        picture(drawn.timeline)
    for one in chosen:
        regime = f"\nRegime: {one.alert.regime}" if one.alert.regime else ""
        st.text(f"{one.alert.summary}.\nSuspects: {', '.join(one.alert.suspects)}{regime}")
        if chart := drawn.incidents[one.number - 1].chart:
            picture(chart)
    if len(incidents) > 1:
        table(
            [{"": one.number, "fired": one.fired, "lasted": one.lasted, "seen": one.alert.summary} for one in incidents]
        )
    st.text("\n".join(result.remarks()))


def show_conditions(desk: Desk) -> None:
    found = kept(
        "conditions",
        (desk.history, desk.settings, desk.model),
        lambda: conditions_of(desk.model, trace(desk.run(desk.model), []).frames, MOST_SENSORS),
        "Mapping",
    )
    st.subheader("Abnormal when")
    st.text("\n".join(found.rules) or "The backtest has no incident.")
    st.subheader("Where it runs")
    st.caption(MAP_LEGEND if found.chart else "Nothing varied while it ran in the training range.")
    if found.chart:
        picture(found.chart)
        table(found.regimes)
        picture(found.planes)


def show_downloads(desk: Desk) -> None:
    name, text, result = quote(desk.history.name, safe=""), settings_text(desk.settings), _backtest(desk)
    downloads = {
        "Settings": ("interwoven.toml", text),
        "Model": (f"{name}.json", lambda: export_model(desk.model)),
        "Report": (f"{name}.html", lambda: page_of(desk.recording, [result], None, lambda share: None)),
    }
    with st.container(horizontal=True):
        for title, (file, content) in downloads.items():
            st.download_button(title, content, file, on_click="ignore", type="primary")  # type: ignore[arg-type]
    if dropped := [one.equation for one in desk.fitted.relations if one not in desk.model.relations]:
        st.caption("These are left out of the model. An asset that learns with the settings alone finds them again.")
        st.code("\n".join(dropped), language=None)
    st.caption("The settings:")
    st.code(text, language="toml")
    st.caption("To use them:")
    asset = shlex.quote(desk.history.name)
    commands = [
        f"interwoven replay FILE --config interwoven.toml --asset {asset} --model {name}.json",
        "interwoven worker --config interwoven.toml",
        f"interwoven asset import {asset} {name}.json",
    ]
    st.code("\n".join(commands), language="sh")
