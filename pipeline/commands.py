"""Carries out operators' actions. One that cannot be carried out raises an error and changes nothing."""

from typing import NamedTuple

from msgspec import structs

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.incidents.incident import Incident
from interwoven.pipeline.learning.sample import Sample
from interwoven.pipeline.ports import Output
from interwoven.pipeline.relations.model import Model
from interwoven.pipeline.state import OUT_OF_RANGE
from interwoven.pipeline.upkeep.accept import accepted
from interwoven.pipeline.upkeep.configure import configure, usable, waiting_keys
from interwoven.pipeline.upkeep.versions import What
from interwoven.schemas.alert import ResolvedBy
from interwoven.schemas.command import Accept, Ack, Command, Configure, Forget, Import, Mute, Relearn, Rollback, Unmute
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import EARLIEST, LATEST, format_duration, format_time, parse_duration, to_micros
from interwoven.schemas.wording import some

# Ids that are remembered, so that a command sent twice acts once; and mutes that may lie ahead.
COMMAND_IDS = 64
MOST_MUTES = 64


class Order(NamedTuple):
    command: Command
    model: Model | None  # That of an import.
    arrival: int  # Which dates it while the asset has no time of its own.
    is_first: bool  # Whether the asset exists only for its sake.


def carry_out(asset: Asset, order: Order, offset: int, output: Output) -> str:
    """Returns what it did."""
    action, identity = order.command.command, order.command.id
    if isinstance(action, Forget):
        _end_incidents(asset, "forget", offset, output)
        return "its model and its history are dropped"
    if identity in asset.command_ids:
        return "it had been carried out before"
    what: What
    match action:
        case Ack():
            what, detail = "ack", _ack(asset, action, offset, output)
        case Accept():
            what, detail = "accept", _accept(asset, action, offset, output)
        case Mute():
            what, detail = "mute", _mute(asset, action)
        case Unmute():
            what, detail, asset.mutes = "unmute", "every mute", []
        case Relearn():
            what, detail = "relearn", _relearn(asset, action, offset, output)
        case Rollback():
            what, detail = "rollback", _rollback(asset, offset, output)
        case Import():
            assert order.model
            what, detail = "import", _import(asset, order.model, offset, output)
        case Configure():
            what, detail = "configure", _configure(asset, action)
    if isinstance(action, Relearn | Rollback | Import):
        asset.set_failure("")
    asset.versions.note(
        asset.now if asset.running else order.arrival, what, f"{detail}: {action.note}" if action.note else detail
    )
    if identity:
        asset.command_ids = [*asset.command_ids, identity][-COMMAND_IDS:]
    if asset.running:
        asset.running.arrays.head[0]["wake_count"] = 0
    return detail


def _configure(asset: Asset, action: Configure) -> str:
    changed = action.settings.differences(asset.wanted)
    configure(asset, action.settings)
    waiting = f"; not in effect yet: {', '.join(keys)}" if (keys := waiting_keys(asset)) else ""
    return f"{', '.join(changed) or 'nothing'} changed{waiting}"


def _chosen(asset: Asset, alert: str | None) -> list[Incident]:
    chosen = [one for one in asset.tracker.incidents if one.alert and alert in (None, one.alert.id)]
    if not chosen:
        ids = [one.id for one in asset.tracker.alerts()]
        others = f"; the open ones are {some(ids)}" if ids else ""
        raise InterwovenError(f"{asset.name} has no open alert{f' {alert!r}' if alert else ''}{others}")
    return chosen


def _ids(incidents: list[Incident]) -> str:
    return ", ".join(incident.alert.id for incident in incidents if incident.alert)


def _ack(asset: Asset, action: Ack, offset: int, output: Output) -> str:
    incidents = _chosen(asset, action.alert)
    output.events.extend(asset.tracker.acknowledge(one, action.note, asset.moment(offset)) for one in incidents)
    return _ids(incidents)


def _accept(asset: Asset, action: Accept, offset: int, output: Output) -> str:
    incidents, moment = _chosen(asset, action.alert), asset.moment(offset)
    for at in (at for incident in incidents for at in moment.members(incident)):
        name = moment.target_of(at)
        if moment.trouble_in(at) == OUT_OF_RANGE and asset.settings.for_sensor(name).limits:
            raise InterwovenError(f"{name} is outside the limits in the settings, which only they can change")
    model = accepted(incidents, moment)
    asset.versions.keep(asset.standing_model())
    for incident in incidents:
        asset.tracker.acknowledge(incident, action.note, moment)
        output.events.append(asset.tracker.resolve(incident, "accept", moment))
    # What was kept from learning is the old normal.
    asset.memory, asset.covered, asset.sample = None, [], Sample.from_now(moment.arrays)
    asset.replace_model(model, offset, output)
    asset.planner.begin("accepted", "an accepted change", moment)
    return _ids(incidents)


def _mute(asset: Asset, action: Mute) -> str:
    now = asset.now if asset.running else EARLIEST
    if action.duration and not action.start and not asset.running:
        raise InterwovenError(f"{asset.name} has had too few readings to tell its time: give the mute a start")
    start = to_micros(action.start) if action.start else now
    end = to_micros(action.end) if action.end else min(start + parse_duration(action.duration or "0s"), LATEST)
    if end <= max(start, now):
        since = "it starts" if start > now else f"the asset's time, {format_time(now)}"
        raise InterwovenError(f"the mute ends at {format_time(end)}, which is not after {since}")
    ahead = [span for span in asset.mutes if span[1] > now]
    if len(ahead) >= MOST_MUTES:
        raise InterwovenError(f"an asset may have {MOST_MUTES} mutes ahead of it at most")
    asset.mutes = [*ahead, (start, end)]
    return (f"from {format_time(start)} " if action.start else "") + f"until {format_time(end)}"


def _relearn(asset: Asset, action: Relearn, offset: int, output: Output) -> str:
    if not asset.running:
        raise InterwovenError(f"{asset.name} has had too few readings to start learning")
    if action.learn_for and not parse_duration(action.learn_for):
        raise InterwovenError("learn_for must be longer than zero")
    _give_up_model(asset, offset, output)
    asset.use(usable(asset, is_learning=True))
    settings = structs.replace(asset.settings, learn_until=None, learn_for=action.learn_for or asset.settings.learn_for)
    asset.begin_learning(settings, asset.now)
    assert asset.period
    return f"until {format_time(asset.period.end)}"


def _rollback(asset: Asset, offset: int, output: Output) -> str:
    if not asset.versions.earlier:
        raise InterwovenError(f"{asset.name} has no earlier model")
    model = asset.versions.take_back()
    _end_incidents(asset, "new_model", offset, output)
    asset.begin_watching(model, memory=None)
    return f"to the model that learned until {format_time(model.until)}"


def _import(asset: Asset, model: Model, offset: int, output: Output) -> str:
    if asset.running is None:
        asset.preset = model
    else:
        arrays = asset.running.arrays
        if model.step != (step := int(arrays.head[0]["step"])):
            steps = f"{format_duration(model.step)}, and {asset.name} one of {format_duration(step)}"
            raise InterwovenError(f"the model has a step of {steps}")
        if model.longest_lag >= len(arrays.history) - 1:
            raise InterwovenError(f"the model looks further back than {asset.name} remembers: set its d and nd alike")
        if lacking := [name for name in model.measured if not arrays.sensors[asset.columns[name]]["readings"]]:
            raise InterwovenError(f"the model needs sensors that {asset.name} has not reported: {some(lacking)}")
        _give_up_model(asset, offset, output)
        asset.begin_watching(model, memory=None)
    return f"a model of {len(model.profiles)} sensors that learned until {format_time(model.until)}"


def _give_up_model(asset: Asset, offset: int, output: Output) -> None:
    if not asset.period:
        asset.versions.keep(asset.standing_model())
    _end_incidents(asset, "new_model", offset, output)


def _end_incidents(asset: Asset, by: ResolvedBy, offset: int, output: Output) -> None:
    if asset.tracker.incidents:
        output.events.extend(asset.tracker.resolve_all(by, asset.moment(offset)))
