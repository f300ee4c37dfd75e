"""Working through a list, in Chromium: its pages, its buttons and its filters."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from browsing import PHONE, TABLET, check_layout, go_to, log_in, open_page, press, wait_until_shown
from correcting import hours, ids
from playwright.sync_api import expect
from serving import eventually
from synthetic import face, seen


def raise_alerts(bench, count):
    bench.enlist("couriers", *range(count), each=True)
    bench.feed(*(seen(face(who, time)) for who, time in enumerate(hours(*range(count)))))


def test_reviewing_the_last_alert_of_a_page_leads_to_those_that_still_wait(browser, served, sqlite_bench):
    raise_alerts(sqlite_bench, 21)
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/alerts?page=2", served.account("officer"))
        press(page, "Same person")
        expect(page.locator(".alert")).to_have_count(20)
        for address in ("people", "cases", "gates"):
            go_to(page, f"{address}?page=3")
            expect(page).to_have_url(f"{served.url}/#/{address}?page=1")


def test_a_double_click_reviews_one_alert(browser, served, sqlite_bench):
    raise_alerts(sqlite_bench, 3)
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/alerts", served.account("officer"))
        expect(page.locator(".alert")).to_have_count(3)
        _, second, third = (title.split()[0] for title in page.locator(".alert h2").all_inner_texts())
        page.locator(".alert button").nth(1).click()
        # The next alert has taken its place before the second click comes.
        expect(page.locator(".alert")).to_have_count(2)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        page.locator(".alert button").last.click()
        expect(page.locator("#toast")).to_contain_text(third)
    assert [alert.entry.name for alert in sqlite_bench.watchlists.alerts("open")] == [second]


def test_an_alerts_photos_can_be_compared_on_a_small_screen(browser, served, sqlite_bench):
    raise_alerts(sqlite_bench, 2)
    with open_page(browser, locale="zh-CN") as page:
        log_in(page, f"{served.url}/#/alerts", served.account("officer"))
        for name, viewport in (("tablet", TABLET), ("phone", PHONE)):
            page.set_viewport_size(viewport)
            assert page.locator(".pair img").first.bounding_box()["width"] > 130
            check_layout(page, f"{name}-alerts-zh")


def test_a_filter_keeps_what_is_typed_while_the_page_loads(browser, served):
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/audit", served.account("admin"))
        page.locator("#filter-account").click()
        held = []
        page.route("**/api/audit?*", lambda route: held.append(route), times=1)
        with page.expect_request("**/api/audit?account=nob"):
            page.keyboard.type("nob\n")
        page.keyboard.type("od")
        # Playwright calls a route's handler only during a call of its own.
        eventually(lambda: page.title() and held)
        held[0].continue_()
        expect(page.locator(".empty")).to_be_visible()
        page.keyboard.type("y")
        page.keyboard.press("Tab")
        page.keyboard.type("p1\n")
        expect(page).to_have_url(f"{served.url}/#/audit?account=nobody&person=p1")
        expect(page.locator("#filter-account")).to_have_value("nobody")
        expect(page.locator("#filter-person")).to_have_value("p1")


@pytest.mark.parametrize("address", ["people", "morning?day=2025-03-05"])
def test_a_day_that_has_just_been_typed_is_exported(browser, served, sqlite_bench, address):
    sqlite_bench.passes(0, *hours(0, 1, 2, 3, 4, 48))
    with open_page(browser, locale="en-US") as page:
        log_in(page, f"{served.url}/#/{address}", served.account("officer"))
        export = page.get_by_role("link", name="Export CSV")
        expect(export).to_be_visible()
        page.clock.install()
        page.clock.pause_at(datetime.now(UTC) + timedelta(hours=1))
        page.locator("#filter-day").press_sequentially("03032025")
        with page.expect_download() as download:
            export.click()
        assert "2025-03-03" in download.value.url


def test_going_back_keeps_a_lists_filters_and_a_search(browser, served, sqlite_bench):
    sqlite_bench.passes(0, *hours(0, 1, 2, 3, 4))
    sqlite_bench.passes(1, *hours(5))
    flagged, other = ids(sqlite_bench)
    for person in (flagged, other):
        sqlite_bench.mark(person, "confirmed", until="2025-06-30")
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/people?show=confirmed", served.account("officer"))
        page.locator("#filter-day").fill("2025-03-03")
        page.locator("#filter-camera").select_option("gate")
        filtered = re.compile("show=confirmed&day=2025-03-03&camera=gate")
        expect(page).to_have_url(filtered)
        wait_until_shown(page)
        page.locator(".who").first.click()
        page.get_by_role("link", name="Print record").click()
        page.get_by_role("link", name="Back to the person").click()
        page.get_by_role("link", name="← People").click()
        expect(page).to_have_url(filtered)

        cases = page.locator("#bar").get_by_role("link", name="Cases")
        cases.click()
        page.locator("#find-case").fill(other)
        page.keyboard.press("Enter")
        expect(page.locator(".case")).to_have_count(1)
        page.locator(".who").click()
        expect(page.locator(".back")).to_have_text("← Cases")
        page.go_back()
        expect(page.locator(".case")).to_have_count(1)
        page.locator(".who").click()
        expect(page.locator(".back")).to_be_visible()
        cases.click()
        expect(page.locator(".case")).to_have_count(2)
