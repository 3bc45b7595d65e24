"""How `fleet analyze` shows what it found."""

from interwoven.api.analysis import Analysed
from interwoven.cli.terminal import print_table
from interwoven.pipeline.lexicon.standing import STANDS_OUT, Driver, Standing
from interwoven.schemas.wording import plain, some

# Rows of each table. --json has them all.
MOST_ROWS = 20


def print_analysis(found: Analysed) -> None:
    odd = [one.asset for one in found.assets if one.value >= STANDS_OUT]
    new = [one.asset for one in found.assets if one.value < STANDS_OUT <= one.lately]
    print(plain(f"Unlike the others: {some(odd)}." if odd else "No asset stands out over the whole time."))
    print(*[plain(f"Only of late: {some(new)}.")] * bool(new), f"A value of {STANDS_OUT} or more stands out.", sep="\n")
    shown = sorted(found.assets, key=lambda one: not _stands_out(one))
    rows = [
        [one.asset, one.kind, str(one.siblings)]
        + [f"{value:.2f}" for value in (one.value, one.popular, one.emerging, one.anomalous, one.lately)]
        + [", ".join(map(_driver, one.sensors)) if _stands_out(one) else ""]
        for one in shown
    ]
    _print_some(["asset", "kind", "siblings", "V", "P", "E", "A", "lately", "sensors (level, offset)"], rows)
    if found.themes:
        print("Themes, the unusual first:")
        rows = [
            [one.kind, one.category, f"{one.share:.1%}", some(list(one.assets)), ", ".join(one.words)]
            for one in sorted(found.themes, key=lambda one: one.category == "popular")
        ]
        _print_some(["kind", "class", "moments", "mostly of", "words"], rows)


def _stands_out(one: Standing) -> bool:
    return max(one.value, one.lately) >= STANDS_OUT


def _driver(one: Driver) -> str:
    figures = ", ".join(f"{figure:+g}" for figure in (one.level, one.offset) if figure is not None)
    return f"{one.sensor} ({figures})" if figures else one.sensor


def _print_some(headings: list[str], rows: list[list[str]]) -> None:
    print_table([headings, *rows[:MOST_ROWS]])
    if len(rows) > MOST_ROWS:
        print(f"  and {len(rows) - MOST_ROWS:,} more: --json has them all")
