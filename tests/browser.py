"""Headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.programs import require


@contextmanager
def page_within(*allowed):
    """Fails if the page asks for an address that starts otherwise, opens a dialog or has an error in a script."""
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), "chromium")
    require(program, "Chromium (apt-get install chromium)")
    troubles = []

    def guard(route):
        if route.request.url.startswith(allowed):
            route.continue_()
        else:
            troubles.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1500, "height": 1200})
        page.set_default_timeout(90_000)
        page.route("**", guard)
        page.on("dialog", lambda dialog: troubles.append(dialog.message) or dialog.dismiss())
        page.on("pageerror", lambda error: troubles.append(error.message))
        yield page
        browser.close()
    assert troubles == []
