import copy
import doctest
import importlib
import pickle
import pkgutil
from decimal import Decimal

import pandas as pd
import pytest

import interwoven
from interwoven import InterwovenError, Monitor
from tests.feeds import LEARN_UNTIL, START, biased, rig


def test_readings_one_by_one_give_the_alerts_of_a_table_as_they_happen():
    frame, whole, single = (
        biased(rig(), "flow", 20, 1200, 1300),
        Monitor(learn_until=LEARN_UNTIL),
        Monitor(learn_until=LEARN_UNTIL),
    )
    whole.update_frame(frame, "rig")
    changes = [(time, alert) for time, row in frame.iterrows() for alert in single.update("rig", time, row)]
    assert single.alerts == whole.alerts
    assert (changes[0][0], changes[-1][0]) == (whole.alerts[0].fired_at, whole.alerts[0].resolved_at)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda monitor: pickle.loads(pickle.dumps(monitor))])
def test_a_copy_of_a_monitor_goes_its_own_way(duplicate):
    frame, original = rig(), Monitor(learn_until=LEARN_UNTIL)
    original.update_frame(frame[:1100])
    other = duplicate(original)
    assert len(other.update_frame(biased(frame, "flow", 20, 1200)[1100:])) == 1
    assert (original.update_frame(frame[1100:]), original.rejected) == ([], {})
    assert original.status().score < 1 < other.status().score


def test_rejections_are_counted_and_the_latest_kept():
    monitor = Monitor()
    monitor.update("a", "2099-01-01", {"x": 1, "y": 2})
    monitor.update("a", START, {"x": 10**400, "y": None})
    assert monitor.rejected == {"future_time": 2, "not_finite": 1}
    assert "2099-01-01" in monitor.rejections[0].detail


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("a", START, {"x": "12"}), "'x' is the text '12', not a number"),
        (("a", START, {"time": START}), "'time' is a Timestamp, not a number or text: leave it out"),
        (("a", 1700000000, {"x": 1}), "not a datetime"),
        (("a", "yesterday", {"x": 1}), "not an ISO 8601 time"),
        (("a", START, [1, 2]), "must map sensors to numbers"),
        (("", START, {"x": 1}), "names are text"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(InterwovenError, match=message):
        Monitor().update(*arguments)


def test_the_examples_in_docstrings_hold():
    names = [module.name for module in pkgutil.walk_packages(interwoven.__path__, "interwoven.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names if name != "interwoven.__main__"]
    assert (sum(result.failed for result in results), sum(result.attempted for result in results) > 5) == (0, True)


def test_an_untidy_row_loses_only_its_bad_values_and_they_are_counted():
    monitor, times = Monitor(), pd.date_range(START, periods=60, freq="s").to_numpy("M8[us]")
    untidy = {40: {"flow": "Bad"}, 41: {"flow": "", "mode": "NONE"}, 42: {"flow": pd.NaT}}
    for row, time in enumerate(times):
        monitor.update("asset", time, {"flow": Decimal("7.5"), 7: row, "mode": "RUN"} | untidy.get(row, {}))
    assert monitor.rejected == {"wrong_type": 2}
    assert monitor.dependencies().mean.to_dict() == pytest.approx({"flow": 7.5, "7": 29.5, "mode=RUN": 1}, abs=0.01)
