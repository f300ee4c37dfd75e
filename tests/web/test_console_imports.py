"""Importing, and correcting a listing, in Chromium."""

import re
import shutil

from browsing import TABLET, check_layout, log_in, open_page, press
from playwright.sync_api import expect
from serving import Served
from synthetic import look

PHONE = {"width": 390, "height": 844}


def check_narrow_layouts(page, name):
    for device, viewport in (("tablet", TABLET), ("phone", PHONE)):
        page.set_viewport_size(viewport)
        check_layout(page, f"zh-{device}-{name}")


def test_two_officers_correct_one_listing_at_once(browser, served, sqlite_bench):
    sqlite_bench.enlist("couriers", "Wnag", 0, *(look(n, like=0, cosine=0.8) for n in (1, 2)), reason="Phones")
    (before,) = sqlite_bench.watchlists.entries("couriers")
    address = f"{served.url}/#/watchlists/{sqlite_bench.watchlists.all()[0].id}"
    with open_page(browser) as wei, open_page(browser) as li:
        for page, role in ((wei, "officer"), (li, "admin")):
            log_in(page, address, served.account(role))
            press(page, "Change")
        li.get_by_label("Name", exact=True).fill("Wang")
        press(li, "Save")
        expect(li.locator("tbody strong")).to_have_text("Wang")
        # Wei's form still has the old name, which must not come back.
        wei.get_by_label("Reason").fill("Gold")
        press(wei, "Save")
        expect(wei.locator("dialog .revisions")).to_contain_text(re.compile("admin.*Name: Wang"))
        press(wei, "Save")
        expect(wei.locator("tbody tr")).to_contain_text(re.compile("Wang.*Gold"))

        li.reload()
        for page in (wei, li):
            press(page, "Drop a photo")
            page.get_by_label("Photo 2").check()
        press(li, "Drop the photo")
        expect(li.locator("tbody img")).to_have_count(2)
        press(wei, "Drop the photo")
        expect(wei.locator("dialog .revisions")).to_contain_text(re.compile("admin.*Dropped a photo"))
        # Going ahead does not drop the photo that is second now.
        press(wei, "Drop the photo")
        expect(wei.locator("dialog .problem")).to_contain_text("dropped already")
    (after,) = sqlite_bench.watchlists.entries("couriers")
    assert (after.name, after.reason, after.photos) == ("Wang", "Gold", before.photos[::2])
    assert [change.by for change in after.history[1:]] == ["admin", "officer", "admin"]


def test_an_import_tells_of_everyone_in_chinese_on_a_tablet_and_a_phone(browser, site, portraits, tmp_path):
    (folder := tmp_path / "list").mkdir()
    for name, photo in {"a": "s5/s5_0001", "b": "s5/s5_0002", "c": "s6/s6_0001", "d": "s12/s12_0001"}.items():
        shutil.copy(portraits / f"{photo}.png", folder / f"{name}.png")
    (folder / "bad.png").write_text("x")
    (folder / "stray.csv").write_text("1,2")
    rows = ["王伟,a.png,手机,", "王伟,b.png,奶粉,", "李娜,c.png,黄金,", "赵磊,bad.png,,", "孙丽,d.png,,01/02/2031"]
    (folder / "list.csv").write_text("\n".join(["姓名,照片,原因,到期日期", *rows]))
    site.watchlists.add("水客", "李娜", folder / "c.png", reason="烟草")

    with Served(site) as served, open_page(browser, TABLET, locale="zh-CN") as page:
        log_in(page, f"{served.url}/#/watchlists/{site.watchlists.all()[0].id}", served.account("officer"))
        press(page, "导入文件夹")
        page.locator("[type=file]").set_input_files(folder)
        check_narrow_layouts(page, "import")
        press(page, "导入")
        expect(page.locator(".outcomes li")).to_have_text(
            [
                re.compile(text)
                for text in (
                    "stray.csv 既不是照片",
                    "已并入王伟第 3 行.*与第 2 行为同一人.*保留原有原因“手机”",
                    "无变化李娜第 4 行.*保留原有原因“烟草”",
                    "未能登记赵磊第 5 行bad.png.文件已损坏",
                    "未能登记孙丽第 6 行“01/02/2031”有两种读法",
                    "已添加王伟第 2 行",
                )
            ]
        )
        check_narrow_layouts(page, "imported")
        press(page, "关闭")
        check_narrow_layouts(page, "listings")
        press(page, "删除照片")
        page.get_by_label("第 1 张照片").check()
        check_narrow_layouts(page, "drop-photo")
        press(page, "取消")

        press(page, "导入文件夹")
        page.locator("[type=file]").set_input_files(folder)
        page.get_by_label("替换名单中已有人员的原因、到期日期和卡号").check()
        press(page, "导入")
        expect(page.locator(".outcomes")).to_contain_text("原因已由“烟草”改为“黄金”")
        press(page, "关闭")
        page.locator("tr", has_text="李娜").get_by_role("button", name="修改").click()
        page.locator("dialog summary").click()
        check_narrow_layouts(page, "change")
