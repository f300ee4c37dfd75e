"""The console's section Tasks, in Chromium."""

import re
from contextlib import contextmanager

import av
import numpy as np
from browsing import log_in, open_page
from fetch_test_models import CACHE
from playwright.sync_api import expect
from serving import Served
from synthetic import Bench

from facestream.tasks.editor_files import EDITOR_LIBRARY
from facestream.times import wall_clock

CLIP_SECONDS = 4


@contextmanager
def serving_tasks(folder, **settings):
    """A server with the editor's library, and an officer. Gives it and its site."""
    EDITOR_LIBRARY.fetch(CACHE / "editor")
    settings = {"models": CACHE / "editor"} | settings
    with Bench(folder / "data", now=wall_clock(), **settings) as bench, Served(bench) as served:
        served.account("officer")
        yield served, bench


@contextmanager
def tasks_page(browser, served, address, name="officer", **options):
    with open_page(browser, **options) as page:
        log_in(page, f"{served.url}/#/tasks/{address}", name)
        expect(page.locator("main h1")).to_be_visible()
        yield page


def silent_clip(path):
    """Noise that drifts, so that a lower quality both saves bytes and shows."""
    noise = np.random.default_rng(0).integers(0, 256, (90, 160, 3), np.uint8).repeat(2, 0).repeat(2, 1)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 10, {"preset": "ultrafast"}, width=320, height=180)
        for n in range(10 * CLIP_SECONDS):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(noise, 2 * n, 1), "rgb24")))
        container.mux(stream.encode())
    return path


def drawn(page, name):
    """A node in the editor's drawing."""
    return page.locator(f".graph-viewport [data-node='{name}']")


def card(page, name):
    """A node on a job's page."""
    return page.locator(f".job-node[data-node='{name}']")


def upload(page, *files):
    page.locator("form.upload [type=file]").set_input_files(files)
    page.locator("form.upload button").click()


def job_status(page):
    return page.locator(".heading .job-state")


def job_id(page):
    expect(page).to_have_url(re.compile("#/tasks/jobs/."))
    return page.url.rpartition("/")[2]
