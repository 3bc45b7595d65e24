"""One agent's lexical link analysis: its own pages, their fusion with others', and the scores of all siblings."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from msgspec import structs

from interwoven.pipeline.containment import OnFailure, contained
from interwoven.pipeline.fleet.neighbours import natural
from interwoven.pipeline.lexicon.fusion import fuse_pages, respelled
from interwoven.pipeline.lexicon.pages import page_of, system_of
from interwoven.pipeline.lexicon.privacy import Privacy
from interwoven.pipeline.lexicon.samples import Samples
from interwoven.pipeline.lexicon.siblings import siblings_in
from interwoven.pipeline.lexicon.standing import Analysis, score_siblings
from interwoven.schemas.errors import InterwovenError
from interwoven.schemas.fleet import FleetSettings
from interwoven.schemas.knowledge import Page

type Fuse = Callable[[list[Page]], Mapping[str, Page]]
type Score = Callable[[str, dict[str, Page]], Analysis]


class Steps(NamedTuple):
    fuse: Fuse = fuse_pages
    score: Score = score_siblings


class Author:
    """Keeps a page for each of an agent's assets. The parts of a system have one together."""

    def __init__(self, settings: FleetSettings, samples: Samples, privacy: Privacy, site: str = "") -> None:
        self._site = site
        self._settings, self._samples, self._privacy = settings, samples, privacy
        self.parts: dict[str, dict[str, Page]] = {}
        self.pages: dict[str, Page] = {}

    def rewrite(self, asset: str) -> None:
        sampled, system = self._samples.by_name.get(asset), system_of(asset, self._settings)
        parts = self.parts.setdefault(system, {})
        if page := sampled and page_of(asset, sampled, self._settings, self._privacy, self._samples.window):
            parts[asset] = structs.replace(page, asset=system, site=self._site if system == asset else "")
        else:
            parts.pop(asset, None)
        if parts:
            self.pages |= fuse_pages(parts[name] for name in sorted(parts))
        else:
            del self.parts[system]
            self.pages.pop(system, None)


class Comparison:
    """Siblings are scored again only when their pages have changed."""

    def __init__(
        self, settings: FleetSettings, steps: Steps, on_failure: OnFailure[str] = None, like: Comparison | None = None
    ) -> None:
        """What the comparison that it is `like` has scored is not scored again."""
        self._settings, self._steps, self._on_failure, self._like = settings, steps, on_failure, like or self
        self._given: list[Page] = []
        self._scored: dict[str, tuple[dict[str, Page], Analysis]] = {}
        self.latest = Analysis([])

    def update(self, pages: list[Page], with_moments: bool = False) -> Iterator[float]:
        """Yields the share done after each kind."""
        if pages == self._given:
            return
        self._given, fused, scored = pages, dict[str, Page](), {}
        with contained("the fusion", self._on_failure):
            if not isinstance(joined := self._steps.fuse(list(pages)), Mapping):
                raise InterwovenError(f"fuse must return a page for each asset, by name, not {type(joined).__name__}")
            fused = respelled({name: page for name, page in joined.items() if _has_words(page)})
        for kind, names in (kinds := siblings_in(fused, self._settings)).items():
            own, earlier = {name: fused[name] for name in names}, (one._scored.get(kind) for one in (self, self._like))
            if known := next((one for one in earlier if one and one[0] == own), None):
                scored[kind] = known
                continue
            with contained(kind, self._on_failure):
                if not isinstance(found := self._steps.score(kind, own), Analysis):
                    raise InterwovenError(f"score must return an Analysis, not {type(found).__name__}")
                scored[kind] = own, found if with_moments else found._replace(moments={})
            yield len(scored) / len(kinds)
        self._scored, self.latest = scored, _joined([scored[kind][1] for kind in sorted(scored, key=natural)])


def _joined(parts: list[Analysis]) -> Analysis:
    assets = sorted((one for part in parts for one in part.assets), key=lambda one: (-one.value, natural(one.asset)))
    themes = [one for part in parts for one in part.themes]
    return Analysis(assets, themes, {name: one for part in parts for name, one in part.moments.items()})


def _has_words(page: Page) -> bool:
    return any(one.codes.strip(b"\0") for one in (*page.sensors.values(), *page.phrases.values()))
