"""The graph editor, in Chromium."""

import re
import tomllib
from enum import StrEnum

import pytest
from browsing import PHONE, check_layout, go_to, press
from playwright.sync_api import expect
from pydantic import Field
from serving import read
from task_console import card, drawn, job_status, serving_tasks, silent_clip, tasks_page, upload

from facestream.tasks.describing import describe_task
from facestream.tasks.stock.probe import Probe

CHAIN = {
    "nodes": {"small": {"task": "transcode", "height": 90}, "large": {"task": "transcode"}},
    "edges": [{"from": "large", "to": "small"}],
}


@pytest.fixture
def served(tmp_path):
    with serving_tasks(tmp_path) as (served, bench):
        bench.enlist("couriers", "Zhao", 2)
        yield served


@pytest.fixture
def api(served):
    return served.api("officer")


def saved(api, name):
    """A saved graph, without what is left at its default."""
    return tomllib.loads(api.get(f"/api/graphs/{name}/toml").raise_for_status().text)


def without_positions(graph):
    nodes = {name: {key: node[key] for key in node if key != "position"} for name, node in graph["nodes"].items()}
    return graph | {"nodes": nodes}


def add(page, task):
    page.click("#add-node")
    page.click(f"[data-task={task}]")


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def join(page, source, target):
    drawn(page, target).scroll_into_view_if_needed()
    drag(page, middle(drawn(page, source).locator("circle")), middle(drawn(page, target).locator(".graph-node")))


def save_as(page, name):
    press(page, "Save")
    page.fill("dialog [name=name]", name)
    press(page, "Save")
    expect(page.locator("main .heading")).to_contain_text("Version 1")


def test_a_graph_is_built_by_mouse_and_run_on_a_clip(browser, served, api, tmp_path):
    with tasks_page(browser, served, "graphs") as page:
        page.get_by_role("link", name="New graph").click()
        for task in ("transcode", "snapshots", "audio", "gif"):
            add(page, task)
        press(page, "Remove this node")
        drawn(page, "transcode").click()
        page.fill("#node-name", "small")
        page.fill("#parameter-height", "90")
        join(page, "small", "snapshots")
        expect(page.get_by_label("After small")).to_have_value("")
        page.fill("#parameter-times", "0.5, 2")
        x, y = middle(drawn(page, "audio"))
        drag(page, (x, y), (x + 100, y - 50))
        page.get_by_label("Optional", exact=True).check()
        save_as(page, "Daily")

        graph = saved(api, "Daily")
        assert without_positions(graph) == {
            "nodes": {
                "small": {"task": "transcode", "height": 90},
                "snapshots": {"task": "snapshots", "times": [0.5, 2]},
                "audio": {"task": "audio", "optional": True},
            },
            "edges": [{"from": "small", "to": "snapshots"}],
        }
        assert graph["nodes"]["audio"]["position"] == [250, 150]

        page.get_by_role("link", name="Run on a clip").click()
        upload(page, silent_clip(tmp_path / "walk.mp4"))
        expect(job_status(page)).to_have_text("Done")
        expect(card(page, "audio")).to_contain_text("Its input has no sound")
        expect(card(page, "small").locator("video")).to_have_js_property("videoHeight", 90)
        pictures = card(page, "snapshots").locator("img")
        expect(pictures).to_have_count(2)
        expect(pictures.last).to_have_js_property("naturalHeight", 90)
        with page.expect_download() as download:
            card(page, "small").get_by_role("link", name="small.mp4").click()
        assert download.value.suggested_filename == "walk-small.mp4"
        assert download.value.path().read_bytes()[4:8] == b"ftyp"


def tab_to(page, selector, key="Tab"):
    expect(page.locator(selector)).to_be_visible()
    for _ in range(40):
        if page.locator(selector).evaluate("(own) => own === document.activeElement"):
            return
        page.keyboard.press(key)
    pytest.fail(f"{key} does not reach {selector}")


def test_a_graph_is_built_by_keyboard_alone(browser, served, api):
    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    def add_by_keys(task, name):
        tab_to(page, "#add-node", "Shift+Tab" if page.locator(".node-form").count() else "Tab")
        keys("Enter")
        tab_to(page, f"[data-task={task}]")
        keys("Enter")
        page.keyboard.type(name)

    with tasks_page(browser, served, "new") as page:
        expect(page.locator(".graph-file")).to_be_visible()
        add_by_keys("screen", "check")
        keys("Tab", "ArrowDown")
        add_by_keys("cover", "poster")
        add_by_keys("probe", "spare")
        keys("Escape", "Delete")
        expect(drawn(page, "spare")).to_have_count(0)
        keys("Control+z")
        expect(drawn(page, "spare")).to_be_visible()

        tab_to(page, "[data-node=check]", "Shift+Tab")
        keys("j", "Tab", "Enter")
        expect(page.get_by_label("After check")).to_be_focused()
        keys("End")
        expect(page.locator(".graph-viewport .label")).to_contain_text("only if nobody")
        # An edge is also made, and parted, in the form.
        tab_to(page, "#join-source")
        keys("Tab", "Enter")
        expect(page.locator(".graph-edge.waits")).to_have_count(2)
        keys("Tab", "Enter", "Escape", "ArrowDown", "ArrowRight", "Tab", "Delete", "Control+s")
        expect(page.locator("dialog [name=name]")).to_be_focused()
        page.keyboard.type("Checked\n")
        expect(page.locator("main .heading")).to_contain_text("Version 1")

    assert saved(api, "Checked") == {
        "nodes": {
            "check": {"task": "screen", "watchlist": "couriers", "position": [150, 0]},
            "poster": {"task": "cover", "position": [540, 20]},
        },
        "edges": [{"from": "check", "to": "poster", "when": "nobody"}],
    }


def test_faults_are_named_at_their_node_and_keep_a_graph_from_being_saved(browser, served, api):
    api.put("/api/graphs/chain", json=CHAIN).raise_for_status()
    with tasks_page(browser, served, "graphs/chain") as page:
        join(page, "small", "large")
        expect(page.locator(".faults")).to_contain_text(re.compile("cycle: (small → large|large → small) →"))
        expect(page.locator(".graph-viewport .graph-fault")).to_contain_text("cycle")
        press(page, "Save")
        expect(page.get_by_role("alert").filter(has_text="Not saved")).to_be_visible()
        press(page, "Part from small")
        page.fill("#parameter-height", "tall")
        expect(page.locator("#fault-height")).to_have_text("It must be a whole number.")
        expect(drawn(page, "large")).to_contain_text("whole number")
        page.fill("#parameter-height", "")
        expect(page.locator(".faults li")).to_have_count(0)
        page.fill("#node-name", "small")
        expect(page.locator(".node-form")).to_contain_text("Another node is named small, so this one is still large")

        # The edge's own button parts it.
        page.mouse.move(*middle(page.locator(".graph-edge.feeds")))
        page.locator(".joint-tool").click()
        expect(page.locator(".graph-edge.feeds")).to_have_count(0)
    assert read(api, "/api/graphs/chain")["version"] == 1


def test_two_officers_save_one_graph_and_neither_loses_work(browser, served, api):
    api.put("/api/graphs/chain", json=CHAIN).raise_for_status()

    def set_height(page, height):
        drawn(page, "small").click()
        page.fill("#parameter-height", height)
        press(page, "Save")

    with (
        tasks_page(browser, served, "graphs/chain") as wei,
        tasks_page(browser, served, "graphs/chain", served.account("admin")) as li,
    ):
        set_height(li, "100")
        expect(li.locator("main .heading")).to_contain_text("Version 2")
        set_height(wei, "120")
        expect(wei.locator("dialog")).to_contain_text("admin saved version 2")
        press(wei, "Cancel")
        expect(wei.locator("#parameter-height")).to_have_value("120")
        assert saved(api, "chain")["nodes"]["small"]["height"] == 100

        press(wei, "Save")
        wei.get_by_label("Replace theirs with mine").check()
        press(wei, "Save")
        expect(wei.locator("main .heading")).to_contain_text("Version 3")
        set_height(li, "140")
        expect(li.locator("dialog")).to_contain_text("officer saved version 3")
        press(li, "Save")
        expect(li.locator("main h1")).to_have_text("chain (copy)")
    assert [saved(api, name)["nodes"]["small"]["height"] for name in ("chain", "chain (copy)")] == [120, 140]


def test_unsaved_work_is_not_left_without_asking(browser, served):
    with tasks_page(browser, served, "new/preview") as page:
        expect(drawn(page, "gif")).to_be_visible()
        for _ in range(2):
            add(page, "gif")
        page.fill("#node-name", "teaser")
        # The sixth node lies below what the drawing showed at first.
        expect(drawn(page, "teaser")).to_be_in_viewport()
        page.locator("#bar").get_by_role("link", name="Totals").click()
        press_when_asked(page, "Cancel")
        expect(page).to_have_url(re.compile("new/preview$"))
        expect(drawn(page, "teaser")).to_be_visible()
        assert not page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")

        page.locator("main .back").click()
        press_when_asked(page, "Discard changes")
        expect(page.locator("main")).to_contain_text("No graph is saved yet")
        assert page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def press_when_asked(page, name):
    expect(page.locator("dialog")).to_contain_text("Leave without saving?")
    press(page, name)


def test_a_file_is_opened_mended_downloaded_and_deleted(browser, served, api):
    def open_file(text):
        file = {"name": "mine.toml", "mimeType": "text/plain", "buffer": text.encode()}
        page.locator("[type=file]").set_input_files(file)

    node = '[nodes.__proto__]\ntask = "gif"\n'
    with tasks_page(browser, served, "graphs") as page:
        for text, cause in {"[nodes": "not TOML", node + '[[edges]]\nfrom = "a"\nto = "b"': "no node “a”"}.items():
            open_file(text)
            expect(page.get_by_role("alert")).to_contain_text(cause)
        open_file(node + "colour = 3")
        expect(page.locator(".faults")).to_contain_text("no parameter “colour”")
        press(page, "Open")
        press(page, "Drop colour")
        save_as(page, "mine")
        with page.expect_download() as download:
            page.get_by_role("link", name="Download TOML").click()
        assert without_positions(tomllib.loads(download.value.path().read_text())) == tomllib.loads(node)
        page.locator("main .back").click()
        press(page, "Delete")
        press(page, "Delete")
        expect(page.locator("main")).to_contain_text("No graph is saved yet")
    assert read(api, "/api/graphs")["saved"] == []


class Corner(StrEnum):
    TOP = "top"
    BOTTOM = "bottom"


class Stamp(Probe, frozen=True):
    """Put a word on the picture."""

    name = "stamp"
    word: str = Field(title="What it says", description="Keep it short.")
    corner: Corner = Field(Corner.TOP, title="Corner")
    opacity: float | None = Field(None, gt=0)
    shadow: bool | None = None


def test_a_packages_task_gets_a_form_from_its_schema_alone(browser, served, api):
    tasks = [*read(api, "/api/tasks"), describe_task(Stamp).model_dump(mode="json", by_alias=True)]
    with tasks_page(browser, served, "graphs") as page:
        page.route("**/api/tasks", lambda route: route.fulfill(json=tasks))
        go_to(page, "tasks/new")
        add(page, "stamp")
        expect(page.locator(".node-form")).to_contain_text(re.compile("Put a word.*Keep it short.*Opacity> 0"))
        page.get_by_label("What it says").fill("007")
        page.get_by_label("Corner").select_option(label="bottom")
        page.get_by_label("Opacity").fill("0.5")
        with page.expect_request(lambda request: "shadow" in (request.post_data or "")) as check:
            page.get_by_label("Shadow").select_option(label="No")
    stamp = {"task": "stamp", "word": "007", "corner": "bottom", "opacity": 0.5, "shadow": False}
    assert without_positions(check.value.post_data_json)["nodes"] == {"stamp": stamp}


def test_without_the_library_the_page_says_why_and_the_forms_work(browser, tmp_path, caplog):
    (tmp_path / "joint.min.js").write_text("alert(1)")
    with (
        serving_tasks(tmp_path, models=tmp_path) as (served, _),
        tasks_page(browser, served, "new", viewport=PHONE) as page,
    ):
        expect(page.locator(".graph .notice")).to_contain_text("facestream task fetch")
        add(page, "gif")
        add(page, "transcode")
        press(page, "gif")
        press(page, "Join")
        check_layout(page, "editor-without-library")
        save_as(page, "plain")
        assert saved(served.api("officer"), "plain")["edges"] == [{"from": "transcode", "to": "gif"}]
    assert "joint.min.js is damaged or another version" in caplog.text
