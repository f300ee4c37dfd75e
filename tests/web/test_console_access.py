"""Logins, roles and printing, in Chromium."""

import re

from browsing import PHONE, TABLET, check_layout, go_to, log_in, open_page, press
from correcting import hours, with_a_wrong_visit
from playwright.sync_api import expect
from serving import PASSWORD, read


def check_small_screens(page, name):
    for size, viewport in (("tablet", TABLET), ("phone", PHONE)):
        page.set_viewport_size(viewport)
        check_layout(page, f"{size}-{name}")


def on_paper(page):
    """Prints as the browser's own Print does. Returns the text that goes on paper."""
    page.pdf()
    page.emulate_media(media="print")
    text = page.inner_text("body")
    page.emulate_media(media="null")
    return text


def prints(served):
    entries = read(served.api("admin"), "/api/audit")["entries"]
    return [(entry["account"], entry["people"]) for entry in entries if entry["action"] == "print"]


def test_a_logout_that_fails_says_so_and_one_that_works_reaches_every_tab(browser, served):
    with open_page(browser, locale="zh-CN") as page:
        log_in(page, served.url, served.account("officer"))
        other_tab = page.context.new_page()
        other_tab.goto(served.url)
        page.route("**/logout", lambda route: route.abort(), times=1)
        page.locator("#bar .account").click()
        page.get_by_role("button", name="退出登录").click()
        expect(page.locator("dialog")).to_contain_text("您仍以 officer 的身份登录")
        check_small_screens(page, "logout-failed")
        press(page, "重试")
        for tab in (page, other_tab):
            expect(tab).to_have_url(re.compile("/login"))


def test_a_tab_follows_a_login_in_another(browser, served, sqlite_bench):
    person = with_a_wrong_visit(sqlite_bench).person
    with open_page(browser, locale="zh-CN") as page:
        log_in(page, f"{served.url}/#/people/{person}", served.account("officer"))
        page.locator("#add-note").click()
        other_tab = page.context.new_page()
        log_in(other_tab, f"{served.url}/login", served.account("viewer"))
        expect(page.locator("#bar .account")).to_have_text("viewer")
        expect(page.locator("#toast")).to_contain_text("已变为 viewer")
        expect(page.locator("dialog, #erase")).to_have_count(0)
        check_small_screens(page, "other-login")

        # Only the name differs, and the page stays the same.
        served.api("admin").post("/api/accounts", json={"name": "li", "role": "viewer", "password": PASSWORD})
        log_in(other_tab, f"{served.url}/login", "li")
        expect(page.locator("#bar .account")).to_have_text("li")


def test_the_browsers_print_gives_a_viewer_nobody(browser, served, sqlite_bench):
    person = with_a_wrong_visit(sqlite_bench).person
    with open_page(browser) as page:
        log_in(page, served.url, served.account("viewer"))
        for address in (f"people/{person}", "people?show=everyone"):
            go_to(page, address)
            page.reload()
            expect(page.locator("main")).to_contain_text(person)
            assert on_paper(page) == "Your role cannot print this page. Ask an officer."
        go_to(page, "totals")
        expect(page.locator("h1")).to_have_text("Totals")
        assert "Totals" in on_paper(page)
    assert prints(served) == []


def test_an_officers_print_is_logged_or_else_not_made(browser, served, sqlite_bench):
    person = with_a_wrong_visit(sqlite_bench).person
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/people?show=everyone", served.account("officer"))
        expect(page.locator("main")).to_contain_text(person)
        assert person in on_paper(page)
        go_to(page, f"people/{person}")
        expect(page.locator("#erase")).to_be_visible()
        assert person in on_paper(page)
        assert prints(served) == [("officer", [person])] * 2

        page.context.set_offline(True)
        assert on_paper(page).startswith("This page was not printed. The server cannot be reached.")
        page.context.set_offline(False)
        go_to(page, f"people/{person}/record")
        expect(page.locator(".sheet")).to_be_visible()
        sqlite_bench.erase(person)
        assert on_paper(page).startswith("This page was not printed.")


def test_a_reviewer_reviews_alerts_and_can_search_but_not_correct(browser, served, sqlite_bench):
    sqlite_bench.enlist("couriers", "Zhao", 9)
    sqlite_bench.passes(9, *hours(8))
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/alerts", served.account("reviewer"))
        page.locator(".alert a").click()
        expect(page.locator(".identity")).to_be_visible()
        expect(page.locator("main button")).to_have_count(0)
        page.locator("#bar").get_by_role("link", name="Search").click()
        expect(page.locator("[type=file]")).to_have_count(1)
        page.locator("#bar").get_by_role("link", name="Alerts").click()
        press(page, "Same person")
        expect(page.locator(".empty")).to_contain_text("No alert is waiting")
    assert [alert.reviewed_by for alert in sqlite_bench.watchlists.alerts("confirmed")] == ["reviewer"]


def test_an_admin_sees_what_a_new_role_and_password_do_to_tokens(browser, served):
    served.token("viewer")
    with open_page(browser, locale="zh-CN") as page:
        log_in(page, f"{served.url}/#/accounts", served.account("admin"))
        account, token = (page.locator("table").nth(n).locator("tr", has_text="viewer") for n in (0, 1))
        account.get_by_role("button", name="更改角色").click()
        page.locator("dialog select").select_option(label="核查员")
        check_small_screens(page, "role")
        press(page, "保存")
        expect(account).to_contain_text("核查员")
        expect(token).to_contain_text("查看员")
        check_small_screens(page, "accounts")
        account.get_by_role("button", name="设置密码").click()
        expect(page.locator("dialog")).to_contain_text("全部 API 令牌都将失效")
        for name in ("password", "again"):
            page.fill(f"[name={name}]", PASSWORD)
        check_small_screens(page, "password")
        press(page, "保存")
        expect(page.locator("table")).to_have_count(1)
