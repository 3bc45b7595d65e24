"""The readings, and how the sensors hang together."""

import streamlit as st

from interwoven.api.survey import SensorSurvey, survey
from interwoven.api.tracing import readings
from interwoven.report.charts import readings_chart
from interwoven.report.graph import LEGEND, relation_graph
from interwoven.studio.desk import Desk
from interwoven.studio.widgets import kept, picture, table


def show_readings(desk: Desk) -> None:
    history, names = desk.history, desk.history.header.sensors
    chosen = st.multiselect("Sensors to draw", names, names[:4], max_selections=12, key=desk.choices.key("drawn"))
    if chosen:
        st.caption("The grey span teaches. Move it, on the left, to where the asset was healthy.")
        picture(
            readings_chart(kept("drawn", (history, chosen), lambda: readings(history, chosen)), chosen, [desk.training])
        )
    st.subheader("Data quality")
    _, sensors = kept("survey", history, lambda: survey(history, desk.settings.for_asset(history.name)))
    table([dict(zip(SensorSurvey.HEADINGS, one.cells(), strict=True)) for one in sensors])
    for note in desk.recording.short_notes():
        st.text(note)


def show_graph(desk: Desk) -> None:
    graph, groups = st.columns([3, 1])
    with groups:
        st.subheader("Aligned groups")
        st.caption("Sensors that move as one. The first stands for the others in other relations.")
        for group in desk.model.groups or [("None",)]:
            st.text(", ".join(group))
    with graph:
        st.caption(LEGEND)
        picture(kept("graph", desk.model, lambda: relation_graph(desk.model, ()), "Drawing"))
