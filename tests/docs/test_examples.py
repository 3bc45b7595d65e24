"""The examples outside the tutorial."""

import json
import logging
import re
import shlex
import tomllib
from itertools import takewhile

import msgspec
import pytest
import typer

from interwoven.cli import app
from interwoven.cli.logs import JsonFormatter
from interwoven.schemas.__main__ import TYPES
from interwoven.schemas.block import decode_block
from interwoven.schemas.settings import settings_from
from tests.docs.manual import (
    PAGES,
    blocks,
    command_in,
    commands,
    flags_of,
    quoted,
    rows,
    section,
    sections,
    shell_lines,
    text_of,
)
from tests.programs import ROOT


def examples(language):
    return [(page, block.code) for page in PAGES for block in blocks(text_of(page), language)]


def objects_in(code):
    """Each starts on a line of its own."""
    return [json.loads(text) for text in re.split(r"\n(?=\{)", code)]


def stray_keys(given, decoded):
    """Those that decoding passed over."""
    if isinstance(given, list):
        return [key for pair in zip(given, decoded, strict=True) for key in stray_keys(*pair)]
    if not isinstance(given, dict):
        return []
    if isinstance(decoded, msgspec.Struct):
        decoded = msgspec.structs.asdict(decoded) | {decoded.__struct_config__.tag_field: None}
    return [
        stray
        for key, value in given.items()
        for stray in (stray_keys(value, decoded[key]) if key in decoded else [key])
    ]


def test_the_python_examples_print_what_they_promise_and_the_publisher_delivers(cluster, capsys):
    assert {page for page, _ in examples("python")} == {"docs/python.md", "docs/tutorial.md"}
    cluster.create_topics()
    code = "\n".join(block.code for block in blocks(text_of("docs/python.md"), "python"))
    code = code.replace('"127.0.0.1:9092"', f"{cluster.settings.bootstrap!r}, {cluster.settings.topic_prefix!r}")
    exec(compile(code, "docs/python.md", "exec"), scope := {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# → (.*)", code, re.MULTILINE)
    sent = [decode_block(message.value()) for message in cluster.consume(cluster.topics.readings)]
    assert sum(len(block.times) for block in sent) == len(scope["frame"]) + 1


def test_every_toml_example_loads_as_settings():
    assert examples("toml")
    for page, code in examples("toml"):
        settings_from(tomllib.loads(code), page)


def test_every_json_example_decodes_as_the_message_of_its_section():
    assert {page for page, _ in examples("json")} == {"docs/messages.md", "docs/workers.md"}
    for title, text in sections("docs/messages.md").items():
        for given in (one for block in blocks(text, "json") for one in objects_in(block.code)):
            decoded = msgspec.json.decode(json.dumps(given), type=TYPES[title.lower().replace(" ", "-")])
            assert stray_keys(given, decoded) == [], title


def test_the_example_of_a_log_line_starts_as_a_real_one():
    [block] = blocks(text_of("docs/workers.md"), "json")
    real = list(json.loads(JsonFormatter().format(logging.makeLogRecord({"levelname": "INFO"}))))
    assert list(json.loads(block.code))[: len(real)] == real


def previewed(message, flags, tmp_path, capsys):
    (tmp_path / "sample").write_text(message)
    app(["route", "plant", "--sample-file", str(tmp_path / "sample"), *flags], standalone_mode=False)
    return capsys.readouterr().out


@pytest.mark.parametrize("row", rows(section("feeds", "Presets"), "`--preset`"), ids=lambda row: row["`--preset`"])
def test_a_preset_reads_its_example(row, tmp_path, capsys):
    message = "\t".join(quoted(row["Message"])[: 1 + row["Message"].startswith("Key")])
    printed = previewed(message, ["--preset", *quoted(row["`--preset`"])], tmp_path, capsys)
    assert re.search(r"(?i)(p1|pump1)  2024-05-30T15:(30|29):\S+  .*flow = 12\.5", printed), printed
    assert "rejected" not in printed


def test_the_example_of_a_mapping_reads_the_message_in_its_comment(tmp_path, capsys):
    [block] = blocks(section("feeds", "Mapping"), "toml")
    (tmp_path / "feed.toml").write_text(block.code)
    message = block.code.splitlines()[0].removeprefix("# ")
    printed = previewed(message, ["--config", str(tmp_path / "feed.toml")], tmp_path, capsys)
    assert "oslo-4  2024-05-30T15:30:00Z  flow = 12.5" in printed


def test_every_command_line_parses():
    known, failed = commands(), []
    lines = [(page, line) for page, code in examples("sh") for line in shell_lines(code)]
    lines = [(page, line) for page, line in lines if line.startswith("interwoven ")]
    assert lines
    for page, line in lines:
        words = list(takewhile(lambda word: not re.match(r"[&|]|\d?>", word), shlex.split(line, comments=True)[1:]))
        name, arguments = command_in(words, known)
        try:
            known[name].make_context(name, arguments)
        except (KeyError, typer.TyperException) as error:
            failed.append(f"{page}: {line}: {error!r}")
    assert failed == []


def test_commands_and_flags_in_running_text_exist():
    """These may leave out arguments, or have placeholders for them."""
    known, failed = commands(), []
    every = {flag for command in known.values() for flag in flags_of(command)} | {"--help", "--version"}
    groups = {name.split()[0] for name in known}
    spans = [(page, span) for page in PAGES for span in quoted(text_of(page))]
    for page, span in spans:
        words = span.removeprefix("interwoven ").split()
        name, rest = command_in(words, known)
        flags = {word for word in rest if re.fullmatch(r"--[a-z-]+", word)}
        if name in known:
            is_right = flags <= flags_of(known[name]).keys()
        elif name in groups:
            is_right = not rest
        elif name in ("", "COMMAND"):
            is_right = flags <= every
        else:
            is_right = not span.startswith("interwoven ")
        failed += [] if is_right else [f"{page}: {span}"]
    assert failed == []


def test_the_make_targets_and_modules_that_are_named_exist():
    text = "\n".join(map(text_of, PAGES))
    targets = set(re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    assert set(re.findall(r"(?:^|`)make (\w+)", text, re.MULTILINE)) - targets == set()
    paths = [ROOT / module.replace(".", "/") for module in re.findall(r"python -m ([\w.]+)", text)]
    assert [path for path in paths if not (path.with_suffix(".py").exists() or (path / "__main__.py").exists())] == []
