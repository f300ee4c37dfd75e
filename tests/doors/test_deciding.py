"""When a door opens, and when it stays shut."""

import threading
from contextlib import ExitStack
from dataclasses import replace

import pytest
from correcting import hours, ids
from doorway import Doorway
from synthetic import at, face, look

from facestream import FacestreamError
from facestream.doors.records import Cause
from facestream.doors.trial import Trial
from facestream.events.events import Cursor, events_after
from facestream.features import FEATURES
from facestream.recognition.looks import Look
from facestream.records import Box, Flaw
from facestream.session.audit_reading import read_audit
from facestream.session.session import Actor
from facestream.times import MINUTE, SECOND

WEI = 0
STRANGER = 5


@pytest.fixture
def doorway_on(recipe, monkeypatch):
    with ExitStack() as opened:

        def start(bench, *lock, **settings):
            if not bench.watchlists.all():
                bench.enlist("staff", "Wei", WEI, exempt=True)
            return opened.enter_context(Doorway(bench, recipe, monkeypatch, *lock, **settings))

        yield start


@pytest.fixture
def door(sqlite_bench, doorway_on):
    return doorway_on(sqlite_bench)


def events(bench, kind):
    cursor = Cursor(1)
    found = []
    while (batch := events_after(bench.opened.session, FEATURES, cursor)).cursor != cursor:
        found += batch.events
        cursor = batch.cursor
    return [event for event in found if event["type"] == kind]


def test_one_approach_triggers_once_and_is_recorded(bench, doorway_on):
    door = doorway_on(bench)
    door.shows(WEI, 8)
    door.shows(None, 1)
    door.shows(WEI, 3, flaw=Flaw.TURNED)
    door.passes(WEI, 8)
    door.passes(STRANGER, 0.6)
    door.passes(WEI)
    assert (door.openings, door.story()) == (2, ["opened", "unknown", "opened"])
    opened, refused, _ = bench.doors.attempts()
    assert (opened.name, opened.door, round(opened.score, 2), refused.name) == ("Wei", "side", 1, None)
    assert bench.doors.crop(refused.id) == face(STRANGER, 0).crop
    assert [(own["outcome"], own["name"]) for own in events(bench, "door")] == [
        ("opened", "Wei"),
        ("shut", None),
        ("opened", "Wei"),
    ]


def test_the_next_in_a_queue_need_not_wait_for_an_empty_scene(door, sqlite_bench):
    sqlite_bench.enlist("staff", "Li", 1)
    for who in (WEI, 1, WEI):
        door.shows(who)
    assert door.story() == ["opened", "opened"]


def test_a_face_that_changes_as_they_turn_is_still_one_approach(door):
    for view in (1, 2, 3):
        door.shows(look(view, like=WEI, cosine=0.6), 6)
    assert door.story() == ["opened"]


def test_a_stranger_who_stays_is_tried_three_times(door):
    door.passes(STRANGER, 30)
    assert (door.openings, door.story()) == (0, ["unknown"] * 3)


def test_somebody_behind_a_stranger_does_not_open_for_them(door):
    door.shows(STRANGER, 0.6, size=200, rival=0.5)
    # The stranger looks away, and the face behind is the only one.
    door.shows(WEI, 1.5, size=100)
    door.passes(STRANGER, 0.2, size=200, rival=0.5)
    door.passes(WEI, 10, rival=0.9)
    assert (door.openings, door.story()) == (0, ["unknown", "unknown", "two_faces"])


def test_a_poor_face_opens_nothing_until_it_is_clear(door):
    door.shows(WEI, 10, flaw=Flaw.BLURRED)
    assert door.story() == ["poor_face"]
    door.shows(WEI)
    assert door.openings == 1


def test_the_threshold_follows_the_rate_and_the_lists_size(sqlite_bench, doorway_on):
    alike = look(1, like=WEI, cosine=0.47)
    lenient = doorway_on(sqlite_bench, false_accept_rate=1e-3)
    lenient.passes(alike, 0.6)
    needed = sqlite_bench.doors.attempts()[0].threshold
    sqlite_bench.enlist("staff", *range(10, 110), each=True)
    lenient.passes(WEI, 0.6)
    assert sqlite_bench.doors.attempts()[0].threshold > needed
    strict = doorway_on(sqlite_bench, false_accept_rate=1e-8)
    strict.passes(alike, 0.6)
    assert strict.story() == ["opened", "opened", "unknown"]


def test_a_listing_works_at_once_and_stops_at_once(bench, doorway_on):
    door = doorway_on(bench)
    door.passes(1, 0.6)
    bench.enlist("staff", "Li", 1, expires="2025-04-01")
    door.passes(1)
    door.passes(WEI)
    bench.watchlists.remove("staff", "Wei")
    door.passes(WEI, 0.6)
    bench.now = at("2025-04-02T00:00:01")
    door.passes(1, 0.6)
    assert door.openings == 2
    assert door.story()[-2:] == ["unknown", "unknown"]


def test_a_listing_that_is_removed_after_the_writers_leave_does_not_open(door, sqlite_bench):
    trial = Trial(door.door)
    trial.add(Look(door.time, Box(0, 0, 100, 100), 0, face(WEI, 0), None))
    door.settle()
    matches = door.door.matches([face(WEI, 0)], 1e-4)
    sqlite_bench.watchlists.remove("staff", "Wei")
    door.door.matches = lambda *_: matches
    trial.open_if_proven()
    assert (door.openings, trial.result.cause, door.story()) == (0, Cause.REMOVED, ["removed"])


def test_hours_go_by_the_sites_zone_and_the_list(open_bench, doorway_on):
    with open_bench(timezone="Asia/Shanghai", now="2025-04-01T00:30:00") as bench:
        allow = [{"lists": "staff", "hours": "08:00-09:00"}, {"lists": "Nights", "hours": "09:00-10:00"}]
        door = doorway_on(bench, allow=allow)
        door.passes(WEI)
        bench.now += 60 * MINUTE
        door.passes(WEI, 5)
        bench.enlist("nights", "Wei", WEI, exempt=True)
        door.passes(WEI)
        assert door.story() == ["opened", "outside_hours", "opened"]
        door.close()


def test_an_old_frame_opens_nothing(door):
    door.late = 31 * SECOND
    door.passes(WEI, 0.5)
    assert (door.openings, door.story()) == (0, ["late"])


def test_a_restart_or_a_second_server_does_not_trigger_again(door, sqlite_bench, doorway_on):
    door.shows(WEI)
    restarted = doorway_on(sqlite_bench, door.lock)
    restarted.passes(WEI, 20)
    restarted.passes(WEI)
    assert (door.openings, restarted.story()) == (2, ["opened", "other_server", "opened"])


def test_with_the_writer_away_it_stays_shut_also_when_that_is_back(sqlite_bench, doorway_on, monkeypatch):
    monkeypatch.setattr("facestream.doors.door._WRITERS_SECONDS", 0)
    door = doorway_on(sqlite_bench, deadline_seconds=0.5)
    with sqlite_bench.store.writer_role() as held:
        assert held
        door.shows(WEI, 0.1)
        assert "writer_away" in [problem.code for problem in door.door.problems]
    assert (door.story(), door.openings) == (["writer_away"], 0)


def test_with_the_store_away_it_stays_shut(door, monkeypatch):
    def away(*_):
        raise FacestreamError("no answer", "unavailable")

    with monkeypatch.context() as patch:
        patch.setattr(door.door.shared.lists, "refresh", away)
        door.passes(WEI, 0.5)
    assert (door.openings, door.story()) == (0, ["store_away"])


def test_a_lock_that_fails_is_not_tried_again_and_is_named(door, sqlite_bench):
    door.lock.answer = (500, {}, b"")
    door.passes(WEI, 10)
    (attempt,) = sqlite_bench.doors.attempts()
    assert (door.openings, attempt.cause, attempt.fault[:8]) == (1, "trigger", "trigger_")


def test_a_photo_is_tried_ever_more_slowly_also_after_a_restart(sqlite_bench, doorway_on):
    door = doorway_on(sqlite_bench, liveness=True)
    door.shows(WEI, 15)
    assert door.story() == ["not_live"] * 3
    assert len(events(sqlite_bench, "door_paused")) == 1
    door = doorway_on(sqlite_bench, door.lock, liveness=True)
    began = sqlite_bench.now
    while sqlite_bench.now - began < 20 * MINUTE:
        # Breaking off before the verdict gains nothing.
        door.shows(WEI, 0.2)
        door.shows(None, 2.5)
        sqlite_bench.now += 25 * SECOND
    assert 7 <= door.story().count("not_live") <= 9
    assert door.openings == 0


def test_many_strangers_slow_the_door_and_raise_one_event(door, sqlite_bench):
    for stranger in range(10, 42):
        door.shows(stranger, 0.6)
    door.shows(WEI, 0.3)
    assert (door.story()[29:], door.openings) == (["unknown", "paused", "paused", "paused"], 0)
    assert len(events(sqlite_bench, "door_paused")) == 1
    door.shows(None, 6)
    door.shows(WEI)
    assert door.openings == 1


def test_opening_by_hand_is_audited_and_needs_no_writer(door, sqlite_bench, monkeypatch):
    with sqlite_bench.store.writer_role():
        opening = threading.Thread(target=door.door.open_by_hand, args=(Actor("li", "console"),))
        opening.start()
        opening.join()
        assert door.openings == 1
    assert door.story() == ["opened"]
    assert sqlite_bench.doors.attempts()[0].by == "li"
    (entry,) = read_audit(sqlite_bench.opened.session, 10, account="li").entries
    assert (entry.action, entry.detail, entry.failure) == ("open door", "side", None)


def test_attempts_go_with_an_erasure_a_listing_and_the_retention(bench, doorway_on):
    door = doorway_on(bench)
    for who in (WEI, STRANGER, 6, 7):
        door.passes(who, 0.6)
    seventh, sixth, _, weis = bench.doors.attempts()
    bench.passes(STRANGER, *hours(0))
    bench.erase(ids(bench)[0])
    bench.doors.erase(sixth.id)
    bench.watchlists.remove("staff", "Wei")
    assert bench.doors.attempts() == [seventh, replace(weis, name=None, has_face=False)]
    assert bench.doors.crop(weis.id) is None
    with pytest.raises(FacestreamError, match="has been erased"):
        bench.doors.erase(sixth.id)
    bench.wait(15)
    assert (bench.doors.attempts(), bench.doors.crop(seventh.id)) == ([], None)
    bench.sweep()
    assert [bench.store.documents(f"door {kind}") for kind in ("attempt", "crop", "feature", "tries")] == [{}] * 4
