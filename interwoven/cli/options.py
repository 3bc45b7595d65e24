"""The flags that commands share, and settings from flags, INTERWOVEN_* variables and a TOML file, in that order."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from typer import Option

from interwoven.schemas.connection import SECRET_VARIABLES
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.settings import TABLES, Settings, settings_from

PREFIX = "INTERWOVEN_"

_NOT_SETTINGS = (f"{PREFIX}CONFIG", *SECRET_VARIABLES)

Config = Annotated[Path | None, Option(envvar=f"{PREFIX}CONFIG", metavar="FILE", help="A TOML file of settings.")]
Bootstrap = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Kafka brokers, or a URL such as sasl_ssl://USER@HOST:PORT.")
]
TopicPrefix = Annotated[
    str | None, Option(metavar="NAME", help="The start of the topics' names. [default: interwoven]")
]
LearnUntil = Annotated[
    str | None, Option(metavar="TIME", help="Learn from readings before this time (UTC unless said).")
]
LearnFor = Annotated[str | None, Option(metavar="DURATION", help="Learn for this long, such as 12h. [default: 7d]")]
Step = Annotated[str | None, Option(metavar="DURATION", help="Time between frames. [default: from the readings]")]
Sensitivity = Annotated[
    float | None, Option(metavar="X", help="Above 1 for more alerts, below for fewer. [default: 1]")
]
Group = Annotated[str | None, Option(metavar="NAME", help="The workers' consumer group. [default: PREFIX.workers]")]
LogFormat = Annotated[str | None, Option(metavar="text|json", help="[default: text on a terminal]")]
MetricsHost = Annotated[str | None, Option(metavar="HOST", help="The address to serve on. [default: 127.0.0.1]")]
MetricsPort = Annotated[int | None, Option(metavar="PORT", help="The port of /metrics; 0 picks one. [default: 9464]")]
Marked = Annotated[
    list[str] | None,
    Option("--setting", metavar="SENSOR", help="A name or pattern that someone sets. May be repeated."),
]
Outcomes = Annotated[
    list[str] | None, Option("--outcome", metavar="SENSOR", help="One that neighbours may move. May be repeated.")
]


class Serving(NamedTuple):
    """The flags of every command that runs unattended."""

    metrics_host: MetricsHost = None
    log_format: LogFormat = None
    topic_prefix: TopicPrefix = None
    config: Config = None


def load_settings(config: Path | None, defaults: dict[str, Any] | None = None, **flags: Any) -> Settings:
    """`defaults` are those in which the command differs from the others."""
    variables = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(PREFIX) and name not in _NOT_SETTINGS and value
    }
    for key in variables.keys() & {"sensors", "targets", "exclude", "limits", "settings", "outcomes"}:
        variables[key] = [name.strip() for name in variables[key].split(",")]  # type: ignore[assignment]
    layers = {
        str(config): _read(config) if config else {},
        f"{PREFIX}* variables": variables,
        "flags": {key: value for key, value in flags.items() if value is not None},
    }
    merged: dict[str, Any] = defaults or {}
    for source, layer in layers.items():
        settings_from(layer, source)
        # Either way of ending the learning period replaces both ways in the layers below.
        beaten = layer.keys() | ({"learn_until"} if "learn_for" in layer else set())
        patterns = {pattern: _without(own, beaten) for pattern, own in merged.get("assets", {}).items()}
        tables = {key: merged.get(key, {}) | layer.get(key, {}) for key in TABLES}
        merged = {**_without(merged, beaten), "assets": patterns, **layer, **tables}
    return settings_from(merged)


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InterwovenError(f"cannot read the settings in {path}: {error.strerror}") from None
    except ValueError as error:
        raise InterwovenError(f"{path} is not TOML in UTF-8: {error}") from None


def _without(table: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys}
