"""What was learned about one asset, as plain data in the sensors' own names and units."""

import itertools
from collections.abc import Container
from typing import Any, Literal, get_args

from msgspec import Struct, structs

from interwoven.pipeline.conditions.operating_map import OperatingMap
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.wording import in_formula, some

Form = Literal["level", "recent", "static", "recursive", "lagged", "alignment"]

# Static relations read most like an engineer's own check; a level says least.
CLARITY = {"static": 0, "alignment": 0, "lagged": 0, "recursive": 1, "recent": 2, "level": 2}

# An input with less than this share in a relation does not make an edge.
LEAST_CONTRIBUTION = 0.05


class Input(Struct, frozen=True, order=True):
    """A sensor's value `lag` frames ago. A counter's is its rise over one frame."""

    sensor: str
    lag: int = 0
    counter: bool = False

    def __str__(self) -> str:
        return ("Δ" if self.counter else "") + in_formula(self.sensor) + (f"[t-{self.lag}]" if self.lag else "")


class Term(Struct, frozen=True):
    coefficient: float
    factors: tuple[Input, ...]  # Sorted, and repeated for a power.
    contribution: float  # Its share of the variation in all the terms.


class Range(Struct, frozen=True):
    """Where an input was while a relation was fitted."""

    sensor: str
    low: float
    high: float
    spread: float


class Relation(Struct, frozen=True):
    form: Form
    target: Input
    constant: float
    terms: tuple[Term, ...]
    error: float  # The standard deviation of the residual out of sample.
    explained: float  # The share of the target's variance that it explains out of sample.
    motion: float  # The target's largest usual change in one frame.
    tolerances: tuple[float, ...]  # For the mean residual over each of the windows.
    ranges: tuple[Range, ...] = ()
    fitted: int = 0  # When.
    tight: bool = False  # If so, it follows no drift and outlives refits: it would learn a fault as normal.
    interim: Literal["accepted", "stand_in"] | None = None  # It serves until a refit, or while a sensor is dead.

    @property
    def sensors(self) -> list[str]:
        return [self.target.sensor, *self.inputs]

    def uses_any(self, sensors: Container[str]) -> bool:
        factors = (factor for term in self.terms for factor in term.factors)
        return self.target.sensor in sensors or any(factor.sensor in sensors for factor in factors)

    @property
    def ties(self) -> bool:
        """Whether it holds its sensors to one another, so that none can move for good without the others."""
        return self.tight and self.form != "recursive"

    @property
    def leak(self) -> float:
        """One less the weights of the target's own past: the share of a lasting offset that one frame shows."""
        return 1 - sum(term.coefficient for term in self.terms if term.factors[0].sensor == self.target.sensor)

    @property
    def time_constant(self) -> float:
        """In frames."""
        own = (term for term in self.terms if term.factors[0].sensor == self.target.sensor)
        return sum(term.coefficient * term.factors[0].lag for term in own) / self.leak

    @property
    def inputs(self) -> list[str]:
        """The other sensors that it uses, the most important first."""
        terms = sorted(self.terms, key=lambda term: -term.contribution)
        names = dict.fromkeys(factor.sensor for term in terms for factor in term.factors)
        return [name for name in names if name != self.target.sensor]

    @property
    def equation(self) -> str:
        if self.form == "recent":
            return f"{self.target} = its recent level"
        terms = [(term.coefficient, [str(factor) for factor in term.factors]) for term in self.terms]
        return f"{self.target} = {format_polynomial([*terms, (self.constant, [])])}"

    def __str__(self) -> str:
        return self.equation


class Profile(Struct, frozen=True):
    """A sensor as it was while learning."""

    counter: bool
    low: float
    high: float
    spread: float
    stillest: int  # The most readings in a row that were equal, but for its rests.
    rests: tuple[float, ...]  # Its lowest or highest value, if it stood there for longer, as when a machine is off.
    usual: float  # Its median while it was not at zero.
    roughness: float  # The largest zigzags that came several at a time.
    resolution: float  # The smallest difference between two of its values, or 0 if it had one value.
    resets: bool  # Whether it is a counter that was seen to reset.


class Model(Struct, frozen=True):
    provisional: bool  # From part of the learning period. It raises no alert.
    step: int  # Microseconds.
    until: int  # The time of the first frame that it did not learn from.
    frames: int  # In its sample.
    span: int  # Microseconds of readings that the sample was drawn from.
    profiles: dict[str, Profile]
    groups: tuple[tuple[str, ...], ...]  # Aligned sensors, each group's lead first.
    relations: tuple[Relation, ...]
    stop_levels: dict[str, float]  # The asset is stopped while all these sensors are below these levels.
    first_ranges: tuple[Range, ...] = ()  # Of each sensor, when the asset first learned.
    load_sensors: tuple[str, ...] = ()  # Those that rise and fall with its load, at once.
    conditions: dict[int, dict[str, tuple[float, float]]] = {}  # At each fit, each sensor's mean and spread.
    states: dict[str, tuple[str, ...]] = {}  # Of each sensor of text. Each state has a profile of its own.
    map: OperatingMap | None = None

    @property
    def longest_lag(self) -> int:
        return max((factor.lag for one in self.relations for term in one.terms for factor in term.factors), default=0)

    @property
    def measured(self) -> list[str]:
        """Its sensors of numbers. The signal of a state may not have been seen yet."""
        return [name for name in self.profiles if name.rpartition("=")[0] not in self.states]

    def relation(self, sensor: str, form: Form | None = None) -> Relation | None:
        """The sensor's relation of this form. By default, the best of those that use other sensors alone."""
        if sensor not in self.profiles or form not in (None, *get_args(Form)):
            known = f"the sensors are {some(list(self.profiles))}, and the forms {some(list(get_args(Form)))}"
            raise InterwovenError(f"there can be no {form or ''} relation for {sensor!r}: {known}".replace("  ", " "))
        forms = (form,) if form else ("static", "alignment")
        found = (one for one in self.relations if one.target.sensor == sensor and one.form in forms)
        return min(found, key=lambda one: one.error, default=None)

    def edges(self) -> list[tuple[str, str]]:
        """Each input that matters, and the sensor that it explains. A pair appears once, as in its best relation."""
        pairs: dict[frozenset[str], tuple[str, str]] = {}
        for relation in sorted(self.relations, key=lambda one: (one.form == "recursive", -one.explained)):
            terms, target = (
                (one for one in relation.terms if one.contribution >= LEAST_CONTRIBUTION),
                relation.target.sensor,
            )
            for source in (factor.sensor for term in terms for factor in term.factors if factor.sensor != target):
                pairs.setdefault(frozenset((source, target)), (source, target))
        return list(pairs.values())

    def __str__(self) -> str:
        lines = [f"aligned: {', '.join(group)}" for group in self.groups]
        lines += [f"{one.equation}   ({one.form}, error {one.error:.3g})" for one in self.relations if one.terms]
        return "\n".join(lines) or "no relations between sensors"


def format_polynomial(terms: list[tuple[float, list[str]]]) -> str:
    """
    >>> format_polynomial([(1.0, ["x", "x"]), (-30.0, ["x", "y"]), (0.5, [])])
    'x^2 - 30*x*y + 0.5'
    """
    text = ""
    for coefficient, factors in terms:
        powers = [(name, len(list(run))) for name, run in itertools.groupby(factors)]
        parts = [name if power == 1 else f"{name}^{power}" for name, power in powers]
        size = f"{abs(coefficient):.6g}"
        if coefficient:
            text += (" - " if coefficient < 0 else " + ") + "*".join(parts if size == "1" and parts else [size, *parts])
    return ("-" if text.startswith(" -") else "") + text[3:] or "0"


def compacted(model: Model) -> Model:
    """An equal model whose relations share their inputs and ranges. One that was decoded has a copy for each use."""
    pool: dict[Any, Any] = {}

    def shared(parts: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(map(pool.setdefault, parts, parts, strict=True))

    def relation_of(one: Relation) -> Relation:
        terms = tuple(Term(term.coefficient, shared(term.factors), term.contribution) for term in one.terms)
        return structs.replace(one, target=shared((one.target,))[0], terms=terms, ranges=shared(one.ranges))

    return structs.replace(model, relations=tuple(map(relation_of, model.relations)))
