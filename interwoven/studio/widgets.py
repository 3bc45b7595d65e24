"""Ways to show things in which users' names stay text, and to do nothing twice."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import pandas as pd
import streamlit as st

from interwoven.producers.tables.history import History
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.times import MINUTE, SECOND, parse_utc, to_datetime, to_micros
from interwoven.schemas.wording import plain


def literal(text: str) -> str:
    """For wherever Streamlit reads Markdown. In a code span, nothing becomes a link, a formula or an icon."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {plain(text)} {fence}"


def picture(svg: str, narrow: bool = False) -> None:
    st.image(svg, width=800 if narrow else "stretch")


def table(rows: list[dict[str, Any]], **columns: Any) -> None:
    st.dataframe(pd.DataFrame(rows), hide_index=True, column_config=columns)


def time_span(
    title: str, about: str, history: History, usual: tuple[int, int], key: str, typed: bool = False
) -> tuple[int, int]:
    step = MINUTE if history.end - history.start > 600 * MINUTE else SECOND
    ends = history.start, history.end + step, *usual
    first, last, *chosen = (to_datetime(time // step * step).replace(tzinfo=None) for time in ends)
    st.session_state.setdefault(key, tuple(chosen))
    form = "D MMM YYYY" if last - first > timedelta(days=100) else "D MMM HH:mm" + ":ss" * (step == SECOND)
    span: Any = st.slider(title, first, last, None, timedelta(microseconds=step), form, key, about)
    for end, name in enumerate(("From", "Until") if typed else ()):
        st.session_state[f"{key}{end}"] = span[end].isoformat(" ")
        st.text_input(name, key=f"{key}{end}", on_change=_take_typed, args=(key, end, first, last))
    return to_micros(span[0].replace(tzinfo=UTC)), to_micros(span[1].replace(tzinfo=UTC))


def _take_typed(key: str, end: int, first: datetime, last: datetime) -> None:
    span = list(st.session_state[key])
    try:
        typed = parse_utc(st.session_state[f"{key}{end}"]).replace(tzinfo=None)
    except InterwovenError as error:
        st.toast(literal(str(error)))
    else:
        span[end] = min(max(typed, first), last)
        st.session_state[key] = tuple(sorted(span))


def kept[T](name: str, depends_on: object, make: Callable[[], T], doing: str = "Working") -> T:
    """The last result under this name, for this visitor, unless what it depends on has changed."""
    results, place = st.session_state.setdefault("results", {}), st.empty()  # Always there, so that nothing shifts.
    if name not in results or results[name][0] != depends_on:
        with place, st.spinner(f"{doing}…"):
            results[name] = depends_on, make()
    found: T = results[name][1]
    return found
