"""A simulated history as a file."""

from collections.abc import Callable
from typing import TextIO

import numpy as np
import pandas as pd

from interwoven.producers.simulator.simulation import Simulation
from interwoven.schemas.times import SECOND


def write_csv(plant: Simulation, frames: int, file: TextIO, on_rows: Callable[[int], None] = lambda rows: None) -> None:
    file.write(",".join(["time", "asset", *plant.sensors]) + "\n")
    for block in plant.advance(frames):
        times = np.datetime_as_string(block.times.view("M8[us]"), "us" if plant.step % SECOND else "s", "UTC")
        table = pd.DataFrame(block.values, times, block.header.sensors).assign(asset=block.header.asset)
        for sensor, states in block.header.states.items():
            table[sensor] = np.array(states)[table[sensor].astype(int)]
        table.reindex(columns=["asset", *plant.sensors]).to_csv(file, header=False, lineterminator="\n")
        on_rows(len(times))
