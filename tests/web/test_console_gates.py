"""The gates' page and a person's documents, in Chromium."""

import re
from dataclasses import replace

import pytest
from browsing import TABLET, check_layout, go_to, log_in, open_page, press
from gate_records import CAMERAS, Traveller, film, line, person_at, queue, record_of
from playwright.sync_api import expect
from synthetic import Bench

from facestream.times import MINUTE, SECOND


@pytest.fixture
def sqlite_bench(tmp_path):
    with Bench(tmp_path / "data", cameras=CAMERAS) as opened:
        yield opened


def find(page, document):
    page.get_by_label("Document number").fill(document)
    press(page, "Find")


def test_from_a_log_to_a_merge_a_tie_by_hand_and_an_erasure(browser, served, sqlite_bench, tmp_path):
    queued = queue(20)
    queued[4] = queued[4]._replace(arrives=queued[3].arrives + 12 * SECOND)
    in_a_hat = Traveller(99, queued[-1].arrives + MINUTE)
    film(sqlite_bench, [*queued[:4], *queued[5:], in_a_hat])
    lines = [*map(line, queued), replace(line(in_a_hat, queued[0].document), name="<b>Wang</b>")]
    rows = [f"{own.time:%F %T},7,入境,{own.document},{own.name}" for own in lines]
    (log := tmp_path / "log.csv").write_text("\n".join(["时间,闸机,方向,证件号码,姓名", *rows, "noon,7,,E1,"]))

    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/gates", served.account("officer"))
        press(page, "Import a log")
        page.locator("[type=file]").set_input_files(log)
        page.locator("dialog button.primary").click()
        expect(page.locator("dialog")).to_contain_text("Tied 20 · No face 1")
        expect(page.locator("dialog")).to_contain_text("row 23: The time is missing or cannot be read")
        check_layout(page, "gates-imported")
        press(page, "Close")
        expect(page.locator("tbody")).to_contain_text(re.compile(r"(19|20)[.5]* s ahead"))
        expect(page.locator(".gate-check")).to_contain_text("<b>Wang</b>")
        find(page, queued[4].document)
        expect(page.locator(".gate-record")).to_contain_text("No face")
        check_layout(page, "gates")

        press(page, "Tie")
        page.get_by_role("radio").last.check()
        check_layout(page, "gates-tie")
        press(page, "Tie")
        expect(page.locator(".gate-record")).to_contain_text("Tied by officer")
        press(page, "Erase these records")
        press(page, "Erase these records")
        expect(page.locator("#toast")).to_contain_text("Erased 1 record.")
        assert queued[4].document not in page.url

        go_to(page, f"people/{person_at(sqlite_bench, queued[0])}")
        expect(page.locator(".gate-card")).to_contain_text("One document with 2 faces")
        page.locator(".gate-card").scroll_into_view_if_needed()
        check_layout(page, "gates-card")
        press(page, "Compare and merge")
        page.locator("dialog button.primary").click()
        expect(page.locator(".gate-card .gate-record")).to_have_count(2)
        expect(page.locator(".gate-check")).to_have_count(0)


def test_two_officers_on_one_record_in_two_languages(browser, served, sqlite_bench):
    queued = queue(12)
    film(sqlite_bench, queued)
    sqlite_bench.gates.add(map(line, queued))
    person = person_at(sqlite_bench, queued[0])
    with open_page(browser) as wei, open_page(browser, TABLET, locale="zh-CN") as li:
        log_in(wei, f"{served.url}/#/people/{person}", served.account("officer"))
        log_in(li, f"{served.url}/#/gates/7", served.account("admin"))
        li.get_by_role("button", name="解除关联").first.click()
        press(wei, "Untie")
        press(wei, "Untie")
        expect(wei.locator(".gate-card")).to_contain_text("No gate record is tied")
        press(wei, "Tie a document")
        find(wei, queued[0].document)
        wei.get_by_role("radio").check()
        press(wei, "Tie")
        expect(wei.locator(".gate-card")).to_contain_text("Tied by officer")

        press(li, "解除关联")
        expect(li.get_by_role("alert")).to_contain_text("已有变动")
        press(li, "取消")
        expect(li.locator(".gate-record").first).to_contain_text("由 officer 关联")
        check_layout(li, "gates-day-zh")
        assert record_of(sqlite_bench, queued[0]).person == person

        go_to(li, "gates")
        press(li, "修改")
        li.locator("[name=offset]").fill("20")
        check_layout(li, "gates-change-zh")
        li.locator("dialog button.primary").click()
        expect(li.locator("tbody")).to_contain_text("手动填写")
