"""A plant with two faults, and the alerts that its file gives."""

import json

from tests.feeds import LEARN_UNTIL, biased, rig
from tests.programs import eventually, interwoven

FAULTY = biased(biased(rig(1500), "flow", 3, 1100, 1160), "heat", 4, 1300, 1360)


def told(lines, asset):
    """All but what depends on the asset's name."""
    return [alert | {"asset": None, "id": None} for alert in map(json.loads, lines) if alert["asset"] == asset]


def replayed(frame, folder):
    frame.to_csv(folder / "rig.csv")
    interwoven("replay", folder / "rig.csv", "--learn-until", LEARN_UNTIL, "--alerts", folder / "alerts.jsonl")
    alerts = told((folder / "alerts.jsonl").read_text().splitlines(), "rig")
    assert [{"flow", "heat"}.intersection(one["suspects"]) for one in alerts] == [{"flow"}, {"heat"}]
    return alerts


def wait_until_read(worker, frame, assets=1):
    def newest():
        return [one.value for one in worker.samples("interwoven_asset_last_reading_timestamp_seconds")]

    eventually(lambda: newest() == [frame.index[-1].timestamp()] * assets)
