"""The page: the sidebar's choices lead to a model, which the chosen view shows."""

import msgspec
import streamlit as st

from interwoven.api import workbench
from interwoven.pipeline.learning.needs import FEW_FRAMES
from interwoven.pipeline.relations.model import Model
from interwoven.producers.files.recording import Recording
from interwoven.report.charts import learning
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import format_duration
from interwoven.schemas.wording import counted
from interwoven.studio import across, overview, relations, results
from interwoven.studio.desk import Choices, Desk
from interwoven.studio.source import choose_readings
from interwoven.studio.widgets import kept, literal, time_span

VIEWS = {
    "Readings": overview.show_readings,
    "Groups and graph": overview.show_graph,
    "Relations": relations.show_relations,
    "Backtest": results.show_backtest,
    "Conditions": results.show_conditions,
    "Across assets": across.show_across,
    "Download": results.show_downloads,
}


def show(settings: str, paths: list[str]) -> None:
    st.set_page_config("interwoven studio", layout="wide")
    st.html("<style>.stMainBlockContainer { padding-top: 3rem; max-width: 1300px }</style>")
    try:
        with st.sidebar:
            st.header("interwoven studio")
            chosen = choose_readings(msgspec.json.decode(settings, type=Settings), paths)
        if not chosen:
            st.title("Find the relations in your readings")
            st.write("Upload a history of an asset's sensors on the left, or try the simulated plant.")
            return
        desk = _desk(*chosen)
        _heading(desk.history.name, desk.model)
        VIEWS[st.segmented_control("View", VIEWS, default="Readings", required=True, label_visibility="collapsed")](
            desk
        )
    except InterwovenError as error:
        st.error(literal(str(error)))


def _heading(asset: str, model: Model) -> None:
    related, sensors = counted(sum(bool(one.terms) for one in model.relations), "relation"), len(model.profiles)
    frames = f"{model.frames:,} frames of {format_duration(model.step)}"
    sampled = ", sampled from the training range" * (model.span > 1.05 * model.frames * model.step)
    st.text(f"{asset}: {related} among {counted(sensors, 'sensor')}, from {frames}{sampled}")
    if model.frames < FEW_FRAMES:
        st.warning(f"With fewer than {FEW_FRAMES} frames, expect false alarms and misses. Widen the training range.")


def _desk(recording: Recording, base: Settings) -> Desk:
    with st.sidebar:
        assets = {one.name: one for one in recording.assets}
        history = assets[st.selectbox("Asset", assets)]
        every: dict[str, Choices] = kept("choices", recording, dict)
        own = base.for_asset(history.name)
        if history.name not in every:
            every[history.name] = Choices((history.start, workbench.usual_end(history, own)), own.sensitivity or 1.0)
        choices = every[history.name]
        about = "A time when the asset was healthy, in UTC."
        choices.training = time_span(
            "Training range", about, history, choices.training, choices.key("training"), typed=True
        )
        about = "Above 1 finds smaller faults, and raises more false alerts."
        key = choices.key("sensitivity")
        st.session_state.setdefault(key, float(choices.sensitivity))
        choices.sensitivity = st.number_input("Sensitivity", 0.01, 4.0, step=0.25, help=about, key=key)
    settings = workbench.tuned(base, history, *choices.training, choices.sensitivity, choices.sensors)
    fitted = kept("model", (history, settings), lambda: workbench.learn(history, settings), "Learning")
    model = workbench.without(fitted, choices.dropped)
    return Desk(recording, history, choices, base, settings, fitted, model, learning(*choices.training))
