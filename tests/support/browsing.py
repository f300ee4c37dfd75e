"""The console in Chromium."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import PASSWORD

DESKTOP, TABLET = {"width": 1360, "height": 850}, {"width": 820, "height": 1100}
PHONE = {"width": 360, "height": 740}
PATIENCE_MILLISECONDS = 120_000
expect.set_options(timeout=PATIENCE_MILLISECONDS)


@contextmanager
def chromium():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("this needs Chromium on PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@contextmanager
def open_page(browser, viewport=DESKTOP, **options):
    """It fails on a script's error, on anything that the page's policy blocks, and on a request to another host."""
    with browser.new_context(viewport=viewport, **options) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: "//127.0.0.1:" in request.url or faults.append(request.url))
        yield page
        assert faults == []


def log_in(page, url, name):
    page.goto(url)
    page.fill("[name=name]", name)
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_selector("#bar nav")


def press(page, name):
    """A button of the open dialog, or else of the page."""
    expect(page.locator("dialog [aria-busy]")).to_have_count(0)
    within = page.locator("dialog") if page.locator("dialog[open]").count() else page.locator("main")
    within.get_by_role("button", name=name, exact=True).click()


def check_layout(page, name):
    """Nothing may stick out sideways. With SCREENSHOTS set to a folder, the page is saved there too."""
    boxes = "[document.documentElement, ...document.querySelectorAll('.scrolls, dialog')]"
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(400)
        page.screenshot(path=Path(folder) / f"{name}.png")
    assert page.evaluate(f"{boxes}.every((box) => box.scrollWidth <= box.clientWidth)"), name
