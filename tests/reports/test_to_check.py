"""A rule that is met only through a doubtful link is no flag, in any list, event or alert."""

import io
import json
import threading
import zipfile

import pytest
from synthetic import Bench, look, walk
from travellers import CAMERAS, cross, crossing, doubtful_pair

from facestream.errors import UsageError
from facestream.events.events import Cursor, events_after, newest_cursor
from facestream.features import FEATURES
from facestream.records import Reason
from facestream.reports import phrases
from facestream.reports.people_lists import Selection, Show, page_of_people
from facestream.reports.roster import Roster
from facestream.session.windows import choose_window


@pytest.fixture
def hall(tmp_path):
    with Bench(tmp_path / "data", now="2025-03-04T07:00", cameras=CAMERAS) as bench:
        yield bench


def announced(bench, after=None):
    events = events_after(bench.opened.session, FEATURES, after or Cursor(1)).events
    return [(event["type"], event["start"][8:16], event["rules"]) for event in events if event.get("newly_flagged")]


def test_a_doubtful_rule_is_listed_apart_with_its_link(open_bench):
    with open_bench(cameras=CAMERAS) as hall:
        doubted = doubtful_pair(hall)
        courier = cross(hall, 5, "in 03T09:00", "in 03T14:00")
        tourist = cross(hall, 6, "in 03T10:00")
        report = hall.report()
        rows = {row.person: row for row in report.people}
        assert (report.total_flagged, report.total_to_check) == (1, 1)
        assert (rows[courier].confidence, rows[courier].flags[0].confidence) == (0.999, 0.999)
        assert (rows[tourist].confidence, rows[tourist].to_check, rows[courier].to_check) == (None, [], [])
        row = rows[doubted]
        (check,) = row.to_check
        assert (row.flagged, row.rules, row.flags, row.confidence) == (False, [], [], check.confidence)
        assert (check.rule, check.score, [when.hour for when in check.seen]) == ("same-day", 0.385, [8, 13])
        assert 0 < check.confidence < 0.99

        assert [own.person for own in hall.report(flagged=True).people] == [courier]
        assert hall.report(to_check=True).people == [row]
        assert hall.report(to_check=True, rule="frequent").people == []
        listed = hall.day_list("2025-03-03", flagged=True)
        assert [[own.person for own in part] for part in (listed.people, listed.to_check)] == [[courier], [doubted]]
        record = hall.person(doubted)
        assert (record.flagged, record.flags, record.rules_met, record.to_check) == (False, [], [], [check])
        assert announced(hall) == [("sighting", "03T14:00", ["same-day"])]

        hall.mark(doubted, "staff")
        assert [(own.confidence, own.to_check) for own in hall.report().people if own.mark] == [(None, [])]


def test_pages_and_the_case_file_show_it_apart(hall, tmp_path):
    doubted = doubtful_pair(hall)
    for page in (hall.report_html(to_check=True), hall.day_list_html(hall.day_list(flagged=True))):
        assert "Check the pictures first" in page
        assert page.count("of the doubtful link") == 2
    with zipfile.ZipFile(io.BytesIO(hall.cases.save(doubted, tmp_path / "case.zip", frames=False).content)) as case:
        facts = json.loads(case.read("case.json"))
        assert (facts["rules_met"], facts["to_check"][0]["rule"]) == ([], "same-day")
        assert "is no flag" in case.read("record.html").decode()


def test_a_doubtful_rule_raises_no_alert_until_it_is_confirmed(hall):
    doubted = doubtful_pair(hall)
    assert cross(hall, 0, "in 04T06:00") == doubted
    assert hall.alerts() == []
    hall.mark(doubted, "confirmed")
    hall.wait(1)
    cross(hall, 0, "in 05T06:00")
    assert [alert.rules for alert in hall.alerts()] == [["same-day"]]
    hall.mark(doubted, None)
    assert [alert.lapsed for alert in hall.alerts()] == [True]


def test_a_confirmation_makes_a_flag_that_is_announced_once(hall):
    doubted = doubtful_pair(hall)
    cross(hall, 0, "out 04T06:00")
    before = newest_cursor(hall.opened.session)
    for until in (None, "2025-06-01"):
        hall.wait(0.01)
        hall.mark(doubted, "confirmed", until=until)
    assert announced(hall, before) == announced(hall) == [("sighting", "03T13:00", ["same-day"])]
    for day in ("yesterday", "today"):
        listed = hall.day_list(day, flagged=True)
        assert ([(row.new, row.confidence) for row in listed.people], listed.to_check) == ([(True, 1)], [])


def test_the_officers_word_does_not_cover_a_later_link(hall):
    person = cross(hall, 0, "in 03T08:00")
    hall.mark(person, "confirmed")
    hall.wait(0.01)
    assert cross(hall, look(1, like=0, cosine=0.385), "in 03T13:00") == person
    assert [(row.flagged, len(row.to_check)) for row in hall.report().people] == [(False, 1)]


def move_by_second_look(bench, former, person):
    with bench.opened.client.writer() as writer:
        sightings = writer._matcher.gallery.sightings_of(former)
        writer._identifier.move(list(sightings), sightings[0].link._replace(person=person, reason=Reason.SECOND_LOOK))
        writer.commit()


def flag_confidences(bench, person):
    """Of their flags, by a list and by their record, which must agree."""
    (row,) = (row for row in bench.report().people if row.person == person)
    record = bench.person(person)
    assert row.flags == record.flags == record.rules_met
    return [flag.confidence for flag in row.flags]


@pytest.mark.parametrize("until", [None, "2025-06-01"])
def test_the_officers_word_does_not_cover_an_old_visit_that_is_moved_to_them(hall, until):
    person = cross(hall, 0, "in 03T08:00")
    stranger = cross(hall, 1, "in 03T13:00")
    hall.wait(0.01)
    hall.mark(person, "confirmed", until=until)
    hall.wait(0.01)
    move_by_second_look(hall, stranger, person)
    assert flag_confidences(hall, person) == []
    assert [visit.since_confirmed for visit in hall.person(person).visits] == [False] * 3 + [True] * 3
    assert cross(hall, 0, "in 04T06:00") == person
    assert [alert.rules for alert in hall.alerts()] == [[]]
    assert announced(hall) == []

    before = newest_cursor(hall.opened.session)
    hall.wait(0.01)
    hall.mark(person, "confirmed")
    assert flag_confidences(hall, person) == [1]
    assert announced(hall, before) == [("sighting", "03T13:00", ["same-day"])]
    hall.wait(0.01)
    hall.split(person, [visit.id for visit in hall.person(person).crossings[0].visits])
    hall.undo(person)
    assert flag_confidences(hall, person) == [1]


def test_the_officers_word_covers_only_the_part_of_a_crossing_that_was_there(hall):
    person = cross(hall, 0, "in 03T08:00")
    hall.feed(*walk([look(0)], "2025-03-03T12:50", "lobby"))
    hall.mark(person, "confirmed")
    hall.wait(0.01)
    # Only these make the second crossing an entry.
    assert cross(hall, look(1, like=0, cosine=0.385), "in 03T13:00") == person
    assert flag_confidences(hall, person) == []
    record = hall.person(person)
    assert record.to_split == {"same-day": [visit.id for visit in record.visits[-3:]]}


def test_a_flag_stays_confirmed_while_its_crossing_goes_on(hall):
    doubted = doubtful_pair(hall)
    hall.mark(doubted, "confirmed")
    hall.wait(0.01)
    assert cross(hall, 0, "in 03T13:10") == doubted
    assert flag_confidences(hall, doubted) == [1]


def test_a_merge_does_not_vouch_for_a_later_link_once_the_first_crossing_has_left_the_window(hall):
    person = cross(hall, 0, "in 01T08:00")
    hall.merge(person, cross(hall, 5, "in 03T08:00"))
    hall.wait(0.01)
    assert cross(hall, look(1, like=0, cosine=0.7), "in 03T13:00") == person
    assert [(row.flagged, len(row.to_check)) for row in hall.report(window=1).people] == [(False, 1)]


def test_a_later_crossing_makes_a_flag_that_is_new_and_dated_by_it(hall):
    doubted = doubtful_pair(hall)
    cross(hall, 0, "in 04T03:00", "in 04T06:00")
    assert announced(hall) == [("sighting", "04T06:00", ["same-day"])]
    (row,) = hall.day_list("today", flagged=True).people
    assert (row.person, row.new, f"{row.flags[0].at:%d %H}") == (doubted, True, "04 06")
    assert hall.person(doubted).rules_met == row.flags


def test_a_flag_is_announced_if_only_the_rest_of_the_visit_makes_it_sure(hall):
    cross(hall, 0, "in 03T08:00")
    heard = []
    for observation in walk([look(1, like=0, cosine=c) for c in (0.385, 0.8, 0.8)], "2025-03-03T13:00", "in-1"):
        cursor = newest_cursor(hall.opened.session)
        hall.feed(observation, close=False)
        heard.append(len(announced(hall, cursor)))
    assert heard == [0, 1, 0]


def test_the_bar_is_a_setting_that_the_store_remembers(tmp_path):
    with Bench(tmp_path, cameras=CAMERAS, flag_confidence=0) as bench, bench.opened.client.counting():
        doubtful_pair(bench)
    with Bench(tmp_path) as remembering, Bench(tmp_path, flag_confidence=0.99) as strict:
        assert (remembering.report().total_flagged, strict.report().total_flagged) == (1, 0)
        assert phrases.confidence(remembering.report().people[0].flags[0]).startswith("Check the pictures first")
    with pytest.raises(UsageError, match="flag_confidence"):
        Bench(tmp_path, flag_confidence=99)


def test_a_roster_reads_features_only_of_those_who_meet_a_rule_and_have_changed(hall, monkeypatch):
    doubted = doubtful_pair(hall)
    courier = cross(hall, 5, "in 03T09:00", "in 03T14:00")
    cross(hall, 6, "in 03T10:00")
    session = hall.opened.session
    roster = Roster()
    read = hall.store.sightings_of

    def people_read():
        asked = set()
        with monkeypatch.context() as patch:
            patch.setattr(hall.store, "sightings_of", lambda people: asked.update(people) or read(people))
            roster.meeting_a_rule(session, choose_window(session), {})
        return asked

    assert [people_read(), people_read()] == [{doubted, courier}, set()]
    hall.feed(*crossing(0, "in", "03T08:10"))
    assert people_read() == {doubted}
    cross(hall, 7, "in 03T11:00")
    assert people_read() == {doubted, courier}


def test_a_roster_takes_up_a_slightly_larger_crowd_in_the_background(hall, monkeypatch):
    doubted = doubtful_pair(hall)
    session = hall.opened.session
    roster = Roster()

    def confidences(people):
        monkeypatch.setattr(hall.store, "count_people", lambda: people)
        page = page_of_people(session, roster, Selection(Show.TO_CHECK), 0, 1)
        return page.people[0].confidence, hall.person(doubted).confidence

    before, _ = confidences(100)
    remembered, fresh = confidences(110)
    assert remembered == before > fresh
    roster.weigh_ahead(session, threading.Event())
    assert confidences(110) == (fresh, fresh)


def test_a_confidence_is_never_rounded_up():
    assert list(map(phrases.chance, (0.99999, 0.999, 0.9899, 0.29, 0.004))) == [
        "99.9%",
        "99.9%",
        "98%",
        "29%",
        "under 1%",
    ]
