import numpy as np
import pandas as pd
import pytest

from interwoven import InterwovenError, discover


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"rpm": rng.uniform(600, 1500, 3000), "valve": rng.uniform(0, 1, 3000), "idle": rng.normal(size=3000)}
    )


def terms(relation):
    found = {"*".join(map(str, term.factors)): term.coefficient for term in relation.terms}
    return pytest.approx(found | ({"1": relation.constant} if relation.constant else {}), rel=1e-6)


def test_a_static_polynomial_prints_exactly_in_the_sensors_names_and_units(frame):
    frame["outlet pressure"] = 3e-6 * frame["rpm"] ** 2 - 0.002 * frame["rpm"] * frame["valve"] + 1.5
    relation = discover(frame).relation("outlet pressure")
    assert relation.equation == "`outlet pressure` = 3e-06*rpm^2 - 0.002*rpm*valve + 1.5"


def test_a_product_is_found_although_neither_factor_correlates_with_it():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 30))).add_prefix("s")
    frame["y"] = 2 * frame["s7"] * frame["s21"]
    assert terms(discover(frame, targets=["y"]).relation("y")) == {"s21*s7": 2}


def test_a_transport_delay_is_found_unaided(frame):
    frame["level"] = 0.01 * frame["rpm"].shift(12) + 2 * frame["valve"]
    assert terms(discover(frame).relation("level")) == {"rpm[t-12]": 0.01, "valve": 2}


def test_a_recursive_relation_is_found_unaided(frame):
    frame["temp"] = (0.05 * frame["rpm"].shift(1).bfill()).ewm(alpha=0.1, adjust=False).mean()
    assert terms(discover(frame).relation("temp", "recursive")) == {"temp[t-1]": 0.9, "rpm[t-1]": 0.005}


def test_long_delays_and_high_degrees_can_be_set_for_one_sensor(frame):
    frame["y"] = 4 * frame["valve"].shift(80) ** 4 * frame["idle"].shift(40) + 1
    model = discover(frame, sensor={"y": {"degree": 5, "d": 40, "nd": 2, "recursive": False}})
    assert terms(model.relation("y")) == {"idle[t-40]*" + "*".join(["valve[t-80]"] * 4): 4, "1": 1}
    assert model.relation("y", "recursive") is None


def test_degree_one_and_targets_restrict_the_search(frame):
    frame["y"] = frame["rpm"] * frame["valve"]
    model = discover(frame, degree=1, targets=["y"])
    assert {relation.target.sensor for relation in model.relations} == {"y"}
    assert {len(term.factors) for relation in model.relations for term in relation.terms} == {1}


def test_independent_random_walks_are_explained_by_their_own_past_and_not_by_each_other():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 8)).cumsum(axis=0)).add_prefix("s")
    relations = [relation for relation in discover(frame).relations if relation.terms]
    assert [relation.form for relation in relations] == ["recursive"] * 8
    assert all(
        one.terms[0].factors[0].sensor == one.target.sensor and one.terms[0].contribution > 0.95 for one in relations
    )


def test_too_few_rows_and_unknown_sensors_are_explained(frame):
    with pytest.raises(InterwovenError, match="at least 100 frames; the table has 20 rows"):
        discover(frame[:20])
    with pytest.raises(InterwovenError, match="no usable sensor named rmp"):
        discover(frame, targets=["rmp"])
