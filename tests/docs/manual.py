"""Reads the manual's Markdown, and the command line that it describes."""

import re
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from typer.main import get_command

from interwoven.cli import app
from tests.programs import ROOT

PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md"))]

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"^(#+) (.*)", re.MULTILINE)


class Block(NamedTuple):
    language: str
    code: str
    before: str  # The prose since the last block.


@cache
def text_of(page):
    return (ROOT / page).read_text()


def prose(text):
    """With each block of code blanked out, so that every place in it stays where it was."""
    return _FENCED.sub(lambda found: " " * len(found[0]), text)


def blocks(text, language=None):
    parts = _FENCED.split(text)
    found = map(Block, parts[1::3], parts[2::3], parts[:-1:3], strict=True)
    return [block for block in found if language in (None, block.language)]


def headings(page):
    return [title for _, title in _HEADING.findall(prose(text_of(page)))]


def sections(page):
    """The text under each heading of the second level."""
    text = text_of(page)
    starts = [found for found in _HEADING.finditer(prose(text)) if found[1] == "##"]
    ends = [*(found.start() for found in starts[1:]), None]
    return {found[2]: text[found.end() : end] for found, end in zip(starts, ends, strict=False)}


def section(name, title):
    return sections(f"docs/{name}.md")[title]


def rows(text, heading):
    """Of every table whose first heading starts with this, each as its cells by heading."""
    found = []
    for table in re.findall(r"(?:^\|.*\n?)+", prose(text), re.MULTILINE):
        head, _, *body = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in table.splitlines())
        if head[0].startswith(heading):
            found += [dict(zip(head, cells, strict=True)) for cells in body]
    return found


def quoted(text):
    return re.findall(r"`([^`]+)`", prose(text))


def names(text, heading):
    """What is quoted in the first column of those tables."""
    return [name for row in rows(text, heading) for name in quoted(next(iter(row.values())))]


def shell_lines(code):
    return code.replace("\\\n", "").splitlines()


def commands(group=None, path=()):
    """Every command that can be run, by its words."""
    group = group or get_command(app)
    if not hasattr(group, "commands"):
        return {" ".join(path): group}
    return {name: one for word, own in group.commands.items() for name, one in commands(own, (*path, word)).items()}


def flags_of(command):
    return {one.opts[0]: one for one in command.params if one.param_type_name == "option"}


def command_in(words, known):
    """The name of the command that these words begin with, and the words after it."""
    name = list(takewhile(lambda word: not word.startswith("-"), words[:2]))
    name = name if " ".join(name) in known else name[:1]
    return " ".join(name), words[len(name) :]
