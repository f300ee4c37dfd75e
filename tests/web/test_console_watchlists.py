"""Watchlists, alerts, screening and verifying, in Chromium."""

import shutil

import cv2
from browsing import DESKTOP, TABLET, check_layout, log_in, open_page, press
from id_cards import id_card
from playwright.sync_api import expect
from serving import Served


def go(page, name):
    page.locator("#bar").get_by_role("link", name=name).click()


def test_from_a_new_list_to_an_alert_a_screening_and_a_document(browser, site, hall, faces, portraits, tmp_path):
    (folder := tmp_path / "list").mkdir()
    shutil.copy(portraits / "s6/s6_0010.png", folder / "li.png")
    shutil.copy(portraits / "s5/s5_0009.png", folder / "again.png")
    (folder / "list.csv").write_text("Name;Photo;Reason\n<b>Li</b>;li.png;tea\nWong;again.png;\nZhao;missing.png;")
    cv2.imwrite(str(tmp_path / "card.jpg"), id_card(faces["s5"][0], faces["s5"][0], 0))
    video = min(hall.glob("gate-b/*"))

    with Served(site) as served, open_page(browser) as page:
        log_in(page, f"{served.url}/#/watchlists", served.account("admin"))
        press(page, "Make a list")
        page.get_by_label("The list's name").fill("Couriers")
        press(page, "Save")
        press(page, "Add a person")
        page.get_by_label("Name", exact=True).fill("Wang Wei")
        page.get_by_label("Reason").fill("Case 17")
        page.locator("[type=file]").set_input_files(folder / "list.csv")
        press(page, "Save")
        expect(page.get_by_role("alert")).to_contain_text("list.csv: This file is damaged, or is not a photo")
        page.locator("[type=file]").set_input_files(portraits / "s5/s5_0010.png")
        press(page, "Save")
        expect(page.locator("tbody tr")).to_have_count(1)
        press(page, "Import a folder")
        page.locator("[type=file]").set_input_files(folder)
        check_layout(page, "import")
        press(page, "Import")
        expect(page.locator("dialog")).to_contain_text("Wong is a likely duplicate of Wang Wei")
        expect(page.locator("dialog")).to_contain_text("The photo missing.png is not in the folder")
        check_layout(page, "imported")
        press(page, "Close")
        page.locator("tr", has_text="Wong").get_by_role("button", name="Remove").click()
        press(page, "Remove")
        expect(page.locator("tbody tr strong")).to_have_text(["<b>Li</b>", "Wang Wei"])

        go(page, "Live")
        expect(page.locator(".empty")).to_be_visible()
        site.run(video)
        expect(page.locator(".alarm")).to_have_count(2)
        expect(page.locator(".tally")).to_have_text("2")
        check_layout(page, "alarms")
        page.locator(".alarm").first.click()
        expect(page.locator(".alert")).to_have_count(2)
        page.wait_for_function("[...document.querySelectorAll('.pair img')].filter((i) => i.naturalWidth).length == 4")
        page.set_viewport_size({"width": 390, "height": 844})
        assert page.locator(".pair img").first.bounding_box()["width"] > 120
        check_layout(page, "phone-alerts")
        for name, viewport in (("tablet-alerts", TABLET), ("alerts", DESKTOP)):
            page.set_viewport_size(viewport)
            check_layout(page, name)
        page.locator(".alert", has_text="Wang Wei").get_by_role("button", name="Same person").click()
        expect(page.locator(".alert")).to_have_count(1)
        page.locator(".alert a").click()
        press(page, "Add to a list")
        page.locator("dialog select").select_option(index=1)
        page.get_by_label("Name", exact=True).fill("<b>li</b>")
        press(page, "Save")
        expect(page.locator("#toast")).to_contain_text("Entries added: 0. Photos added: 1.")
        check_layout(page, "enrolled")

        go(page, "Screening")
        page.get_by_label("Video").set_input_files(video)
        press(page, "Screen")
        expect(page.locator("tbody tr strong")).to_have_text(["Wang Wei", "<b>Li</b>"])
        check_layout(page, "screening")
        go(page, "Screening")
        page.get_by_role("link", name=video.name).click()
        with page.expect_download() as download:
            page.get_by_role("link", name="WebVTT").click()
        assert download.value.path().read_text().startswith("WEBVTT")

        go(page, "Verify")
        expect(page.locator(".notice")).to_contain_text("does not test whether the live picture shows a live person")
        page.get_by_label("Choose the document").set_input_files(tmp_path / "card.jpg")
        for who, verdict in (("s22", "No match"), ("s5", "Match")):
            page.get_by_label("Choose the live picture").set_input_files(portraits / who / f"{who}_0003.png")
            expect(page.locator(".verdict h2")).to_have_text(verdict)
        check_layout(page, "verify")
        misnamed = {"name": "card.jpg", "mimeType": "image/jpeg", "buffer": b"no photo"}
        page.get_by_label("Choose the live picture").set_input_files(misnamed)
        expect(page.locator("main")).to_contain_text("Live (card.jpg): ")
    assert [(alert.entry.name, alert.reviewed_by) for alert in site.watchlists.alerts("confirmed")] == [
        ("Wang Wei", "admin")
    ]
