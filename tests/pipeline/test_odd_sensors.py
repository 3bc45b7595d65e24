"""No mix of degenerate sensors may stop the engine, or leave it with figures that are not numbers."""

import msgspec
import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from prometheus_client import generate_latest

from interwoven.consumers.exporter import registry_of
from interwoven.consumers.tally import Tally
from interwoven.pipeline.status import status_of
from interwoven.schemas.alert import AlertEvent
from interwoven.schemas.settings import Settings
from tests.feeds import START, Run, at, block, flush

ROWS = 900

KINDS = {
    "plain": lambda x, rng: x + rng.normal(0, 0.01, ROWS),
    "copy": lambda x, rng: x,
    "cube": lambda x, rng: x**3,
    "zero": lambda x, rng: 0 * x,
    "constant": lambda x, rng: 0 * x + 0.1,
    "huge": lambda x, rng: 1e28 * x,
    "tiny": lambda x, rng: 1e-200 * x,
    "offset": lambda x, rng: 1e15 + x,
    "switch": lambda x, rng: (x > 0) * 1.0,
    "once": lambda x, rng: (np.arange(ROWS) == rng.integers(ROWS)) * 1.0,
    "step": lambda x, rng: (np.arange(ROWS) > rng.integers(ROWS)) * 5.0,
    "clock": lambda x, rng: np.arange(ROWS) * 0.1,
    "wrapping": lambda x, rng: np.abs(x).cumsum() % 300,
    "alternating": lambda x, rng: np.arange(ROWS) % 2.0,
    "sentinels": lambda x, rng: np.where(rng.random(ROWS) < 0.02, -9999, x),
    "sparse": lambda x, rng: np.where(rng.random(ROWS) < rng.choice([0.05, 0.1, 0.5]), x, np.nan),
    "even": lambda x, rng: np.where(np.arange(ROWS) % 2, np.nan, x),
    "odd": lambda x, rng: np.where(np.arange(ROWS) % 2, x.cumsum() ** 2, np.nan),
    "dies": lambda x, rng: np.where(np.arange(ROWS) < rng.integers(50, ROWS), x, np.nan),
    "born": lambda x, rng: np.where(np.arange(ROWS) > rng.integers(400), x, np.nan),
    "explodes": lambda x, rng: np.where(np.arange(ROWS) < 700, x, 1e29),
}

FORMS = [
    {},
    {},
    {},
    {"degree": 4},
    {"d": 60, "nd": 3},
    {"nd": 0, "recursive": True},
    {"step": "100ms"},
    {"lateness": "0s"},
]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=6), st.sampled_from(FORMS), st.integers(0, 2**32))
def test_any_mix_of_odd_sensors_is_learned_and_scored(kinds, form, seed):
    rng = np.random.default_rng(seed)
    cause = pd.Series(rng.normal(size=ROWS)).ewm(alpha=0.3).mean().to_numpy()
    columns = {f"{kind}{n}": KINDS[kind](cause, rng) for n, kind in enumerate(kinds)}
    frame = pd.DataFrame(columns, pd.date_range(START, periods=ROWS, freq="s"))
    frame.iloc[750:800] += 3
    run = Run([block(frame), flush()], learn_until=at(rng.choice([100, 500])), **form)
    score = status_of(run.asset).score
    assert np.isfinite(score) if score is not None else frame.count().max() < 200 or "step" in form
    assert msgspec.json.decode(msgspec.json.encode(run.events), type=list[AlertEvent]) == run.events
    assert all(alert.suspects and (alert.resolved_at or at(1e6)) > alert.fired_at for alert in run.alerts)
    registry = registry_of(lambda: list(run.engine.roster.by_name.values()), Tally(), Settings())
    metrics = generate_latest(registry)
    assert (b"interwoven_asset_status" in metrics, b'cause="failed"' in metrics) == (True, False)
