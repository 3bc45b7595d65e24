"""What changed settings do to an asset that has started. Its model always stays: what would not fit it has to wait."""

from msgspec import structs

from interwoven.pipeline.asset import Asset, history_frames
from interwoven.pipeline.dependencies.moments import forgetting
from interwoven.pipeline.duty.gates import with_gates
from interwoven.pipeline.learning.period import Period
from interwoven.schemas.settings import AssetSettings, RelationSettings

# These shape an asset's frames, so they wait until it is forgotten.
FRAMING = ("step", "lateness")

# These shape its model, so they wait until it learns.
DELAYS = ("d", "nd")
FITTING = (*DELAYS, "degree", "recursive", "type", "targets", "aligned_above")


def configure(asset: Asset, wanted: AssetSettings) -> None:
    before, asset.wanted = asset.settings, wanted
    asset.use(usable(asset, is_learning=asset.period is not None))
    if not asset.running:
        return
    (arrays, model), settings = asset.running, asset.settings
    arrays.head[0]["forgetting"] = forgetting(settings, int(arrays.head[0]["step"]))
    if period := asset.period:
        if (settings.learn_for, settings.learn_until) != (before.learn_for, before.learn_until):
            anew = Period.of(settings, period.start, arrays)
            period.end, period.frames = anew.end, anew.frames
        if settings.off_when != before.off_when:
            asset.run_on(with_gates(arrays, None, asset.columns, settings), model)
    elif model:
        asset.install(model)
        # Unlike one that the season has widened, a tolerance that its user has widened may end an incident.
        monitors = asset.running.arrays.relations
        monitors["broken_limit"] *= monitors["tolerances"][:, -1] / arrays.relations["tolerances"][:, -1]


def usable(asset: Asset, is_learning: bool) -> AssetSettings:
    """As much of the wanted settings as it can use."""
    present, wanted = asset.settings, asset.wanted
    if not asset.running:
        return wanted
    fits_history = history_frames(wanted, 0) <= len(asset.running.arrays.history)
    waiting = FRAMING + (FITTING if not is_learning else () if fits_history else DELAYS)
    old, new, unset = present.sensor or {}, wanted.sensor or {}, RelationSettings()
    tables = {name: _keeping(waiting, old.get(name, unset), new.get(name, unset)) for name in new | old}
    added = [name for name in present.sensors or () if name not in (wanted.sensors or ())]
    return _keeping(
        waiting,
        present,
        wanted,
        sensor={name: table for name, table in tables.items() if name in new or table != unset} or wanted.sensor,
        sensors=(*wanted.sensors, *added) if wanted.sensors and present.sensors else None,  # Columns are for good.
    )


def waiting_keys(asset: Asset) -> tuple[str, ...]:
    return () if asset.settings is asset.wanted else asset.wanted.differences(asset.settings)


def _keeping[S: RelationSettings](keys: tuple[str, ...], present: S, wanted: S, **others: object) -> S:
    kept = {key: getattr(present, key) for key in keys if key in wanted.__struct_fields__}
    return structs.replace(wanted, **kept, **others)
