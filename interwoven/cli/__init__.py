"""The command line. Commands import the engine and Kafka only when they run, so that --help is quick."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from interwoven.cli import (
    alerts,
    asset,
    demo,
    fleet,
    influence,
    inspect,
    publish,
    replay,
    route,
    simulate,
    studio,
    topics,
    worker,
)
from interwoven.cli.compile import compile_kernels
from interwoven.cli.logs import TextFormatter, log_with
from interwoven.schemas.errors import InterwovenError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(demo.demo, inspect.inspect, replay.replay, influence.influence, publish.publish),
    *(route.route, route.mqtt, simulate.simulate, worker.worker, alerts.alerts, studio.studio),
):
    app.command()(command)
app.command("compile")(compile_kernels)
app.add_typer(topics.app, name="topics")
app.add_typer(asset.app, name="asset")
app.add_typer(fleet.app, name="fleet")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("interwoven"))
        raise typer.Exit


@app.callback()
def interwoven(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Learns how an asset's sensors depend on one another, and alerts when a relation breaks."""


def main() -> None:
    # Together these save a quarter of a short run: idle BLAS threads spin, and numba leaves many objects to collect.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)
    log_with(TextFormatter())
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # JSON is UTF-8 in any locale.
    try:
        sys.exit(app(prog_name="interwoven", standalone_mode=False))
    except InterwovenError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except typer.TyperException as error:
        message = error.format_message()
        print(message if message.startswith("Usage:") else f"error: {message}", file=sys.stderr)
        sys.exit(error.exit_code)
