"""Ways to show things in which users' names stay text, and to do nothing twice."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd
import streamlit as st

from interwoven.schemas.wording import plain

_T = TypeVar("_T")


def literal(text: str) -> str:
    """For wherever Streamlit reads Markdown. In a code span, nothing becomes a link, a formula or an icon."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {plain(text)} {fence}"


def picture(svg: str) -> None:
    st.image(svg, width="stretch")


def table(rows: list[dict[str, Any]], **columns: Any) -> None:
    st.dataframe(pd.DataFrame(rows), hide_index=True, column_config=columns)


def kept(name: str, depends_on: object, make: Callable[[], _T], doing: str = "Working") -> _T:
    """The last result under this name, for this visitor, unless what it depends on has changed."""
    results = st.session_state.setdefault("results", {})
    if name not in results or results[name][0] != depends_on:
        with st.spinner(f"{doing}…"):
            results[name] = depends_on, make()
    found: _T = results[name][1]
    return found
