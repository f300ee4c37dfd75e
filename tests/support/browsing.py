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
WHOLE_CHROMIUM = ("chromium", "chromium-browser")
PATIENCE_MILLISECONDS = 120_000
expect.set_options(timeout=PATIENCE_MILLISECONDS)
READY_PAGE = "main:not([aria-busy]):not(:has(> .loading))"
READY_DIALOG = "dialog[open]:not(:has([aria-busy]))"
# The router's listener was added first, so it has marked the page as busy by the time this resolves.
CHANGE_ADDRESS = """(address) => new Promise((resolve) => {
  const before = location.href;
  addEventListener("hashchange", () => resolve(), { once: true });
  location.hash = `#/${address}`;
  if (location.href === before) resolve();
})"""


@contextmanager
def chromium(*arguments, names=("chromium-headless-shell", *WHOLE_CHROMIUM)):
    """The headless shell has the same engine, but builds no window round each page, which costs a second."""
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("this needs Chromium on PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=program, args=[*quiet, "--disable-gpu", *arguments])


@contextmanager
def open_page(browser, viewport=DESKTOP, hosts=("127.0.0.1",), **options):
    """It fails on a script's error, on anything that the page's policy blocks, and on a request to another host."""

    def is_allowed(url):
        return any(f"//{host}:" in url for host in hosts)

    with browser.new_context(viewport=viewport, **options) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE_MILLISECONDS)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: is_allowed(request.url) or faults.append(request.url))
        yield page
        assert faults == []


def log_in(page, url, name):
    page.goto(url)
    page.fill("[name=name]", name)
    page.fill("[name=password]", PASSWORD)
    page.keyboard.press("Enter")
    wait_until_shown(page)


def go_to(page, address):
    """Unlike `page.goto`, it returns only when the console's new page has taken the place of the last."""
    page.evaluate(CHANGE_ADDRESS, address)
    wait_until_shown(page)


def wait_until_shown(page):
    page.wait_for_selector(f"body:has(#bar nav) {READY_PAGE}")


def press(page, name):
    """A button of the open dialog, or else of the page. It waits while that is being sent or read again."""
    within = page.locator(f"{READY_DIALOG}, body:not(:has(dialog[open])) {READY_PAGE}")
    within.get_by_role("button", name=name, exact=True).click()


def check_layout(page, name):
    """Nothing may stick out sideways. With SCREENSHOTS set to a folder, the page is saved there too."""
    boxes = "[document.documentElement, ...document.querySelectorAll('.scrolls, dialog')]"
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(400)
        page.screenshot(path=Path(folder) / f"{name}.png")
    assert page.evaluate(f"{boxes}.every((box) => box.scrollWidth <= box.clientWidth)"), name
