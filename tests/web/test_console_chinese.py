"""Every page and dialog in Chinese, on a tablet and on a phone. Whatever a user wrote here is Chinese too."""

import re

import pytest
from browsing import PHONE, TABLET, check_layout, go_to, log_in, open_page, press
from correcting import hours, ids, passes_in_pictures
from playwright.sync_api import expect
from serving import PASSWORD, Served
from synthetic import Bench, look

from facestream import FacestreamError
from facestream.accounts import accounts
from facestream.gates.passages import LogLine
from facestream.session.session import Actor
from facestream.writer.cameras import Followed, note_states

CAMERAS = [{"name": "入境一", "direction": "in", "gate": "7"}, {"name": "出境一", "direction": "out"}]
# The product's and the site's names, formats, the other language's name, and commands that an admin is to run.
NOT_TRANSLATED = "facestream[ a-z]*|default|English|Python|CSV|UTC|API"
PAGES = [
    *("live", "alerts", "morning?day=2025-03-03", "people", "people?show=everyone", "cases", "gates", "gates/7"),
    *("search", "watchlists", "screening", "verify", "totals", "cameras", "audit", "accounts", "people/nobody"),
]
DIALOGS = ["hold", "add-note", "enrol", "erase"]


@pytest.fixture
def hall(tmp_path, faces):
    with Bench(tmp_path / "data", now="2025-03-04T09:00:00", cameras=CAMERAS, flag_visits=3) as bench:
        bench._opened = bench.opened = bench.opened.acting_as(Actor("李娜", "local"))
        accounts.add_account(bench.opened.session, "王伟", accounts.Role.ADMIN, PASSWORD)
        bench.enlist("水客名单", "赵强", 2, reason="多次携带手机")
        passes_in_pictures(bench, 0, hours(-48, -24, 0), faces["s5"], camera="入境一")
        passes_in_pictures(bench, 0, hours(-20), faces["s5"], camera="出境一")
        passes_in_pictures(bench, look(1, like=0, cosine=0.35), hours(4), faces["s6"], camera="入境一")
        passes_in_pictures(bench, 2, hours(5), faces["s10"], camera="出境一")
        person = ids(bench)[0]
        bench.gates.add(LogLine("2025-03-03T12:00:01Z", "7", "48000001"))
        bench.split(person, bench.person(person).visits[-1].id)
        bench.undo(person)
        bench.mark(person, "confirmed", until="2025-06-30", note="每次都带同一个包")
        bench.cases.note(person, "查获六部手机", outcome="seized")
        with pytest.raises(FacestreamError):
            bench.mark(person, "staff")
        bench.set_retention(40)
        note_states(bench.store, {"出境一": Followed("it refused the login", 0, bench.now, "camera_login")})
        yield bench, person


def check(page, name):
    expect(page.locator("main .loading, main[aria-busy]")).to_have_count(0)
    # Ids have digits in them, or lie in an element of their own.
    text = re.sub(rf"\b\w*\d\w*\b|{NOT_TRANSLATED}", "", page.inner_text("body"), flags=re.ASCII)
    assert re.findall("[A-Za-z]{3,}", text) == [], name
    for device, viewport in (("tablet", TABLET), ("phone", PHONE)):
        page.set_viewport_size(viewport)
        check_layout(page, f"zh-{device}-{re.sub('[^a-z]+', '-', name)}")


def test_every_page_and_dialog_is_chinese_and_fits(browser, hall):
    bench, person = hall
    with Served(bench) as served, open_page(browser, locale="zh-CN") as page:
        page.goto(served.url)
        check(page, "login")
        log_in(page, served.url, "王伟")
        named = {"listings": f"watchlists/{bench.watchlists.all()[0].id}", "record": f"people/{person}/record"}
        for name, address in {**{page: page for page in PAGES}, **named, "person": f"people/{person}"}.items():
            go_to(page, address)
            expect(page.locator("main :is(h1, h2)").first).to_be_visible()
            check(page, name)
        for opener in (*(f"#{name}" for name in DIALOGS), ".near-misses .match button:last-child"):
            page.locator(opener).first.click()
            expect(page.locator("dialog")).to_be_visible()
            check(page, f"dialog{opener}")
            press(page, "取消")


def test_refusals_are_chinese(browser, hall):
    bench, _ = hall
    rows = ["2025-03-03 12:00,7,48000002,", "昨天 12:00:05,7,48000003,", "2025-03-03 12:00:09,7,4.8E+7,"]
    rows += ["2025-03-03 12:00:12,7,48000004,上", "2025-03-03 12:00:15,7,48000005,"]
    log = {
        "name": "闸机.csv",
        "mimeType": "text/csv",
        "buffer": "\n".join(["time,gate,document,direction", *rows]).encode(),
    }
    with Served(bench) as served, open_page(browser, locale="zh-CN") as page:
        log_in(page, f"{served.url}/#/gates", "王伟")
        page.locator("main .heading button").click()
        page.locator("[type=file]").set_input_files(log)
        press(page, "导入")
        expect(page.locator("dialog li.problem")).to_contain_text(["缺少秒数", "日期", "证件号码", "方向"])
        check(page, "gate-refusals")
        for address, cause in {
            "people?day=2025-02-30": "日期不是有效的日期",
            "people?rule=无": "规则",
            "screening/x": "一小时",
            "people/a%2Fb": "不存在",
        }.items():
            go_to(page, address)
            expect(page.locator("main .empty")).to_contain_text(cause)
            check(page, "refused")
