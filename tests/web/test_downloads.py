"""Every file that the console downloads, and the saved pages, in Chinese."""

import csv
import getpass
import html
import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from correcting import hours
from filming import film
from serving import Served, eventually, read
from synthetic import Bench, face, seen
from travellers import CAMERAS, cross, doubtful_pair
from typer.testing import CliRunner

import facestream
from facestream import FacestreamError
from facestream.cameras.faults import CLOCK_TROUBLES, Fault
from facestream.cameras.gaps import Cause
from facestream.cases import evidence
from facestream.cases.shots import Missing
from facestream.cli.main import make_app
from facestream.crossings import Direction
from facestream.gates.passages import LogLine
from facestream.people.marks import MarkKind
from facestream.people.notes import Outcome
from facestream.records import Reason, Recording
from facestream.reports import headings, phrases
from facestream.reports.basis import Basis
from facestream.screening.results import ScreeningFormat, render_screening
from facestream.screening.screen import ScreenedFile, Screening
from facestream.session.feature import Level
from facestream.times import SECOND, wall_clock
from facestream.words import Language, phrase, words_in

SOURCE = Path(facestream.__file__).parent
CHINESE = words_in(Language.ZH)
TYPED = "=1+1<甲>&乙"
IDENTITY_CARD = "440301199001011234"
# Names of things, of the site's own cameras, rules and accounts, and ids.
NAMES = re.compile(
    r"sha256sum -c|SHA256SUMS|SHA-256|case\.json|facestream( \d\S*)?|UTC|ZIP|API|EXIF|Python|Kafka|WEBVTT|Asia/Shanghai"
    r"|--window all|--limit|--start|--sequential|\S+\.onnx|sface\S*|mp4"
    rf"|default|\b(in|out)-\d|same-day|frequent|officer|{re.escape(getpass.getuser())}"
    r"|p[0-9a-z]{12}|[0-9a-f]{8,}"
)


def english_in(text):
    return re.findall("[A-Za-z]{2,}", NAMES.sub("", text))


def text_of(page):
    """What a reader sees or hears, with the footers of the printed pages."""
    assert '<html lang="zh-Hans">' in page
    assert "<甲>" not in page and "&amp;lt;" not in page
    hidden = re.findall(r'(?:alt=|content: )"([^"]*)"', page)
    shown = re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)
    return html.unescape(" ".join([shown, *hidden]))


def download(client, path, **parameters):
    return client.get(path, params=parameters).raise_for_status().content


def rows_of(content):
    assert content.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.fixture
def hall(tmp_path):
    """A confirmed courier who has something of everything, and somebody to check."""
    with Bench(tmp_path / "data", now="2025-03-05T00:00:00", cameras=CAMERAS, timezone="Asia/Shanghai") as bench:
        courier = cross(bench, 0, "in 03T01:00", "out 03T03:00", "in 03T05:00")
        doubtful = doubtful_pair(bench, who=2)
        bench.merge(courier, cross(bench, 5, "out 03T07:00"))
        bench.split(courier, bench.person(courier).visits[-1].id)
        first = bench.person(courier).visits[0]
        bench.gates.add(LogLine(first.start, "7", IDENTITY_CARD, TYPED, "in"))
        bench.gates.tie(bench.gates.find(IDENTITY_CARD).records[0].id, courier, first.id)
        bench.mark(courier, "confirmed", until="2025-12-31", note=TYPED)
        bench.cases.note(courier, TYPED, outcome="seized")

        bench.wait(1)
        (start,) = hours(2)
        recording = Recording("0" * 32, f"/{TYPED}.mp4", "out-1", start - 5 * SECOND, 9 * SECOND)
        with bench.opened.client.writer() as writer:
            writer.begin(replace(recording, time_from="modification time"))
            writer.add(seen(face(0, start, 1.8), camera="out-1", source=recording.source))
            writer.end_input()
        yield bench, courier, doubtful


def test_the_case_file(hall):
    bench, courier, doubtful = hall
    with Served(bench) as served:
        client = served.api("officer")
        client.post(f"/api/people/{courier}/notes", json={"text": TYPED}).raise_for_status()
        english, chinese, to_check = (
            zipfile.ZipFile(io.BytesIO(download(client, f"/api/people/{person}/case.zip", frames=False, **choice)))
            for person, choice in ((courier, {}), (courier, {"language": "zh"}), (doubtful, {"language": "zh"}))
        )
        assert client.get(f"/api/people/{courier}/case.zip", params={"language": "fr"}).status_code == 422

    text = text_of(chinese.read("record.html").decode())
    facts = json.loads(chinese.read("case.json"))
    assert english_in(text) == []
    for expected in (TYPED, "物品已扣留", "API 令牌", "文件的修改时间", "确认之后新增 1 次通行", "星期一"):
        assert expected in text
    text = text_of(to_check.read("record.html").decode())
    assert (english_in(text), "依赖存疑关联" in text) == ([], True)

    assert '<html lang="en">' in english.read("record.html").decode()
    assert english.namelist() == chinese.namelist()
    # The first download is in the second one's audit lines.
    assert json.loads(english.read("case.json")) | {"audit": None} == facts | {"audit": None}


@pytest.mark.parametrize("path", ["/api/people.csv", "/api/days/2025-03-03/flagged.csv"])
def test_the_lists(hall, path):
    bench, courier, _ = hall
    with Served(bench) as served:
        client = served.api("officer")
        english = rows_of(download(client, path))
        content = download(client, path, language="zh")

    assert english_in(content.decode()) == []
    assert not re.search(r"\dT\d", content.decode())
    chinese = rows_of(content)
    assert list(map(len, chinese)) == list(map(len, english))
    assert [english[0][name] for name in ("person", "flagged", "mark")] == [courier, "true", "confirmed"]
    cells = [chinese[0][name] for name in ("是否预警", "标记", "备注", "首次出现")]
    assert cells == ["是", "已确认", f"'{TYPED}", "2025-03-03 09:00:00"]
    if "days" in path:
        assert (english[0]["documents"], chinese[0]["证件"]) == (IDENTITY_CARD, f"{IDENTITY_CARD}\t")


def test_the_report_and_the_days_list_as_pages(hall):
    bench, *_ = hall
    listed = replace(bench.day_list("2025-03-03"), frames_lost=3)
    pages = (
        bench.report_html(language="zh"),
        bench.report_html(flagged=True, until="2025-03-03T14:00:00", window=0.2, language="zh"),
        bench.day_list_html(replace(listed, expired_until=listed.start), language="zh"),
    )
    assert [english_in(text_of(page)) for page in pages] == [[], [], []]
    with pytest.raises(FacestreamError, match="a language is one of en, zh"):
        bench.report_html(language="fr")


def test_the_screening_reports(site, faces, portraits, tmp_path):
    site.watchlists.add("布控", TYPED, portraits / "s5/s5_0010.png")
    film(video := tmp_path / "video.mp4", [(faces["s5"][0], 0, 1, 3)], seconds=4)
    with Served(site) as served:
        client = served.api("officer")

        def reports(content):
            job = client.post("/api/screenings", params={"watchlist": "布控", "name": TYPED}, content=content).json()
            path = f"/api/screenings/{job['id']}"
            eventually(lambda: read(client, path)["finished"])
            for form in ("json", "vtt"):
                english = download(client, f"{path}/report", format=form)
                assert download(client, f"{path}/report", format=form, language="zh") == english
            return [download(client, f"{path}/report", format=form, language="zh") for form in ("html", "csv", "vtt")]

        page, sheet, cues = reports(video.read_bytes())
        failed, *_ = reports(b"no video")

    texts = [text_of(page.decode()), text_of(failed.decode()), sheet.decode(), html.unescape(cues.decode())]
    assert list(map(english_in, texts)) == [[]] * 4
    assert ("出现 1 次" in texts[0], "未能完整筛查" in texts[1]) == (True, True)
    assert [row["姓名"] for row in rows_of(sheet)] == [f"'{TYPED}"]


def test_a_later_track_and_a_file_that_is_gone():
    track = ScreenedFile("甲, track 2", damaged=True, later_track=phrase("report.screening.track", file="甲", n=2))
    screening = Screening("布控", 2, [track, ScreenedFile("乙", error="No such file or directory")])
    text = text_of(render_screening(screening, ScreeningFormat.HTML, language=Language.ZH).decode())
    assert (english_in(text), "第 2 路视频" in text, "不存在" in text) == ([], True, True)


def test_the_commands_take_a_language(tmp_path):
    with Bench(tmp_path, now=wall_clock()) as bench:
        bench.passes(0, *hours(0))
        (row,) = bench.report().people

    def command(*arguments):
        return CliRunner().invoke(make_app(), [*map(str, arguments), "--language", "zh", "--data", str(tmp_path)])

    assert "人员通行次数排名" in command("report", "--format", "html").output
    assert "过关人员" in command("report", "--day", "2025-03-03", "--format", "html").output
    assert "No frame for 1 visit: it came from" in command("case", row.person, "--out", tmp_path / "case.zip").output
    assert "案卷" in zipfile.ZipFile(tmp_path / "case.zip").read("record.html").decode()
    for arguments in (["report"], ["screen", "video.mp4", "--watchlist", "cast"]):
        assert "--format html" in str(command(*arguments).exception)


def test_every_value_that_a_file_shows_has_words():
    cases = "".join(path.read_text() for path in (SOURCE / "cases").glob("*.py"))
    missing = [Missing(code, "an error") for code in re.findall(r'Missing\("(\w+)"', cases)]
    assert len(missing) == 9
    said = [
        *(evidence.cause_of(frame, CHINESE) for frame in missing),
        *(phrases.mark_kind(kind, CHINESE) for kind in MarkKind),
        *(phrases.crossing(direction, CHINESE) for direction in (*Direction, None)),
        *(phrases.basis(Basis(reason), CHINESE) for reason in Reason),
        *(phrases.basis(Basis(reason, 0.5, 0.4), CHINESE) for reason in set(Reason) - {Reason.CONTINUED}),
        *(headings.wrong_clock("甲", Fault(cause, Level.PROBLEM, seconds=-600), CHINESE) for cause in CLOCK_TROUBLES),
        *(CHINESE(f"outcome.{outcome}") for outcome in Outcome),
        *(CHINESE(f"morning.cause.{cause}") for cause in Cause),
        *(CHINESE(f"caseFile.timeFrom.{origin.name.lower()}") for origin in evidence._ORIGINS),
        *(CHINESE(f"caseFile.weekday.{day}") for day in range(1, 8)),
    ]
    assert english_in(" ".join(said)) == []


def test_every_code_that_a_file_names_has_words_which_are_no_markup():
    """A template writes a code's own words unescaped, also into attributes."""
    folders = [SOURCE / name for name in ("cases", "reports", "screening")]
    paths = [path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".html")]
    text = "".join(path.read_text() for path in paths)
    codes = re.findall(r'\b(?:t|words|phrase)\("([\w.]*\w)"', text)
    codes += re.findall(r'"((?:report|caseFile)\.(?!html)[\w.]*\w)"', text)
    for language in Language:
        texts = words_in(language).texts
        assert set(codes) - texts.keys() == set()
        assert [code for code in codes if re.search('[<>&"]', texts[code])] == []
