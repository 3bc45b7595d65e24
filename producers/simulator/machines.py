"""The physics of each kind of machine. `wear` and `friction` are 0 when it is healthy."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from interwoven.producers.simulator.signals import Signal, Signals

MINUTE_SECONDS, HOUR_SECONDS = 60, 3600


class Conditions(NamedTuple):
    ambient: Signal  # °C
    demand: Signal  # A factor on the speed: near 1, and 0 during a planned stop.
    wear: Signal  # The share of head or efficiency that is lost.
    friction: Signal  # Extra bearing friction, as a share of the normal.


class Sensor(NamedTuple):
    span: float  # Its range in operation, by which faults are sized.
    noise: float


class Machine(NamedTuple):
    sensors: dict[str, Sensor]
    physics: Callable[[Signals, Conditions], dict[str, Signal]]


def _pump(signals: Signals, conditions: Conditions) -> dict[str, Signal]:
    """A centrifugal pump on a variable-speed drive, working against a control valve."""
    speed = signals.lag(
        "speed", conditions.demand * signals.setting("speed", 0.6, 1.0, 45 * MINUTE_SECONDS, off=0.06), 20
    )
    valve = signals.lag("valve", signals.setting("valve", 0.45, 1.0, 30 * MINUTE_SECONDS), 15)
    # The pump's curve, head = a·speed² − b·flow², meets the valve's, head = c·(flow/valve)².
    shutoff = 6.5 * signals.trait("impeller", 0.1) * (1 - conditions.wear) * speed**2
    flow = np.sqrt(shutoff / (1.2e-4 + 3.0e-4 / valve**2))
    head = shutoff - 1.2e-4 * flow**2
    suction = 1.6 + 0.08 * signals.wander("tank", 2 * HOUR_SECONDS) - 2e-5 * flow**2
    bearing_loss = 0.9 * speed * (1 + conditions.friction)
    power = flow * head / 36 / (0.82 * signals.trait("efficiency", 0.04)) + 3.5 * speed**3 + bearing_loss
    return {
        "speed": 1480 * speed,  # rpm
        "valve": 100 * valve,  # %
        "flow": flow,  # m³/h
        "suction_pressure": suction,  # bar
        "discharge_pressure": suction + head,  # bar
        "power": power,  # kW
        "current": 1.55 * power + 6 * speed,  # A
        "bearing_temp": signals.lag("bearing", conditions.ambient + 32 * bearing_loss, 6 * MINUTE_SECONDS),  # °C
        "ambient_temp": conditions.ambient,  # °C
        "vibration": 0.2 + 2.2 * speed**2 * (1 + conditions.friction),  # mm/s
    }


def _compressor(signals: Signals, conditions: Conditions) -> dict[str, Signal]:
    """A centrifugal air compressor with inlet guide vanes."""
    speed = signals.lag("speed", conditions.demand * signals.setting("speed", 0.75, 1.0, HOUR_SECONDS, off=0.05), 30)
    vanes = signals.lag("vanes", signals.setting("vanes", 0.6, 1.0, 40 * MINUTE_SECONDS), 20)
    inlet_kelvin = conditions.ambient + 273.15
    inlet = 1.0 + 0.01 * signals.wander("weather", 8 * HOUR_SECONDS) - 0.04 * (speed * vanes) ** 2
    mass_flow = 2.4 * signals.trait("size", 0.1) * speed * vanes * inlet * 293 / inlet_kelvin
    # Euler's work rises with speed²; the useful part of it sets the isentropic pressure ratio.
    rise = 125 * speed**2 * (1.1 - 0.15 * vanes)
    ratio = (1 + 0.8 * signals.trait("efficiency", 0.03) * (1 - conditions.wear) * rise / inlet_kelvin) ** 3.5
    bearing_loss = 9 * speed**2 * (1 + conditions.friction)
    power = 1.005 * mass_flow * rise + bearing_loss
    return {
        "speed": 18_000 * speed,  # rpm
        "guide_vanes": 100 * vanes,  # %
        "mass_flow": mass_flow,  # kg/s
        "inlet_pressure": inlet,  # bar
        "outlet_pressure": inlet * ratio,  # bar
        "inlet_temp": conditions.ambient,  # °C
        "outlet_temp": signals.lag("outlet", conditions.ambient + rise, 40),  # °C
        "power": power,  # kW
        "oil_temp": signals.lag("oil", conditions.ambient + 4.5 * bearing_loss, 10 * MINUTE_SECONDS),  # °C
        "vibration": 0.3 + 3 * speed**2 * (1 + conditions.friction),  # mm/s
    }


MACHINES = {
    "pump": Machine(
        {
            "speed": Sensor(1480, 1.5),
            "valve": Sensor(100, 0.2),
            "flow": Sensor(120, 0.4),
            "suction_pressure": Sensor(2, 0.006),
            "discharge_pressure": Sensor(8, 0.015),
            "power": Sensor(25, 0.06),
            "current": Sensor(45, 0.12),
            "bearing_temp": Sensor(60, 0.1),
            "ambient_temp": Sensor(30, 0.05),
            "vibration": Sensor(3, 0.04),
        },
        _pump,
    ),
    "compressor": Machine(
        {
            "speed": Sensor(18_000, 15),
            "guide_vanes": Sensor(100, 0.2),
            "mass_flow": Sensor(2.5, 0.008),
            "inlet_pressure": Sensor(1, 0.001),
            "outlet_pressure": Sensor(3, 0.006),
            "inlet_temp": Sensor(30, 0.05),
            "outlet_temp": Sensor(150, 0.25),
            "power": Sensor(300, 0.7),
            "oil_temp": Sensor(70, 0.1),
            "vibration": Sensor(4, 0.05),
        },
        _compressor,
    ),
}
