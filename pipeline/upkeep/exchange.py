"""A model as versioned JSON that people can read, and the checks that one must pass before a kernel runs it."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from interwoven.pipeline.relations.model import Model, Relation, compacted
from interwoven.pipeline.state import WINDOWS
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.limits import MAX_LAG, MAX_NAME_LENGTH, MAX_SENSORS, MAX_STATES
from interwoven.schemas.times import LONGEST_DURATION, NEVER

VERSION = 1

# Several times what a fit gives.
MOST_RELATIONS = 16 * MAX_SENSORS
MOST_TERMS = 64
MOST_FACTORS = 8

# Safe to square.
_LARGEST = 1e150


class _Document(Struct, kw_only=True, forbid_unknown_fields=True):
    format: Literal["interwoven-model"]
    version: int
    equations: list[str] = []  # For the reader. They are not imported.
    model: Model


def export_model(model: Model) -> str:
    equations = [relation.equation for relation in model.relations if relation.terms]
    document = _Document(format="interwoven-model", version=VERSION, equations=equations, model=model)
    return msgspec.json.format(msgspec.json.encode(document)).decode() + "\n"


def import_model(document: dict[str, Any]) -> Model:
    if document.get("format") != "interwoven-model":
        raise InterwovenError('this is not an exported model: it lacks "format": "interwoven-model"')
    if document.get("version") != VERSION:
        raise InterwovenError(f"the model has version {document.get('version')!r:.40}; this release reads {VERSION}")
    try:
        model = msgspec.convert(document, _Document, str_keys=True).model
    except msgspec.ValidationError as error:
        raise InterwovenError(f"the model is not valid: {error}") from None
    if problem := next(_problems(model), None):
        raise InterwovenError(f"the model is not valid: {problem}")
    return compacted(structs.replace(model, provisional=False))


def _problems(model: Model) -> Iterator[str]:
    if not model.relations or len(model.relations) > MOST_RELATIONS or len(model.profiles) > MAX_SENSORS:
        yield f"it must have 1 to {MOST_RELATIONS:,} relations among at most {MAX_SENSORS:,} sensors"
    if not 0 < model.step <= LONGEST_DURATION or model.frames < 1 or model.span < 0:
        yield "its step and frames must be above zero"
    if any(
        abs(number) > (_LARGEST if isinstance(number, float) else NEVER)
        for number in _numbers(msgspec.to_builtins(model))
    ):
        yield "it has a number that is too large"
    if any(len(states) > MAX_STATES for states in model.states.values()):
        yield f"a sensor may have {MAX_STATES} states at most"
    for name, profile in model.profiles.items():
        if (
            not 0 < len(name) <= MAX_NAME_LENGTH
            or profile.low > profile.high
            or min(profile.spread, profile.resolution) < 0
        ):
            yield f"the profile of {name!r:.60} is impossible"
    if model.map and not model.map.is_whole:
        yield "its map is not whole"
    named = [*model.stop_levels, *(name for group in model.groups for name in group)]
    if any(
        name not in model.profiles or spread <= 0
        for one in model.conditions.values()
        for name, (_, spread) in one.items()
    ):
        yield "its conditions must be of its own sensors, with spreads above zero"
    for name in [*named, *(name for relation in model.relations for name in relation.sensors)]:
        if name not in model.profiles:
            yield f"{name!r:.60} has no profile"
    for relation in model.relations:
        yield from (f"a relation of {relation.target.sensor!r:.60} {problem}" for problem in _flaws(relation))


def _flaws(relation: Relation) -> Iterator[str]:
    if len(relation.tolerances) != len(WINDOWS) or min(relation.tolerances) <= 0:
        yield f"needs {len(WINDOWS)} tolerances above zero"
    if bool(relation.terms) == (relation.form in ("level", "recent")) or len(relation.terms) > MOST_TERMS:
        yield f"must have 1 to {MOST_TERMS} terms, or none if it is a level"
    if not all(0 < len(term.factors) <= MOST_FACTORS for term in relation.terms):
        yield f"must have 1 to {MOST_FACTORS} factors in each term"
    elif relation.form == "lagged" and not (relation.leak > 1e-9 and relation.time_constant >= 1):
        yield "is not stable"
    if not {seen.sensor for seen in relation.ranges} <= set(relation.sensors):
        yield "has a range for a sensor that it does not use"
    if relation.target.lag or not all(0 <= one.lag <= MAX_LAG for term in relation.terms for one in term.factors):
        yield f"may look back 0 to {MAX_LAG} frames"


def _numbers(plain: Any) -> Iterator[float]:
    if isinstance(plain, dict | list | tuple):
        for part in plain.values() if isinstance(plain, dict) else plain:
            yield from _numbers(part)
    elif isinstance(plain, int | float):
        yield plain
