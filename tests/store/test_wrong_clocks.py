"""No single command, setting or moment of a wrong clock deletes anything, and what has expired still goes."""

import shutil
from pathlib import Path

import pytest
from correcting import hours, ids
from filming import Shell
from hypothesis import given
from hypothesis import strategies as st
from remains import is_on_disk
from serving import Served, read
from synthetic import NOON, Bench, face, seen

from facestream import FacestreamError, Site
from facestream.store.clock_record import DOUBTED_FOR, LARGEST_STEP, ClockRecord
from facestream.times import DAY, HOUR, MINUTE, wall_clock


def fill(bench):
    """A held case, a member of staff, and a watchlist's entry with a reviewed alert."""
    bench.enlist("couriers", "Wang", 0, expires="2025-04-20")
    bench.passes(0, *hours(0, 1, 2, 3, 4))
    bench.passes(1, *hours(5))
    courier, cleaner = ids(bench)
    bench.mark(courier, "confirmed", until="2025-04-25", note="Case 17")
    bench.mark(cleaner, "staff", note="Cleaner")
    bench.watchlists.review(bench.watchlists.alerts()[0].id, "confirmed")
    return everything(bench)


def everything(site):
    return (
        [site.person(row.person) for row in site.report().people],
        [site.crop(sighting) for sighting in site.export()],
        site.watchlists.entries("couriers"),
        site.watchlists.alerts("confirmed"),
    )


NOTHING = ([], [], [], [])


@pytest.mark.parametrize("days", [45, 4000])
def test_hours_of_a_clock_far_ahead_hide_everything_and_delete_nothing(open_bench, caplog, days):
    with open_bench() as bench:
        before = fill(bench)
    for later in (0, MINUTE, 6 * HOUR):
        with open_bench(now=bench.now + days * DAY + later) as ahead:
            assert everything(ahead) == NOTHING
            ahead.feed()
    assert f"{days:,} days after the site was last used" in caplog.text
    with open_bench(now=bench.now + DAY) as put_right:
        assert everything(put_right) == before


def test_two_wrong_moments_with_a_right_one_between_delete_nothing(sqlite_bench):
    bench = sqlite_bench
    before = fill(bench)
    for days in (45, -45, 47, -47, -60, 60, 0):
        bench.wait(days)
        bench.report()
    assert everything(bench) == before


def test_a_count_that_runs_through_a_wrong_clock_knows_everyone_afterwards(bench):
    with bench.opened.client.writer() as writer:
        writer.add(seen(face(0, NOON)))
        writer.add(seen(face(1, *hours(1))))
        for days in (45, -45):
            bench.wait(days)
            writer.run_housekeeping()
        writer.add(seen(face(0, *hours(2))))
        writer.add(seen(face(1, *hours(3))))
        writer.end_input()
    assert bench.visits() == [2, 2]


def test_the_console_hides_and_shows_again_with_the_clock(sqlite_bench):
    fill(sqlite_bench)
    with Served(sqlite_bench) as served:
        shown = []
        for days in (0, 16, -16):
            sqlite_bench.wait(days)
            client = served.api("viewer")
            totals = read(client, "/api/totals")
            shown.append((totals["flagged"], read(client, "/api/site")["open_alerts"]))
    assert shown == [(1, 4), (0, 0), (1, 4)]


def test_the_totals_leave_out_what_is_hidden(sqlite_bench):
    sqlite_bench.passes(0, *hours(0, 1, 2))
    sqlite_bench.wait(10)
    sqlite_bench.passes(1, *hours(3))
    sqlite_bench.wait(6)
    with Served(sqlite_bench) as served:
        assert sum(day["visits"] for day in read(served.api("viewer"), "/api/totals")["days"]) == 1


def test_a_merge_under_a_clock_ahead_keeps_the_mark(bench):
    bench.passes(0, *hours(0))
    bench.wait(13)
    bench.passes(1, *hours(1))
    bench.passes(2, *hours(2))
    returning, other, dismissed = ids(bench)
    bench.mark(dismissed, "dismissed", until="2025-04-16", note="Commutes")
    bench.wait(4)
    bench.merge(other, dismissed)
    bench.wait(-4)
    assert (bench.person(dismissed).mark.note, len(bench.person(dismissed).visits)) == ("Commutes", 2)
    bench.wait(4)
    assert bench.erase(returning) == 1


def test_erasure_reaches_what_is_hidden(bench):
    bench.passes(0, NOON)
    bench.wait(10)
    bench.passes(0, *hours(1))
    bench.wait(6)
    assert (bench.visits(), bench.erase(*ids(bench))) == ([1], 2)
    assert not is_on_disk(bench, face(0, 0).crop)


def test_a_site_that_was_switched_off_is_cleaned_on_its_second_day(open_bench):
    with open_bench() as bench:
        fill(bench)
    for days in (45, 46):
        with open_bench(now=bench.now + days * DAY) as later:
            later.report()
            left = [is_on_disk(later, own) for own in (face(0, 0).crop, face(1, 0).crop, b"Case 17", b"Wang")]
        assert left == [days == 45] * 4


def test_a_daily_report_cleans_an_idle_site_a_day_after_it_hides(tmp_path, caplog):
    with Bench(tmp_path) as bench:
        bench.passes(0, NOON)
    kept = []
    for day in range(1, 18):
        with Bench(tmp_path, now=bench.now + day * DAY) as cron:
            kept.append((cron.visits(), is_on_disk(cron, face(0, 0).crop)))
    assert kept == [([1], True)] * 14 + [([], True)] + [([], False)] * 2
    assert not caplog.text


def test_a_site_in_steady_use_deletes_within_minutes(tmp_path):
    with Bench(tmp_path, retention_days=0.125) as bench, bench.opened.client.writer() as writer:
        writer.add(seen(face(0, NOON)))
        kept = []
        for _ in range(3 * 15):
            kept.append(bench.store.count_people())
            bench.now += 4 * MINUTE
            writer.run_housekeeping()
        assert (kept[1:], is_on_disk(bench, face(0, 0).crop)) == ([1] * 44, False)


def test_what_was_stored_under_a_clock_far_ahead_goes_a_retention_later(bench):
    bench.passes(0, NOON)
    bench.wait(3650)
    bench.passes(1, *hours(1))
    bench.wait(-3650)
    bench.report()
    people = []
    for _ in range(17):
        bench.wait(1)
        people.append(len(bench.visits()))
    assert people == [2] * 14 + [1] * 2 + [0]
    assert not is_on_disk(bench, face(1, 0).crop)


def test_what_was_stored_under_a_clock_that_went_back_is_kept_its_whole_time(sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, NOON)
    bench.wait(-45)
    bench.passes(1, *hours(1))
    bench.wait(45 + 14)
    bench.sweep()
    assert bench.visits() == [1, 1]


def test_reading_an_old_backup_deletes_nothing_from_it(sqlite_bench, tmp_path):
    before = fill(sqlite_bench)
    sqlite_bench.backup(tmp_path / "copy")
    with Bench(tmp_path / "copy", now=sqlite_bench.now + 20 * DAY) as old:
        assert old.visits() == []
    with Bench(tmp_path / "copy") as then:
        assert everything(then) == before


def test_a_store_that_has_never_noted_the_clock_goes_by_its_last_sighting(tmp_path):
    with Bench(tmp_path) as bench:
        before = fill(bench)
        bench.store.put_document("site", "clock", None)
    for days, expected in ((45, NOTHING), (0, before)):
        with Bench(tmp_path, now=bench.now + days * DAY) as later:
            assert everything(later) == expected


@given(st.lists(st.integers(1, 3 * 24 * 60), min_size=1, max_size=30), st.data())
def test_one_wrong_reading_never_makes_the_future_believed(minutes, data):
    wrong = data.draw(st.integers(0, len(minutes) - 1))
    error = data.draw(st.integers(-5000 * 24 * 60, 5000 * 24 * 60)) * MINUTE
    record, now = ClockRecord(last=0), 0
    for number, step in enumerate(minutes):
        now += step * MINUTE
        record = record.after(now + error * (number == wrong))
        assert record.surely_reached <= now + 2 * LARGEST_STEP
    assert record.after(now + DAY).after(now + DAY + DOUBTED_FOR).surely_reached >= now + DAY


@pytest.fixture
def week_old(tmp_path, models):
    """Two people stored a week ago, of whom one came again just now."""
    with Bench(tmp_path, now=wall_clock() - 7 * DAY) as bench:
        bench.passes(0, NOON)
        bench.passes(1, *hours(1))
        bench.wait(6)
        bench.report()
        bench.wait(1)
        bench.passes(0, *hours(2))
    return Shell(tmp_path, models)


def test_a_shorter_setting_only_hides_and_does_not_stick(week_old, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("FACESTREAM_RETENTION_DAYS", "0.0000001")
        assert week_old.visits() == []
        assert "'facestream retention 1e-07'" in week_old("report").stderr
    assert week_old.visits() == [2, 1]


def test_a_count_under_a_shorter_setting_still_knows_who_returns(tmp_path):
    with Bench(tmp_path) as bench:
        bench.passes(0, NOON)
    with Bench(tmp_path, now=bench.now + 3 * DAY, retention_days=1) as shorter:
        shorter.passes(0, *hours(1))
        assert shorter.visits() == [1]
    with Bench(tmp_path, now=shorter.now) as bench:
        assert bench.visits() == [2]


def test_a_zone_with_no_name_is_not_remembered(tmp_path, models, hall, monkeypatch):
    monkeypatch.delenv("FACESTREAM_TIMEZONE")
    (tmp_path / "own").write_bytes(Path("/usr/share/zoneinfo/Asia/Tokyo").read_bytes())
    monkeypatch.setenv("TZ", str(tmp_path / "own"))
    shell = Shell(tmp_path / "data", models)
    shell("run", sorted(hall.glob("*/*"))[0])
    assert shell.report()[0]["first_seen"].endswith("+09:00")


def test_shortening_says_what_it_deletes_asks_and_is_audited(week_old, tmp_path):
    refused = week_old("retention", 3, typed="n\n", status=1)
    assert "2 sightings. That leaves nothing of 1 person" in refused.stdout
    assert week_old.visits() == [2, 1]
    week_old("retention", 3, "--yes")
    assert "from 15 to 3 days; sightings that expire: 2" in week_old("audit").stdout
    with Bench(tmp_path, now=wall_clock()) as bench:
        assert (bench.visits(), is_on_disk(bench, face(1, 0).crop)) == ([1], False)


def test_a_longer_setting_is_audited_and_is_not_contradicted(week_old, tmp_path):
    with Site(tmp_path, retention_days=40) as site:
        with pytest.raises(FacestreamError, match="the settings say retention_days = 40"):
            site.set_retention(3)
        with pytest.raises(FacestreamError, match="above 0"):
            site.set_retention(float("nan"))
    assert "from 15 to 40 days, by the settings" in week_old("audit").stdout


def test_the_store_remembers_its_time_zone(tmp_path, models, hall, monkeypatch, caplog):
    first, second, third = (tmp_path / f"gate/2025030{day}T003000.mp4" for day in (3, 4, 5))
    first.parent.mkdir()
    for path, original in zip((first, second, third), sorted(hall.glob("gate-a/*")), strict=True):
        shutil.copy(original, path)
    monkeypatch.delenv("FACESTREAM_TIMEZONE")
    with Site(tmp_path / "data", models=models, timezone="Asia/Shanghai") as site:
        site.run(first)
    Site(tmp_path / "data", timezone="Europe/Paris").close()
    with Site(tmp_path / "data", models=models) as site:
        assert site.run(second).files[0].start.isoformat() == "2025-03-04T00:30:00+08:00"
        assert [visit.day.day for visit in site.person(site.report().people[0].person).visits] == [3, 4]
    with Site(tmp_path / "data", models=models, timezone="Asia/Tokyo") as site:
        site.run(third)
    with Site(tmp_path / "data") as site:
        assert site.settings.timezone.key == "Asia/Tokyo"
    assert caplog.messages == ["The site's time zone changes from Asia/Shanghai to Asia/Tokyo."]


def test_doctor_names_what_a_wrong_clock_or_an_unheeded_setting_has_left(tmp_path, models):
    with Bench(tmp_path) as bench:
        bench.wait(400)
        bench.passes(0, NOON)
        bench.enlist("couriers", "Wang", 1)
    with Bench(tmp_path, models=models, retention_days=7) as put_right:
        setting, _, sightings, entries = (f.text for f in put_right.doctor().findings if f.topic == "retention")
    assert "still keeps sightings for 15 days" in setting
    assert ("1 sighting" in sightings, "1 entry" in entries) == (True, True)
