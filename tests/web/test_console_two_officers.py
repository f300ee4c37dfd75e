"""Two officers at once, each in a browser of their own."""

import re

import numpy as np
import pytest
from browsing import check_layout, go_to, log_in, open_page, press
from correcting import hours, ids, passes_in_pictures
from playwright.sync_api import expect


@pytest.fixture
def pages(browser, served):
    """The pages of an officer and of an admin."""
    with open_page(browser) as wei, open_page(browser) as li:
        for page, role in ((wei, "officer"), (li, "admin")):
            log_in(page, served.url, served.account(role))
        yield wei, li


@pytest.fixture
def people(sqlite_bench, faces):
    """The ids of somebody who is flagged, and of somebody with three visits."""
    for who, times in ((0, hours(0, 1, 2, 3, 4)), (1, hours(5, 6, 7))):
        passes_in_pictures(sqlite_bench, who, times, faces[f"s{5 + who}"])
    return ids(sqlite_bench)


def go(address, *pages):
    for page in pages:
        go_to(page, address)
        expect(page.locator("main .crop").first).to_be_visible()


def merge_by_id(page, other):
    press(page, "Merge by id")
    page.get_by_label("Person's id").fill(other)
    press(page, "Compare")
    expect(page.locator("dialog .compare")).to_be_visible()


def test_a_mark_is_shown_to_a_colleague_and_is_not_replaced_unseen(pages, served, sqlite_bench, people):
    wei, li = pages
    go(f"people/{people[0]}", wei, li)
    press(wei, "Dismiss flag")
    wei.get_by_label("Note").fill("Commutes")
    wei.get_by_label("Dismiss until").fill("2025-05-09")
    press(li, "Confirm flag")
    li.get_by_label("Note").fill("Case 17")
    press(li, "Confirm flag")
    expect(wei.locator(".news-of-person")).to_contain_text(re.compile("admin.*Mark: confirmed.*Note: Case 17"))

    press(wei, "Dismiss flag")
    expect(wei.locator("dialog .changes")).to_contain_text(re.compile("Nothing was done.*admin.*Mark: confirmed"))
    expect(wei.locator("dialog")).to_contain_text("This replaces the mark that admin gave (confirmed). The notes stay.")
    check_layout(wei, "stale-mark")
    assert sqlite_bench.person(people[0]).mark.kind == "confirmed"
    press(wei, "Dismiss flag")
    expect(wei.locator(".mark")).to_contain_text(re.compile("officer dismissed.*9 May 2025.*Commutes.*Case 17"))


def test_a_list_shows_a_colleagues_mark_where_the_row_stands(pages, served, people):
    wei, li = pages
    go("people", wei)
    go(f"people/{people[0]}", li)
    press(li, "Staff or poster")
    press(li, "Save")
    expect(wei.locator("tbody .badge")).to_have_text("Staff")


def test_a_hold_keeps_who_confirmed_and_is_not_released_unseen(pages, served, sqlite_bench, people, faces):
    wei, li = pages
    go(f"people/{people[0]}", li)
    press(li, "Confirm flag")
    press(li, "Confirm flag")
    press(li, "Clear the mark")
    sqlite_bench.wait(0.01)
    passes_in_pictures(sqlite_bench, 0, hours(9), faces["s5"])
    go(f"people/{people[0]}", wei)
    press(wei, "Hold the evidence")
    wei.locator("[name=until]").fill("2025-06-30")
    press(wei, "Save")
    expect(wei.locator(".mark")).to_contain_text(re.compile("admin confirmed.*30 Jun 2025.*1 visit came since"))

    press(li, "Clear the mark")
    expect(li.locator("dialog")).to_contain_text(re.compile("officer.*Until: 30 Jun 2025.*This ends the hold"))
    press(li, "Cancel")
    press(wei, "Confirm the later visits")
    press(wei, "Confirm")
    expect(wei.locator(".mark")).to_contain_text(re.compile("officer confirmed.*30 Jun 2025"))


@pytest.mark.parametrize(("button", "verb"), [("Erase", "Erase for good"), ("Confirm flag", "Confirm flag")])
def test_visits_that_a_colleague_merged_in_are_shown_first(pages, served, sqlite_bench, people, button, verb):
    wei, li = pages
    go(f"people/{people[0]}", wei, li)
    press(wei, button)
    merge_by_id(li, people[1])
    press(li, "Merge")
    expect(li.locator("h1")).to_contain_text("8 crossings")
    press(wei, verb)
    expect(wei.locator("dialog .changes")).to_contain_text("admin merged 3 visits in")
    expect(wei.locator("dialog .changes .crop")).to_have_count(3)
    check_layout(wei, f"stale-{button.split()[0].lower()}")
    record = sqlite_bench.person(people[0])
    assert (len(record.visits), record.mark) == (8, None)
    press(wei, verb)
    expect(wei.locator("dialog")).to_have_count(0)
    assert [sqlite_bench.person(id_).mark.kind for id_ in ids(sqlite_bench)] == ["confirmed"] * (button != "Erase")


def test_a_merge_shows_the_others_mark_and_score_and_the_flag_that_it_removes(pages, served, sqlite_bench, people):
    wei, li = pages
    go(f"people/{people[0]}", wei)
    merge_by_id(wei, people[1])
    expect(wei.locator("dialog")).to_contain_text(re.compile(r"They score 0\.00, and a match needs"))
    go(f"people/{people[1]}", li)
    press(li, "Staff or poster")
    press(li, "Save")
    expect(li.locator(".mark")).to_be_visible()
    press(wei, "Merge")
    expect(wei.locator("dialog")).to_contain_text("The flag under frequent would be removed.")
    expect(wei.locator("dialog .compare .badge")).to_have_text(["Flagged", "Staff"])
    check_layout(wei, "merge-into-staff")
    assert sqlite_bench.visits() == [5, 3]
    press(wei, "Merge")
    expect(wei.locator("h1")).to_contain_text("8 crossings")


def test_an_undo_shows_first_what_it_does_to_a_colleagues_hold_or_mark(pages, served, sqlite_bench, people):
    wei, _ = pages
    sqlite_bench.merge(*people)
    go(f"people/{people[0]}", wei)
    sqlite_bench.mark(people[0], "confirmed", until="2025-06-30")
    press(wei, "Undo")
    expect(wei.locator("dialog")).to_contain_text("They leave the held evidence")
    sqlite_bench.cases.note(people[0], "Twin brothers")
    press(wei, "Undo")
    expect(wei.locator("dialog .changes")).to_contain_text("Twin brothers")
    assert sqlite_bench.visits() == [8]
    press(wei, "Undo")
    expect(wei.locator("h1")).to_contain_text("5 crossings")

    passes_in_pictures(sqlite_bench, 1, hours(8, 9, 10), [np.zeros((9, 9), np.uint8)])
    flagged = sqlite_bench.split(people[1], [visit.id for visit in sqlite_bench.person(people[1]).visits[1:]]).other
    go(f"people/{flagged}", wei)
    expect(wei.locator(".identity code").first).to_have_text(flagged)
    sqlite_bench.mark(people[1], "staff")
    press(wei, "Undo")
    expect(wei.locator("dialog")).to_contain_text("The flag under frequent would be removed.")


def test_a_date_that_can_no_longer_be_applied_is_named(pages, served, sqlite_bench, people):
    wei, _ = pages
    go(f"people/{people[0]}", wei)
    press(wei, "Confirm flag")
    wei.locator("[name=until]").fill("2027-06-30")
    sqlite_bench.mark(people[0], "confirmed", until="2025-05-01")
    press(wei, "Confirm flag")
    expect(wei.locator("dialog")).to_contain_text("The date that you typed, 2027-06-30, is not applied here")


def erase(page, person):
    go(f"people/{person}", page)
    press(page, "Erase")
    press(page, "Erase for good")
    expect(page.locator("#toast")).to_contain_text("was erased")


@pytest.mark.parametrize("address", ["people/{}", "people/{}/record", "people", "morning?day=2025-03-03", "live"])
def test_an_erased_person_leaves_an_open_page(pages, served, people, address):
    wei, li = pages
    go(address.format(people[0]), wei)
    theirs = wei.locator(f"main :is(a[href$='{people[0]}'], .visit)")
    expect(theirs.first).to_be_visible()
    if address == "people/{}":
        press(wei, "Erase")
    erase(li, people[0])
    expect(theirs).to_have_count(0)
    expect(wei.locator("dialog")).to_have_count(0)


def test_faces_that_were_erased_under_another_id_leave_an_open_page(pages, served, sqlite_bench, people):
    wei, li = pages
    go(f"people/{people[0]}/record", wei)
    split_off = sqlite_bench.split(people[0], sqlite_bench.person(people[0]).visits[0].id).other
    expect(wei.locator(".visit img")).to_have_count(5)
    erase(li, split_off)
    expect(wei.locator(".visit")).to_have_count(4)
    go(f"people/{people[1]}/record", wei)
    sqlite_bench.erase(sqlite_bench.merge(people[0], people[1]).person)
    expect(wei.locator("main")).to_contain_text("There is no such person")


def test_a_listings_change_keeps_a_colleagues(pages, served, sqlite_bench):
    wei, li = pages
    sqlite_bench.enlist("couriers", "Zhao", 9, reason="Phones")
    for page in pages:
        go_to(page, f"watchlists/{sqlite_bench.watchlists.all()[0].id}")
        press(page, "Change")
    li.get_by_label("Reason").fill("Gold")
    press(li, "Save")
    expect(li.locator("table")).to_contain_text("Gold")
    wei.get_by_label("Expires").fill("2025-05-01")
    press(wei, "Save")
    expect(wei.locator("dialog .revisions")).to_contain_text("Reason: Gold")
    press(wei, "Save")
    expect(wei.locator("table")).to_contain_text(re.compile("Gold.*1 May 2025"))


@pytest.fixture
def alerts(sqlite_bench, faces):
    sqlite_bench.enlist("couriers", "Zhao", 9)
    passes_in_pictures(sqlite_bench, 9, hours(8, 10), faces["s10"])


def test_a_colleagues_verdict_takes_the_place_of_an_alerts_buttons(pages, served, alerts):
    wei, li = pages
    go("alerts", wei, li)
    second = wei.locator(".alert").last.bounding_box()
    li.locator(".alert button.primary").first.click()
    expect(wei.locator(".alert .buttons").first).to_have_text("admin has just confirmed this.")
    assert wei.locator(".alert").last.bounding_box() == second
    check_layout(wei, "verdict-meanwhile")


def test_a_verdict_that_was_not_heard_of_is_not_overruled(pages, served, sqlite_bench, alerts):
    wei, li = pages
    wei.route_web_socket(re.compile("socket.io"), lambda socket: None)
    wei.reload()
    go("alerts", wei, li)
    li.locator(".alert button.primary").first.click()
    expect(li.locator(".alert")).to_have_count(1)
    wei.locator(".alert").first.locator("button").last.click()
    expect(wei.locator("dialog")).to_contain_text(re.compile("admin.*Verdict: confirmed"))
    assert len(sqlite_bench.watchlists.alerts("confirmed")) == 1
