import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.speed.mic import pair
from interwoven import InterwovenError, mic
from interwoven.pipeline.influence import mic as engine_mic

# What minepy 1.2.6 gives as MIC and MIC_e for pair(0), pair(1) and so on. Most have ties.
MINEPY = [
    (0.562130762199, 0.555897193458),
    (0.634875651962, 0.515739528438),
    (0.207746202064, 0.181975198344),
    (0.162130964345, 0.076480980703),
    (0.807057712892, 0.679039986548),
    (0.812792857486, 0.675002122228),
    (0.154975569783, 0.101093173135),
    (0.048181173716, 0.048006798699),
    (0.708152287239, 0.623456628914),
    (0.094417059884, 0.045608948161),
    (0.075767530150, 0.075767530150),
    (0.046013317534, 0.046013317534),
    (0.588172169567, 0.578147248514),
    (0.030149362966, 0.030149362966),
    (0.317106226913, 0.285495307740),
    (0.030654681158, 0.025228070792),
]


def both(x, y):
    return pytest.approx((mic(x, y), mic(x, y, estimator="mic_e")), abs=1e-9)


def test_it_gives_the_published_values():
    x = np.linspace(0, 1, 1000)
    y = np.sin(10 * np.pi * x) + x
    assert both(x, y) == (1.0, 0.768926853415)
    assert both(x, y + np.random.RandomState(0).uniform(-1, 1, 1000)) == (0.505716693417, 0.396159934068)


@pytest.mark.parametrize("seed", range(len(MINEPY)))
def test_it_equals_minepy(seed):
    assert both(*pair(seed)) == MINEPY[seed]


@given(st.lists(st.tuples(st.integers(-5, 5), st.integers(-100, 100)), min_size=2, max_size=80))
def test_only_the_order_of_values_matters_and_not_which_series_comes_first(pairs):
    x, y = np.array(pairs, float).T
    assert 0 <= mic(x, y) == pytest.approx(mic(y**3, np.exp(x)), abs=1e-12)
    assert mic([*x, np.nan], [*y, 1]) == mic(x, y) <= 1


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([1, 2], [1], "one length"),
        (["a", "b"], [1, 2], "numbers"),
        ([1], [1], "two pairs"),
        (range(10**6), range(10**6), "too long"),
    ],
)
def test_what_it_cannot_take_is_explained(x, y, cause):
    with pytest.raises(InterwovenError, match=cause):
        mic(x, y)


def test_influences_use_the_kernel_that_was_compiled_for_mic():
    mic(*pair(0, 8))
    engine_mic.mic_of(*pair(0, 50))
    assert len(engine_mic._best_grid.signatures) == 1
