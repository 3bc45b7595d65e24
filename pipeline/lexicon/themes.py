"""Links words that come together more often than chance, finds themes among the links, and classes them."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

import networkx as nx
import numpy as np
from msgspec import Struct

from interwoven.pipeline.compiled import Ints, kernel
from interwoven.pipeline.lexicon.vocabulary import CODES, Codes, Subject, Text

Category = Literal["popular", "emerging", "anomalous"]
CATEGORIES: tuple[Category, ...] = get_args(Category)
POPULAR, EMERGING, ANOMALOUS = range(3)

# A link's words came together this often, and this many times as often as chance. A word keeps its strongest links.
LEAST_SUPPORT = 5
LEAST_LIFT = 2
LINKS_EACH = 6

# A theme is said when one of its strongest links is.
TELLING_LINKS = 16

# It is emerging if it is said this many times as often of late as before, and in this many moments.
GROWTH = 3
FEWEST_RECENT = 10

# It is anomalous if this share of the siblings, or just one, say most of it.
FEW = 0.1

# Among three assets or fewer, it is anomalous if it is said in this share of the moments.
SELDOM = 0.01

# The subjects and the assets that are given of it.
SHOWN = 4


class Theme(Struct, frozen=True):
    kind: str  # Of the siblings.
    category: Category
    words: tuple[str, ...]  # The most linked first.
    links: int
    share: float  # Of the moments.
    assets: tuple[str, ...]  # Those that say most of it, if they are few.


class Themes(NamedTuple):
    found: list[Theme]
    categories: Ints  # [subject, code]: that of the word's theme.
    numbers: Ints  # [subject, code]: the word's theme, or −1.


def themes_of(text: Text, kind: str) -> Themes:
    graph: nx.Graph[int] = nx.Graph()
    graph.add_weighted_edges_from(_links(text))
    numbers, categories = np.full((2, len(text.subjects) * CODES), [[-1], [ANOMALOUS]])
    communities = nx.community.louvain_communities(graph, seed=0) if graph else []
    ranked = sorted(map(sorted, communities), key=lambda words: (-len(graph.subgraph(words).edges), words))
    found = [_theme(text, kind, graph.subgraph(words)) for words in ranked]
    for number, (words, theme) in enumerate(zip(ranked, found, strict=True)):
        numbers[words], categories[words] = number, CATEGORIES.index(theme.category)
    return Themes(found, categories.reshape(-1, CODES), numbers.reshape(-1, CODES))


# A link weighs p(a, b)·ln lift, its part in the information between the two subjects. lift = p(a, b) / (p(a)·p(b))
def _links(text: Text) -> Iterator[tuple[int, int, float]]:
    is_silence = np.outer([one.is_phrase for one in text.subjects], np.arange(CODES) == 2)
    for subject in range(len(text.subjects)):
        counts = np.zeros((CODES, len(text.subjects), CODES))
        _count_pairs(text.codes[subject], text.codes, counts)
        counts[0], counts[:, subject], counts[..., 0] = 0, 0, 0
        totals = np.maximum(counts.sum(axis=(0, 2), keepdims=True), 1)
        lifts = counts * totals / np.maximum(counts.sum(axis=2, keepdims=True) * counts.sum(axis=0), 1)
        is_link = (counts >= LEAST_SUPPORT) & (lifts >= LEAST_LIFT) & ~is_silence & ~is_silence[subject, :, None, None]
        weights = (is_link * counts / totals * np.log(np.maximum(lifts, 1))).reshape(CODES, -1).round(9)
        for code, own in enumerate(weights):
            strongest = np.argsort(-own, kind="stable")[:LINKS_EACH].tolist()
            yield from ((subject * CODES + code, other, float(own[other])) for other in strongest if own[other])


@kernel
def _count_pairs(own: Codes, codes: Codes, counts: np.ndarray) -> None:
    for other in range(len(codes)):
        for moment in range(len(own)):
            counts[own[moment], other, codes[other, moment]] += 1


def _theme(text: Text, kind: str, graph: nx.Graph[int]) -> Theme:
    links = sorted((-graph.edges[pair]["weight"], min(pair), max(pair)) for pair in graph.edges)
    is_said = np.zeros(len(text.owners), bool)
    for _, one, other in links[:TELLING_LINKS]:
        is_said |= (text.codes[one // CODES] == one % CODES) & (text.codes[other // CODES] == other % CODES)
    # Each asset counts the same, however many moments it has.
    rates = np.bincount(text.owners, is_said) / np.bincount(text.owners)
    order = np.argsort(-rates, kind="stable")
    main = order[: np.searchsorted(rates[order].cumsum(), rates.sum() / 2, "right") + 1]
    is_few = len(rates) > 3 and len(main) <= max(FEW * len(rates), 1)
    lately, before = (is_said[rows].sum() / max(rows.sum(), 1) for rows in (text.is_recent, ~text.is_recent))
    is_odd = is_few if len(rates) > 3 else is_said.mean() < SELDOM
    is_new = lately >= GROWTH * before and is_said[text.is_recent].sum() >= FEWEST_RECENT
    weights = Counter[int]()
    for weight, *pair in links:
        weights.update({word // CODES: -weight for word in pair})
    return Theme(
        kind=kind,
        category="emerging" if is_new else "anomalous" if is_odd else "popular",
        words=tuple(
            _spelled(text.subjects[subject], sorted(word % CODES - 1 for word in graph if word // CODES == subject))
            for subject, _ in weights.most_common(SHOWN)
        ),
        links=len(links),
        share=round(float(is_said.mean()), 4),
        assets=tuple(text.assets[at] for at in main[:SHOWN]) if is_few else (),
    )


def _spelled(subject: Subject, places: list[int]) -> str:
    """Ranges that touch are given as one."""
    if subject.is_phrase or subject.states:
        return (
            f'"{subject.name}"'
            if subject.is_phrase
            else f"{subject.name} {' or '.join(subject.states[at] for at in places)}"
        )
    lows, highs = (
        [subject.ranges[at][end] for at in places if at + step not in places] for end, step in ((0, -1), (1, 1))
    )
    spans = (dict.fromkeys(map(_figure, pair)) for pair in zip(lows, highs, strict=True))
    return f"{subject.name} {' or '.join(' to '.join(span) for span in spans)}"


def _figure(value: float) -> str:
    return f"{value:.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"
