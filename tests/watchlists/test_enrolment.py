"""Enrolling real faces from photos, folders and spreadsheets."""

import json
import shutil
from datetime import date

import cv2
import numpy as np
import openpyxl
import pytest
from filming import Shell
from serving import Served

from facestream import FacestreamError
from facestream.sources.sheets import read_sheet
from facestream.watchlists.candidates import candidates_at

CLEAN = [("Wang Wei", ["a.png"], "tea, mostly", date(2031, 12, 3)), ("李娜", ["b.png", "c.png"], "", date(2031, 1, 25))]


def rows(text, encoding="utf-8", saved_in="utf-8", dates=None):
    return read_sheet(text.encode(saved_in), "list.csv", encoding, dates).rows


def plain(found):
    return [(row.name, row.photos, row.reason, row.fault or row.expires) for row in found]


@pytest.mark.parametrize(
    "text",
    [
        'name,photo,reason,expires\nWang Wei,a.png,"tea, mostly",2031-12-03\n李娜,b.png;c.png,,2031-01-25\n',
        "\ufeffsep=;\r\nCouriers, spring;;;\r\n\r\nNAME;Photo File;Reason ;Expiry date\r\n"
        ' Wang Wei ;a.png;tea, mostly;03.12.2031\r\n;;;\r\n李娜;"b.png, c.png";;25.1.2031',
        "\tValid until\tPhoto 1\tPhoto 2\tFull name\treason\n"
        "\t12/3/2031 0:00\ta.png\t\tWang Wei\ttea, mostly\n\t1/25/2031\tb.png\tc.png\t李娜",
        "姓名|照片|原因|有效期至\rWang Wei|a.png|tea, mostly|2031年12月3日\r"
        "姓名|照片|原因|有效期至\r李娜|b.png\uff1bc.png||2031/1/25\r",
        "name, photo, reason, expires (date)\n"
        'Wang Wei, a.png, "tea, mostly", 3-Dec-31\n李娜, b.png|c.png, , "January 25, 2031"',
        'name,photo,reason,expires\nWang Wei,a.png,"tea, mostly",20311203\n李娜,b.png;c.png,,47873\n',
    ],
)
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(text):
    assert plain(rows(text)) == CLEAN
    assert plain(rows(text.lstrip("\ufeff"), saved_in="utf-16")) == CLEAN


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["How to fill this in"])
    sheet = book.create_sheet()
    for row in (
        ["Couriers"],
        [],
        ["No.", "Name", "Photos", "Reason", "Expires"],
        [1, "Wang Wei", "a.png", "tea, mostly", date(2031, 12, 3)],
        [],
        [2, "李娜", "b.png\nc.png", None, "25/01/2031"],
    ):
        sheet.append(row)
    book.save(tmp_path / "list.xlsx")
    found = read_sheet((tmp_path / "list.xlsx").read_bytes(), "LIST.XLSX")
    assert (plain(found.rows), [row.number for row in found.rows], found.ignored, found.passed_over) == (
        CLEAN,
        [4, 6],
        ["No."],
        ["Sheet"],
    )


def test_nothing_is_guessed():
    sheet = (
        "name,photo,expires\nA,a.png,01/02/2031\nB,b.png,05/05/2031\nC,c.png,March 2031\nD,d.png,2031-02-30\nE,e,f,g"
    )
    faults = [str(row.fault or row.expires) for row in rows(sheet)]
    causes = ["day or month first", "2031-05-05", "not a whole date", "not a whole date", "more cells"]
    assert [cause in fault for cause, fault in zip(causes, faults, strict=True)] == [True] * 5
    assert [row.fault.code for row in rows(sheet) if row.fault] == [
        "unclear_date",
        "bad_date",
        "bad_date",
        "extra_cells",
    ]
    assert rows(sheet, dates="dmy")[0].expires == date(2031, 2, 1)
    with pytest.raises(FacestreamError, match="--encoding"):
        rows("姓名,照片\n李娜,b.png", saved_in="gbk")
    assert rows("姓名,照片\n李娜,b.png", "gb18030", "gbk")[0].name == "李娜"
    with pytest.raises(FacestreamError, match="headings 'name' and 'photo'"):
        rows("Wang,a.png")
    assert "begin or end with its year" in str(rows("name,photo,expires\nA,a.png,28-06-30")[0].fault)
    assert rows("name,photo,expires\nA,a.png,28年12月31日")[0].expires == date(2028, 12, 31)
    with pytest.raises(FacestreamError, match="row 2 has a quote that is never closed"):
        rows('name,photo,reason\nA,a.png,"courier\nB,b.png,\n')
    with pytest.raises(FacestreamError, match="not an xlsx"):
        read_sheet(b"name,photo", "list.xlsx")


def test_a_sheets_photos_are_found_as_windows_would_but_never_another_persons(tmp_path):
    for name in ("Photos/a.JPG", "wang/1.jpg", "li/1.jpg", "b.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    cells = ["photos\\A.jpg", "C:\\x\\wang\\1.jpg", "a.jpg", "zhao/b.jpg", "C:\\x\\zhao\\b.jpg", "备注" * 50]
    (tmp_path / "list.csv").write_text("name,photo\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    found = candidates_at(tmp_path / "list.csv", "utf-8", None)
    assert [own.photos for own in found.people[:2]] == [[tmp_path / "Photos/a.JPG"], [tmp_path / "wang/1.jpg"]]
    assert [(own.place.row, own.photos, own.refusals[0].code) for own in found.people[2:]] == [
        (row, [], "missing_photo") for row in range(4, 8)
    ]


def test_a_folder_a_person_with_photos_that_will_not_do(portraits, hall, models, tmp_path):
    folder, shell = tmp_path / "名单", Shell(tmp_path / "data", models)
    photo = {who: cv2.imread(str(portraits / who / f"{who}_0010.png")) for who in ("s5", "s6", "s12", "s22")}
    for name, pixels in {
        "王 伟/front.png": photo["s5"],
        "王 伟/side.PNG": cv2.imread(str(portraits / "s5/s5_0009.png")),
        "王 伟/stranger.png": photo["s22"],
        "Wang again.png": cv2.imread(str(portraits / "s5/s5_0008.png")),
        "Two/both.png": np.hstack([photo["s6"], photo["s12"]]),
        "Nobody/wall.png": np.full((200, 200, 3), 128, np.uint8),
        "Tiny/small.png": cv2.resize(photo["s12"], None, fx=0.36, fy=0.36),
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(cv2.imencode(".png", pixels)[1])
    (folder / "Two/Thumbs.db").write_text("x")

    said = shell("watchlist", "import", "couriers", folder, "--reason", "Case 17", status=1)
    for name, cause in (
        ("both", "it shows 2 faces"),
        ("wall", "no face found"),
        ("small", "the face is too small"),
        ("stranger", "it does not look like"),
    ):
        assert f"{name}.png: {cause}" in said.stderr
    assert "is a likely duplicate of Wang again" in said.stdout + said.stderr
    assert "Added 2 entries and 3 photos" in said.stdout
    shell("watchlist", "remove", "couriers", "wang again")
    (entry,) = json.loads(shell("watchlist", "list", "couriers", "--format", "json").stdout)
    assert (entry["name"], entry["reason"], len(entry["photos"]), bool(entry["added_by"])) == (
        "王 伟",
        "Case 17",
        2,
        True,
    )

    shell("run", hall)
    alerts = json.loads(shell("watchlist", "alerts", "--format", "json").stdout)
    assert [(alert["entry"]["name"], alert["person"]) for alert in alerts] == [
        ("王 伟", shell.report()[0]["person"])
    ] * 6
    assert "is confirmed" in shell("watchlist", "review", alerts[0]["id"], "confirmed").stdout
    shell("watchlist", "add", "staff", "Wang", portraits / "s5/s5_0007.png", "--exempt")
    assert [row["flagged"] for row in shell.report()] == [False] * 3


def test_a_sheet_is_imported_twice_to_no_effect_and_an_upload_names_no_file_of_the_server(site, portraits, tmp_path):
    shutil.copy(portraits / "s5/s5_0001.png", tmp_path / "a.png")
    sheet = f"name,photo,expires\nWang,a.png,\nLi,{portraits / 's6/s6_0001.png'},\nOld,a.png,2020-01-01\n,a.png,"
    (tmp_path / "list.csv").write_text(sheet)
    for added in (1, 0):
        result = site.watchlists.add_all("couriers", tmp_path / "list.csv")
        assert [(own.name, own.photos_added) for own in result.enrolled] == [("Wang", added), ("Li", added)]
        assert [(own.source, own.code) for own in result.refused] == [
            ("row 4 (Old)", "bad_until"),
            ("row 5", "no_name"),
        ]
    with Served(site) as served:
        client = served.api("officer")
        client.post("/api/watchlists", json={"name": "uploaded"}).raise_for_status()
        files = [("files", (name, (tmp_path / name).read_bytes())) for name in ("list.csv", "a.png")]
        result = client.post("/api/watchlists/uploaded/import", files=files).json()
    assert ([own["name"] for own in result["enrolled"]], result["refused"][0]["code"]) == (["Wang"], "missing_photo")
