import numpy as np
import pandas as pd
import pytest

from interwoven.producers.simulator.faults import Fault
from interwoven.producers.simulator.plant import Plant
from interwoven.schemas.times import MINUTE


def table(asset, pieces=(5000,), seed=0, fault=None):
    plant = Plant(3, 0, MINUTE, seed, [Fault.parse(fault)] if fault else [])
    blocks = [block for frames in pieces for block in plant.advance(frames) if block.header.asset == asset]
    return pd.DataFrame(np.vstack([block.values for block in blocks]), columns=blocks[0].header.sensors)


@pytest.mark.parametrize("fault", [None, "pump-1:stuck:flow@10h", "pump-1:noise:flow@10h", "pump-1:wear@10h"])
def test_a_seed_gives_the_same_readings_however_time_is_cut(fault):
    whole = table("pump-1", fault=fault)
    pd.testing.assert_frame_equal(table("pump-1", (1, 1, 700, 4298), fault=fault), whole)
    assert not table("pump-1", seed=1, fault=fault).equals(whole)


def test_a_pump_changes_load_stops_and_obeys_conservation_of_energy():
    pump = table("pump-1")
    running, stopped = pump[pump["speed"] > 800], pump[pump["speed"] < 10]
    assert 0.01 < len(stopped) / len(pump) < 0.2
    assert running["speed"].std() > 100
    assert stopped[["flow", "power"]].abs().mean().max() < 1
    hydraulic_kw = running["flow"] / 3600 * (running["discharge_pressure"] - running["suction_pressure"]) * 100
    assert (hydraulic_kw / running["power"]).between(0.4, 0.85).all()


def test_a_compressor_heats_its_air_more_than_an_ideal_one():
    steady = table("compressor-1").rolling(5).agg(["mean", "std"])
    steady = steady[(steady["speed", "std"] < 50) & (steady["speed", "mean"] > 10_000)].xs("mean", axis=1, level=1)
    ideal = (steady["inlet_temp"] + 273.15) * ((steady["outlet_pressure"] / steady["inlet_pressure"]) ** (1 / 3.5) - 1)
    assert (ideal / (steady["outlet_temp"] - steady["inlet_temp"])).between(0.7, 0.9).all()


def test_a_sensor_fault_changes_only_its_sensor_and_only_while_it_lasts():
    change = table("pump-2", fault="pump-2:bias:flow@100m+50m=0.1") - table("pump-2")
    np.testing.assert_allclose(change.pop("flow"), [0] * 100 + [12] * 50 + [0] * 4850, atol=2e-4)
    assert not change.any(axis=None)


def test_friction_heats_and_shakes_a_bearing():
    change = (table("pump-1", fault="pump-1:friction@0s") - table("pump-1")).mean()
    assert (change["bearing_temp"] > 5, change["vibration"] > 0.3, change["speed"]) == (True, True, 0)


def test_ten_thousand_assets_each_get_a_row():
    assert len({block.header.asset for block in Plant(10_000, 0, MINUTE).advance(1)}) == 10_000
