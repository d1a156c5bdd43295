"""Headless Chromium, from PATH."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_MILLISECONDS = 90_000
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        in_ci = os.environ.get("CI", "").lower() in ("true", "1")
        (pytest.fail if in_ci else pytest.skip)("Chromium is not on PATH; Debian's package is `chromium`.")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=OFFLINE) as browser,
    ):
        yield browser


@contextmanager
def new_page(browser, **options):
    """A page with no cookies. `page.requested` lists its requests, and `page.problems` its errors."""
    with browser.new_context(**{"viewport": {"width": 1280, "height": 900}, **options}) as context:
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        page = context.new_page()
        page.requested, page.problems = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("console", lambda line: line.type == "error" and page.problems.append(line.text))
        yield page


def wait_until_drawn(canvas):
    """Chart.js makes a canvas a block when it takes it over."""
    canvas.scroll_into_view_if_needed()
    expect(canvas).to_have_css("display", "block")
