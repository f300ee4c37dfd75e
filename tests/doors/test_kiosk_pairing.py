"""Pairing a tablet, and what its token can and cannot do."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import cv2
import numpy as np
import pytest
from door_hardware import http_lock
from filming import Shell
from serving import Served, read
from synthetic import Bench

from facestream import FacestreamError
from facestream.doors.kiosks import guesses, pairing
from facestream.doors.kiosks.records import PAIRING_CODES
from facestream.errors import RefusedError, ServiceError
from facestream.times import DAY, MINUTE, wall_clock
from facestream.web.kiosk import MOST_ANSWER_BYTES

COOKIE = "facestream_default.kiosk"
SETTINGS = """
[[doors]]
name = "front"
kiosk = true
liveness = false
allow = {{lists = "staff"}}
http = {{url = "{lock}"}}

[[doors]]
name = "back"
kiosk = true
liveness = false
allow = {{lists = "staff"}}
http = {{url = "{lock}"}}
"""


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "facestream.toml"
    with http_lock(None) as lock:
        path.write_text(SETTINGS.format(lock=lock.url))
        yield path
    assert lock.openings == []


@pytest.fixture
def bench(tmp_path, config, models):
    with Bench(tmp_path / "data", config=config, models=models, workers=1) as opened:
        yield opened


@pytest.fixture
def served(bench):
    with Served(bench) as opened:
        yield opened


def new_code(bench, door="front", label=""):
    return pairing.make_code(bench.opened.session, door, label).code


def send(client, code):
    return client.post("/kiosk/pair", data={"code": code})


def paired(served, bench, door="front"):
    tablet = served.client()
    assert send(tablet, new_code(bench, door)).status_code == 303
    return tablet


def jpeg(width=64, height=48):
    return cv2.imencode(".jpg", np.zeros((height, width, 3), np.uint8))[1].tobytes()


def test_a_code_pairs_one_tablet_to_its_door_however_it_is_typed(served, bench):
    code = new_code(bench, "back")
    tablet = served.client()
    assert tablet.get("/kiosk").headers["location"] == "/kiosk/pair"
    at_full_width = "".join(chr(ord(letter) + 0xFEE0) for letter in code.lower().replace("0", "o").replace("-", ""))
    cookie = send(tablet, f" {at_full_width} ").headers["set-cookie"]
    assert {"httponly", "path=/kiosk", "samesite=lax"} <= set(cookie.lower().split("; "))
    assert "<strong>back</strong>" in tablet.get("/kiosk").text
    assert tablet.get("/kiosk/pair").headers["location"] == "/kiosk"
    assert send(served.client(), code).status_code == 401
    secrets = (code, code.replace("-", ""), tablet.cookies[COOKIE].partition(".")[2])
    assert [secret for secret in secrets if secret.encode() in bench.bytes_on_disk()] == []


def test_a_code_ends_with_time_a_clock_set_back_or_the_doors_next_code(bench):
    session = bench.opened.session
    for change in (10 * MINUTE, -DAY):
        code = new_code(bench)
        bench.now += change
        with pytest.raises(RefusedError):
            pairing.pair(session, code)
    replaced = new_code(bench)
    kept = [new_code(bench, "back"), new_code(bench)]
    with pytest.raises(RefusedError):
        pairing.pair(session, replaced)
    assert [pairing.kiosk_for(session, pairing.pair(session, code)).door for code in kept] == ["back", "front"]


def test_of_two_tablets_that_send_one_code_at_once_one_is_paired(bench, tmp_path, monkeypatch):
    code = new_code(bench)
    both_have_read = threading.Barrier(2, timeout=60)
    get = PAIRING_CODES.get
    monkeypatch.setattr(PAIRING_CODES, "get", lambda *arguments: (get(*arguments), both_have_read.wait())[0])

    def pair(site):
        with suppress(RefusedError):
            return pairing.pair(site.opened.session, code)

    with Bench(tmp_path / "data") as other, ThreadPoolExecutor() as threads:
        (token,) = filter(None, threads.map(pair, (bench, other)))
    assert pairing.kiosk_for(bench.opened.session, token).door == "front"


def test_wrong_codes_lock_an_address_for_a_time(served, bench):
    tablet = served.client()
    assert [send(tablet, guess).status_code for guess in ("", "0" * 12, "马", "\0", "x" * 9000)] == [401] * 5
    refusal = send(tablet, new_code(bench))
    assert refusal.status_code == 429
    assert "Too many wrong codes" in refusal.text
    bench.now += 15 * MINUTE
    assert send(tablet, new_code(bench)).status_code == 303


def test_many_addresses_share_a_limit():
    limits = guesses.Guesses()
    codes = []
    for address in range(guesses.FROM_ALL + 1):
        with pytest.raises(RefusedError) as refusal, limits.counted(str(address), 0):
            raise RefusedError("wrong", "wrong_code")
        codes.append(refusal.value.code)
    assert codes == ["wrong_code"] * guesses.FROM_ALL + ["too_many_codes"]


def test_unpairing_stops_one_tablet_at_once_and_all_is_audited(served, bench):
    admin = served.api("admin")
    send(served.client(), "a guess")
    tablet = paired(served, bench)
    other = paired(served, bench, "back")
    (kiosk,) = read(admin, "/api/kiosks", door="front")
    assert admin.delete(f"/api/kiosks/{kiosk['id']}").status_code == 204
    assert tablet.post("/kiosk/challenges").json()["code"] == "not_paired"
    assert "This tablet was unpaired" in tablet.get("/kiosk", follow_redirects=True).text
    assert other.get("/kiosk").status_code == 200
    assert admin.delete(f"/api/kiosks/{kiosk['id']}").json()["code"] == "no_kiosk"
    entries = [entry for entry in read(admin, "/api/audit")["entries"][::-1] if "pair" in entry["action"]]
    assert [(entry["action"], entry["via"].split()[0], bool(entry["failure"])) for entry in entries] == [
        ("pair kiosk", "kiosk", True),
        *[("make pairing code", "local", False), ("pair kiosk", "kiosk", False)] * 2,
        ("unpair kiosk", "token", False),
    ]
    assert "guess" not in json.dumps(entries)


def test_a_kiosks_token_and_an_accounts_do_not_stand_in_for_each_other(served, bench):
    token = paired(served, bench).cookies[COOKIE]
    for headers in (
        {"Cookie": f"{COOKIE}={token}"},
        {"Cookie": f"facestream_default={token}"},
        {"Authorization": f"Bearer {token}"},
    ):
        client = served.client(headers=headers)
        for path in ("/api/site", "/api/kiosks", "/words/en", "/static/main.js", "/socket.io/", "/kiosks"):
            assert client.get(path).status_code == 401, path
    tablet = served.client(headers={"Cookie": f"{COOKIE}={token}"})
    for path in ("/kiosk/static/%2e%2e/main.js", "/kiosk/%2e%2e/api/site"):
        assert tablet.get(path).status_code == 404, path
    login = served.logged_in("admin").cookies["facestream_default"]
    for secret in (login, served.token("admin"), token[:-1], token.partition(".")[0]):
        assert served.client().post("/kiosk/challenges", headers={"Cookie": f"{COOKIE}={secret}"}).status_code == 401


def test_another_sites_page_cannot_use_or_pair_a_tablet(served, bench):
    tablet = paired(served, bench)
    for path in ("/kiosk/challenges", "/kiosk/pair"):
        assert tablet.post(path, headers={"Sec-Fetch-Site": "cross-site"}).json()["code"] == "cross_site"


def test_an_upload_is_a_few_small_jpegs(served, bench):
    tablet = paired(served, bench)
    png = cv2.imencode(".png", np.zeros((48, 64, 3), np.uint8))[1].tobytes()
    for frames, status, cause in (
        ([jpeg()] * 11, 422, "at most 10 frames"),
        ([jpeg(), jpeg(), png], 422, "not a JPEG"),
        ([jpeg(), jpeg(), jpeg()[:30]], 422, "not a JPEG"),
        ([jpeg(2000, 8)] * 3, 422, "at most 1920 pixels"),
        ([jpeg() + bytes(MOST_ANSWER_BYTES // 3)] * 3, 413, "at most"),
    ):
        reply = tablet.post("/kiosk/challenges/x", files=[("frames", ("frame.jpg", frame)) for frame in frames])
        assert reply.status_code == status
        assert cause in reply.json()["detail"]


def test_with_the_store_away_a_tablet_is_out_of_order_and_stays_paired(served, bench, monkeypatch):
    tablet = paired(served, bench)

    def away(*_):
        raise ServiceError("the store is away")

    with monkeypatch.context() as patch:
        patch.setattr("facestream.web.guard.kiosk_for", away)
        assert tablet.post("/kiosk/challenges").status_code == 503
        page = tablet.get("/kiosk", follow_redirects=True)
    assert "Out of order" in page.text
    assert "<form" not in page.text
    assert tablet.get(page.headers["refresh"].partition("url=")[2], follow_redirects=True).url.path == "/kiosk"


def test_missing_files_are_explained_to_the_admin_and_not_to_the_tablet(tmp_path, config):
    (tmp_path / "empty").mkdir()
    with (
        Bench(tmp_path / "data", config=config, models=tmp_path / "empty", workers=1) as bench,
        Served(bench) as served,
    ):
        refusal = served.api("admin").post("/api/kiosks/codes", json={"door": "front"}).json()
        assert refusal["code"] == "no_kiosk_runtime"
        assert "facestream kiosk fetch" in refusal["detail"]
        reply = paired(served, bench).get("/kiosk/status")
        assert reply.json()["code"] == "out_of_order"
        assert str(tmp_path) not in reply.text


def test_a_bad_door_or_label_is_named(bench):
    with pytest.raises(FacestreamError, match="no kiosk door 'side'; they have front, back"):
        new_code(bench, "side")
    with pytest.raises(FacestreamError, match="printable"):
        new_code(bench, label="two\nlines")


def test_the_commands(tmp_path, config, models):
    shell = Shell(tmp_path / "data", models, config)
    code = shell("kiosk", "pair", "front", "--label", "Outside").stdout.strip()
    with Bench(tmp_path / "data", now=wall_clock()) as bench:
        token = pairing.pair(bench.opened.session, code)
        (kiosk,) = json.loads(shell("kiosk", "list", "--format", "json").stdout)
        assert kiosk["label"] == "Outside"
        assert "from front" in shell("kiosk", "unpair", kiosk["id"]).stdout
        assert pairing.kiosk_for(bench.opened.session, token) is None
