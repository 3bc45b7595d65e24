"""interwoven replay"""

from contextlib import ExitStack
from pathlib import Path
from statistics import median_low
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

from typer import Option

from interwoven.cli.options import Config, LearnFor, LearnUntil, Sensitivity, Step, load_settings
from interwoven.cli.reading import Files, read, with_file_flags
from interwoven.cli.terminal import alert_json, alert_text, note, plain, progress_bar, writing
from interwoven.pipeline.learning.needs import FEW_FRAMES
from interwoven.schemas.alert import in_order
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import Settings, matches
from interwoven.schemas.times import DAY, format_duration, format_time
from interwoven.schemas.wording import counted, some

if TYPE_CHECKING:
    from interwoven.api.backtest import Backtest
    from interwoven.api.labels import Scored
    from interwoven.producers.tables.history import History

# Alerts printed for each asset. --alerts writes them all.
MOST_PRINTED = 20

# A sensor that is missing in this share of frames is pointed out.
NOTABLY_BLIND = 0.01


@with_file_flags
def replay(
    files: Files,
    reading: dict[str, Any],
    learn_until: LearnUntil = None,
    learn_for: LearnFor = None,
    step: Step = None,
    sensitivity: Sensitivity = None,
    labels: Annotated[Path | None, Option(metavar="CSV", help="Known faults to score: asset,start,end.")] = None,
    alerts: Annotated[Path | None, Option(metavar="OUT.jsonl", help="Write the alerts here, one a line.")] = None,
    models: Annotated[Path | None, Option(metavar="FOLDER", help="Write each asset's model here, to import.")] = None,
    equations: Annotated[bool, Option("--equations", help="Print the relations that were learned.")] = False,
    config: Config = None,
) -> None:
    """Backtest: the alerts that these readings would have raised live."""
    settings = load_settings(
        config, learn_until=learn_until, learn_for=learn_for, step=step, sensitivity=sensitivity, files=reading
    )
    if (
        alerts
        and alerts.exists()
        and any(one and one.exists() and alerts.samefile(one) for one in [*files, labels, config])
    ):
        raise InterwovenError(f"--alerts would overwrite the input {alerts}: name another file")
    assets = read(files, settings).assets
    _check_fit(settings, assets)
    from interwoven.api.backtest import backtest
    from interwoven.api.labels import read_labels, score_labels

    faults = read_labels(labels, [asset.name for asset in assets], settings.files) if labels else None
    with ExitStack() as stack:
        out = stack.enter_context(writing(alerts)) if alerts else None
        with progress_bar("Replaying", sum(asset.rows for asset in assets)) as on_rows:
            results = [backtest(asset, settings, on_rows) for asset in assets]
        if out:
            raised = in_order(alert for result in results for alert in [*result.alerts, *result.notices])
            out.writelines(f"{alert_json(alert)}\n" for alert in raised)
    for result in results:
        _report(result, equations)
    if not any(result.model for result in results):
        raise InterwovenError(
            "learning never ended, so nothing was monitored: give more rows or an earlier --learn-until"
        )
    if models:
        _write_models(models, results)
    if faults is not None:
        _report_labels(score_labels(faults, results))


def _write_models(folder: Path, results: "list[Backtest]") -> None:
    from interwoven.pipeline.upkeep.exchange import export_model

    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InterwovenError(f"cannot make the folder {folder}: {error.strerror}") from None
    for result in results:
        if result.model:
            with writing(path := folder / f"{quote(result.asset, safe=' ')}.json") as file:
                file.write(export_model(result.model))
            print(plain(f"Wrote the model of {result.asset} to {path}"))


def _report_labels(scored: "Scored") -> None:
    print("Against the labels:")
    for (asset, start, _), outcome in scored.outcomes:
        print(plain(f"  {format_time(start)}  {asset}  {outcome}"))
    delay = f", after a median of {format_duration(median_low(scored.delays))}" if scored.delays else ""
    print(f"  found {len(scored.delays)} of {counted(scored.watched_faults, 'fault')}{delay}")
    if scored.healthy_time:
        rate = f"{scored.false_alerts * 7 * DAY / scored.healthy_time:,.2f} a week for each asset"
        print(f"  {counted(scored.false_alerts, 'false alert')} in {format_duration(scored.healthy_time)}: {rate}")


def _check_fit(settings: Settings, assets: "list[History]") -> None:
    """Point out settings that do nothing for these files."""
    for pattern in settings.assets:
        if not any(matches(pattern, asset.name) for asset in assets):
            note(f"the settings for {pattern!r} match no asset in these files")
    for history in assets:
        asset, own = history.name, settings.for_asset(history.name)
        if own.sensors and set(own.sensors).isdisjoint(history.header.sensors):
            raise InterwovenError(f"{asset} has none of the sensors in the settings: {some(list(own.sensors))}")
        if own.learn_until and own.learning_end(history.start) is None:
            note(f"{asset} starts at {format_time(history.start)}, after --learn-until, which is ignored for it")


def _report(result: "Backtest", equations: bool) -> None:
    count = len(result.alerts)
    print(plain(f"{result.asset}: {counted(result.rows, 'row')}, {counted(count, 'alert') if count else 'no alerts'}"))
    if result.shortened_to:
        flag = f"--learn-until {format_time(result.shortened_to)}"
        print(f"  too short for the default learning period, so the first quarter taught: {flag}")
    if result.model:
        doubt = ", which is few: expect false alarms and misses" if result.model.frames < FEW_FRAMES else ""
        print(f"  learned from {counted(result.model.frames, 'frame')}{doubt}")
    print(plain(f"  {result.status.state}: {result.status.reason}"))
    if blind := [f"{sensor} ({share:.0%})" for sensor, share in result.blind.items() if share >= NOTABLY_BLIND]:
        print(plain(f"  missing in some of the monitored frames: {some(blind)}"))
    if result.peak and not result.alerts:
        score, sensor, time = result.peak
        brief = ", too briefly to alert" if score > 1 else ""
        print(plain(f"  closest: {sensor} reached {score:.0%} of its tolerance at {format_time(time)}{brief}"))
    if result.rejected:
        print(f"  values rejected: {', '.join(f'{n:,} {reason}' for reason, n in result.rejected.most_common())}")
    if equations and result.model:
        print(*(f"  {plain(line)}" for line in str(result.model).split("\n")), sep="\n")
    if refits := [format_time(entry.time) for entry in result.history if entry.what == "refitted"]:
        print(f"  refitted at {some(refits)}")
    for notice in result.notices[:MOST_PRINTED]:
        print(plain(f"  {format_time(notice.fired_at)}  info  {notice.summary}"))
    for alert in result.alerts[:MOST_PRINTED]:
        print(f"  {alert_text(alert)}")
    if count > MOST_PRINTED:
        print(f"  and {count - MOST_PRINTED} more: --alerts OUT.jsonl writes them all")
