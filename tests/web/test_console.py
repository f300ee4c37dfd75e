"""The officer's work, in Chromium."""

import re
import signal
from contextlib import contextmanager, suppress

import cv2
import psutil
import pytest
from browsing import TABLET, check_layout, go_to, log_in, open_page, press, wait_until_shown
from correcting import hours, ids, with_a_wrong_visit
from filming import Shell, film
from playwright.sync_api import expect
from serving import PASSWORD, Served
from synthetic import NOON, at, face, look, seen

from facestream.times import HOUR


def tab_to(page, selector):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"the keyboard cannot reach {selector}")


@contextmanager
def workers_held(count):
    workers = psutil.Process(count.pid).children()

    def tell(number):
        for worker in workers:
            # One that was started early, and is not needed, may have gone.
            with suppress(psutil.NoSuchProcess):
                worker.send_signal(number)

    tell(signal.SIGSTOP)
    try:
        yield
    finally:
        tell(signal.SIGCONT)


def test_from_the_first_link_to_split_and_erase_while_run_counts(browser, hall, faces, models, tmp_path):
    # Enough to be counting throughout; it is stopped at the end.
    walks = [
        (faces[who][n], lane, n * 4, n * 4 + 4) for lane, who in enumerate(["s12", "s16", "s18"]) for n in range(5)
    ]
    crowd = film(tmp_path / "crowd.mp4", walks).read_bytes()
    (tmp_path / "gate-c").mkdir()
    for n in range(600):
        (tmp_path / f"gate-c/20250307T{n // 60:02}{n % 60:02}00Z.mp4").write_bytes(
            crowd + b"\0\0\0\x0cfree" + n.to_bytes(4)
        )
    (tmp_path / "site.toml").write_text("workers = 1")
    cv2.imwrite(str(tmp_path / "s5.png"), faces["s5"][9])
    shell = Shell(tmp_path / "data", models, tmp_path / "site.toml")

    with shell.start("run", hall, tmp_path / "gate-c", "--serve", "--port", 0) as count, open_page(browser) as page:
        try:
            link = next(line for line in count.stderr if "setup=" in line).strip()
            # Otherwise the crowd could push the flagged person off the live page before a slow browser has opened it.
            with workers_held(count):
                page.goto(link)
                page.get_by_label("Name").fill("Wei")
                page.get_by_label("Password").first.fill(PASSWORD)
                page.get_by_label("Password again").fill(PASSWORD)
                press(page, "Make the account")
                wait_until_shown(page)
            expect(page.locator(".arrival.news")).to_contain_text("Newly flagged")
            expect(page.locator(".cameras li", has_text="gate-c")).to_contain_text("Counting")
            check_layout(page, "live")

            page.get_by_role("link", name="Search").click()
            page.locator("[type=file]").set_input_files(tmp_path / "s5.png")
            expect(page.locator(".match")).to_contain_text("6 visits")
            check_layout(page, "search")
            page.get_by_role("link", name="Open").click()
            expect(page.locator(".back")).to_have_text("← Search")
            page.go_back()
            page.get_by_role("link", name="Open").click()
            expect(page.locator("h1")).to_have_text("6 crossings in 15 days")
            person = page.url.rpartition("/")[2]
            assert page.wait_for_function("[...document.querySelectorAll('.visit img')].every((i) => i.naturalWidth)")

            for leaves in ("undo", "merge", "split"):
                page.locator(".visit.doubt").click()
                press(page, "Split off 1 visit")
                check_layout(page, "split")
                press(page, "Split off")
                expect(page.locator("h1")).to_have_text("5 crossings in 15 days")
                if leaves == "undo":
                    page.locator("#toast").get_by_role("button", name="Undo").click()
                elif leaves == "merge":
                    press(page, "Merge by id")
                    page.get_by_label("Person's id").fill(page.locator(".history a").first.inner_text())
                    press(page, "Compare")
                    expect(page.locator("dialog .compare")).to_be_visible()
                    press(page, "Merge")
                expect(page.locator("h1")).to_have_text(f"{5 if leaves == 'split' else 6} crossings in 15 days")

            press(page, "Confirm flag")
            page.get_by_label("Note").fill("Same bag each time.")
            press(page, "Confirm flag")
            expect(page.locator(".mark")).to_contain_text("Wei confirmed this person")
            check_layout(page, "person")
            press(page, "Erase")
            press(page, "Erase for good")
            expect(page.locator("#toast")).to_contain_text(f"{person} was erased")
            expect(page.locator("main")).to_contain_text("Search by photo")
            expect(page.locator("main .loading")).to_have_count(0)
            assert person not in page.locator("main").inner_text()

            page.get_by_role("link", name="Audit log").click()
            expect(page.locator("tbody tr", has_text="Erased")).to_contain_text(person)
            check_layout(page, "audit")
        finally:
            count.send_signal(signal.SIGTERM)
        assert "The same command resumes" in count.stderr.read()
    assert sorted(row["visits"] for row in shell.report("--until", "2025-03-06")) == [1, 1, 3]


def test_the_keyboard_alone_will_do(browser, served, sqlite_bench):
    with_a_wrong_visit(sqlite_bench)
    with open_page(browser) as page:
        log_in(page, served.url, served.account("officer"))
        for selector, key, heading in (
            ("[href='#/people']", "Enter", "People"),
            (".who", "Enter", "5 crossings in 15 days"),
            (".crossing:last-child input", "Space", None),
        ):
            tab_to(page, selector)
            page.keyboard.press(key)
            if heading:
                expect(page.locator("h1")).to_have_text(heading)
        tab_to(page, ".sticky button")
        page.keyboard.press("Enter")
        tab_to(page, "dialog .primary")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("4 crossings in 15 days")


def test_a_suggested_duplicate_is_merged_and_the_flag_dismissed_in_chinese_on_a_tablet(browser, served, sqlite_bench):
    bench, markup = sqlite_bench, "<img src=x onerror=alert(1)>海关"
    bench.feed(*(seen(face(0, time), camera=markup) for time in hours(0, 1, 2, 3)))
    bench.passes(look(1, like=0, cosine=0.35), *hours(4))
    with open_page(browser, TABLET, locale="zh-CN", has_touch=True) as page:
        log_in(page, f"{served.url}/#/people/{ids(bench)[0]}", served.account("officer"))
        press(page, "比对并合并")
        expect(page.locator("dialog")).to_contain_text("低于阈值")
        check_layout(page, "tablet-merge")
        press(page, "合并")
        expect(page.locator("h1")).to_have_text("15 天内过关 5 次")
        press(page, "排除预警")
        page.get_by_label("备注").fill(markup)
        check_layout(page, "tablet-dismiss")
        press(page, "排除预警")
        expect(page.locator(".notes .note")).to_have_text(markup)
        check_layout(page, "tablet-person")
        for name in ("live", "people?show=dismissed", "totals"):
            go_to(page, name)
            expect(page.locator("main")).to_contain_text(markup)
            check_layout(page, f"tablet-{name.partition('?')[0]}")
            assert page.locator("img[src=x]").count() == 0
        page.get_by_role("button", name="English").click()
        expect(page.locator("h1")).to_have_text("Totals")
    assert [(row.visits, row.flagged, row.mark) for row in bench.report().people] == [(5, False, "dismissed")]


def test_empty_and_disconnected_states_and_catching_up(browser, served, sqlite_bench):
    with open_page(browser) as page:
        log_in(page, served.url, served.account("viewer"))
        expect(page.locator(".empty")).to_contain_text("facestream run")
        check_layout(page, "empty")
        sqlite_bench.passes(0, NOON)
        expect(page.locator(".arrival")).to_have_count(1)
        served.close()
        expect(page.locator("#connection")).to_contain_text("Not connected")
        check_layout(page, "disconnected")
        sqlite_bench.passes(1, *hours(1))
        with Served(sqlite_bench, port=int(served.url.rpartition(":")[2])):
            expect(page.locator(".arrival")).to_have_count(2)
            expect(page.locator("#connection")).to_be_empty()
            page.locator(".arrival").first.click()
            expect(page.locator(".visit")).to_have_count(1)
            assert page.locator("main").get_by_role("button").count() == 0
            sqlite_bench.erase(page.url.rpartition("/")[2])
            expect(page.locator("main")).to_contain_text("There is no such person")
            sqlite_bench.now += 12 * HOUR
            page.wait_for_url(re.compile("/login"))


def test_the_list_pages_and_exports(browser, served, sqlite_bench):
    sqlite_bench.feed(*(seen(face(who, at(NOON) + (30 * n + who) * HOUR // 4)) for n in range(5) for who in range(30)))
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/people", served.account("officer"))
        expect(page.locator(".pager")).to_contain_text("of 30")
        page.get_by_role("link", name="Next").click()
        expect(page.locator("tbody tr")).to_have_count(5)
        page.get_by_label("Day").fill("2025-03-05")
        expect(page.locator(".pager")).to_contain_text("of 6")
        with page.expect_download() as download:
            page.get_by_role("link", name="Export CSV").click()
        assert len(download.value.path().read_text().splitlines()) == 1 + 6


def test_a_hold_ends_only_when_it_is_released(browser, served, sqlite_bench):
    person = with_a_wrong_visit(sqlite_bench).person
    sqlite_bench.mark(person, "confirmed", until="2025-06-01", note="Case 17")
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/people/{person}", served.account("officer"))
        press(page, "Change the hold")
        expect(page.locator("#dismiss, #exempt")).to_have_count(0)
        page.locator("[name=note]").fill("Case 18")
        press(page, "Save")
        expect(page.locator(".card.mark")).to_contain_text(re.compile("Evidence held until.*Case 18.*Case 17"))
        press(page, "Release the hold")
        expect(page.locator("dialog")).to_contain_text("This ends the hold.")
        check_layout(page, "release")
        press(page, "Release the hold")
        expect(page.locator("#dismiss")).to_be_visible()
    assert sqlite_bench.person(person).mark is None


def test_an_admin_adds_an_account_and_a_token(browser, served):
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/accounts", served.account("admin"))
        press(page, "Add an account")
        page.get_by_label("Name").fill("admin")
        page.get_by_label("New password").fill(PASSWORD)
        page.get_by_label("Password again").fill(PASSWORD)
        press(page, "Save")
        expect(page.get_by_role("alert")).to_have_text("That name is taken.")
        page.get_by_label("Name").fill("王伟")
        press(page, "Save")
        expect(page.locator("tbody tr")).to_have_count(2)
        press(page, "Make a token")
        page.get_by_label("What it is for").fill("Prometheus")
        press(page, "Save")
        token = page.get_by_label("Copy it now").input_value()
        check_layout(page, "accounts")
    reply = served.client().get("/api/site", headers={"Authorization": f"Bearer {token}"})
    assert reply.json()["account"] == {"name": "王伟", "role": "viewer", "version": 0}
