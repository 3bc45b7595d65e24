from functools import reduce

import numpy as np
import pytest
from scipy import sparse

from interwoven import InfluenceModel, InterwovenError

A = [[0.9, 0.1], [0.5, 0.5]]
SIZES = (2, 3, 2, 4)


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    links = [[rng.dirichlet(np.full(own, 0.4), other) for own in SIZES] for other in SIZES]
    return InfluenceModel(rng.dirichlet(np.full(4, 0.5), 4), links)


def one_hot(states):
    return np.hstack([np.eye(size)[own] for size, own in zip(SIZES, states.T, strict=True)])


@pytest.mark.parametrize(
    ("share", "failed"),
    [
        (1, [0.578704, 0.347222, 0.069444, 0.004630]),
        (0.9, [0.582810, 0.339871, 0.071829, 0.005490]),
        (0.04, [0.598498, 0.312676, 0.079152, 0.009673]),
    ],
)
def test_less_self_influence_leaves_each_site_alike_and_makes_failures_come_together(share, failed):
    model = InfluenceModel(np.full((3, 3), 1 / 3), A).with_self_influence(share)
    assert model.steady_state() == pytest.approx(np.tile([5 / 6, 1 / 6], (3, 1)))
    counts = np.indices((2, 2, 2)).sum(axis=0)
    assert np.bincount(counts.ravel(), model.joint([0, 1, 2]).ravel()) == pytest.approx(failed, abs=1e-6)


def test_the_full_chain_is_that_of_the_definition_and_agrees_with_h(mixed):
    states, chain = mixed.full_chain()
    network = mixed.network.toarray()
    for row, state in zip(chain, states, strict=True):
        each = (sum(network[i, j] * mixed.links[j, i][state[j]] for j in range(4)) for i in range(4))
        assert row == pytest.approx(reduce(np.kron, each))
    assert chain @ one_hot(states) == pytest.approx(one_hot(states) @ mixed.H)
    whole = np.linalg.eigvals(chain)
    assert max(np.abs(whole - one).min() for one in mixed.eigenvalues()) < 1e-6
    assert abs(mixed.eigenvalues()[1]) == pytest.approx(np.sort(np.abs(whole))[-2])


@pytest.mark.parametrize("steps", [0, 1, 3])
def test_probabilities_of_any_order_are_those_of_the_full_chain(mixed, steps):
    (states, chain), start = mixed.full_chain(), [1, 2, 0, 3]
    whole = (states == start).all(axis=1) @ np.linalg.matrix_power(chain, steps)
    assert np.concatenate(mixed.evolve(start, steps)) == pytest.approx(whole @ one_hot(states))
    assert mixed.second_order(start, steps) == pytest.approx(one_hot(states).T * whole @ one_hot(states))
    assert mixed.joint([3, 0, 1], start, steps) == pytest.approx(whole.reshape(SIZES).sum(axis=2).transpose(2, 0, 1))


def test_second_order_probabilities_are_those_of_a_simulation_and_not_of_independent_sites():
    model = InfluenceModel([[0.2, 0.8, 0], [0, 0.6, 0.4], [0.1, 0.8, 0.1]], [[0.95, 0.05], [0.1, 0.9]])
    seen = np.eye(2)[model.simulate(30_000, seed=1)].reshape(-1, 6)
    pairs, single = model.second_order(None, 200), model.steady_state().ravel()
    assert seen.T @ seen / len(seen) == pytest.approx(pairs, abs=0.02)
    assert pairs[:2, 4:] == pytest.approx(model.joint([0, 2]))
    assert pairs[1, 5] > single[1] * single[5] + 0.08


def test_a_virus_takes_over_with_the_weight_of_those_that_have_it():
    network = np.random.default_rng(0).dirichlet(np.ones(5), 5)
    weights, start = np.linalg.matrix_power(network, 200)[0], [1, 0, 0, 1, 0]
    model = InfluenceModel.virus(network)
    assert model.steady_state(start)[:, 1] == pytest.approx([weights @ start] * 5)
    assert model.joint(range(5), start)[1, 1, 1, 1, 1] == pytest.approx(weights @ start)
    assert {tuple(model.simulate(100, start, seed)[-1]) for seed in range(20)} == {(0,) * 5, (1,) * 5}


def test_ten_thousand_sites_work_and_what_would_not_is_refused():
    ring = sparse.eye_array(10_000, k=1) + sparse.eye_array(10_000, k=-9999)
    model = InfluenceModel(ring, A).with_self_influence(0.5)
    assert model.steady_state() == pytest.approx(np.tile([5 / 6, 1 / 6], (10_000, 1)))
    assert model.simulate(50, seed=0)[-1].mean() == pytest.approx(1 / 6, abs=0.02)
    with pytest.raises(InterwovenError, match="up to 4,096"):
        model.full_chain()


def test_a_fit_predicts_as_the_model_that_it_watched(mixed):
    fitted = InfluenceModel.fit(mixed.simulate(20_000, seed=0))
    states = one_hot(mixed.simulate(100, seed=1))
    assert (
        np.abs(states @ fitted.H - states @ mixed.H).mean()
        < 0.01
        < np.abs(states @ mixed.H - states.mean(axis=0)).mean() / 5
    )


@pytest.mark.parametrize(
    ("network", "links", "cause"),
    [
        ([[0.5, 0.4], [0, 1]], A, "sums to 1"),
        ([[0.5, 0.5]], A, "square"),
        (np.eye(2), {(0, 0): A}, "wherever"),
        (np.eye(2), [[0.5, 0.5]], "a row for"),
    ],
)
def test_a_model_that_is_none_is_explained(network, links, cause):
    with pytest.raises(InterwovenError, match=cause):
        InfluenceModel(network, links)


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.evolve(None, -1),
        lambda m: m.joint([0.5]),
        lambda m: m.simulate(3, seed="a"),
        lambda m: m.with_self_influence("a"),
        lambda m: m.evolve([0, 2]),
    ],
)
def test_a_wrong_argument_is_explained(call):
    with pytest.raises(InterwovenError):
        call(InfluenceModel(np.eye(2), A))
