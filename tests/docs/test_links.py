import os
import re

from tests.docs.manual import PAGES, headings, prose, text_of
from tests.programs import ROOT


def links(page):
    """Each relative one as a path from the root, and its anchor."""
    text = re.sub(r"`[^`\n]*`", "", prose(text_of(page)))
    targets = [target.partition("#") for target in re.findall(r"\]\(([^)]*)\)", text) if "://" not in target]
    folder = (ROOT / page).parent
    return [(os.path.relpath(folder / path, ROOT) if path else page, anchor) for path, _, anchor in targets]


def anchors(page):
    """As GitHub makes them."""
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in headings(page)}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page}: {path}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not (ROOT / path).exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page_and_the_runbook_to_each_of_its_own():
    files = {str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*") if path.is_file()}
    runbooks = {path for path in files if path.startswith("docs/runbooks/")}
    assert {page for page in PAGES[1:] if page not in runbooks} - dict(links("README.md")).keys() == set()
    assert runbooks - dict(links("docs/runbook.md")).keys() == set()
    assert files - {path for page in PAGES for path, _ in links(page)} == set()
