"""`screen` and `verify`, on real faces."""

import csv
import html
import io
import json

import av
import cv2
import numpy as np
import pytest
from filming import Shell
from id_cards import id_card
from serving import Served, eventually, read

from facestream import FacestreamError, Site
from facestream.demo.film import FRAME_RATE, write_video

NAME = "=Wang <b>& 伟 -->"
# A close-up, someone else in the same place, a crowd, a cutaway of under a second, and the close-up again.
SHOTS = [
    (0, 3.3, ["s5"]),
    (3.3, 6.1, ["s22"]),
    (6.1, 10.5, "crowd"),
    (10.5, 12.3, ["s26"]),
    (12.3, 13.1, ["s6"]),
    (13.1, 15, ["s26"]),
    (15, 18, ["s5"]),
]
TRUTH = [(NAME, 0, 3.3), ("Li", 6.1, 10.5), ("Li", 12.3, 13.1), (NAME, 15, 18)]


@pytest.fixture(scope="module")
def programme(tmp_path_factory, faces):
    def frames():
        for number, (start, end, people) in enumerate(SHOTS):
            frame = np.full((540, 960, 3), 40 + 60 * (number % 3), np.uint8)
            if people == "crowd":
                for n, who in enumerate(["s6", *sorted(faces.keys() - {"s5", "s6"})[:23]]):
                    frame[30 + n // 8 * 170 :, 15 + n % 8 * 118 :][:112, :92] = faces[who][:3][-1]
            else:
                frame[4:536, 260:697] = cv2.resize(faces[people[0]][number], (437, 532), interpolation=cv2.INTER_CUBIC)
            yield from [frame] * (round(end * FRAME_RATE) - round(start * FRAME_RATE))

    write_video(path := tmp_path_factory.mktemp("programme") / "news.mp4", frames())
    return path


@pytest.fixture(scope="module")
def listed(tmp_path_factory, models, portraits):
    with Site(tmp_path_factory.mktemp("data"), models=models, workers=1) as site:
        for name, who in ((NAME, "s5"), ("Li", "s6")):
            site.watchlists.add("cast", name, portraits / who / f"{who}_0010.png")
        yield site


def is_true(found):
    return len(found) == len(TRUTH) and all(
        name == truth[0] and abs(start - truth[1]) < 0.5 and abs(end - truth[2]) < 0.5
        for (name, start, end), truth in zip(found, TRUTH, strict=True)
    )


def kept(site):
    """All but the audit log, with its rows in the index of expiry."""
    store = site._opened.session.store
    query = "SELECT * FROM documents WHERE kind != 'audit' AND NOT (kind = 'by expiry' AND key LIKE 'audit/%')"
    return list(store._database.rows(query)), store.position()


def test_cuts_close_ups_and_crowds_with_nothing_kept(listed, programme, models, tmp_path):
    before, shell = kept(listed), Shell(listed.settings.data, models)
    (tmp_path / "broken.mp4").write_text("not a video")
    said = shell(
        "screen",
        programme,
        tmp_path / "broken.mp4",
        "--watchlist",
        "cast",
        "--format",
        "json",
        "--thumbnails",
        tmp_path / "t",
        status=1,
    )
    found = json.loads(said.stdout)
    assert is_true([(own["name"], own["start"], own["end"]) for own in found]), found
    assert [cv2.imread(own["thumbnail"]).shape for own in found] == [(144, 144, 3)] * 4
    assert "broken.mp4: not a video" in said.stderr
    assert (kept(listed), list(listed.export())) == (before, [])
    assert "there are cast" in shell("screen", programme, "--watchlist", "cats", status=1).stderr
    assert (
        "one video" in shell("screen", programme, tmp_path, "--watchlist", "cast", "--format", "vtt", status=2).stderr
    )


def test_every_format_through_the_api(listed, programme, tmp_path):
    with Served(listed) as served:
        client = served.api("officer")

        def screen(content):
            job = client.post(
                "/api/screenings", params={"watchlist": "cast", "name": "<i>.mp4"}, content=content
            ).json()
            eventually(lambda: read(client, f"/api/screenings/{job['id']}")["finished"])
            return f"/api/screenings/{job['id']}"

        path = screen(programme.read_bytes())
        report = {
            form: client.get(f"{path}/report", params={"format": form}).content for form in ("csv", "vtt", "html")
        }
        assert is_true([(own["name"], own["start"], own["end"]) for own in read(client, path)["appearances"]])
        assert served.api("admin").get(path).status_code == 404
        assert read(client, screen(b"#EXTM3U\n/etc/hostname"))["failure"]["code"] == "not_a_video"

    first = next(csv.DictReader(io.StringIO(report["csv"].decode("utf-8-sig"))))
    assert (first["name"], first["in"]) == (f"'{NAME}", "00:00:00.000")
    (tmp_path / "cues.vtt").write_bytes(report["vtt"])
    with av.open(str(tmp_path / "cues.vtt")) as cues:
        texts = [
            (bytes(cue).decode().rpartition(" (")[0], cue.pts / 1000, (cue.pts + cue.duration) / 1000)
            for cue in cues.demux()
            if cue.size
        ]
    assert is_true([(html.unescape(text), start, end) for text, start, end in texts])
    page = report["html"].decode()
    assert (
        page.count("data:image/jpeg"),
        page.count('class="lane"'),
        "<b>" in page,
        "<i>" in page,
        "http:" in page,
    ) == (8, 2, False, False, False)


@pytest.mark.parametrize("turns", range(4))
def test_the_main_portrait_of_a_card_any_way_up(listed, faces, portraits, tmp_path, turns):
    cv2.imwrite(str(card := tmp_path / "card.jpg"), id_card(faces["s5"][0], faces["s22"][0], turns))
    assert [listed.verify(card, portraits / who / f"{who}_0004.png").match for who in ("s5", "s22")] == [True, False]


def test_verify_stores_nothing_and_says_what_it_does_not_test(listed, models, portraits, tmp_path):
    one, other = portraits / "s5/s5_0001.png", portraits / "s5/s5_0002.png"
    said = Shell(tmp_path / "data", models)("verify", one, other, "--format", "json", "--false-match-rate", "1e-6")
    result = json.loads(said.stdout)
    assert (result["match"], result["false_match_rate"]) == (True, 1e-6)
    assert result["score"] > result["threshold"] > listed.verify(one, other).threshold
    assert "does not test whether the live picture shows a live person" in said.stderr
    assert not (tmp_path / "data").exists()

    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((300, 400, 3), np.uint8))
    blank = tmp_path / "blank.png"
    for which, pair in {"document": (blank, one), "live picture": (one, blank)}.items():
        with pytest.raises(FacestreamError, match=rf"blank\.png: no face found \(the {which}\)"):
            listed.verify(*pair)
    with Served(listed) as served:
        client, store = served.api("officer"), listed._opened.session.store
        before = kept(listed), store.documents("audit")
        reply = client.post("/api/verify", files={"document": one.read_bytes(), "live": other.read_bytes()}).json()
        assert (reply["match"], "live person" in reply["caution"], (kept(listed), store.documents("audit"))) == (
            True,
            True,
            before,
        )
