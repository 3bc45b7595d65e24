"""Builds an asset's model from its learning sample: which relations each sensor gets, and their tolerances."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
from msgspec import structs

from interwoven.pipeline.compiled import Floats, one_thread
from interwoven.pipeline.conditions.regimes import map_of
from interwoven.pipeline.dependencies.groups import ALIGNED_ABOVE, aligned_groups
from interwoven.pipeline.learning.delays import LONGEST_DELAY, find_delays
from interwoven.pipeline.learning.episodes import faulty_frames
from interwoven.pipeline.learning.lagged import lagged_form
from interwoven.pipeline.learning.needs import FEWEST_READINGS
from interwoven.pipeline.learning.profiles import profile_of
from interwoven.pipeline.learning.search import Fit, Pair, Search
from interwoven.pipeline.learning.stops import find_load_sensors, find_stop_levels
from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.learning.tightness import with_tightness
from interwoven.pipeline.relations.model import Form, Model, Profile, Range, Relation, Term
from interwoven.pipeline.relations.sparse import solve
from interwoven.pipeline.relations.subset import standardised
from interwoven.pipeline.residuals.calibrate import tolerances, usual_motion
from interwoven.pipeline.residuals.recent import from_recent_level
from interwoven.schemas.settings import AssetSettings, RelationSettings

# The delays that a recursive relation may use unless they are set: enough for third-order dynamics.
RECENT_LAGS = range(4)

# A relation must explain this share of its target's variance out of sample to add anything to the target's level.
LEAST_EXPLAINED = 0.1

# A sensor that is missing more often than this would blind the relations that used it.
MOST_MISSING = 0.5

# A sensor is on its own if other sensors leave more than this share of its spread. It is then held to its recent
# level, if that is this much sharper than its usual one.
LONE = 0.5
SHARPER = 0.8

# Nothing can vouch that a lone sensor's move is a change of load, so it must be this many tolerances to count.
LONE_MARGIN = 2.5

# A sensor that changes in fewer than this share of frames is set by someone: it has no recent level to return to.
STEPWISE = 0.01

Hints = Mapping[str, list[str]]  # For each sensor, others that it depends on in a way that correlation misses.

_Calibrate = Callable[[Floats], tuple[float, ...]]


def discover_model(
    table: Table, settings: AssetSettings, step: int, until: int, span: int, hints: Hints, mapped: bool = True
) -> Model:
    """`span` is how much time the table was drawn from. If it holds a short fault, that is left out."""
    model = _model(table, settings, step, until, span, hints)
    if (faulty := faulty_frames(model, table)).any():
        model = _model(table := table.without(faulty), settings, step, until, span, hints)
    return structs.replace(model, map=map_of(table, model.stop_levels)) if mapped else model


def _model(table: Table, settings: AssetSettings, step: int, until: int, span: int, hints: Hints) -> Model:
    profiles = [profile_of(table, sensor) for sensor in range(len(table.names))]
    named = dict(zip(table.names, profiles, strict=True))
    means = table.bridged[:, table.fresh.any(axis=0)].mean(axis=1).tolist() if table.names else []
    with one_thread():
        groups, relations = _find(table, settings, profiles, span, hints) if table.names else ([], [])
    judged = with_tightness([structs.replace(relation, fitted=until) for relation in relations], named)
    return Model(
        provisional=False,
        step=step,
        until=until,
        frames=int(table.fresh.any(axis=0).sum()),
        span=span,
        profiles=named,
        groups=tuple(tuple(table.names[sensor] for sensor in group) for group in groups),
        relations=judged,
        first_ranges=tuple(Range(name, one.low, one.high, one.spread) for name, one in named.items() if one.spread),
        load_sensors=find_load_sensors(table, judged),
        conditions={
            until: {
                name: (mean, one.spread)
                for (name, one), mean in zip(named.items(), means, strict=True)
                if one.spread and not one.counter
            }
        },
        stop_levels=find_stop_levels(table),
        states=table.states,
    )


def _find(
    table: Table, settings: AssetSettings, profiles: list[Profile], span: int, hints: Hints
) -> tuple[list[list[int]], list[Relation]]:
    sensors = range(len(table.names))
    framed = table.fresh.any(axis=0)
    missing = np.isnan(table.values[:, framed]).mean(axis=1)
    inputs = [sensor for sensor in sensors if profiles[sensor].spread and missing[sensor] <= MOST_MISSING]
    measured = [sensor for sensor in inputs if not table.state[sensor]]
    unit = standardised(table.bridged[measured].compress(framed, axis=1))
    aligned = aligned_groups(unit @ unit.T, settings.aligned_above or ALIGNED_ABOVE)
    groups = [[measured[at] for at in group] for group in aligned]
    leads = {member: lead for lead, *members in groups for member in members}
    delays = find_delays(table.bridged)
    targets = [sensor for sensor in sensors if settings.targets is None or table.names[sensor] in settings.targets]
    forms = {target: settings.for_sensor(table.names[target]) for target in targets}
    targets = [target for target in targets if not table.state[target] and forms[target].type != "setting"]
    offers = {target: _offers(target, forms[target], inputs, delays[target], table) for target in targets}
    pairs = {pair for target in targets for offered in offers[target].values() for pair in offered}
    search = Search(table, sorted(pairs | {(sensor, 0) for sensor in sensors}))
    relations, named = [], {table.names[sensor]: sensor for sensor in measured}
    for target in targets:
        varies = profiles[target].spread > 0
        hinted = [named[name] for name in hints.get(table.names[target], ()) if name in named]
        fits = _fits(search, target, offers[target] if varies else {}, forms[target], leads.get(target), hinted)
        calibrate = partial(tolerances, profile=profiles[target], relations=3 * len(targets), span=span)
        relations += _relations(table, target, profiles, fits, calibrate)
    return groups, relations


def _relations(
    table: Table, target: int, profiles: list[Profile], fits: Iterator[tuple[Form, Fit]], calibrate: _Calibrate
) -> list[Relation]:
    """One sensor's: those that were fitted and say something, and those that follow from them."""
    kept: list[Relation] = []
    spread = to_beat = profiles[target].spread
    for form, fit in fits:
        relation = _relation(table, target, profiles, form, fit, calibrate)
        if form == "level" or relation.explained >= LEAST_EXPLAINED:
            kept.append(relation)
            if form == "recursive":
                kept += lagged_form(
                    relation, fit.residual, table.reach[fit.rows], min(to_beat, LONE * spread), calibrate
                )
            else:
                to_beat = min(to_beat, relation.error)
    if kept and spread and not any(one.form != "recursive" and one.error < LONE * spread for one in kept):
        kept += _recent(table, target, kept[0], calibrate)
    return kept


def _recent(table: Table, target: int, level: Relation, calibrate: _Calibrate) -> Iterator[Relation]:
    readings = table.values[target, table.fresh[target]]
    residual = from_recent_level(readings, table.reach[table.fresh[target]])
    if len(residual) >= FEWEST_READINGS and np.count_nonzero(np.diff(readings)) >= STEPWISE * len(readings):
        found = calibrate(residual)
        if found[1] < SHARPER * level.tolerances[1]:
            wide = tuple(LONE_MARGIN * tolerance for tolerance in found)
            yield structs.replace(level, form="recent", error=float(residual.std()), tolerances=wide)


def _offers(
    target: int, settings: RelationSettings, inputs: list[int], delays: set[Pair], table: Table
) -> dict[Form, list[Pair]]:
    """The inputs that each form of relation may use."""
    lags, others = settings.lags(), [sensor for sensor in inputs if sensor != target]
    delayed = {pair for pair in delays if pair[0] in others} if lags is None else set()
    offers: dict[Form, list[Pair]] = {}
    if not settings.recursive:
        offers["static"] = sorted({(other, lag) for other in others for lag in lags or [0]} | delayed)
    # A slow sensor's last few frames are one held value, not its past.
    slow = 2 * table.fresh[target].sum() < np.isfinite(table.values[target]).sum()
    if settings.recursive or (settings.recursive is None and not slow):
        lags = lags or RECENT_LAGS
        own = {(target, lag) for lag in lags[1:] or [settings.d or 1]}
        offers["recursive"] = sorted({(other, lag) for other in others for lag in lags} | delayed | own)
    return offers


def _fits(
    search: Search,
    target: int,
    offers: dict[Form, list[Pair]],
    settings: RelationSettings,
    lead: int | None,
    hinted: list[int],
) -> Iterator[tuple[Form, Fit]]:
    found: list[tuple[Form, Fit | None]] = [("level", search.fit(target, [], []))]
    if lead is not None:
        found.append(("alignment", search.fit(target, [(lead, 0)], [(0,)])))
    for form, offered in offers.items():
        fit = search.best(target, offered, settings.degree)
        if fit and hinted and form == "static" and settings.degree != 1:
            fit = search.with_hints(target, fit, hinted, settings.lags() or range(LONGEST_DELAY + 1), settings.degree)
        found.append((form, fit))
    seen = []
    for form, fit in found:
        if fit and (fit.pairs, fit.monomials) not in seen:
            seen.append((fit.pairs, fit.monomials))
            uses_own_past = any(sensor == target for sensor, _ in fit.pairs)
            yield "static" if form == "recursive" and not uses_own_past else form, fit


def _relation(
    table: Table, target: int, profiles: list[Profile], form: Form, fit: Fit, calibrate: _Calibrate
) -> Relation:
    polynomial = solve([(at,) for at in range(len(fit.columns))], fit.columns, fit.target)
    sizes = np.abs(polynomial.coefficients) * fit.columns.std(axis=1)
    terms = [
        Term(float(coefficient), tuple(table.input(*fit.pairs[at]) for at in monomial), float(size / sizes.sum()))
        for coefficient, monomial, size in zip(polynomial.coefficients, fit.monomials, sizes, strict=True)
        if size
    ]
    error, variance = float(np.sqrt(np.mean(fit.residual**2))), float(fit.target.var())
    negligible = abs(polynomial.constant) < 1e-9 * profiles[target].spread
    names = {table.names[target], *(factor.sensor for term in terms for factor in term.factors)}
    used = {name: profiles[table.names.index(name)] for name in sorted(names)}
    return Relation(
        form=form,
        target=table.input(target),
        constant=0.0 if negligible else polynomial.constant,
        terms=tuple(sorted(terms, key=lambda term: -term.contribution)),
        error=error,
        explained=max(1 - error**2 / variance, 0.0) if terms and variance else 0.0,
        motion=usual_motion(np.diff(table.values[target], prepend=np.nan)[fit.rows]),
        tolerances=calibrate(fit.residual),
        ranges=tuple(Range(name, one.low, one.high, one.spread) for name, one in used.items()),
    )
