"""Counts and lists of names in messages."""


def counted(count: int, thing: str) -> str:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def some(names: list[str]) -> str:
    return ", ".join(name[:60] for name in names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def in_formula(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


def plain(text: str) -> str:
    """Names come from feeds, so control characters in them are shown and never obeyed."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
