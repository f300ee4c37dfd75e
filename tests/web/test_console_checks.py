"""Rules to check, and crossings that just missed, in the API and in Chromium."""

import pytest
from browsing import TABLET, check_layout, log_in, open_page, press
from playwright.sync_api import expect
from serving import Served, read
from synthetic import Bench, look
from travellers import CAMERAS, cross, doubtful_pair


@pytest.fixture
def hall(tmp_path):
    """It is the morning of 4 March. Yesterday one person was flagged, and two met a rule through a doubtful link."""
    with Bench(tmp_path / "data", now="2025-03-04T07:00", cameras=CAMERAS) as bench:
        bench.courier = cross(bench, 5, "in 03T09:00", "in 03T14:00")
        bench.doubted = doubtful_pair(bench)
        cross(bench, look(1, like=0, cosine=0.385), "out 03T16:00")
        bench.other = cross(bench, 2, "in 03T07:00")
        cross(bench, look(3, like=2, cosine=0.39), "in 03T18:00")
        yield bench


@pytest.fixture
def served(hall):
    with Served(hall) as opened:
        yield opened


def test_the_api_keeps_those_to_check_apart(served, hall):
    client = served.api("officer")
    lists = {show: read(client, "/api/people", show=show)["people"] for show in ("flagged", "unreviewed", "to_check")}
    assert [[row["person"] for row in rows] for rows in lists.values()] == [
        [hall.courier],
        [hall.courier],
        [hall.doubted, hall.other],
    ]
    in_report = {row.person: row.confidence for row in hall.report().people}
    assert {row["person"]: row["confidence"] for row in read(client, "/api/people")["people"]} == in_report
    totals = read(client, "/api/totals")
    assert (totals["flagged"], totals["to_check"], read(client, "/api/live")["total_to_check"]) == (1, 2, 2)

    listed = read(client, "/api/days/yesterday/flagged", to_check_offset=1)
    less_likely = min(hall.doubted, hall.other, key=in_report.get)
    assert (listed["total"], [row["person"] for row in listed["to_check"]]) == (1, [less_likely])
    assert hall.doubted not in client.get("/api/days/yesterday/flagged.csv").text
    assert listed["to_check"][0]["to_check"][0]["sightings"][1] in client.get("/api/people.csv?show=to_check").text
    assert any(
        "Flagged" in line["detail"] for line in read(served.api("admin"), "/api/audit", person=less_likely)["entries"]
    )


def test_an_officer_settles_the_morning_lists_doubts(browser, served, hall):
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/morning", served.account("officer"))
        expect(page.locator("tr.morning")).to_contain_text("Almost certainly one person (99.9%)")
        expect(page.locator(".check img")).to_have_count(4)
        expect(page.locator(".check").first).to_contain_text("Check the pictures first")
        check_layout(page, "to-check")

        page.locator(".check", has_text=hall.other).get_by_role("button", name="Same person").click()
        expect(page.locator("dialog")).to_be_visible()
        press(page, "Confirm and flag")
        expect(page.locator("tr.morning", has_text=hall.other)).to_contain_text("New flag")

        press(page, "Two people")
        expect(page.locator("dialog")).to_be_visible()
        press(page, "Split off")
        expect(page.locator(".to-check")).to_have_count(0)
    # The look-alike's exit has gone with their entry.
    assert [crossing.start.hour for crossing in hall.person(hall.doubted).crossings] == [8]


def test_a_crossing_that_just_missed_is_added_with_one_click_and_undone(browser, served, hall):
    person = cross(hall, 8, "in 03T10:00")
    cross(hall, look(9, like=8, cosine=0.36), "in 03T20:00")
    with open_page(browser, TABLET) as page:
        log_in(page, f"{served.url}/#/people/{person}", served.account("officer"))
        offer = page.locator(".near-misses .match")
        for text in ("Entry 3 Mar 2025 20:00", "Score 0.36, needs 0.38", "would then meet same-day, and be flagged"):
            expect(offer).to_contain_text(text)
        check_layout(page, "near-miss")
        press(page, "Add this crossing")
        expect(page.locator(".rules-met")).to_contain_text("No link left to check")
        assert hall.person(person).flagged
        page.locator("#toast").get_by_role("button", name="Undo").click()
        expect(page.locator(".rules-met")).to_have_count(0)


def test_a_persons_page_says_what_was_decided_again(browser, served, hall):
    first = cross(hall, 0.6 * look(10) + 0.8 * look(11), "in 01T08:00")
    cross(hall, 0.6 * look(10) + 0.8 * look(12), "in 02T08:00")
    assert cross(hall, look(10) + 0.1 * look(11), "in 03T11:00") == first
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/people/{first}", served.account("viewer"))
        page.locator(".reconciled").scroll_into_view_if_needed()
        expect(page.locator(".reconciled li")).to_contain_text(["was joined to this person"])
        check_layout(page, "decided-again")
