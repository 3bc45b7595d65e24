"""Gives a command a flag for each key of a table of settings, so that the two cannot drift apart."""

import inspect
import types
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from msgspec import Meta, Struct
from typer import Option

_Command = Callable[..., None]


def with_flags(table: type[Struct], name: str, *keys: str) -> Callable[[_Command], _Command]:
    """The command's parameter `name` gets the flags that were given, as a dict. By default every key has one."""
    hints = get_type_hints(table, include_extras=True)
    flags = {key: _flag(key, hints[key]) for key in keys or table.__struct_fields__}

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            given = {key: value for key in flags if (value := arguments.pop(key)) not in (None, [])}
            command(**arguments, **{name: given})

        own = [one for one in inspect.signature(command).parameters.values() if one.name != name]
        run.__signature__ = inspect.Signature([*own, *flags.values()])  # type: ignore[attr-defined]
        run.__annotations__ = {one.name: one.annotation for one in [*own, *flags.values()]}
        return run

    return decorate


def _flag(key: str, hint: Any) -> inspect.Parameter:
    kind, *notes = get_args(get_args(hint)[0] if get_origin(hint) in (Union, types.UnionType) else hint)
    about = next(note.description for note in notes if isinstance(note, Meta) and note.description)
    is_list = get_origin(kind) is tuple
    shown = "|".join(get_args(kind)) if get_origin(kind) is Literal else "N" if kind is int else "TEXT"
    option = Option(f"--{key.replace('_', '-')}", metavar=shown, help=f"{about}.{' May be repeated.' * is_list}")
    annotation = Annotated[list[str] | None, option] if is_list else Annotated[str | None, option]
    return inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
