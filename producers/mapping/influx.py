"""InfluxDB's line protocol, read into the shape of Telegraf's JSON."""

import re
from typing import Any

from interwoven.schemas.rejection import UnreadableError

_NAME = r"(?:\\.|[^\\, =])++"
_TEXT = r'"(?:\\.|[^\\"])*+"'
_PAIR = rf'({_NAME})=({_TEXT}|[^", ]++)'
_LINE = re.compile(
    rf"((?:\\.|[^\\, ])++)((?:,{_NAME}={_NAME})*+) +((?:{_NAME}=(?:{_TEXT}|[^\", ]++),?)++)(?: +(-?\d+))?"
)
_TAGS, _FIELDS = re.compile(f"({_NAME})=({_NAME})").findall, re.compile(_PAIR).findall
_BOOLEANS = dict.fromkeys(("t", "T", "true", "True", "TRUE"), True) | dict.fromkeys(
    ("f", "F", "false", "False", "FALSE"), False
)


def parse_lines(message: bytes) -> list[dict[str, Any] | UnreadableError]:
    """A line that cannot be read does not take the others with it.

    >>> parse_lines(b"pump,asset=p1 flow=12.5,rpm=1480i 7")
    [{'name': 'pump', 'tags': {'asset': 'p1'}, 'fields': {'flow': 12.5, 'rpm': 1480}, 'timestamp': 7}]
    """
    points: list[dict[str, Any] | UnreadableError] = []
    for line in message.split(b"\n"):
        if (line := line.strip(b" \t\r")) and not line.startswith(b"#"):
            try:
                points.append(_point(line.decode()))
            except ValueError:
                points.append(UnreadableError("malformed", f"not InfluxDB line protocol: {line[:100]!r}"))
    return points


def _point(line: str) -> dict[str, Any]:
    if "\\" in line or '"' in line or len(parts := line.split(" ")) != 3:
        if not (match := _LINE.fullmatch(line)):
            raise ValueError
        name, time = re.sub(r"\\([, \\])", r"\1", match[1]), match[4]
        tags = {_unescaped(key): _unescaped(value) for key, value in _TAGS(match[2])}
        fields = {_unescaped(key): _value(value) for key, value in _FIELDS(match[3])}
    else:
        (name, *pairs), time = parts[0].split(","), parts[2]
        tags, texts = dict(pair.split("=") for pair in pairs), dict(pair.split("=") for pair in parts[1].split(","))
        try:
            fields = dict(zip(texts, map(float, texts.values()), strict=True))
        except ValueError:
            fields = dict(zip(texts, map(_value, texts.values()), strict=True))
    return {"name": name, "tags": tags, "fields": fields, "timestamp": None if time is None else int(time)}


def _unescaped(name: str) -> str:
    return re.sub(r"\\([,= \\])", r"\1", name) if "\\" in name else name


def _value(text: str) -> float | bool | str:
    if text.startswith('"'):
        return re.sub(r'\\(["\\])', r"\1", text[1:-1])
    if text in _BOOLEANS:
        return _BOOLEANS[text]
    return int(text[:-1]) if text.endswith(("i", "u")) else float(text)
