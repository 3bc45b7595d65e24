import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from interwoven import Monitor
from tests.feeds import START, at, biased, monitored, rig


def estimates(frame, **settings):
    monitor = Monitor(**settings)
    monitor.update_frame(frame)
    monitor.flush()
    return monitor.dependencies()


def weighted(frame, half_life):
    weights = 0.5 ** (np.arange(len(frame))[::-1] / half_life)
    return np.average(frame, axis=0, weights=weights), np.cov(frame.T, aweights=weights, bias=True)


def test_the_running_estimates_equal_a_weighted_batch_computation():
    frame = (rig(3000) + 1e6).sort_index(axis=1)  # The offset would ruin a sum of squares.
    found, (mean, covariance) = estimates(frame, half_life="500s", learn_for="1000s"), weighted(frame, 500)
    np.testing.assert_allclose(found.mean, mean, rtol=1e-12)
    np.testing.assert_allclose(found.covariance, covariance, rtol=1e-5)
    np.testing.assert_allclose(found.correlation, frame.ewm(halflife=500).corr().loc[frame.index[-1]], atol=1e-3)


def test_with_a_long_memory_they_equal_the_plain_ones():
    frame = rig(2000).sort_index(axis=1)
    np.testing.assert_allclose(estimates(frame, half_life="36500d").correlation, frame.corr(), atol=1e-6)


def test_a_wide_asset_uses_every_fifth_frame():
    values = np.random.default_rng(0).normal(size=(1000, 50)).cumsum(axis=1)
    frame = pd.DataFrame(values, pd.date_range(START, periods=1000, freq="s"), [f"s{n:02}" for n in range(50)])
    np.testing.assert_allclose(estimates(frame, half_life="500s").covariance, weighted(frame[4::5], 100)[1], rtol=1e-8)


def test_they_follow_a_dependency_that_changes_after_learning():
    frame = rig(6000)
    frame["echo"] = frame["rpm"].where(np.arange(6000) < 3000, 2800 - frame["rpm"])
    before, after = (estimates(part, half_life="300s", learn_for="1000s").correlation for part in (frame[:3000], frame))
    assert before.loc["rpm", "echo"] > 0.99
    assert after.loc["rpm", "echo"] < -0.99


def test_missing_values_and_constants_do_not_poison_them():
    frame = rig(4000).assign(constant=5.0)
    holed = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    found = estimates(holed, half_life="100d")
    assert found.correlation.loc["rpm", "flow"] == pytest.approx(frame["rpm"].corr(frame["flow"]), abs=0.03)
    assert (found.mean["constant"], found.covariance.loc["constant"].abs().max()) == (5, 0)


def bent(rows=3000, seed=0):
    """`heat` is the square of `tilt` seven frames earlier, with which it has no correlation."""
    rng = np.random.default_rng(seed)
    frame = rig(rows, seed)[["rpm", "valve", "flow"]].assign(tilt=lfilter([0.44], [1, -0.9], rng.normal(size=rows)))
    return frame.assign(heat=np.roll(frame["tilt"], 7) ** 2 + rng.normal(0, 0.02, rows))


def test_mutual_information_shows_what_correlation_misses_and_forgets_it_once_it_ends():
    frame = bent(9000)
    frame.iloc[3000:, -1] = bent(9000, seed=1)["heat"][3000:]
    monitor = monitored(frame[:3000], half_life="10m")
    found = monitor.dependencies()
    assert abs(found.correlation.loc["heat", "tilt"]) < 0.3 < 0.55 < found.information.loc["heat", "tilt"]
    assert found.information.loc["flow", "rpm"] == pytest.approx(found.correlation.loc["flow", "rpm"], abs=0.1)
    assert found.information.loc["heat", "rpm"] < 0.4
    monitor.update_frame(frame[3000:])
    assert monitor.dependencies().information.loc["heat", "tilt"] < 0.4


def test_it_offers_the_search_a_delayed_input_that_would_be_missed(monkeypatch):
    frame = biased(bent(), "heat", 0.3, 2500)
    monitor = monitored(frame, learn_until=at(2000))
    assert [[str(factor) for factor in term.factors] for term in monitor.model().relation("heat").terms] == [
        ["tilt[t-7]"] * 2
    ]
    assert [alert.suspects[0] for alert in monitor.alerts] == ["heat"]
    monkeypatch.setattr("interwoven.pipeline.asset.hints_of", lambda *_: {})
    blind = monitored(frame, learn_until=at(2000))
    assert (blind.model().relation("heat"), blind.alerts) == (None, [])
