"""Jobs and comparing, in Chromium."""

import re

import pytest
from browsing import DESKTOP, PHONE, TABLET, check_layout, go_to, press
from playwright.sync_api import expect
from serving import PASSWORD, eventually, read
from task_console import card, drawn, job_id, job_status, serving_tasks, silent_clip, tasks_page, upload

from facestream.accounts import accounts

MARKUP = "<img src=x onerror=alert(1)> &amp; {n} %2F#?"
QUALITIES = {
    "nodes": {
        "清晰": {"task": "transcode", "quality": 80},
        "粗糙": {"task": "transcode", "quality": 10},
        "截图": {"task": "snapshots"},
        "音频": {"task": "audio", "optional": True},
    },
    "edges": [{"from": "清晰", "to": "截图"}],
}
# The product's name, the other language's, a ready graph's list, formats, codecs and units.
NOT_TRANSLATED = "facestream|English|do not publish|TOML|GIF|WebVTT|HLS|SSIM|JPEG|PNG|HEVC|kbit|jpg"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A server on which one job is done. Whatever a user wrote there is Chinese."""
    folder = tmp_path_factory.mktemp("finished")
    with serving_tasks(folder) as (served, bench):
        accounts.add_account(bench.opened.session, "王伟", accounts.Role.OFFICER, PASSWORD)
        api = served.client()
        api.post("/login", data={"name": "王伟", "password": PASSWORD})
        api.put("/api/graphs/两种画质", json=QUALITIES).raise_for_status()
        clip = silent_clip(folder / "clip.mp4").read_bytes()
        job = api.post("/api/jobs", params={"graph": "两种画质", "name": "大厅.mp4"}, content=clip).json()["id"]
        eventually(lambda: read(api, f"/api/jobs/{job}")["ended"])
        yield served, job


def test_two_nodes_are_compared_and_play_in_step(browser, finished):
    served, job = finished
    with tasks_page(browser, served, f"jobs/{job}") as page:
        card(page, "清晰").get_by_role("link", name="Compare").click()
        expect(page.locator("#right-node")).to_have_value("粗糙")
        expect(page.locator(".quality strong")).to_have_count(2)
        rows = [row.locator("td").all_inner_texts() for row in page.locator(".differences tbody tr").all()]
        quality, size, _, score = rows
        assert quality[1:] == ["80", "10"]
        assert int(re.search(r"(\d+)% of the left", size[2])[1]) < 100
        assert 0 < float(score[2]) < float(score[1]) <= 1

        videos = page.locator("video").all()
        for video in videos:
            expect(video).to_have_js_property("videoHeight", 180)
        page.get_by_label("Position").fill("3")
        for video in videos:
            expect(video).to_have_js_property("currentTime", 3)
        press(page, "Play")
        for video in videos:
            expect(video).to_have_js_property("ended", True)

        page.select_option("#right-node", "截图")
        expect(page.locator(".differences")).to_contain_text("Snapshots")
        expect(page.locator("video")).to_have_js_property("controls", True)


def test_every_page_is_chinese_and_fits(browser, finished):
    served, job = finished

    def check(name):
        # Files' names and codecs have digits or dots in them.
        text = re.sub(rf"\w*\.\w+|\w*\d\w*|{NOT_TRANSLATED}", "", page.inner_text("body"), flags=re.ASCII)
        assert re.findall("[A-Za-z]{3,}", text) == [], name
        for device, viewport in (("phone", PHONE), ("tablet", TABLET), ("desktop", DESKTOP)):
            page.set_viewport_size(viewport)
            check_layout(page, f"zh-{device}-tasks-{name}")

    pages = {"graphs": ".ready-graphs", f"jobs/{job}": ".gallery", "compare": ".quality strong", "jobs": "tr.opens"}
    with tasks_page(browser, served, "new", "王伟", locale="zh-CN") as page:
        for address, last_to_come in pages.items():
            go_to(page, f"tasks/{address}")
            expect(page.locator(last_to_come).first).to_be_visible()
            check(address.replace(job, "one").replace("/", "-"))
        go_to(page, "tasks/graphs/两种画质")
        drawn(page, "清晰").click()
        # As a Chinese keyboard types it.
        page.fill("#parameter-quality", "\uff12\uff10\uff10")
        expect(page.locator("#fault-quality")).to_have_text("不能大于 100。")
        check("editor")


def test_a_failure_is_named_and_a_running_job_leaves_the_page_alone(browser, finished):
    served, job = finished
    record = read(served.api("officer"), f"/api/jobs/{job}")
    node = record["nodes"]["粗糙"] | {"status": "running", "outputs": [], "share_done": 0.25}
    record |= {"status": "running", "ended": None}
    record["nodes"]["粗糙"] = node
    with tasks_page(browser, served, "graphs") as page:
        # No real job holds still at a chosen moment.
        page.route(f"**/api/jobs/{job}", lambda route: route.fulfill(json=record))
        go_to(page, f"tasks/jobs/{job}")
        video = card(page, "清晰").locator("video").element_handle()
        video.focus()
        node["share_done"] = 0.75
        expect(card(page, "粗糙").locator("progress")).to_have_js_property("value", 0.75)
        failure = {"code": "disk_full", "detail": "for programs"}
        node |= {"status": "failed", "failure": failure, "warnings": [MARKUP]}
        record |= {"status": "failed", "failure": failure}
        expect(card(page, "粗糙").locator(".problem")).to_contain_text("The disk is full")
        expect(card(page, "粗糙").locator(".notice")).to_have_text(MARKUP)
        expect(page.get_by_role("button", name="Retry")).to_be_visible()
        assert video.evaluate("(own) => own === document.activeElement")


def test_clips_are_sent_and_their_jobs_steered_whatever_their_names(browser, tmp_path):
    def clip(name):
        return {"name": name, "mimeType": "video/mp4", "buffer": name.encode()}

    # With no worker, a job waits for as long as the test needs.
    with (
        serving_tasks(tmp_path, tasks={"jobs_at_once": 0}) as (served, _),
        tasks_page(browser, served, "new/preview") as page,
    ):
        press(page, "Save")
        page.fill("dialog [name=name]", "../a")
        press(page, "Save")
        expect(page.locator("dialog .problem")).to_contain_text("no slash")
        page.fill("dialog [name=name]", MARKUP)
        press(page, "Save")
        expect(page.locator("main h1")).to_have_text(MARKUP)
        page.get_by_role("link", name="Run on a clip").click()
        upload(page, clip("first.mp4"), clip(f"{MARKUP}.mp4"))
        expect(page.locator("tr.opens")).to_have_count(2)
        expect(page.locator("tr.opens td:nth-child(2)")).to_have_text([f"{MARKUP}, version 1"] * 2)

        upload(page, clip(f"{MARKUP}.mp4"))
        page.get_by_role("link", name="Open its job").click()
        job = job_id(page)
        expect(page.locator("main h1")).to_have_text(f"{MARKUP}.mp4")
        expect(page.locator("main img")).to_have_count(0)
        for button, status in (("Cancel the job", "Cancelled"), ("Retry", "Waiting"), ("Cancel the job", "Cancelled")):
            press(page, button)
            expect(job_status(page)).to_have_text(status)
        press(page, "Run afresh")
        press(page, "Run afresh")
        expect(job_status(page)).to_have_text("Waiting")
        press(page, "Cancel the job")
        press(page, "Delete")
        press(page, "Delete")
        expect(page.locator("tr.opens")).to_have_text(re.compile("first.mp4"))
        assert served.api("officer").get(f"/api/jobs/{job}").status_code == 404
