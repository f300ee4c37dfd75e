"""The gates from the command line and through the API."""

import json
import re

from filming import Shell
from gate_records import CAMERAS, film, line, person_at, queue, record_of
from serving import read
from synthetic import Bench

from facestream.times import wall_clock


def sheet_of(travellers):
    rows = (f"{own.time:%Y-%m-%d %H:%M:%S},{own.gate},{own.document},{own.name}" for own in map(line, travellers))
    return "\n".join(["time,gate,document,name", *rows])


def as_json(traveller):
    own = line(traveller)
    return {"time": own.time.isoformat(), "gate": 7, "direction": "in", "document": own.document, "name": own.name}


def test_import_find_untie_tie_and_erase_from_the_command_line(tmp_path):
    queued = queue()
    with Bench(tmp_path, now=wall_clock(), cameras=CAMERAS) as bench, bench.opened.client.counting():
        film(bench, queued[1:])
        person = person_at(bench, queued[1])
    (log := tmp_path / "log.csv").write_text(sheet_of(queued) + "\nnoon,7,E1,\n2025-03-03 12:00:01,8,E2,")
    shell = Shell(tmp_path, tmp_path)

    imported = shell("gates", "import", log, status=1)
    assert "Added 31 records; 1 refused." in imported.stdout
    assert re.search(r"7 +29 +0 +1 +0 +\+(19|20)[.5]* s", imported.stdout), imported.stdout
    assert "refused row 32: 'noon' is not a time" in imported.stderr
    assert "Gate 8, 1 record not tied: no camera" in imported.stderr

    [record] = json.loads(shell("gates", "find", queued[0].document, "--format", "json").stdout)["records"]
    shell("gates", "tie", record["id"], person)
    assert re.search(rf"E48000000 .* tied by \S+ +{person}", shell("gates", "of", person).stdout)
    assert "Erased 1 record." in shell("gates", "erase", queued[0].document, typed="y\n").stdout


def test_every_route_is_an_officers(served, sqlite_bench, travellers):
    record = record_of(sqlite_bench, travellers[0])
    officer, viewer = served.api("officer"), served.api("viewer")
    calls = [
        ("GET", "/api/gates", {}),
        ("PATCH", "/api/gates", {"json": {"gate": "7", "offset": "auto"}}),
        ("POST", "/api/gates/import", {"files": {"file": ("log.csv", sheet_of(travellers))}}),
        ("POST", "/api/gates/records", {"json": [as_json(travellers[0])]}),
        ("GET", "/api/gates/records", {"params": {"gate": "7", "day": "2025-03-03"}}),
        ("GET", f"/api/gates/records/{record.id}/faces", {}),
        ("DELETE", f"/api/gates/records/{record.id}/tie", {}),
        ("PUT", f"/api/gates/records/{record.id}/tie", {"json": {"person": record.person}}),
        ("GET", "/api/gates/checks", {}),
        ("GET", f"/api/people/{record.person}/gate-records", {}),
        ("POST", "/api/gates/find", {"json": {"document": record.document}}),
        ("POST", "/api/gates/erase", {"json": {"document": record.document}}),
    ]
    for path in (f"/api/people/{record.person}", "/api/people"):
        assert record.document not in viewer.get(path).raise_for_status().text
    for method, path, options in calls:
        statuses = [
            client.request(method, path, **options).status_code for client in (served.client(), viewer, officer)
        ]
        assert statuses == [401, 403, 200], (method, path)
    routes = read(officer, "/openapi.json")["paths"]
    assert sum(len(methods) for path, methods in routes.items() if "gate" in path) == len(calls)


def test_a_live_record_is_tied_at_once_and_a_bad_one_is_refused(served, sqlite_bench):
    *earlier, last = queue()
    film(sqlite_bench, [*earlier, last])
    officer = served.api("officer")
    some = officer.post("/api/gates/records", json=[*map(as_json, earlier), as_json(last) | {"time": "12:00"}]).json()
    assert (some["added"], [own["row"] for own in some["refused"]]) == (29, ["record 30"])
    for bad in ({"time": "2025-03-03"}, {"document": ""}, {"direction": "up"}, {"gate": " "}, {"age": 5}):
        assert officer.post("/api/gates/records", json=as_json(last) | bad).status_code == 422

    answer = officer.post("/api/gates/records", json=as_json(last)).json()
    assert (answer["added"], answer["gates"][0]["outcomes"]) == (1, {"tied": 1})
    [record] = officer.post("/api/gates/find", json={"document": last.document}).json()["records"]
    assert record["person"] == person_at(sqlite_bench, last)


def test_a_null_refuses_at_most_its_own_record(served, sqlite_bench):
    first, second = map(as_json, queue(2))
    answer = served.api("officer").post(
        "/api/gates/records", json=[first | {"name": None}, second | {"document": None}]
    )
    assert (answer.json()["added"], [own["row"] for own in answer.json()["refused"]]) == (1, ["record 2"])
