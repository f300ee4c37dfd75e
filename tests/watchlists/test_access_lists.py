"""Lists for doors, and listings' card numbers."""

import json
import re

import openpyxl
import pytest
from browsing import TABLET, check_layout, log_in, open_page, press
from correcting import hours
from filming import Shell
from playwright.sync_api import expect
from serving import Served
from synthetic import NOON, look

from facestream import FacestreamError
from facestream.watchlists import watcher
from facestream.watchlists.candidates import candidates_at
from facestream.watchlists.cards import card_number
from facestream.watchlists.editing import create_list
from facestream.watchlists.listings import ListKind


def make_access_list(bench):
    return create_list(bench.opened.session, bench.opened.client, "staff", ListKind.ACCESS)


def codes(result):
    return [[remark.code for remark in (*line.notes, *line.refusals)] for line in result.lines]


def test_an_access_list_raises_no_alert_exempts_nobody_and_is_never_loaded_by_the_writer(bench, monkeypatch):
    loaded = []
    index_class = watcher.ListIndex
    monkeypatch.setattr(watcher, "ListIndex", lambda *given: loaded.append(given[1]) or index_class(*given))
    staff = make_access_list(bench)
    bench.enlist("staff", "Wang", 0, look(1, like=0, cosine=0.8))
    bench.enlist("couriers", "Li", 2)
    bench.passes(0, *hours(0, 1, 2, 3, 4))
    assert ([(row.flagged, row.mark) for row in bench.report().people], bench.watchlists.alerts()) == (
        [(True, None)],
        [],
    )
    bench.watchlists.change("staff", "Wang", card=5)
    bench.watchlists.drop_photo("staff", "Wang", bench.watchlists.entries("staff")[0].photos[0])
    bench.watchlists.remove("staff", "Wang")
    assert loaded
    assert staff.id not in loaded


def test_somebody_who_is_on_an_access_list_twice_or_is_watched_is_pointed_out(sqlite_bench):
    make_access_list(sqlite_bench)
    sqlite_bench.enlist("couriers", "Li", 2)
    sqlite_bench.enlist("staff", "Wang", 0)
    result = sqlite_bench.enlist("staff", look(1, like=0, cosine=0.9), 2, 3, 3, each=True)
    assert [[other.name for other in one.duplicates] for one in result.enrolled] == [["Wang"], ["Li"], [], ["2"]]


@pytest.mark.parametrize("given", [12345, 12345.0, "12345.0", " 0012345 ", "\uff11\uff12345"])
def test_a_card_is_read_as_spreadsheets_write_it(given):
    assert card_number(given) == 12345


@pytest.mark.parametrize("given", ["", 0, -7, True, 12.5, "1.23E+11", "123,45678", "1_000", "0x1F", 2**53, "9" * 5000])
def test_anything_else_is_no_card(given):
    with pytest.raises(FacestreamError, match="decimal digits"):
        card_number(given)


def test_a_workbooks_cards_are_read_unless_they_may_be_rounded(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["姓名", "照片", "门禁卡号"])
    for card in (77, "0078", None, 1234567890123450, "1234567890123456", "lost"):
        book.active.append(["Wang", "staff.xlsx", card])
    book.save(tmp_path / "staff.xlsx")
    people = candidates_at(tmp_path / "staff.xlsx", "utf-8", None).people
    assert [one.card for one in people] == [77, 78, None, None, 1234567890123456, None]
    assert [cause.code for one in people for cause in one.refusals] == ["rounded_card", "bad_card"]


def test_a_card_is_in_the_history_but_not_in_the_audit_log_or_an_alert(bench):
    bench.enlist("couriers", "Wang", 0, card=7654321)
    bench.watchlists.change("couriers", "Wang", card="07654322")
    bench.passes(0, NOON)
    assert "765432" not in str(bench.watchlists.alerts()[0])
    with pytest.raises(FacestreamError, match="changed 'card' to 7654322"):
        bench.watchlists.change("couriers", "Wang", card=7654323, version=1)
    assert bench.watchlists.change("couriers", "Wang", reason="Tea").card == 7654322
    cleared = bench.watchlists.change("couriers", "Wang", clear_card=True)
    assert cleared.card is None
    assert [change.values.get("card", "-") for change in cleared.history] == ["7654321", "7654322", "-", None]
    assert "765432" not in str(bench.store.documents("audit"))


def test_an_import_changes_a_card_only_when_told_to(site, portraits, tmp_path):
    def imported(card, **options):
        (tmp_path / "staff.csv").write_text(f"Name,Photo,Card No.\nWang,{portraits}/s5/s5_0001.png,{card}")
        result = site.watchlists.add_all("staff", tmp_path / "staff.csv", access=True, **options)
        return codes(result)[0][1:], site.watchlists.entries("staff")[0].card

    assert imported("0041.0") == imported(41) == imported("", replace_terms=True) == ([], 41)
    assert imported(42) == (["card_kept"], 41)
    assert imported("n/a", replace_terms=True) == (["bad_card"], 41)
    assert imported(42, replace_terms=True) == (["card_replaced"], 42)
    site.watchlists.change("staff", "Wang", clear_card=True)
    assert imported(42) == (["card_not_added"], None)
    assert imported(42, replace_terms=True) == (["card_added"], 42)


@pytest.mark.doors
def test_the_commands_make_an_access_list_and_keep_its_cards(tmp_path, models, portraits):
    shell = Shell(tmp_path / "data", models)
    add = ("watchlist", "add", "staff", "Wang", portraits / "s5/s5_0001.png")
    assert "a list of people for doors" in shell(*add, "--access", "--card", "0041").stdout
    assert "is an access list, and cannot become an exemption list" in shell(*add, "--exempt", status=1).stderr
    assert "not both" in shell(*add, "--exempt", "--access", status=2).stderr
    assert "with card 42" in shell("watchlist", "change", "staff", "Wang", "--card", 42).stdout
    assert re.search(r"Card\b.*\b42\b", shell("watchlist", "list", "staff").stdout, re.DOTALL)
    shell("watchlist", "change", "staff", "Wang", "--clear-card")
    assert json.loads(shell("watchlist", "list", "staff", "--format", "json").stdout)[0]["card"] is None


@pytest.mark.doors
def test_an_officer_gives_changes_and_clears_a_card_in_the_console(browser, site, portraits):
    with Served(site) as served, open_page(browser, TABLET) as page:
        log_in(page, f"{served.url}/#/watchlists", served.account("officer"))
        press(page, "Make a list")
        page.get_by_label("The list's name").fill("Staff")
        page.get_by_label("Access list").check()
        press(page, "Save")
        press(page, "Add a person")
        page.get_by_label("Name", exact=True).fill("Wang Wei")
        page.locator("[type=file]").set_input_files(portraits / "s5/s5_0001.png")
        page.get_by_label("Card number").fill("12 A")
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("digits alone")
        page.get_by_label("Card number").fill("0012345")
        press(page, "Save")
        expect(page.locator("tbody tr")).to_contain_text("Card: 12345")
        check_layout(page, "access-list")
        for label, value, shown in (("Reason", "Cook", "CookCard: 12345"), ("Card number", "", "Cook(?!Card)")):
            press(page, "Change")
            page.get_by_label(label).fill(value)
            press(page, "Save")
            expect(page.locator("tbody tr")).to_contain_text(re.compile(shown))
        press(page, "Change")
        page.locator("summary").click()
        expect(page.locator(".revisions")).to_contain_text(re.compile("Card: none.*Card: 12345"))
        check_layout(page, "card-history")
    assert (site.watchlists.all()[0].kind, site.watchlists.entries("Staff")[0].card) == ("access", None)
