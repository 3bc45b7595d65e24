"""Reads a text as a file."""

import numpy as np
import pandas as pd

from interwoven.producers.files.recording import read_files
from interwoven.schemas.feeds import FileSettings


def read(folder, text, **settings):
    path = folder / "pump.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_files([path], FileSettings(**settings))


def frame_of(asset):
    blocks = list(asset.blocks())
    times = np.concatenate([block.times for block in blocks]).view("M8[us]")
    return pd.DataFrame(np.vstack([block.values for block in blocks]), times, asset.header.sensors)


def table(folder, text, **settings):
    [asset] = read(folder, text, **settings).assets
    return frame_of(asset)
