"""The morning list, and a flagged person's alert, in the API and in Chromium."""

import csv
import hashlib
import io
import zipfile

import pytest
from browsing import TABLET, check_layout, go_to, log_in, open_page, press
from playwright.sync_api import expect
from serving import Served, read
from synthetic import Bench
from travellers import CAMERAS, cross


@pytest.fixture
def hall(tmp_path, models):
    """It is the morning of 6 March. Two flagged people crossed yesterday, and one of them for the first time."""
    with Bench(tmp_path / "data", models=models, now="2025-03-06T07:00", cameras=CAMERAS) as bench:
        bench.regular = cross(bench, 0, "in 03T08:00", "out 03T10:00", "in 03T13:00", "in 05T09:00")
        bench.newcomer = cross(bench, 1, "in 05T08:00", "out 05T11:00", "in 05T15:00")
        cross(bench, 2, "in 05T12:00", minutes_apart=25)
        bench.mark(bench.regular, "confirmed", note="<b>Open the bags</b>")
        yield bench


@pytest.fixture
def served(hall):
    with Served(hall) as opened:
        yield opened


def test_the_api_lists_a_day(served, hall):
    client = served.api("officer")
    listed = read(client, "/api/days/yesterday/flagged")
    assert [(row["person"], row["new"]) for row in listed["people"]] == [(hall.newcomer, True), (hall.regular, False)]
    second = read(client, "/api/days/2025-03-05/flagged", offset=1, limit=1)
    assert (second["people"], second["total"]) == (listed["people"][1:], 2)
    assert read(client, "/api/days/2025-03-05/flagged", rule="frequent")["people"] == []
    rows = csv.DictReader(io.StringIO(client.get("/api/days/yesterday/flagged.csv").content.decode("utf-8-sig")))
    assert [row["person"] for row in rows] == [hall.newcomer, hall.regular]
    for path, status, code in (("2025-03-04/flagged", 404, "no_footage"), ("today/flagged?rule=x", 422, "no_rule")):
        reply = client.get(f"/api/days/{path}")
        assert (reply.status_code, reply.json()["code"]) == (status, code)

    (row, _) = read(client, "/api/people", show="flagged", rule="same-day")["people"]
    assert (row["person"], row["entries"], row["exits"], row["rules"]) == (hall.regular, 3, 1, ["same-day"])
    assert read(client, "/api/people", show="flagged", rule="frequent")["total"] == 0


def test_a_refusal_names_the_site_and_not_where_its_store_lies(served):
    reply = served.api("officer").get("/api/days/2025-03-04/flagged")
    assert reply.json()["detail"].startswith("site default has no footage of 2025-03-04")


def test_a_server_that_started_first_takes_up_the_counts_cameras(tmp_path):
    with Bench(tmp_path) as bare, Served(bare) as served, Bench(tmp_path, cameras=CAMERAS) as counting:
        client = served.api("viewer")
        person = cross(counting, 0, "in 03T08:00", "in 03T13:00")
        assert read(client, "/api/people", show="flagged")["people"] == []
        with counting.opened.client.counting():
            assert [row["person"] for row in read(client, "/api/people", show="flagged")["people"]] == [person]


def test_from_yesterdays_list_to_a_saved_case_file(browser, served, hall):
    with open_page(browser) as page:
        log_in(page, served.url, served.account("officer"))
        expect(page.locator(".alarm")).to_contain_text("<b>Open the bags</b>")
        page.get_by_role("link", name="Morning list").click()
        rows = page.locator("tr.morning")
        expect(rows).to_have_count(2)
        expect(rows.first).to_contain_text("New flag")
        expect(rows.first).to_contain_text("08:00, 15:00")
        expect(rows.last).to_contain_text("<b>Open the bags</b>")
        check_layout(page, "morning")
        page.locator("#dayBefore").click()
        expect(page.locator(".empty")).to_contain_text("No footage of that day")
        page.go_back()

        rows.first.get_by_role("link").click()
        page.locator("#confirm").click()
        page.get_by_label("Note").fill("Stopped with 40 phones")
        page.locator("dialog button.primary").click()
        expect(page.locator("main")).to_contain_text("Stopped with 40 phones")
        with page.expect_download() as download:
            page.locator("#case-file").click()
        with zipfile.ZipFile(download.value.path()) as case:
            record = case.read("record.html").decode()
            sums = [line.split("  ") for line in case.read("SHA256SUMS").decode().splitlines()]
            assert sums == [[hashlib.sha256(case.read(name)).hexdigest(), name] for _, name in sums]
            assert sum(name.startswith("crops/") for _, name in sums) == 9
    for text in (hall.newcomer, "Stopped with 40 phones", "same-day", "2025-03-05 15:00"):
        assert text in record


def test_a_returns_alert_is_reviewed_and_the_list_fits_a_tablet_in_chinese(browser, served, hall):
    with open_page(browser) as page:
        log_in(page, served.url, served.account("officer"))
        page.locator(".alarm").click()
        expect(page.locator(".alert")).to_contain_text("A flagged person is back")
        check_layout(page, "return")
        press(page, "Same person")
        expect(page.locator("#toast")).to_contain_text(hall.regular)
    with open_page(browser, TABLET, locale="zh-CN") as page:
        log_in(page, served.url, "officer")
        go_to(page, "morning")
        expect(page.locator("tr.morning").first).to_contain_text("新增预警")
        check_layout(page, "morning-zh")


def test_a_held_person_keeps_their_counts_in_the_lists(served, hall):
    hall.mark(hall.regular, "confirmed", until="2025-06-30")
    hall.wait(16)
    hall.sweep()
    (row,) = read(served.api("viewer"), "/api/people", show="confirmed")["people"]
    assert (row["entries"], row["exits"], row["last_seen"][:10], row["flagged"]) == (3, 1, "2025-03-05", False)
