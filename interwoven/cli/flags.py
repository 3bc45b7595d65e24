"""Gives a command flags that are declared elsewhere: those of a table of settings, or some that commands share."""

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
        return _taking(run, [*own, *flags.values()])

    return decorate


def with_shared_flags(command: _Command) -> _Command:
    """A keyword-only parameter whose type is a named tuple stands for a flag for each of its fields."""
    own = inspect.signature(command).parameters
    groups = {name: one.annotation for name, one in own.items() if hasattr(one.annotation, "_fields")}

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: group(*map(arguments.pop, group._fields)) for name, group in groups.items()}
        command(**arguments, **given)

    parameters: list[inspect.Parameter] = []
    for name, one in own.items():
        fields = inspect.signature(groups[name]).parameters.values() if name in groups else [one]
        parameters += [field.replace(kind=one.kind) for field in fields]
    return _taking(run, parameters)


def _taking(run: _Command, parameters: list[inspect.Parameter]) -> _Command:
    """Typer reads a command's flags from these two attributes."""
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in parameters}
    return run


def _flag(key: str, hint: Any) -> inspect.Parameter:
    kind, *notes = get_args(get_args(hint)[0] if get_origin(hint) in (Union, types.UnionType) else hint)
    about = next(note.description for note in notes if isinstance(note, Meta) and note.description)
    is_list = get_origin(kind) is tuple
    shown = "|".join(get_args(kind)) if get_origin(kind) is Literal else "N" if kind is int else "TEXT"
    option = Option(f"--{key.replace('_', '-')}", metavar=shown, help=f"{about}.{' May be repeated.' * is_list}")
    annotation = Annotated[list[str] | None, option] if is_list else Annotated[str | None, option]
    return inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
