"""interwoven replay"""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

from typer import Option

from interwoven.cli.options import Config, LearnFor, LearnUntil, Marked, Outcomes, Sensitivity, Step, load_settings
from interwoven.cli.reading import Files, read, read_model, with_file_flags
from interwoven.cli.terminal import alert_json, alert_text, check_not_an_input, note, progress_bar, writing
from interwoven.schemas.alert import in_order
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.patterns import matches
from interwoven.schemas.settings import Settings
from interwoven.schemas.times import format_time
from interwoven.schemas.wording import counted, plain, some

if TYPE_CHECKING:
    from interwoven.api.backtest import Backtest
    from interwoven.api.labels import Scored
    from interwoven.producers.tables.history import History

# Alerts printed for each asset. --alerts writes them all.
MOST_PRINTED = 20


@with_file_flags
def replay(
    files: Files,
    reading: dict[str, Any],
    learn_until: LearnUntil = None,
    learn_for: LearnFor = None,
    step: Step = None,
    sensitivity: Sensitivity = None,
    only: Annotated[
        list[str] | None, Option("--asset", metavar="NAME", help="Only this asset or pattern. May be repeated.")
    ] = None,
    marked: Marked = None,
    outcomes: Outcomes = None,
    labels: Annotated[Path | None, Option(metavar="CSV", help="Known faults to score: asset,start,end.")] = None,
    alerts: Annotated[Path | None, Option(metavar="OUT.jsonl", help="Write the alerts here, one a line.")] = None,
    report: Annotated[Path | None, Option(metavar="OUT.html", help="Write a page with charts here.")] = None,
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Watch with this exported model, and learn nothing.")
    ] = None,
    models: Annotated[Path | None, Option(metavar="FOLDER", help="Write each asset's model here, to import.")] = None,
    equations: Annotated[bool, Option("--equations", help="Print the relations that were learned.")] = False,
    config: Config = None,
) -> None:
    """Backtest: the alerts that these readings would have raised live."""
    settings = load_settings(
        config,
        learn_until=learn_until,
        learn_for=learn_for,
        step=step,
        sensitivity=sensitivity,
        files=reading,
        settings=marked or None,
        outcomes=outcomes or None,
    )
    for flag, path in (("--alerts", alerts), ("--report", report)):
        check_not_an_input(flag, path, [*files, labels, config, model])
    if alerts and report and alerts.resolve() == report.resolve():
        raise InterwovenError("--alerts and --report name the same file")
    given = read_model(model) if model else None
    every = (recording := read(files, settings)).assets
    _check_fit(settings, every)
    assets = _chosen(every, only or [], bool(model))
    from interwoven.api.backtest import backtest
    from interwoven.api.labels import read_labels, score_labels

    faults = read_labels(labels, [asset.name for asset in every], settings.files) if labels else None
    faults = faults and [one for one in faults if any(one.asset == asset.name for asset in assets)]
    with ExitStack() as stack:
        out = stack.enter_context(writing(alerts)) if alerts else None
        page = stack.enter_context(writing(report)) if report else None
        with progress_bar("Replaying", sum(asset.rows for asset in assets)) as on_rows:
            results = [backtest(asset, settings, on_rows, given) for asset in assets]
        if out:
            raised = in_order(alert for result in results for alert in [*result.alerts, *result.notices])
            out.writelines(f"{alert_json(alert)}\n" for alert in raised)
        scored = None if faults is None else score_labels(faults, results)
        if page:
            from interwoven.report.page import page_of

            with progress_bar("Drawing") as on_share:
                page.write(page_of(recording, results, scored, on_share))
    for result in results:
        _print_result(result, equations)
    if not any(result.model for result in results):
        raise InterwovenError(
            "learning never ended, so nothing was monitored: give more rows or an earlier --learn-until"
        )
    if models:
        _write_models(models, results)
    if scored:
        _print_labels(scored)
    if report:
        print(plain(f"Wrote the report to {report}"))


def _chosen(assets: list[History], patterns: list[str], has_model: bool) -> list[History]:
    names = some([one.name for one in assets])
    for pattern in patterns:
        if not any(matches(pattern, one.name) for one in assets):
            raise InterwovenError(f"no asset is named {pattern!r}: they are {names}")
    if has_model and not patterns and len(assets) > 1:
        raise InterwovenError(f"a model is of one asset, and there are several: choose among {names} with --asset")
    return [one for one in assets if not patterns or any(matches(pattern, one.name) for pattern in patterns)]


def _write_models(folder: Path, results: list[Backtest]) -> None:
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


def _print_labels(scored: Scored) -> None:
    print("Against the labels:")
    for (asset, start, _), outcome in scored.outcomes:
        print(plain(f"  {format_time(start)}  {asset}  {outcome}"))
    for verdict in scored.verdicts():
        print(f"  {verdict}")


def _check_fit(settings: Settings, assets: list[History]) -> None:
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


def _print_result(result: Backtest, equations: bool) -> None:
    count = len(result.alerts)
    print(plain(f"{result.asset}: {counted(result.rows, 'row')}, {counted(count, 'alert') if count else 'no alerts'}"))
    for remark in result.remarks():
        print(plain(f"  {remark}"))
    if equations and result.model:
        print(*(f"  {plain(line)}" for line in str(result.model).split("\n")), sep="\n")
    for notice in result.notices[:MOST_PRINTED]:
        print(plain(f"  {format_time(notice.fired_at)}  info  {notice.summary}"))
    for alert in result.alerts[:MOST_PRINTED]:
        print(f"  {alert_text(alert)}")
    if count > MOST_PRINTED:
        print(f"  and {count - MOST_PRINTED} more: --alerts OUT.jsonl writes them all")
