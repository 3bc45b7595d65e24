"""How `asset status` and `asset explain` show an asset."""

import msgspec
from msgspec import structs

from interwoven.cli.terminal import alert_text
from interwoven.pipeline.asset import Asset
from interwoven.pipeline.conditions.abnormal import abnormal_when
from interwoven.pipeline.incidents.findings import regime_of
from interwoven.pipeline.readouts import residuals_of
from interwoven.pipeline.status import status_of
from interwoven.pipeline.upkeep.configure import waiting_keys
from interwoven.schemas.times import format_time, to_datetime
from interwoven.schemas.wording import plain

# Sensors whose residuals are shown.
NEAREST = 5


def status_json(asset: Asset, places: list[int]) -> str:
    known = {
        "asset": asset.name,
        "partition": asset.partition,
        "partitions": places,
        **structs.asdict(status_of(asset)),
        "time": to_datetime(asset.now) if asset.running else None,
        "settings_waiting": waiting_keys(asset),
        "alerts": asset.tracker.alerts(),
    }
    return msgspec.json.encode(known).decode()


def status_text(asset: Asset, places: list[int]) -> str:
    status, waiting = status_of(asset), waiting_keys(asset)
    lines = [
        f"{asset.name}, on partition {asset.partition}",
        f"{status.state}: {status.reason}",
        f"it is on partitions {places}, and each has only its own readings" if len(places) > 1 else "",
        f"newest reading: {format_time(int(asset.running.arrays.head[0]['newest']))}" if asset.running else "",
        f"score {status.score:.2f}, coverage {status.coverage:.0%}" if status.score is not None else "",
        *(
            f"mute until {format_time(end)}" + (f", from {format_time(start)}" if start > asset.now else "")
            for start, end in asset.mutes
            if end > asset.now
        ),
        f"settings that are not in effect yet: {', '.join(waiting)}" if waiting else "",
    ]
    alerts = list(map(alert_text, asset.tracker.alerts()))
    return "\n  ".join([*map(plain, filter(None, lines)), *(alerts or ["no open alert"])])


def explanation(asset: Asset, places: list[int]) -> str:
    model = asset.model
    nearest = sorted(residuals_of(asset), key=lambda one: -one.score)[:NEAREST]
    parts = {
        f"Evidence for {alert.id}, which began about {format_time(alert.onset)}": [
            f"{one.sensor} is {one.actual:.5g}, expected {one.expected:.5g} ± {one.tolerance:.2g}: {one.equation}"
            for one in alert.evidence
        ]
        for alert in asset.tracker.alerts()
    } | {
        "Nearest to breaking": [f"{one.sensor}: score {one.score:.2f}, residual {one.residual:.3g}" for one in nearest],
        "Abnormal when": _abnormal_when(asset),
        "Regimes": _regimes(asset),
        "Relations": str(model).split("\n") if model else [],
        "History": [f"{format_time(one.time)}  {one.what}  {one.detail}" for one in asset.versions.record],
    }
    shown = ("\n  ".join(map(plain, [title, *lines])) for title, lines in parts.items() if lines)
    return "\n\n".join([status_text(asset, places), *shown])


def _abnormal_when(asset: Asset) -> list[str]:
    if not asset.model:
        return []
    return abnormal_when(asset.cases().frames(asset.columns, asset.tracker.first_suspects()), asset.model).lines()


def _regimes(asset: Asset) -> list[str]:
    if not (asset.model and (found := asset.model.map)):
        return []
    return [*map(str, found.regimes), f"now: {regime_of(asset.moment(asset.offset), asset.tracker.suspects())}"]
