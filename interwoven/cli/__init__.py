"""The command line. Commands import the engine and Kafka only when they run, so that --help is quick."""

import logging
import sys
from typing import Annotated

import typer

from interwoven.cli import alerts, demo, publish, replay, simulate, topics, worker
from interwoven.schemas.errors import InterwovenError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (demo.demo, replay.replay, publish.publish, simulate.simulate, worker.worker, alerts.alerts):
    app.command()(command)
app.add_typer(topics.app, name="topics")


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
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.getLogger("interwoven").addHandler(handler)
    try:
        sys.exit(app(prog_name="interwoven", standalone_mode=False))
    except InterwovenError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1)
    except typer.TyperException as error:
        message = error.format_message()
        print(message if message.startswith("Usage:") else f"error: {message}", file=sys.stderr)
        sys.exit(error.exit_code)
