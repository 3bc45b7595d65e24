"""The reference has all that the code has, and nothing else."""

import inspect
import re
from threading import Event
from typing import get_args

import msgspec
import pytest
import yaml

import interwoven
from interwoven.cli.route import MQTT_PORT, ROUTE_PORT
from interwoven.consumers.exporter import worker_registry
from interwoven.consumers.fleet.agent import REASONS, Agent
from interwoven.consumers.fleet.series import FleetCollector
from interwoven.consumers.partition import Phase
from interwoven.consumers.server import registry_with
from interwoven.consumers.worker import Worker
from interwoven.pipeline.dependencies.groups import ALIGNED_ABOVE
from interwoven.pipeline.fleet import cascades, influences
from interwoven.pipeline.influence.finding import Influence
from interwoven.pipeline.learning.needs import DEFAULT_PERIOD
from interwoven.pipeline.lexicon.fusion import fuse_pages
from interwoven.pipeline.lexicon.library import Link
from interwoven.pipeline.lexicon.standing import score_siblings
from interwoven.pipeline.lexicon.study import Steps
from interwoven.pipeline.status import Cause, State, Trouble
from interwoven.pipeline.summaries.marks import DEFAULT_BUCKET
from interwoven.producers.mapping.packing import Skip
from interwoven.producers.routing.router import Router
from interwoven.schemas.__main__ import TYPES
from interwoven.schemas.alert import Kind
from interwoven.schemas.command import Action
from interwoven.schemas.feeds import FileSettings, MappingSettings, Preset
from interwoven.schemas.fleet import AGENT_PORT, SAMPLE_EVERY, FleetSettings
from interwoven.schemas.rejection import Reason
from interwoven.schemas.settings import TABLES, AssetSettings, RelationSettings, Settings, settings_from
from interwoven.schemas.times import parse_duration
from tests.docs.manual import PAGES, blocks, commands, flags_of, names, quoted, rows, section, sections, text_of
from tests.programs import ROOT

COMMANDS = commands()

KEYS = {
    "For a process": (Settings, {*AssetSettings.__struct_fields__, *TABLES, "assets"}),
    "For an asset": (AssetSettings, {*RelationSettings.__struct_fields__, "sensor"}),
    "For a sensor": (RelationSettings, set()),
    "Files": (FileSettings, set()),
    "Mapping": (MappingSettings, set()),
    "Fleet": (FleetSettings, set()),
}

# What the code uses in place of a setting that is left unset.
UNSET = {
    "learn_for": DEFAULT_PERIOD,
    "aligned_above": ALIGNED_ABOVE,
    "summary_every": DEFAULT_BUCKET,
    "sample_every": SAMPLE_EVERY,
}


def literals(cell):
    """The values in a cell that has only values, and no placeholder."""
    return quoted(cell) if re.fullmatch(r"`[^`<]+`(, `[^`<]+`)*", cell) else []


def flags_in(text):
    return {span.split()[0] for span in quoted(text) if span.startswith("--")}


def as_flags(keys):
    return {f"--{key.replace('_', '-')}" for key in keys}


def settings_line(text):
    return "".join(re.findall(r"^Settings: .*", text, re.MULTILINE))


def documented_flags():
    """By command. Those that share a section have a table of which takes which."""
    shared = {
        "settings.md#files": as_flags(names(section("settings", "Files"), "Key")),
        "settings.md#mapping": as_flags(names(section("settings", "Mapping"), "Key"))
        - as_flags(["on_change", "patience", "group"]),
    }
    found = {}
    for title, text in sections("docs/commands.md").items():
        line, own = settings_line(text), {span.split()[0] for span in names(text, "Flag")}
        common = flags_in(line).union(*(flags for link, flags in shared.items() if link in line))
        table = rows(text, "Command")
        common |= own - {flag for row in table for flag in flags_in(row["Flags"])}
        for row in table:
            assert flags_in(row["Flags"]) <= own
            found |= {f"{title} {span.split()[0]}": common | flags_in(row["Flags"]) for span in quoted(row["Command"])}
        found |= {} if table else {title: common}
    return found


def test_every_command_is_described_with_exactly_its_flags():
    assert documented_flags() == {name: set(flags_of(command)) for name, command in COMMANDS.items()}


def test_the_index_of_commands_has_every_section():
    index = [name for row in rows(text_of("docs/commands.md"), "For") for name in quoted(row["Commands"])]
    assert index == list(sections("docs/commands.md"))


def test_flags_that_are_called_settings_are_settings():
    keys = [key for table in (Settings, *TABLES.values()) for key in table.__struct_fields__]
    assert flags_in(settings_line(text_of("docs/commands.md"))) - as_flags(keys) == {"--config"}


def test_flags_have_the_defaults_that_are_given():
    for name, command in COMMANDS.items():
        flags = flags_of(command)
        for row in rows(section("commands", "asset" if name.startswith("asset ") else name), "Flag"):
            if len(named := flags_in(row["Flag"])) == 1 and (flag := flags.get(*named)):
                is_set = flag.default not in (None, "") and not flag.is_flag
                actual = [str(flag.default)] if is_set else re.findall(r"\[default: (\d+)\b", flag.help or "")
                assert literals(row["Default"]) == actual, (name, named)


@pytest.mark.parametrize("title", KEYS)
def test_every_setting_is_described_once_with_its_default_and_choices(title):
    (table, elsewhere), text = KEYS[title], section("settings", title)
    assert sorted(names(text, "Key")) == sorted(set(table.__struct_fields__) - elsewhere)
    schema = msgspec.json.schema(table)["$defs"][table.__name__]["properties"]
    for row in rows(text, "Key"):
        keys, defaults = quoted(row["Key"]), []
        for key in keys:
            forms, default = schema[key].get("anyOf", [schema[key]]), getattr(table(), key)
            said = re.findall(r"Default: ([\d.]+\w?|true)$", forms[0].get("description", ""))
            defaults += [UNSET[key]] if key in UNSET else [default] if isinstance(default, str | int) else said
            if key != "preset":
                assert set(forms[0].get("enum", ())) <= set(quoted(" ".join(row.values()))), key
        assert literals(row.get("Default", "")) == list(map(str, defaults)), keys


def fields_in(schema):
    """Of a message and of what it holds, but for the settings in a command."""
    kinds = [kind for name, kind in schema["$defs"].items() if not name.endswith("Settings")]
    return {field for kind in kinds for field in kind["properties"]}


@pytest.mark.parametrize("name", [name for name in TYPES if name != "settings"])
def test_every_field_of_a_message_is_described_or_shown(name):
    text = section("messages", name.removesuffix("-header").replace("-", " ").capitalize())
    fields = fields_in(msgspec.json.schema(TYPES[name]))
    if name == "alert-event":
        fields -= fields_in(msgspec.json.schema(TYPES["alert"]))
    shown = re.findall(r'"(\w+)":', "".join(block.code for block in blocks(text, "json")))
    assert fields - {"version", *quoted(text), *shown} == set()
    assert {*names(text, "Field"), *names(text, "Header field")} - fields == set()


@pytest.mark.parametrize(
    ("page", "title", "heading", "actual"),
    [
        ("messages", "Rejection", "Reason", get_args(Reason)),
        ("messages", "Command", "`action`", [action.__struct_config__.tag for action in get_args(Action)]),
        ("operating", "What an alert says", "Kind", get_args(Kind)),
        ("workers", "Status", "Status", get_args(State)),
        ("feeds", "Presets", "`--preset`", get_args(Preset)),
        ("influence", "From files", "Field", Influence.__struct_fields__),
    ],
    ids=["reasons", "actions", "kinds", "statuses", "presets", "influences"],
)
def test_a_table_lists_exactly_what_the_code_has(page, title, heading, actual):
    assert set(names(section(page, title), heading)) == set(actual)


def test_every_cause_of_a_status_is_listed():
    listed = {cause for row in rows(section("workers", "Status"), "Status") for cause in quoted(row["Cause"])}
    assert listed == set(get_args(Cause))


def test_every_topic_is_listed_with_its_partitions_and_retention():
    topics, listed = Settings().topics, {}
    for row in rows(section("workers", "Topics"), "Topic"):
        kept = row["Kept"] != "Compacted" and parse_duration(re.sub(r" (\w)\w+", r"\1", row["Kept"])) // 1000
        listed[row["Topic"].strip("`")] = row["Partitions"] != "1", kept
    configs = topics.configs()
    assert listed == {one: (one in topics.aligned, int(configs[one].get("retention.ms", 0))) for one in topics}


def documented_metrics(title):
    found = {}
    for row in rows(section("metrics", title), "Metric"):
        (heading, cell), *_ = row.items()
        labels = {*quoted(row["Labels"]), *(["asset"] if heading == "Metric of an asset" else [])}
        found |= {f"interwoven_{name}": labels for name in quoted(cell)}
    return found


def exported(collector):
    """Also the families that have no series yet."""
    ours = (family for family in collector.collect() if not family.name.startswith("process_"))
    return {family.name + "_total" * (family.type == "counter"): set(family._labelnames) for family in ours}


def test_every_metric_is_listed_with_its_labels(cluster):
    cluster.create_topics(partitions=1)
    keys = {"bootstrap": cluster.settings.bootstrap, "topic_prefix": cluster.settings.topic_prefix}
    settings, stopped = settings_from(keys | {"mapping": {"preset": "wide"}}), Event()
    stopped.set()
    for title, start, collector in (
        ("Workers", Worker, worker_registry),
        ("Routers and bridges", lambda settings: Router(settings, [cluster.plant_topic()]), lambda router: router),
        (
            "The fleet agent",
            lambda settings: Agent(settings, Steps(fuse_pages, score_siblings)),
            lambda agent: registry_with(FleetCollector(agent)),
        ),
    ):
        program = start(settings)
        try:
            assert documented_metrics(title) == exported(collector(program))
        finally:
            program.run(stopped)


@pytest.mark.parametrize(
    ("metric", "values"),
    [
        ("sensor_unwatched", get_args(Trouble)),
        ("partition_status", get_args(Phase)),
        ("source_skipped_total", get_args(Skip)),
        ("influence_status", get_args(influences.Cause)),
        ("cascade_status", get_args(cascades.Cause)),
        ("fleet_peer_status", get_args(Link)),
        ("fleet_rejected_total", REASONS),
    ],
)
def test_a_metric_lists_the_values_of_its_label(metric, values):
    [row] = [row for row in rows(text_of("docs/metrics.md"), "Metric") if f"`{metric}`" in row.values()]
    assert set(quoted(row["Value"])) == set(values)


def test_each_program_has_the_port_that_is_listed():
    listed = {row["Program"].strip("`"): int(row["Port"]) for row in rows(section("metrics", "Endpoints"), "Program")}
    assert listed == {
        "worker": Settings().metrics_port,
        "route": ROUTE_PORT,
        "mqtt": MQTT_PORT,
        "fleet run": AGENT_PORT,
    }


def test_metrics_that_other_pages_name_are_in_the_reference():
    known = {name for title in sections("docs/metrics.md") for name in documented_metrics(title)}
    named = {name for page in PAGES for name in re.findall(r"\binterwoven_\w+", text_of(page))}
    assert named - known == {"interwoven_manual"}  # An external label.


def test_the_runbook_has_every_rule_with_its_page_and_severity():
    [group] = yaml.safe_load((ROOT / "deploy/prometheus/rules.yml").read_text())["groups"]
    actual = {
        f"[`{rule['alert'].removeprefix('Interwoven')}`]({rule['annotations']['runbook_url'].partition('}}/')[2]})": (
            "The incident's" if "{{" in rule["labels"]["severity"] else rule["labels"]["severity"]
        )
        for rule in group["rules"]
        if "alert" in rule
    }
    assert {row["Alert"]: row["Severity"] for row in rows(text_of("docs/runbook.md"), "Alert")} == actual


def test_every_public_name_is_listed():
    assert sorted(names(text_of("docs/python.md"), "Names")) == sorted(interwoven.__all__)


@pytest.mark.parametrize(
    ("example", "internal"),
    [(lambda: interwoven.Monitor(), {"update_blocks"}), (lambda: interwoven.InfluenceModel.virus([[1]]), set())],
    ids=["Monitor", "InfluenceModel"],
)
def test_a_class_has_the_members_and_parameters_that_are_listed(example, internal):
    kind = type(one := example())
    text, listed = section("python", kind.__name__), set()
    for span in [*names(text, "Member"), *names(text, "Method")]:
        name, _, arguments = span.removeprefix(f"{kind.__name__}.").partition("(")
        member = getattr(one, name)
        if arguments:
            assert re.findall(r"(?:^|, )(\w+)", arguments) == list(inspect.signature(member).parameters), span
        listed.add(name)
    assert {name for name in vars(kind) if not name.startswith("_")} - listed == internal
