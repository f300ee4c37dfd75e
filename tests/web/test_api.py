"""What the API answers."""

import csv
import io
import re

import cv2
import PIL.Image
import pytest
from correcting import hours, ids, with_a_wrong_visit
from prometheus_client.parser import text_string_to_metric_families
from remains import traces
from serving import Served, read
from synthetic import NOON, Bench, at, face, look, seen, walk

from facestream.times import DAY, HOUR, MINUTE, SECOND

AS_JSON = {"Content-Type": "application/json"}


def listed(client, **parameters):
    return [row["visits"] for row in read(client, "/api/people", **parameters)["people"]]


def busy_days(bench):
    """On three days: 7 visits at gate a, 6 at gate b, 5 at both, and 2 at a."""
    passes = [(0, "a", h) for h in range(7)] + [(1, "b", 24 + h) for h in range(6)]
    passes += [(2, "ab"[h % 2], 46 + h) for h in range(5)] + [(3, "a", 8), (3, "a", 9)]
    bench.feed(*(seen(face(who, *hours(h)), camera=camera) for who, camera, h in sorted(passes, key=lambda p: p[2])))


def test_the_lists_are_ranked_filtered_and_paged_and_follow_corrections(bench):
    with Served(bench) as served:
        client = served.api("officer")
        assert listed(client, show="flagged") == []
        busy_days(bench)
        assert listed(client) == [7, 6, 5, 2]
        assert listed(client, show="flagged", camera="b") == [6, 5]
        assert listed(client, show="flagged", day="2025-03-04") == [6]
        assert listed(client, show="flagged", day="2025-03-04", camera="a") == []
        page = read(client, "/api/people", show="flagged", offset=1, limit=1)
        assert ([row["visits"] for row in page["people"]], page["total"], page["more"]) == ([6], 3, True)
        assert client.get(f"/api/crops/{page['people'][0]['crop']}").content == face(1, 0).crop

        first, second, third, _ = ids(bench)
        bench.mark(first, "confirmed", until="2025-06-01")
        bench.mark(second, "staff")
        lists = ("flagged", "unreviewed", "confirmed", "staff", "poster")
        assert [listed(client, show=show) for show in lists] == [[7, 5], [5], [7], [6], []]
        bench.split(third, bench.person(third).visits[0].id)
        assert listed(client, show="flagged") == [7]
        bench.wait(days=16)
        assert [listed(client, show=show) for show in lists] == [[], [], [7], [], []]


def test_a_flag_leaves_the_list_as_the_window_moves_on(served, sqlite_bench):
    client = served.api("viewer")
    sqlite_bench.passes(0, *hours(0, 1, 2, 3, 4))
    assert listed(client, show="flagged") == [5]
    sqlite_bench.passes(1, at(NOON) + 15 * DAY)
    assert listed(client, show="flagged") == []


def test_totals_follow_every_change(bench):
    def totals(**parameters):
        days = read(client, "/api/totals", **parameters)["days"]
        return {hour["start"][8:13]: hour["visits"] for day in days for hour in day["hours"] if hour["visits"]}

    with Served(bench) as served:
        client = served.api("viewer")
        bench.feed(*walk([0, 0], at(NOON) + HOUR - 3 * SECOND), seen(face(1, at(NOON) + HOUR + 5 * SECOND), camera="b"))
        bench.passes(0, *hours(24))
        assert totals() == {"03T12": 1, "03T13": 1, "04T12": 1}
        assert totals(camera="b") == {"03T13": 1}
        one, other = ids(bench)
        bench.merge(one, other)
        assert totals() == {"03T12": 1, "04T12": 1}
        bench.undo(one)
        bench.erase(one)
        assert totals() == {"03T13": 1}


@pytest.mark.parametrize(
    ("zone", "start", "length"),
    [
        ("Europe/Berlin", "2025-03-30T00:10", 23),
        ("Europe/Berlin", "2024-10-27T00:10", 25),
        ("Asia/Kathmandu", NOON, 24),
    ],
)
def test_totals_are_by_the_sites_hours(tmp_path, zone, start, length):
    with Bench(tmp_path, timezone=zone) as bench, Served(bench) as served:
        bench.passes(0, at(start), at(start) + HOUR, at(start) + HOUR + MINUTE)
        day = read(served.api("viewer"), "/api/totals")["days"][-1]
    assert (len(day["hours"]), [hour["visits"] for hour in day["hours"] if hour["visits"]]) == (length, [1, 2])


def test_totals_and_lists_follow_a_changed_visit_gap(tmp_path):
    with Bench(tmp_path) as bench:
        bench.passes(0, *(at(NOON) + n * 20 * SECOND for n in range(3)))
    with Bench(tmp_path, visit_gap_seconds=30) as bench, Served(bench) as served:
        client = served.api("viewer")
        assert (read(client, "/api/totals")["days"][-1]["visits"], listed(client)) == (1, [1])


def test_arrivals_and_cameras(bench):
    with Served(bench) as served:
        client = served.api("viewer")
        for hour in range(6):
            bench.now += HOUR
            bench.feed(*walk([0, 0], bench.now - 5 * SECOND, camera="ab"[hour == 5]))
        live = read(client, "/api/live")
        assert [(a["camera"], a["visits"], a["newly_flagged"]) for a in live["arrivals"]] == [
            ("b", 6, False),
            ("a", 6, True),
            *[("a", 6, False)] * 4,
        ]
        assert (len(live["unreviewed"]), live["total_unreviewed"]) == (1, 1)
        bench.feed(seen(face(1, bench.now - MINUTE), camera="c"), seen(face(2, NOON), camera="d", source="a file"))
        assert [
            (c["name"], c["state"], c["lag_seconds"] and round(c["lag_seconds"])) for c in read(client, "/api/cameras")
        ] == [
            ("a", "silent", 1),
            ("b", "live", 1),
            ("c", "behind", 60),
            ("d", "counting", None),
        ]


def test_duplicates_are_the_near_misses_who_could_be_the_same(served, sqlite_bench):
    bench, client = sqlite_bench, served.api("officer")
    bench.feed(seen(face(0, NOON), face(look(1, like=0, cosine=0.7), NOON, lane=1)))
    bench.passes(look(2, like=0, cosine=0.35), *hours(1))
    bench.passes(3, *hours(2))
    people = {sighting.box.x + sighting.start.hour: sighting.person for sighting in bench.export()}
    path = f"/api/people/{people[12]}/duplicates"
    assert [match["person"] for match in read(client, path)["matches"]] == [people[13]]
    bench.merge(people[12], people[13])
    bench.undo(people[12])
    assert read(client, path)["matches"] == []


def test_names_and_notes_stay_text_in_csv_and_metrics(served, sqlite_bench):
    camera, note = '=cmd|"calc"!A1 海关\\', "@SUM(1)\n+2; -3"
    sqlite_bench.feed(*(seen(face(0, time), camera=camera) for time in hours(0, 1, 2, 3, 4)))
    sqlite_bench.mark(*ids(sqlite_bench), "confirmed", note=note)
    client = served.api("officer")
    reply = client.get("/api/people.csv", params={"show": "flagged", "camera": camera})
    assert re.fullmatch(r'attachment; filename="[-a-z0-9]+\.csv"', reply.headers["content-disposition"])
    (row,) = csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig")))
    assert (row["visits"], row["cameras"], row["note"]) == ("5", f"'{camera}", "'@SUM(1)\n'+2;' -3")
    samples = [s for family in text_string_to_metric_families(client.get("/metrics").text) for s in family.samples]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert (values["facestream_people_flagged",], values["facestream_camera_up", camera]) == (1, 0)


def test_erasure_through_a_running_server_leaves_no_byte(served, sqlite_bench):
    bench, slices, client = sqlite_bench, walk([0, 0, 0], NOON), served.api("officer")
    bench.feed(*slices, *walk([1], *hours(1)))
    wanted, path = traces(bench, slices), f"/api/people/{ids(bench)[0]}"
    for reading in (path, f"{path}/duplicates", "/api/live", "/api/people"):
        read(client, reading)
    crop = client.get(f"/api/crops/{read(client, path)['visits'][0]['crop']}")
    assert crop.headers["cache-control"] == "no-store"
    assert client.delete(path).json() == {"sightings": 3}
    on_disk = bench.bytes_on_disk()
    assert not [trace for trace in wanted if trace in on_disk]
    assert (client.get(crop.url).status_code, client.get(path).status_code) == (404, 404)
    assert len(read(client, "/api/live")["arrivals"]) == 1


def test_bad_requests_name_their_cause(served, sqlite_bench):
    client, path = served.api("admin"), f"/api/people/{with_a_wrong_visit(sqlite_bench).person}"
    client.post(f"{path}/split", json={"visits": [read(client, path)["visits"][0]["id"]]}).raise_for_status()
    for reply, status, cause in (
        (client.get("/api/people", params={"day": "2025-02-30"}), 422, "query.day"),
        (client.get("/api/people", params={"camera": "a"}), 422, "not 'everyone'"),
        (client.get("/api/people", params={"show": "staff", "day": "9999-12-31"}), 422, "out of range"),
        (client.get("/api/people/%00%ff"), 404, "no person"),
        (client.get("/api/crops/ffffffffffffffff"), 422, "not the id"),
        (client.get("/api/events", params={"after": "x"}), 422, "not an event's id"),
        (client.post(f"{path}/undo", content=b'{"other": "\\ud800"}', headers=AS_JSON), 409, "is not the one with ?"),
        (client.put(f"{path}/mark", json={"kind": "dismissed"}), 422, "until a date"),
        (client.put(f"{path}/mark", json={"kind": "staff", "note": "x" * 200_000}), 413, "100 kB"),
        (client.post("/api/accounts", json={"name": "a/b", "role": "viewer", "password": "x" * 10}), 422, "slash"),
        (client.post("/api/accounts", json={"name": "ADMIN", "role": "viewer", "password": "x" * 10}), 409, "already"),
        (client.post("/api/accounts", json={"password": "top secret"}), 422, "body.name"),
    ):
        assert (reply.status_code, cause in reply.json()["detail"], "top secret" in reply.text) == (status, True, False)


def test_search_by_photo_and_its_limits(site, hall, faces, tmp_path, monkeypatch):
    def search(content):
        return client.post("/api/search", files={"photo": ("照片.png", content)})

    monkeypatch.setattr("tempfile.SpooledTemporaryFile.rollover", lambda _: pytest.fail("a photo went to disk"))
    site.run(sorted(hall.rglob("*.mp4"))[:2])
    PIL.Image.new("1", (12_000, 11_000)).save(huge := io.BytesIO(), "png")
    with Served(site) as served:
        client = served.api("officer")
        found = search(cv2.imencode(".png", faces["s5"][9])[1].tobytes() + bytes(3_000_000)).json()
        assert [match["visits"] for match in found["matches"]] == [2]
        assert search(b"plain text").json() == {
            "detail": "照片.png: not a photo in a format that facestream reads",
            "code": "not_a_photo",
        }
        assert "120 megapixels" in search(huge.getvalue()).json()["detail"]
        assert "40 MB" in search(bytes(40_000_001)).json()["detail"]
        assert (
            "40 MB"
            in client.post(
                "/api/search",
                content=iter(
                    [b"--x\r\nContent-Disposition: form-data; name=a; filename=a\r\n\r\n", *[bytes(10**6)] * 41]
                ),
                headers={"Content-Type": "multipart/form-data; boundary=x"},
            ).json()["detail"]
        )
        searches = [e for e in read(served.api("admin"), "/api/audit")["entries"] if e["action"] == "search"]
        assert [(entry["people"], bool(entry["failure"])) for entry in searches[::-1]] == [
            ([found["matches"][0]["person"]], False),
            ([], True),
            ([], True),
        ]
