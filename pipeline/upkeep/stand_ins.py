"""Finds stand-ins for relations that a dead sensor has blinded."""

from msgspec import structs

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.incidents.incident import Moment
from interwoven.pipeline.learning.discover import discover_model
from interwoven.pipeline.learning.sample import Sample
from interwoven.pipeline.learning.table import Table
from interwoven.pipeline.ports import Output
from interwoven.pipeline.state import ABSENT, FROZEN, OUT_OF_RANGE
from interwoven.pipeline.upkeep.refit import with_margin

# A sensor is dead once it has been in trouble for this many frames. A shorter spell is not worth a fit.
DEAD_FRAMES = 64


def cover_for_dead(asset: Asset, memory: Sample, moment: Moment, output: Output) -> None:
    """Stand-ins are fitted to the readings that were kept from learning, and go when the sensors are all back."""
    model = moment.model
    old = [one for one in asset.tracker.incidents if moment.frame_count - one.opened_count >= DEAD_FRAMES]
    members = [at for incident in old for at in moment.members(incident)]
    dead = {moment.target_of(at) for at in members if moment.trouble_in(at) in (ABSENT, FROZEN, OUT_OF_RANGE)}
    if dead <= set(asset.covered) and (old or not asset.covered):
        return
    asset.covered = sorted({*dead, *asset.covered}) if dead else []
    owners = moment.arrays.relations["incident"].tolist()
    kept = [one for one, owner in zip(model.relations, owners, strict=True) if one.interim != "stand_in" or owner >= 0]
    blinded = {
        one.target.sensor for one in kept if one.form != "recursive" and not set(asset.covered).isdisjoint(one.inputs)
    }
    if targets := tuple(sorted(blinded - set(asset.covered))):
        table = _without(asset, memory, asset.covered)
        settings = structs.replace(asset.settings, targets=targets)
        found = discover_model(table, settings, model.step, model.until, 0, {}, mapped=False)
        kept += [
            structs.replace(with_margin(one), interim="stand_in", fitted=max(model.conditions, default=0))
            for one in found.relations
            if one.form == "static" and set(one.sensors) <= model.profiles.keys()
        ]
    asset.replace_model(structs.replace(model, relations=tuple(kept)), moment.offset, output)


def _without(asset: Asset, memory: Sample, sensors: list[str]) -> Table:
    values, marks = memory.frames(len(asset.columns))
    live = [at for name, at in asset.columns.items() if name not in sensors]
    known = asset.sensors()
    return Table(known._replace(names=[known.names[at] for at in live]), values[:, live], marks[:, live])
