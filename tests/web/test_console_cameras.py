"""The cameras' health in the API and in Chromium."""

import pytest
from browsing import DESKTOP, check_layout, log_in, open_page, press
from camera_records import MONDAY, WITH_DIRECTIONS, changed, commuters, store_hall
from playwright.sync_api import expect
from serving import Served, read
from synthetic import Bench

from facestream.cameras.faults import Trouble
from facestream.times import DAY, HOUR
from facestream.words import words_in
from facestream.writer.cameras import Followed, note_states

PHONE = {"width": 400, "height": 900}


@pytest.fixture
def broken(tmp_path):
    passes = changed(commuters(), "in-2", MONDAY + 2 * DAY + 9 * HOUR, gone=True)
    passes = changed(changed(passes, "in-3", person=None, is_lit=False), "out-1", by=-8 * HOUR)
    passes = changed(passes, "out-3", camera="<b>出口 3</b>")
    with Bench(tmp_path, cameras=[*WITH_DIRECTIONS, {"name": "roof"}]) as bench:
        store_hall(bench, passes)
        note_states(bench.store, {"roof": Followed("Connection refused", 0, bench.now)})
        with Served(bench) as served:
            yield served


def test_a_viewer_may_read_the_cameras_health_and_a_stranger_may_not(broken):
    assert broken.client().get("/api/cameras/health").status_code == 401
    judged = {camera["name"]: camera for camera in read(broken.api("viewer"), "/api/cameras/health")}
    assert (judged["in-1"]["level"], judged["in-1"]["faults"]) == ("fine", [])
    (fault,) = judged["out-1"]["faults"]
    assert (fault["cause"], fault["level"], round(fault["seconds"] / 3600)) == ("clock", "problem", -8)
    assert judged["in-2"]["outages"][0]["start"].startswith("2025-03-05T0")


def test_the_page_names_the_broken_cameras_first_in_both_languages(browser, broken):
    with open_page(browser) as page:
        log_in(page, f"{broken.url}/#/cameras", broken.account("viewer"))
        expect(page.locator(".health-summary")).to_have_text("5 cameras hurt the count.")
        names = ["in-2", "in-3", "out-1", "out-3", "roof", "<b>出口 3</b>", "in-1", "out-2"]
        expect(page.locator(".health h2")).to_have_text(names)
        verdicts = ["Stopped", "Dark", "Wrong clock", "Silent", "Unreachable", "Not in the settings", "Fine", "Fine"]
        expect(page.locator(".health .badge")).to_have_text(verdicts)
        expect(page.locator(".health .fault").nth(2)).to_contain_text("behind <b>出口 3</b> and out-2")
        note_states(
            broken.opened.session.store, {"in-1": Followed("No route to host", 0, broken.opened.session.clock())}
        )
        press(page, "Check again")
        expect(page.locator(".health-summary")).to_have_text("6 cameras hurt the count.")
        for language, outage in (("en", ": no footage"), ("zh", "无画面")):
            page.locator(".health summary").nth(1).click()
            expect(page.locator(".health details[open]")).to_contain_text(outage)
            for name, viewport in (("cameras", DESKTOP), ("phone-cameras", PHONE)):
                page.set_viewport_size(viewport)
                check_layout(page, f"{name}-{language}")
            assert not any(word in page.inner_text("main") for word in ("undefined", "null", "NaN", "health."))
            with page.expect_navigation():
                page.locator("#bar button[lang]").click()


def test_every_fault_has_its_words():
    words = words_in("en").texts
    assert {f"{kind}.{cause}" for kind in ("trouble", "fault") for cause in Trouble} <= words.keys()
