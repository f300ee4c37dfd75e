"""Alerts and exemptions, with made-up features."""

import base64
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
from correcting import hours, ids
from crashing import Crash
from remains import traces
from serving import Served, read
from synthetic import NOON, at, face, look, recalibrate, seen, walk

from facestream import FacestreamError
from facestream.index.space import unit
from facestream.times import SECOND


def alerted(bench, status="open"):
    return [(alert.entry.watchlist, alert.entry.name) for alert in bench.watchlists.alerts(status)][::-1]


def flags(bench):
    return [(row.flagged, row.mark) for row in bench.report().people]


def test_a_match_raises_one_alert_a_visit_across_cameras_and_restarts(open_bench):
    with open_bench() as bench:
        bench.enlist("couriers", "Wang", 0, reason="Case 17")
        slices = sorted(
            [*walk([0] * 8, NOON), *walk([0] * 2, at(NOON) + 20 * SECOND, "b")], key=lambda o: o.slice.start
        )
        bench.feed(*slices[:3], close=False)
    with open_bench() as bench:
        bench.feed(*slices, *walk([1], *hours(1)))
        (alert,) = bench.watchlists.alerts()
        assert (alert.entry.name, alert.entry.reason, alert.person, alert.camera) == (
            "Wang",
            "Case 17",
            ids(bench)[0],
            "gate",
        )
        bench.passes(0, *hours(2))
        assert len(alerted(bench)) == 2
        bench.watchlists.review(alert.id, "dismissed")
        assert (len(alerted(bench)), len(alerted(bench, "dismissed"))) == (1, 1)


def test_an_alert_is_stored_at_once_and_is_an_event(sqlite_bench, served):
    bench, client = sqlite_bench, served.api("officer")
    bench.enlist("couriers", "Wang", 0)
    cursor = read(client, "/api/events")["cursor"]
    with bench.opened.client.writer() as writer:
        writer.add(seen(face(0, NOON)))
        (alert,) = read(client, "/api/live")["alerts"]
    assert (
        client.get(f"/api/entries/{alert['entry']['id']}/photos/{alert['entry']['photos'][0]}").content
        == b"enrolled" + face(0, 0).crop
    )
    client.put(f"/api/alerts/{alert['id']}", json={"status": "confirmed"}).raise_for_status()
    events = read(client, "/api/events", after=cursor)["events"]
    assert [(event["type"], event.get("name")) for event in events] == [
        ("sighting", None),
        ("alert", "Wang"),
        ("reviewed", "Wang"),
    ]


def test_each_list_alerts_once_even_for_someone_who_is_on_it_twice(sqlite_bench):
    bench = sqlite_bench
    bench.enlist("couriers", "Wang", look(1, like=0, cosine=0.8))
    (again,) = bench.enlist("couriers", "Wong", look(2, like=0, cosine=0.8)).enrolled
    (elsewhere,) = bench.enlist("police", "Wang Wei", 0).enrolled
    assert [other.name for other in again.duplicates] == ["Wang"]
    assert {other.watchlist for other in elsewhere.duplicates} == {"couriers"}
    bench.feed(*walk([look(1, like=0, cosine=0.9), *[look(2, like=0, cosine=0.9)] * 3], NOON))
    assert sorted(watchlist for watchlist, _ in alerted(bench)) == ["couriers", "police"]


def test_a_better_look_corrects_the_name_of_an_open_alert(sqlite_bench):
    bench, brother = sqlite_bench, look(1, like=0, cosine=0.45)
    bench.enlist("couriers", "Wang", 0)
    bench.enlist("couriers", "Brother", brother)
    slices = walk([0.36 * look(0) + 0.4 * look(1) + 0.84 * look(2), *[look(2, like=0, cosine=0.87)] * 3], NOON)
    bench.feed(slices[0], close=False)
    assert alerted(bench) == [("couriers", "Brother")]
    bench.feed(*slices[1:])
    assert alerted(bench) == [("couriers", "Wang")]


def test_duplicates_do_not_raise_their_own_persons_threshold(sqlite_bench):
    for n in range(8):
        sqlite_bench.enlist("couriers", str(n), look(n + 1, like=0, cosine=0.85 * (n < 4)))
    sqlite_bench.passes(look(20, like=0, cosine=0.6), NOON)
    assert len(alerted(sqlite_bench)) == 1


def test_photos_of_two_people_enrol_neither(sqlite_bench):
    mixed = sqlite_bench.enlist("couriers", "Wang", 0, 1)
    assert (mixed.enrolled, [refusal.code for refusal in mixed.refused]) == ([], ["mixed"])


def test_changes_take_effect_in_a_running_writer(open_bench):
    def passes(hour):
        writer.add(seen(face(0, *hours(hour))))
        writer.commit()
        return len(alerted(officer))

    def meanwhile(change):
        with ThreadPoolExecutor(1) as thread:
            asked = thread.submit(change)
            while not asked.done():
                writer.run_housekeeping()
            asked.result()

    with open_bench() as counting, open_bench() as officer, counting.opened.client.writer() as writer:
        meanwhile(lambda: officer.enlist("couriers", "Li", 1))
        assert passes(0) == 0
        meanwhile(lambda: officer.enlist("couriers", "Wang", 0))
        assert passes(1) == 1
        meanwhile(lambda: officer.watchlists.remove("COURIERS", "wang"))
        assert passes(2) == 0


def test_the_threshold_follows_the_lists_size_above_its_floor(sqlite_bench):
    bench, faint = sqlite_bench, look(1, like=0, cosine=0.4)
    bench.enlist("couriers", "Wang", 0)
    assert bench.watchlists.all()[0].threshold == bench.opened.pinned.fit.calibration.floor
    bench.passes(faint, *hours(0))
    bench.enlist("couriers", *unit(np.random.default_rng(0).standard_normal((600, 128), np.float32)), each=True)
    assert 0.45 < bench.watchlists.all()[0].threshold < 0.47
    bench.passes(faint, *hours(1))
    assert len(alerted(bench)) == 1
    recalibrate(bench, floor=0.7)
    bench.passes(look(2, like=0, cosine=0.65), *hours(2))
    bench.passes(0, *hours(3))
    assert len(alerted(bench)) == 2


def test_an_entry_expires_at_the_end_of_its_day_and_leaves_nothing(bench):
    bench.enlist("couriers", "Wang Wei", 0, reason="Case 17", expires="2025-04-02")
    bench.enlist("couriers", "Li", 1, expires="2025-04-02")
    bench.watchlists.change("couriers", "Li", expires="2025-04-09")
    wanted = [base64.b64encode(own) for own in (face(0, 0).feature.tobytes(), b"enrolled" + face(0, 0).crop)]
    wanted += [b"Wang Wei", b"wang wei", b"Case 17"]
    assert all(trace in bench.bytes_on_disk() for trace in wanted[:3])
    bench.now = at("2025-04-02T23:59:59")
    with bench.opened.client.writer() as writer:
        writer.add(seen(face(0, NOON)))
        assert alerted(bench) == [("couriers", "Wang Wei")]
        bench.now += SECOND
        writer.add(seen(face(0, *hours(1))))
        assert (alerted(bench), writer._batch.pending.notices) == ([], {})
        writer.end_input()
    assert [(own.name, own.entries) for own in bench.watchlists.all()] == [("couriers", 1)]
    bench.sweep()
    assert not [trace for trace in wanted if trace in bench.bytes_on_disk()]
    assert bench.watchlists.delete("couriers") == 1
    assert not [
        kind
        for kind in ("entry", "entry crop", "entry features", "entry by name", "alert")
        if bench.store.documents(kind)
    ]


def test_the_exempt_are_never_flagged_and_a_change_applies_to_those_already_seen(bench):
    bench.passes(0, *hours(0, 1, 2, 3, 4))
    bench.enlist("staff", "Wang", look(2, like=0, cosine=0.7), exempt=True)
    bench.enlist("staff", "Li", 1, expires="2025-04-02")
    bench.passes(1, *hours(5, 6, 7, 8, 9))
    assert (flags(bench), alerted(bench)) == ([(False, "exempt")] * 2, [])
    assert bench.person(ids(bench)[0]).mark.note == "Wang"
    # An officer can stop a member of staff too, and that mark comes before the list.
    bench.mark(ids(bench)[0], "confirmed")
    assert flags(bench) == [(True, "confirmed"), (False, "exempt")]
    bench.mark(ids(bench)[0], None)
    bench.watchlists.remove("staff", "Wang")
    assert flags(bench) == [(True, None), (False, "exempt")]
    bench.wait(days=2)
    assert flags(bench) == [(True, None)] * 2


def test_one_false_match_does_not_exempt_a_courier_for_good(sqlite_bench):
    bench = sqlite_bench
    bench.enlist("staff", "Li", 1, exempt=True)
    bench.passes(look(0, like=1, cosine=0.45), *hours(0))
    assert flags(bench) == [(False, "exempt")]
    bench.passes(0, *hours(1, 2, 3, 4))
    assert flags(bench) == [(True, None)]


def test_exemption_follows_a_split(sqlite_bench):
    bench = sqlite_bench
    bench.passes(look(1, like=0, cosine=0.6), *hours(0, 1))
    bench.passes(0, *hours(2))
    bench.enlist("staff", "Li", look(1, like=0, cosine=0.3), exempt=True)
    bench.split(person := ids(bench)[0], bench.person(person).visits[2].id)
    assert flags(bench) == [(False, "exempt"), (False, None)]


def test_erasure_takes_a_persons_alerts_and_the_entries_made_from_them(bench):
    slices = walk([0, 0], NOON)
    bench.feed(*slices, *walk([1], *hours(1)))
    one, other = ids(bench)
    bench.watchlists.add("couriers", "Seen once", person=one)
    bench.enlist("police", "From a photo", look(2, like=0, cosine=0.9))
    bench.watchlists.add("police", "From a photo", person=one)
    bench.passes(0, *hours(2))
    assert (len(alerted(bench)), len(bench.watchlists.entries("police")[0].photos)) == (2, 2)
    wanted = traces(bench, slices)
    wanted += [base64.b64encode(own) for own in (slices[0].faces[0].crop, slices[0].faces[0].feature.tobytes())]
    bench.erase(bench.merge(other, one).person)
    assert [(own.name, own.entries) for own in bench.watchlists.all()] == [("couriers", 0), ("police", 1)]
    assert (bench.store.documents("alert"), len(bench.watchlists.entries("police")[0].photos)) == ({}, 1)
    assert not [trace for trace in wanted if trace in bench.bytes_on_disk()]


def test_two_people_of_one_name_stay_two_entries(sqlite_bench):
    bench = sqlite_bench
    results = [
        bench.enlist("couriers", name, vector)
        for name, vector in (("王伟", 0), ("王伟 ", 1), ("王伟", look(2, like=1, cosine=0.7)), ("王伟", 0))
    ]
    outcomes = [(own.is_new, own.photos_added, own.namesakes) for result in results for own in result.enrolled]
    assert outcomes == [(True, 1, 0), (True, 1, 1), (False, 1, 1), (False, 0, 1)]
    with pytest.raises(FacestreamError, match="2 entries have that name"):
        bench.watchlists.remove("couriers", "王伟")
    bench.watchlists.remove("couriers", results[0].enrolled[0].id)
    assert [len(entry.photos) for entry in bench.watchlists.entries("couriers")] == [2]


@pytest.mark.parametrize("step", ["put_evidence", "append", "apply"])
def test_an_enrolment_that_is_cut_off_is_finished_once(open_bench, monkeypatch, step):
    with open_bench() as bench:
        bench.enlist("couriers", "Li", 1)
        monkeypatch.setattr(bench.store, step, Mock(side_effect=Crash))
        with pytest.raises(Crash):
            bench.enlist("couriers", "Wang", 0)
    with open_bench() as bench:
        bench.passes(0, NOON)
        assert (bench.watchlists.all()[0].entries, alerted(bench)) == (2, [("couriers", "Wang")])


def test_entries_are_paged_by_name(sqlite_bench):
    for who, name in enumerate(["b", "Ab", "a", "a b", "c"]):
        sqlite_bench.enlist("a list", name, who)
    with Served(sqlite_bench) as served:
        client, path, after, names = served.api("officer"), "/api/watchlists/a list/entries", "", []
        while after is not None:
            page = read(client, path, limit=2, after=after)
            after, names = page["next"], names + [entry["name"] for entry in page["entries"]]
        assert names == ["a", "a b", "Ab", "b", "c"]
        assert len(read(client, path, name="A")["entries"]) == 3
