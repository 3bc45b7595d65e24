"""Maps an asset's learning sample, and names the map's clusters after the rules that tell them apart."""

from collections.abc import Mapping

import numpy as np

from interwoven.pipeline.compiled import Floats, one_thread
from interwoven.pipeline.conditions import som
from interwoven.pipeline.conditions.operating_map import OperatingMap, Regime
from interwoven.pipeline.conditions.rules import Brevity, Rule, distil
from interwoven.pipeline.dependencies.groups import ALIGNED_ABOVE, aligned_groups
from interwoven.pipeline.learning.needs import FEWEST_FRAMES
from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.relations.subset import standardised

# Ten frames for each unit, and the sensors that have most in common with the others.
MOST_FRAMES = 1024
MOST_SENSORS = 24

# A regime's rule is also its name, so a clause has to add much.
NAMING = Brevity(rules=1, clauses=3, gain=0.05, starts=1)

USUAL, STOPPED = "usual operation", "stopped"


def map_of(table: Table, stop_levels: Mapping[str, float]) -> OperatingMap | None:
    """Stops are left out: nothing is judged in them, and they would take up half of the map."""
    is_running = table.fresh.any(axis=0)
    if stop_levels:
        is_running &= np.any([table.bridged[table.names.index(name)] >= at for name, at in stop_levels.items()], axis=0)
    rows = np.flatnonzero(is_running)
    if len(rows) < FEWEST_FRAMES:
        return None
    values = table.bridged[:, rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_FRAMES)).astype(int)]]
    with one_thread():
        sensors = np.flatnonzero((np.ptp(values, axis=1) > 0) & ~np.array(table.counter, bool))
        if not len(sensors):
            return None
        unit = standardised(values[sensors])
        sensors = np.sort(sensors[np.argsort(-((unit @ unit.T) ** 2).sum(axis=1), kind="stable")[:MOST_SENSORS]])
        return _mapped({table.names[at]: values[at] for at in sensors}, table.states)


def _mapped(columns: dict[str, Floats], states: Mapping[str, tuple[str, ...]]) -> OperatingMap:
    scale = som.Scale.of(values := np.array(list(columns.values())).T)
    units = som.trained(points := scale.points(values))
    zones, winners = som.clusters(units, points), som.nearest(units, points)
    # One sensor speaks for those that are aligned with it, so that the regimes' names can be compared.
    unit = standardised(values.T)
    echoes = {at for _, *members in aligned_groups(unit @ unit.T, ALIGNED_ABOVE) for at in members}
    speakers = {name: own for at, (name, own) in enumerate(columns.items()) if at not in echoes}
    named: dict[str, Rule | None] = {}
    for zone in np.unique(zones).tolist():
        rule = next(iter(distil(speakers, zones[winners] == zone, states=states, brevity=NAMING)), None)
        name = _name(rule) if rule else USUAL
        named[name if name not in named else f"{name} ({len(named) + 1})"] = rule
    zones = np.unique(zones, return_inverse=True)[1]
    shares = np.bincount(zones[winners], minlength=len(named)) / len(winners)
    return OperatingMap(
        ranges=dict(zip(columns, zip(scale.low.tolist(), scale.high.tolist(), strict=True), strict=True)),
        levels=np.rint(255 * np.clip(units, 0, 1)).astype(np.uint8).tobytes(),
        zones=zones.astype(np.uint8).tobytes(),
        regimes=tuple(map(Regime, named, shares.tolist(), named.values(), strict=True)),
    )


def _name(rule: Rule) -> str:
    words: dict[str, str] = {}
    for clause in sorted(rule.clauses, key=lambda one: one.column):
        if isinstance(clause.value, str):
            words[clause.column] = f"{clause.sensor} {'not ' * (clause.sign == '!=')}{clause.value}"
        else:
            level = "medium" if clause.column in words else "high" if clause.sign == ">" else "low"
            words[clause.column] = f"{level} {clause.sensor}"
    return ", ".join(words.values())
