"""Carries out an asset's studies, and the refits that they end in."""

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.dependencies.information import hints_of
from interwoven.pipeline.health.changes import Notice
from interwoven.pipeline.incidents.incident import Moment
from interwoven.pipeline.learning.discover import discover_model
from interwoven.pipeline.learning.sample import SAMPLE_FRAMES, Sample
from interwoven.pipeline.ports import Output
from interwoven.pipeline.residuals.program import as_it_stands
from interwoven.pipeline.upkeep.refit import try_refit
from interwoven.pipeline.upkeep.stand_ins import cover_for_dead
from interwoven.pipeline.upkeep.study import Study
from interwoven.schemas.times import NEVER

# Every this-many-th segment of a study is held back from the fit.
HELD_BACK = 4


def keep_up(asset: Asset, moment: Moment, output: Output) -> int:
    """Returns the frame count at which there is more to do."""
    planner = asset.planner
    if asset.sample and moment.frame_count == asset.sample.due_count:
        _gather(asset, asset.sample, moment, output)
        moment = asset.moment(moment.offset)
    if asset.memory:
        if asset.settings.refit is not False and planner.plan(asset.tracker, moment):
            asset.sample = Sample.from_now(moment.arrays) if planner.study else None
        cover_for_dead(asset, asset.memory, moment, output)
    return asset.sample.due_count if asset.sample else NEVER


def _gather(asset: Asset, sample: Sample, moment: Moment, output: Output) -> None:
    study, arrays = asset.planner.study, moment.arrays
    assert study
    if not asset.planner.admits(asset.tracker, moment):
        sample.next_number += 1
        return
    remembered = len(asset.memory.segments) * sample.length if asset.memory else 0
    sample.take(arrays, max(SAMPLE_FRAMES - remembered, HELD_BACK * sample.length))
    study.gathered, study.last_count = study.gathered + int(arrays.teaches.sum()), moment.frame_count
    if study.gathered >= study.frames and len(sample.segments) >= HELD_BACK:
        _refit(asset, study, sample, moment, output)


def _refit(asset: Asset, study: Study, sample: Sample, moment: Moment, output: Output) -> None:
    arrays = moment.arrays
    memory, held = asset.memory or Sample(sample.length), list(sample.segments)[HELD_BACK - 1 :: HELD_BACK]
    taught = memory.joined({number: one for number, one in sample.segments.items() if number not in held})
    held_back = Sample(sample.length, {number: sample.segments[number] for number in held})
    present = as_it_stands(arrays, moment.model)
    span, hints = study.frames * present.step, hints_of(arrays, asset.columns)
    candidate = discover_model(asset.table(taught), asset.settings, present.step, moment.time, span, hints)
    broken = {(one.target, one.form) for incident in asset.tracker.incidents for one in moment.relations_of(incident)}
    outgrown = {one for one in present.relations if (one.target, one.form) in broken}
    model, reason = try_refit(present, candidate, asset.table(held_back), outgrown)
    asset.planner.end(model is not None, moment.frame_count)
    asset.versions.note(moment.time, "refitted" if model else "refit_declined", f"after {study.why}: {reason}")
    asset.sample = None
    if model:
        moved = asset.tracker.suspects()
        asset.versions.keep(present)
        asset.memory = memory.joined(sample.segments).condensed(len(model.profiles), len(asset.columns))
        output.events.extend(asset.tracker.resolve_all("new_model", moment))
        asset.replace_model(model, moment.offset, output)
        if moved:
            summary = (
                f"the new operating point is now normal, as every tight relation held: {reason}. A rollback undoes this"
            )
            output.events.append(asset.tracker.notice(Notice("model_refitted", moved, summary), moment))
    elif study.cause == "accepted":  # The patched model must not stand for good.
        asset.planner.begin("accepted", study.why, moment)
        asset.sample = Sample.from_now(arrays)
