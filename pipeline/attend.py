"""What happens when the kernel stops for an asset: it learns or is reviewed, and says when to stop next."""

from interwoven.pipeline.asset import Asset
from interwoven.pipeline.duty.spans import enter_spans
from interwoven.pipeline.health.changes import counter_resets, seemingly_coarse
from interwoven.pipeline.learning.period import Period
from interwoven.pipeline.ports import Output
from interwoven.pipeline.residuals.program import clear, newly_broken
from interwoven.pipeline.state import Arrays
from interwoven.pipeline.upkeep.care import keep_up
from interwoven.pipeline.upkeep.leniency import fade
from interwoven.pipeline.upkeep.seasons import allow_for_seasons
from interwoven.pipeline.waiting import drop_refuted
from interwoven.schemas.times import NEVER
from interwoven.schemas.wording import counted

# Frames between looks for changes that break nothing: new sensors, rounding, a drift in the dependencies.
CHECKUP_FRAMES = 1024


def attend(asset: Asset, offset: int, output: Output) -> None:
    assert asset.running
    drop_refuted(asset, output)
    arrays = asset.running.arrays
    head, wake_index = arrays.head[0], NEVER
    if asset.period:
        _learn(asset, asset.period, arrays)
    if asset.period and asset.sample:
        wake_count, wake_index = asset.period.wake(arrays)
        wake_count = min(wake_count, asset.sample.due_count)
    else:
        wake_count = _watch(asset, offset, output)
    head["wake_count"] = min(wake_count, head["count"] + 1 if asset.held.rows else NEVER)
    head["wake_index"] = min(
        wake_index, enter_spans(arrays, "muted", asset.mutes), enter_spans(arrays, "excluded", asset.excluded)
    )


def _learn(asset: Asset, period: Period, arrays: Arrays) -> None:
    assert asset.sample
    if arrays.head[0]["count"] == asset.sample.due_count:
        asset.sample.take(arrays)
    if period.is_over(arrays):
        model, sample = asset.fit(provisional=False), asset.sample.finished(arrays)
        asset.begin_watching(model, sample.condensed(len(model.profiles), len(asset.columns)))
        asset.versions.note(asset.now, "learned", f"from {counted(model.frames, 'frame')}")
    elif period.take_provisional(arrays) and asset.host.provisional_fits:
        asset.install(asset.fit(provisional=True, mapped=False))


def _watch(asset: Asset, offset: int, output: Output) -> int:
    moment, changes, tracker = asset.moment(offset), asset.changes, asset.tracker
    arrays, model, columns = moment.arrays, moment.model, moment.columns
    asset.casebook, asset.cased_count = asset.cases(), moment.frame_count
    # What is no fault is explained away before incidents are reviewed.
    notices = changes.adopt_constants(arrays, model, columns, moment.time)
    if notices:
        asset.planner.wanted = f"a change of {notices[0].sensors[0]}"
    doubtful = {name for relation in moment.relations(newly_broken(arrays)) for name in relation.sensors}
    if is_checkup := moment.frame_count >= asset.checkup_count:
        asset.checkup_count = moment.frame_count + CHECKUP_FRAMES
        asset.planner.look_for_changes(moment)
        fade(moment, CHECKUP_FRAMES)
        allow_for_seasons(moment, set(tracker.suspects()))
        doubtful.update(seemingly_coarse(arrays, model, columns))
    if doubtful or is_checkup or moment.frame_count >= min(changes.unconfirmed.values(), default=NEVER):
        before = changes.coarse
        notices += changes.find_rounding(arrays, model, columns, doubtful)
        if changes.coarse != before:
            asset.install(model)
            moment = asset.moment(offset)
            rounded = {name for name, rounding in changes.coarse.items() if rounding > before.get(name, (0, False))}
            for at, relation in enumerate(model.relations):
                if relation.uses_any(rounded) and not moment.trouble_in(at):
                    clear(moment.arrays.relations[at])
    output.events.extend(tracker.notice(notice, moment) for notice in [*notices, *counter_resets(arrays, columns)])
    output.events.extend(tracker.review(moment))
    upkeep_count = keep_up(asset, moment, output)
    return min(
        tracker.wake_count(asset.moment(offset)), upkeep_count, asset.checkup_count, *changes.unconfirmed.values()
    )
