"""From a camera to a lock, with real clips, the real models and the console. The attack is synthetic."""

import re
from contextlib import contextmanager

import pytest
from browsing import PHONE, TABLET, check_layout, log_in, open_page, press
from door_hardware import http_lock, mqtt_lock, osdp_panel
from door_site import Stage, pictures_of, save_portrait, with_liveness
from playwright.sync_api import expect
from serving import Served, eventually, read
from spoofing import Attack, attack

from facestream import Recognizer, Site

pytestmark = pytest.mark.doors
# Liveness refuses a real face that keeps still, so this is a clip in which it moves.
WEI = "data/clips/yes.mkv"


@pytest.fixture(scope="module")
def door_models(models, shared, tmp_path_factory):
    return with_liveness(models, shared, tmp_path_factory.mktemp("models"))


@pytest.fixture
def running(tmp_path, shared, door_models):
    @contextmanager
    def start(models=door_models, ready=True, **trigger):
        door = {"name": "侧门", "camera": "side", "allow": {"lists": "staff"}, "deadline_seconds": 5, **trigger}
        with Stage() as stage:
            camera = {"name": "side", "address": stage.address()}
            with Site(tmp_path / "data", models=models, workers=1, cameras=[camera], doors=[door]) as site:
                portrait = save_portrait(shared / "data/clips/again.mkv", tmp_path / "wei.png")
                site.watchlists.add("staff", "Wei", portrait, access=True, card=4711)
                with Served(site) as served:
                    admin = served.api("admin")
                    eventually(lambda: not ready or not read(admin, "/api/doors")[0]["problems"])
                    yield site, served, stage

    return start


def staying(pictures):
    """For all three tries that a door gives somebody. A slow machine drops frames, and may need more than the first."""
    return [*pictures, *pictures[::-1]] * 2 + pictures


def causes(site):
    return {attempt.cause or attempt.outcome for attempt in site.doors.attempts()}


def test_only_the_enrolled_live_person_passes_and_the_console_shows_it(running, browser, shared, models):
    wei = pictures_of(shared / WEI)
    x, y, width, height = Recognizer(models=models).faces(wei[0][..., ::-1])[0].box
    photo = wei[0][max(y - height // 2, 0) : y + 3 * height // 2, x - width * 3 // 4 : x + width * 7 // 4]
    with http_lock() as lock, running(http=lock.settings) as (site, served, stage), open_page(browser) as page:
        log_in(page, f"{served.url}/#/doors", served.account("officer"))
        expect(page.locator(".door .badge")).to_have_text("Working")
        stage.play(pictures_of(shared / "data/clips/bird.mkv"))
        expect(page.locator(".attempt").first).to_contain_text("matches nobody")
        stage.play(frame.image for frame in attack(photo, Attack.SWUNG, 1, seconds=3.5, rate=20))
        expect(page.locator(".attempt").first).to_contain_text(re.compile("Wei.*not shown to be live"))
        assert lock.openings == []
        stage.play(staying(wei))
        # Whoever lingers after the opening adds an attempt above it.
        expect(page.locator(".attempt", has_text=re.compile("Opened.*Wei"))).to_have_count(1)
        assert len(lock.openings) == 1

        press(page, "Open")
        press(page, "Open")
        expect(page.locator(".attempt").first).to_contain_text("By hand: officer")
        lock.answer = (500, {}, b"")
        press(page, "Open")
        press(page, "Open")
        expect(page.locator("dialog .problem")).to_be_visible()
        press(page, "Cancel")
        expect(page.locator(".attempt").first).to_contain_text("could not be triggered")
        check_layout(page, "doors")
        with page.expect_navigation():
            page.locator("#bar button[lang]").click()
        for name, viewport in (("tablet", TABLET), ("phone", PHONE)):
            page.set_viewport_size(viewport)
            expect(page.locator(".attempt").first).to_contain_text("未能触发门锁")
            check_layout(page, f"zh-{name}-doors")

        site.watchlists.remove("staff", "Wei")
        stage.play(wei)
        eventually(lambda: site.doors.attempts()[0].cause == "unknown")
        assert len(lock.openings) == 3


@pytest.mark.parametrize(("kind", "hardware"), [("mqtt", mqtt_lock), ("osdp", osdp_panel)])
def test_each_kind_of_trigger_fires_once(running, shared, kind, hardware):
    wei = pictures_of(shared / WEI)
    with hardware() as lock, running(**{kind: lock.settings}) as (site, _, stage):
        stage.play(staying(wei), then_empty_for=0.5)
        eventually(lambda: "opened" in causes(site))
        assert len(lock.openings) == 1


def test_without_the_liveness_models_it_stays_shut_and_says_why(running, shared, models):
    with http_lock() as lock, running(models, ready=False, http=lock.settings) as (_, served, stage):
        admin = served.api("admin")
        eventually(lambda: [own["code"] for own in read(admin, "/api/doors")[0]["problems"]] == ["no_liveness_models"])
        stage.play(pictures_of(shared / WEI), then_empty_for=0)
        assert 'facestream_door_up{door="侧门"} 0.0' in admin.get("/metrics").text
        assert lock.openings == []
