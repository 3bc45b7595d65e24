"""The steps of tuning one asset by hand: learn from a span, drop relations, and write the settings down."""

import glob
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import structs

from interwoven.api.discover import learned
from interwoven.pipeline.learning.needs import DEFAULT_PERIOD, FEW_FRAMES
from interwoven.pipeline.relations.model import Model, Relation
from interwoven.producers.tables.history import History
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import AssetSettings, Settings, settings_from
from interwoven.schemas.times import format_time, parse_duration

RelationKey = tuple[str, str, tuple[str, ...]]  # The target, the form, and what tells two of one form apart.


def tuned(
    base: Settings, history: History, start: int, end: int, sensitivity: float, sensors: dict[str, Any]
) -> Settings:
    """With a table for the asset that has it learn from `start` until `end`, and has each sensor's own keys."""
    own = base.for_asset(history.name)
    before = [f"{format_time(history.start)}/{format_time(start)}"] if start > history.start else []
    keys: dict[str, Any] = {
        "learn_until": format_time(end),
        "exclude": [*(own.exclude or ()), *before] or None,
        "sensitivity": None if sensitivity == (own.sensitivity or 1) else sensitivity,
        "sensor": {name: _plain(own.sensor or {}).get(name, {}) | one for name, one in sensors.items() if one} or None,
    }
    whole, pattern = _plain(base), glob.escape(history.name)
    tables = whole.pop("assets", {})
    earlier = tables.pop(pattern, {})  # It goes last, where it has the last word.
    keys["sensor"] = earlier.get("sensor", {}) | (keys["sensor"] or {}) or None
    table = earlier | {key: value for key, value in keys.items() if value is not None}
    return settings_from(whole | {"assets": tables | {pattern: table}})


def usual_end(history: History, own: AssetSettings) -> int:
    """Of the training range, before anyone has chosen: as the settings say, but leaving rows to test on."""
    usual = history.start + parse_duration(own.learn_for or DEFAULT_PERIOD)
    end = own.learning_end(history.start) or usual
    return end if end < history.end else history.time_of_row(max(history.rows // 3, min(FEW_FRAMES + 1, history.rows)))


def learn(history: History, settings: Settings) -> Model:
    own = settings.for_asset(history.name)
    end = own.learning_end(history.start)
    if end is None:
        raise InterwovenError("the training range is empty")
    return learned(history, settings, end)


def key_of(relation: Relation) -> RelationKey:
    """It outlasts a new fit, as long as that finds a relation of the same kind."""
    delays = ("delays",) * (
        relation.form == "static" and any(one.lag for term in relation.terms for one in term.factors)
    )
    return relation.target.sensor, relation.form, tuple(relation.inputs) if relation.form == "alignment" else delays


def without(model: Model, dropped: Collection[RelationKey]) -> Model:
    """A sensor's level always stays, since the checks of its health go with it."""
    kept = tuple(one for one in model.relations if one.form == "level" or key_of(one) not in dropped)
    return structs.replace(model, relations=kept)


def settings_text(settings: Settings) -> str:
    import tomli_w

    return tomli_w.dumps(_plain(settings))


def _plain(value: object) -> dict[str, Any]:
    """Only what is set."""
    return {key: one for key, one in msgspec.json.decode(msgspec.json.encode(value)).items() if one != {}}
