"""The sidebar's first step: which readings."""

import tempfile
from pathlib import Path
from typing import Any

import msgspec
import streamlit as st

from interwoven.producers.files.recording import Recording, read_files
from interwoven.producers.simulator.export import write_csv
from interwoven.producers.simulator.faults import Fault
from interwoven.producers.simulator.line import Line
from interwoven.producers.simulator.plant import Plant
from interwoven.producers.simulator.simulation import Simulation
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.feeds import FileSettings
from interwoven.schemas.settings import Settings, settings_from
from interwoven.schemas.times import DAY, MINUTE, parse_micros
from interwoven.studio.widgets import kept

GIVEN, UPLOADED, SIMULATED, LINE = "The files given", "Upload files", "A simulated plant", "A simulated line"

_FAULTS = "pump-1:bias:flow@8d+6h compressor-1:friction@9d+12h"
_START = parse_micros("2026-03-02")
_LISTS = ("ignore", "keep")


def choose_readings(base: Settings, paths: list[str]) -> tuple[Recording, Settings] | None:
    choice = st.radio("Readings", [*([GIVEN] if paths else []), UPLOADED, SIMULATED, LINE])
    if choice == LINE:
        marked = msgspec.structs.replace(base, settings=Line.settings, outcomes=Line.outcomes)
        return kept("readings", LINE, lambda: _simulated(Line(6, _START, MINUTE), 28), "Simulating"), marked
    if choice == SIMULATED:
        about = "ASSET:KIND[:SENSOR]@START[+LENGTH], as for `interwoven simulate`"
        faults = st.text_area("Faults in its ten days", _FAULTS.replace(" ", "\n"), help=about)
        plant = Plant(2, _START, MINUTE, faults=list(map(Fault.parse, faults.split())))
        return kept("readings", faults, lambda: _simulated(plant, 10), "Simulating"), base
    uploads = (
        st.file_uploader("CSV, Parquet, JSON Lines or xlsx", accept_multiple_files=True) if choice == UPLOADED else []
    )
    settings = msgspec.structs.replace(base, files=_how_to_read(base.files))
    if choice == GIVEN:
        return kept(
            "readings", settings.files, lambda: read_files(list(map(Path, paths)), settings.files), "Reading"
        ), settings
    if not uploads:
        return None
    chosen = [one.file_id for one in uploads], settings.files
    return kept("readings", chosen, lambda: _uploaded(uploads, settings.files), "Reading"), settings


def _how_to_read(given: FileSettings) -> FileSettings:
    """Each field has the name of the flag that a message would ask for."""
    keys: dict[str, Any] = {}
    with st.expander("How to read them"):
        for key, value in msgspec.structs.asdict(given).items():
            flag = f"`--{key.replace('_', '-')}`"
            if key in _LISTS:
                keys[key] = st.multiselect(flag, value, value, accept_new_options=True, placeholder="Type a name")
            else:
                keys[key] = st.text_input(flag, "" if value is None else str(value)) or None
    return settings_from({"files": keys}, "flags").files


def _uploaded(uploads: list[Any], settings: FileSettings) -> Recording:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, Path(one.name).name) for one in uploads]
        if len(set(paths)) < len(paths):
            raise InterwovenError("two of the files have one name: rename one")
        for path, upload in zip(paths, uploads, strict=True):
            path.write_bytes(upload.getbuffer())
        try:
            return read_files(paths, settings)
        except InterwovenError as error:
            raise InterwovenError(str(error).replace(f"{folder}/", "")) from None


def _simulated(plant: Simulation, days: int) -> Recording:
    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "plant.csv")).open("w", encoding="utf-8") as file:
            write_csv(plant, days * DAY // MINUTE, file)
        return read_files([path])
