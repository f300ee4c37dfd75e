"""A case in the console: in Chromium, and the roles of its routes."""

import io
import json
import re
import zipfile

import pytest
from browsing import TABLET, check_layout, log_in, open_page, press
from correcting import hours, ids, with_a_wrong_visit
from playwright.sync_api import expect
from serving import read
from synthetic import face, seen

MARKUP = "<img src=x onerror=alert(1)>海关"


def test_only_officers_reach_cases(served, sqlite_bench):
    record = with_a_wrong_visit(sqlite_bench)
    path = f"/api/people/{record.person}"
    calls = {
        ("GET", "/api/cases"): (None, 200),
        ("POST", "/api/cases/find"): ({"find": "E1234567"}, 200),
        ("POST", f"{path}/notes"): ({"text": "Stopped", "outcome": "warned"}, 201),
        ("POST", f"{path}/unhold"): ({"visits": [record.visits[0].id]}, 409),
        ("GET", f"{path}/case.zip"): (None, 200),
    }
    clients = served.client(), served.api("viewer"), served.api("officer")
    for (method, address), (body, status) in calls.items():
        assert [client.request(method, address, json=body).status_code for client in clients] == [401, 403, status]

    officer = clients[-1]
    assert [note["by"] for note in read(officer, path)["notes"]] == ["officer"]
    for body in ({}, {"text": " "}, {"outcome": "hanged"}, {"text": "x" * 2001}):
        assert officer.post(f"{path}/notes", json=body).status_code == 422
    assert officer.get("/api/people/nobody/case.zip").json()["code"] == "no_person"
    archive = zipfile.ZipFile(io.BytesIO(officer.get(f"{path}/case.zip").content))
    assert json.loads(archive.read("case.json"))["made_by"] == "officer"


def test_from_stopping_somebody_unflagged_to_their_case_file_after_the_retention(browser, served, sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1))
    (person,) = ids(bench)
    with open_page(browser) as page:
        log_in(page, f"{served.url}/#/people/{person}", served.account("officer"))
        press(page, "Add a note")
        page.locator("[name=note]").fill(MARKUP)
        page.get_by_label("Outcome").select_option("seized")
        # A colleague's note and mark are no reason to refuse this one.
        bench.mark(person, "staff", note="A colleague's")
        check_layout(page, "note")
        press(page, "Save")
        expect(page.locator(".notes li")).to_have_text(
            [re.compile(f"Goods seized{re.escape(MARKUP)}"), re.compile("'s$")]
        )

        press(page, "Confirm or hold")
        page.locator("[name=until]").fill("2025-06-30")
        press(page, "Confirm")
        expect(page.locator(".mark")).to_contain_text("The hold covers 2 of 2 visits")
        bench.wait(0.01)
        bench.passes(0, *hours(30))
        press(page, "Refresh")
        expect(page.locator(".visit .in-hold")).to_have_count(3)
        expect(page.locator(".crossing").last).to_contain_text("Since the confirmation")

    bench.wait(20)
    bench.sweep()
    with open_page(browser, TABLET) as page:
        log_in(page, f"{served.url}/#/cases", "officer")
        for text, rows in (("E1234567", 0), (person.upper(), 1)):
            page.locator("#find-case").fill(text)
            press(page, "Find")
            expect(page.locator("tr.case")).to_have_count(rows)
        check_layout(page, "cases")
        page.locator(".who").click()
        expect(page.locator("h1")).to_have_text("3 crossings, 3 Mar 2025 to 4 Mar 2025")

        page.locator(".crossing").last.locator("input").check()
        press(page, "Take out of the hold")
        check_layout(page, "unhold")
        press(page, "Delete for good")
        expect(page.locator("h1")).to_have_text("2 crossings on 3 Mar 2025")
        with page.expect_download() as download:
            page.locator("#case-file").click()
        expect(page.locator("#toast")).to_contain_text("2 visits have no whole frame")
        assert download.value.suggested_filename == f"case-{person}.zip"
        printed = zipfile.ZipFile(download.value.path()).read("record.html").decode()

        page.goto("about:blank")
        page.set_content(printed)
        expect(page.locator(".note").last).to_have_text(MARKUP)
        assert page.locator("img[src=x], script").count() == 0


@pytest.mark.parametrize(("locale", "day"), [("en-GB", "3 Mar 2025"), ("zh-CN", "2025年3月3日")])
def test_the_printed_record_has_every_crossing_and_note(browser, served, sqlite_bench, locale, day):
    sqlite_bench.feed(*(seen(face(0, time), camera="hall " * 20) for time in hours(*range(60))))
    sqlite_bench.mark(*ids(sqlite_bench), "confirmed", until="2025-06-01", note="备注 " * 600 + "end")
    with open_page(browser, locale=locale) as page:
        log_in(page, f"{served.url}/#/people/{ids(sqlite_bench)[0]}/record", served.account("officer"))
        expect(page.locator(".sheet .visit")).to_have_count(60)
        expect(page.locator(".crossing h3").first).to_contain_text(f"{day} 12:00:00 UTC")
        expect(page.locator(".rules-met")).to_contain_text(re.compile(f"(?=.*(frequent|频繁过关)).*{day} 16:00:00"))
        expect(page.locator(".notes .note")).to_contain_text("end")
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="A4"))) > 1
