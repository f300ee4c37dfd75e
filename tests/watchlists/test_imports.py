"""An import gives one line for each person, and loses and replaces nothing unasked."""

import json
import string
from datetime import date
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pytest
from filming import Shell
from id_cards import id_card
from serving import Served

from facestream.watchlists.outcomes import WORDS, LineOutcome
from facestream.words import words_in

PDF = b"%PDF-1.4\n"


@pytest.fixture
def folder_of(tmp_path, portraits):
    """Makes a folder from paths and contents. Text such as 's5/1' stands for a portrait."""

    def make(files):
        for name, content in files.items():
            path = tmp_path / "list" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                path.write_bytes(content)
            else:
                who, number = content.split("/")
                path.write_bytes((portraits / who / f"{who}_{int(number):04}.png").read_bytes())
        return tmp_path / "list"

    return make


def told(result):
    return [
        (str(line.place), line.name, line.outcome, [remark.code for remark in (*line.notes, *line.refusals)])
        for line in result.lines
    ]


def terms(site):
    return [(entry.name, entry.reason, entry.expires.date()) for entry in site.watchlists.entries("couriers")]


def upload(client, folder):
    files = [
        ("files", (str(path.relative_to(folder)), path.read_bytes())) for path in folder.rglob("*") if path.is_file()
    ]
    return client.post("/api/watchlists/uploaded/import", files=files).raise_for_status().json()


def test_every_folder_and_file_is_accounted_for_on_disk_and_uploaded(site, folder_of):
    folder = folder_of(
        {
            "January/Li/1.png": "s6/1",
            "February/Zhou.png": "s13/1",
            "February/Zhou 2.png": "s13/2",
            "February/Sun/1.png": "s14/1",
            "No suffix/photo": "s12/1",
            "Only a PDF/passport.pdf": PDF,
            "Wang/1.png": "s5/1",
            "Wang/old/2.png": "s5/2",
            "Wang/report.pdf": PDF,
            "Wang/Thumbs.db": b"x",
            "wang.png": "s5/3",
            "Zhao.pdf": PDF,
            "takings.csv": b"day,sum\n1,2\n",
        }
    )
    (folder / "Empty").mkdir()
    result = site.watchlists.add_all("couriers", folder)
    assert told(result) == [
        ("Empty", "Empty", "refused", ["empty_folder"]),
        ("February", "February", "refused", ["mixed"]),
        ("January/Li", "Li", "refused", ["too_deep"]),
        ("No suffix", "No suffix", "added", []),
        ("Only a PDF", "Only a PDF", "refused", ["not_a_photo"]),
        ("Wang", "Wang", "added", []),
        ("Zhao.pdf", "Zhao", "refused", ["not_a_photo"]),
        ("wang.png", "wang", "joined", ["same_as_path"]),
    ]
    assert [Path(note.values["name"]).name for note in result.notes] == ["takings.csv", "report.pdf"]
    assert [(own.name, len(own.photos)) for own in site.watchlists.entries("couriers")] == [
        ("No suffix", 1),
        ("Wang", 3),
    ]

    site.watchlists.delete("couriers")
    with Served(site) as served:
        client = served.api("officer")
        client.post("/api/watchlists", json={"name": "uploaded"}).raise_for_status()
        answer = upload(client, folder)
    # A browser sends no empty folder.
    assert [(line["name"], line["outcome"]) for line in answer["lines"]] == [line[1:3] for line in told(result)[1:]]
    assert answer["notes"][0]["values"] == {"name": "takings.csv"}


@pytest.mark.parametrize(
    ("sheets", "code"),
    [
        ({"list.csv": b"nom,fichier\nWang,a.png"}, "no_headings"),
        ({"list.csv": "姓名,照片\n王伟,a.png".encode("gbk")}, "bad_encoding"),
        ({"list.xlsx": b"damaged"}, "not_a_sheet"),
        ({"list.csv": b"name,photo\nWang,a.png", "old.csv": b"name,photo\nLi,a.png"}, "several_sheets"),
    ],
)
def test_nobody_is_named_after_a_file_because_the_list_cannot_be_read(site, folder_of, sheets, code):
    result = site.watchlists.add_all("couriers", folder_of({"a.png": "s5/1", **sheets}))
    name = next(iter(sheets))
    assert (told(result), terms(site)) == ([(name, name, "refused", [code])], [])


def test_an_empty_folder_is_named_and_a_whole_path_names_a_photo_in_the_folder(site, folder_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list").mkdir()
    assert told(site.watchlists.add_all("couriers", "list")) == [("list", "list", "refused", ["empty_folder"])]
    folder_of({"a.png": "s5/1", "list.csv": f"name,photo\nWang,{tmp_path}/list/a.png".encode()})
    assert told(site.watchlists.add_all("couriers", "list")) == [("row 2", "Wang", "added", [])]


def test_every_row_of_every_worksheet_has_a_line(site, folder_of):
    photos = {"a.png": "s5/1", "b.png": "s5/2", "c.png": "s6/1", "d.png": "s12/1", "unnamed.png": "s13/1"}
    folder = folder_of({**photos, "bad.png": b"x", "stray.csv": b"1,2"})
    book = openpyxl.Workbook()
    for title, rows in {
        "March": [["Wang", "a.png;bad.png"], ["Zhao", "bad.png"], ["Sun", None], ["Qian", "d.png", "soon"]],
        "April": [["WANG", "b.png"], ["Li", "c.png"]],
        "Struck off": [["Zhou", "d.png"]],
    }.items():
        sheet = book.create_sheet(title)
        for row in (["name", "photo", "expires"], *rows):
            sheet.append(row)
    book["Struck off"].sheet_state = "hidden"
    book.save(folder / "list.xlsx")

    result = site.watchlists.add_all("couriers", folder)
    assert told(result) == [
        ("March, row 2", "Wang", "added", ["not_a_photo"]),
        ("March, row 3", "Zhao", "refused", ["not_a_photo"]),
        ("March, row 4", "Sun", "refused", ["no_photo"]),
        ("March, row 5", "Qian", "refused", ["bad_date"]),
        ("April, row 2", "WANG", "joined", ["same_as_worksheet_row"]),
        ("April, row 3", "Li", "added", []),
        ("unnamed.png", "unnamed.png", "refused", ["not_in_sheet"]),
    ]
    assert [note.values for note in result.notes] == [{"worksheet": "Struck off"}, {"name": "stray.csv"}]


def test_terms_are_replaced_only_when_asked_and_never_by_a_repeated_row(site, folder_of):
    rows = b"name,photo,reason,expires\nWang,a.png,Phones,2031-01-01\nWang,b.png,Milk,2031-02-02\n"
    sheet = folder_of({"a.png": "s5/1", "b.png": "s5/2", "list.csv": rows}) / "list.csv"
    repeated = ("row 3", "Wang", "joined", ["same_as_row", "reason_kept", "expiry_kept"])
    assert told(site.watchlists.add_all("couriers", sheet)) == [("row 2", "Wang", "added", []), repeated]
    assert terms(site) == [("Wang", "Phones", date(2031, 1, 1))]

    site.watchlists.change("couriers", "Wang", reason="Gold", expires="2030-06-06")
    again = site.watchlists.add_all("couriers", sheet)
    assert told(again) == [("row 2", "Wang", "unchanged", ["already_listed", "reason_kept", "expiry_kept"]), repeated]
    assert [cause.values for cause in again.lines[0].refusals] == [
        {"kept": "Gold", "given": "Phones"},
        {"kept": "2030-06-06", "given": "2031-01-01"},
    ]
    assert (
        site.watchlists.add("couriers", "Wang", sheet.with_name("a.png"), reason="Tea").refused[0].code == "reason_kept"
    )
    assert terms(site) == [("Wang", "Gold", date(2030, 6, 6))]

    asked = site.watchlists.add_all("couriers", sheet, replace_terms=True)
    assert told(asked) == [
        ("row 2", "Wang", "joined", ["already_listed", "reason_replaced", "expiry_replaced"]),
        repeated,
    ]
    assert terms(site) == [("Wang", "Phones", date(2031, 1, 1))]


def test_the_commands_name_each_person_and_an_import_does_not_undo_a_dropped_photo(folder_of, models, tmp_path):
    rows = b"name,photo\nWnag,a.png;b.png\nZhao,bad.png\n"
    folder = folder_of({"a.png": "s5/1", "b.png": "s5/2", "bad.png": b"x", "list.csv": rows})
    shell = Shell(tmp_path / "data", models)
    said = shell("watchlist", "import", "couriers", folder / "list.csv", status=1)
    (entry,) = json.loads(shell("watchlist", "list", "couriers", "--format", "json").stdout)
    assert f"row 2 (Wnag): added, entry {entry['id']}, 2 new photos\n" in said.stdout
    assert "Added 1 entry and 2 photos; 1 refused." in said.stdout
    assert f"row 3 (Zhao): refused: {folder / 'bad.png'}: not a photo" in said.stderr

    assert "1 photo left" in shell("watchlist", "drop-photo", "couriers", "Wnag", entry["photos"][0]).stdout
    again = json.loads(shell("watchlist", "import", "couriers", folder, "--format", "json", status=1).stdout)
    assert (again["lines"][0]["outcome"], again["lines"][0]["refusals"][0]["code"]) == ("unchanged", "dropped_before")
    assert "Wang is on couriers" in shell("watchlist", "change", "couriers", "Wnag", "--name", "Wang").stdout
    assert "Wang: joined" in shell("watchlist", "add", "couriers", "Wang", folder / "a.png").stdout


def test_a_card_is_enrolled_any_way_up_but_not_with_somebody_elses_face_on_it(site, faces, tmp_path):
    def enrol(name, picture):
        cv2.imwrite(str(tmp_path / "card.jpg"), picture)
        return site.watchlists.add("couriers", name, tmp_path / "card.jpg")

    portrait = faces["s5"][0]
    assert enrol("Wang", cv2.resize(faces["s5"][1], None, fx=2, fy=2)).lines[0].outcome == "added"
    for turns in range(4):
        (line,) = enrol("Wang", id_card(portrait, portrait, turns)).lines
        assert (line.outcome, line.refusals) == ("joined", [])
    for picture in (id_card(portrait, faces["s12"][0], 0), np.hstack([portrait, portrait])):
        assert [refusal.code for refusal in enrol("Li", picture).refused] == ["several_faces"]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_console_has_words_for_every_code_and_uses_only_its_values(language):
    words = words_in(language).texts

    def fields(text):
        return {name for _, name, _, _ in string.Formatter().parse(text) if name}

    assert {key.removeprefix("import.remark.") for key in words if key.startswith("import.remark.")} == set(WORDS)
    assert {f"import.outcome.{outcome}" for outcome in LineOutcome} <= set(words)
    for code, english in WORDS.items():
        given = {"given"} if code in ("bad_date", "unclear_date") else fields(english or "")
        assert fields(words[f"import.remark.{code}"]) <= given, code
