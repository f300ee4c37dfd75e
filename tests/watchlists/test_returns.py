"""Alerts for a flagged person's return, and one alert for a walk past several cameras."""

import pytest
from synthetic import Bench
from travellers import CAMERAS, cross, crossing

from facestream.events.events import Cursor, events_after
from facestream.features import FEATURES

RULES = [{"name": "same-day", "entries": 2, "days": 1, "instruction": "Send to the red channel"}]
TWICE = ("in 03T08:00", "out 03T10:00", "in 03T13:00")


@pytest.fixture
def hall(open_bench):
    with open_bench(cameras=CAMERAS, rules=RULES) as bench:
        yield bench


@pytest.fixture
def sqlite_hall(tmp_path):
    with Bench(tmp_path / "data", cameras=CAMERAS, rules=RULES) as bench:
        yield bench


def walk_slowly(bench, who, way, start):
    """With a commit after each camera."""
    for observation in crossing(who, way, start, minutes_apart=20):
        bench.feed(observation)


def test_a_flagged_persons_return_raises_one_alert_with_the_instruction(hall):
    courier = cross(hall, 0, *TWICE, "out 03T15:00")
    assert hall.alerts() == []
    walk_slowly(hall, 0, "in", "05T09:00")
    (alert,) = hall.alerts()
    assert (alert.person, alert.camera, alert.entry, alert.rules) == (courier, "in-1", None, ["same-day"])
    assert alert.instruction == "Send to the red channel"
    assert hall.store.sightings([int(alert.earlier_sighting, 16)])[0].start < alert.start.timestamp() * 1e6
    assert hall.watchlists.alerts() == []

    hall.cases.note(courier, "Ask for the receipts")
    assert hall.alerts()[0].instruction == "Ask for the receipts\nSend to the red channel"
    events = events_after(hall.opened.session, FEATURES, Cursor(1)).events
    assert [(event["person"], event["rules"]) for event in events if event["type"] == "alert"] == [
        (courier, ["same-day"])
    ]
    assert "receipts" not in str(events)

    assert hall.watchlists.review(alert.id, "confirmed").status == "confirmed"
    hall.erase(courier)
    assert hall.alerts("confirmed") == []


def test_a_listed_person_raises_one_alert_for_each_crossing_and_none_more_for_a_flag(hall):
    hall.enlist("couriers", "Zhao", 0, reason="Call the duty officer")
    for step in (*TWICE, "in 05T09:00"):
        walk_slowly(hall, 0, *step.split())
    assert [(alert.entry.name, alert.instruction) for alert in hall.alerts()] == [("Zhao", "Call the duty officer")] * 4


@pytest.mark.parametrize("lifted", ["staff", "dismissed", "exempt", "by the window"])
def test_whoever_is_not_flagged_raises_none(sqlite_hall, lifted):
    person = cross(sqlite_hall, 0, *TWICE)
    if lifted == "exempt":
        sqlite_hall.enlist("staff", "The cleaner", 0, exempt=True)
    elif lifted != "by the window":
        sqlite_hall.mark(person, lifted, until="2025-04-09" if lifted == "dismissed" else None)
    assert cross(sqlite_hall, 0, "in 19T09:00" if lifted == "by the window" else "in 05T09:00") == person
    assert sqlite_hall.alerts() == []


def test_somebody_whom_an_officer_confirmed_raises_one_when_they_come_in(sqlite_hall):
    person = cross(sqlite_hall, 0, "in 03T08:00")
    sqlite_hall.mark(person, "confirmed", note="Carried phones")
    cross(sqlite_hall, 0, "out 03T12:00", "in 05T09:00")
    assert [(alert.camera, alert.rules, alert.instruction) for alert in sqlite_hall.alerts()] == [
        ("in-1", [], "Carried phones")
    ]


def test_an_alert_does_not_pass_to_somebody_who_is_split_off(sqlite_hall):
    person = cross(sqlite_hall, 0, *TWICE, "in 05T09:00")
    assert len(sqlite_hall.alerts()) == 1
    sqlite_hall.split(person, [visit.id for visit in sqlite_hall.person(person).visits[-3:]])
    assert sqlite_hall.alerts() == []


def test_an_alert_stays_through_a_merge_and_lapses_with_its_flag(sqlite_hall):
    hall = sqlite_hall
    duplicate = cross(hall, 1, "out 02T08:00")
    courier = cross(hall, 0, *TWICE, "in 05T09:00")
    hall.merge(duplicate, courier)
    assert [(alert.person, alert.lapsed) for alert in hall.alerts()] == [(duplicate, False)]
    hall.mark(duplicate, "staff")
    assert [(alert.lapsed, alert.instruction) for alert in hall.alerts()] == [(True, "")]
    hall.mark(duplicate, None)
    hall.split(duplicate, [visit.id for visit in hall.person(duplicate).crossings[-2].visits])
    assert [(alert.lapsed, alert.instruction) for alert in hall.alerts()] == [(True, "")]
