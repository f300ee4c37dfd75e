"""Setting quotas, the cameras' places, listings, and measuring the storage."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
import servers
from synthetic import NOON, Bench, at, face, look, seen

from facestream import FacestreamError
from facestream.errors import ServiceError
from facestream.quotas import Quotas, parse_size, read_quotas
from facestream.quotas.findings import check_quotas
from facestream.quotas.gate import QuotaGate
from facestream.records import Observation, Slice
from facestream.session.audit_reading import read_audit
from facestream.times import MINUTE
from facestream.writer.cameras import Followed, note_states


def admitted(bench, *cameras):
    gate = QuotaGate(bench.opened.session)
    return [camera for camera in cameras if not gate.refusal(camera)]


def film_with(bench, *cameras):
    bench.feed(*(seen(face(who, at(NOON) + who * MINUTE), camera=camera) for who, camera in enumerate(cameras)))


def at_once(*calls):
    start = Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(run, calls))


def findings(bench):
    return [(str(own.level), own.text) for own in check_quotas(bench.opened.session, bench.opened.features)]


@pytest.mark.parametrize(("given", "size"), [("500GB", 5 * 10**11), ("1.5 TiB", 3 << 39), ("2m", 2 * 10**6), ("7", 7)])
def test_a_size_is_read_with_its_unit(given, size):
    assert parse_size(given) == size


@pytest.mark.parametrize("given", ["", "1,5TB", "-1GB", "lots", "5 GB more", "1e3"])
def test_a_size_that_is_unclear_is_refused(given):
    with pytest.raises(FacestreamError, match="such as 500GB"):
        parse_size(given)


def test_a_change_is_audited_once_and_needs_no_writer(officers):
    one, other = officers
    with one.opened.client.writer():
        assert other.set_quotas(cameras=4, storage=10**9) == Quotas(cameras=4, storage=10**9)
        other.set_quotas(cameras=4)
        other.set_quotas(storage=None, jobs=0)
        assert read_quotas(one.store) == Quotas(cameras=4, jobs=0)
    assert [own.detail for own in read_audit(one.opened.session, 9).entries if own.action == "change quotas"] == [
        "Storage, from 1.0 GB to no limit; Running jobs, from no limit to 0",
        "Cameras, from no limit to 4; Storage, from no limit to 1.0 GB",
    ]


@pytest.mark.parametrize("wrong", [{"cameras": -1}, {"jobs": 1.5}, {"storage": "1GB"}, {"jobs": True}, {"people": 1}])
def test_a_wrong_quota_changes_nothing(sqlite_bench, wrong):
    with pytest.raises(FacestreamError, match="quota"):
        sqlite_bench.set_quotas(listings=1, **wrong)
    assert sqlite_bench.usage().quotas == Quotas()


def test_two_cameras_at_once_cannot_both_take_the_last_place(officers):
    one, other = officers
    for quota in range(1, 6):
        one.set_quotas(cameras=quota)
        taken = at_once(lambda n=quota: admitted(one, f"a{n}"), lambda n=quota: admitted(other, f"b{n}"))
        assert sorted(map(len, taken)) == [0, 1]
    assert one.usage().cameras == 5


def test_cameras_outlast_a_lowered_quota_and_a_holiday_but_not_a_weeks_silence(sqlite_bench):
    bench = sqlite_bench
    film_with(bench, "a", "b")
    bench.set_quotas(cameras=1)
    bench.wait(6)
    assert admitted(bench, "new", "a", "b") == ["a", "b"]
    assert findings(bench) == [("advice", "Cameras: 2 of 1. The quota is reached, so no further camera is counted.")]
    bench.wait(1.1)
    assert admitted(bench, "new", "a", "b") == ["new"]
    assert bench.visits(until="2025-03-04") == [1, 1]


def test_a_name_that_gave_no_footage_loses_its_place_in_an_hour(sqlite_bench):
    sqlite_bench.set_quotas(cameras=1)
    assert admitted(sqlite_bench, "gaet", "gate") == ["gaet"]
    sqlite_bench.now += 61 * MINUTE
    assert admitted(sqlite_bench, "gate") == ["gate"]


def test_a_renamed_camera_takes_its_old_names_place(tmp_path):
    with Bench(tmp_path, cameras=[{"name": "north", "aliases": ["a"]}, {"name": "b"}]) as bench:
        film_with(bench, "a", "b")
        bench.set_quotas(cameras=2)
        assert admitted(bench, "c", "north", "a") == ["north"]
        assert bench.usage().camera_names == ["b", "north"]


def test_an_import_fills_the_last_places_and_names_who_was_left_out(sqlite_bench):
    bench = sqlite_bench
    bench.enlist("first", "Courier", look(0))
    bench.set_quotas(listings=3)
    result = bench.enlist("second", *map(look, range(1, 5)), each=True)
    assert [line.outcome for line in result.lines] == ["added", "added", "refused", "refused"]
    assert [(own.source, own.code) for own in result.refused] == [("2", "listing_quota"), ("3", "listing_quota")]
    assert [own.name for own in result.enrolled] == ["0", "1"]
    assert b"enrolled" + face(4, 0).crop not in bench.bytes_on_disk()

    bench.set_quotas(listings=1)
    assert (bench.usage().listings, bench.usage().reached) == (3, ["listings"])
    assert bench.enlist("first", "Courier", look(9, like=0, cosine=0.9)).enrolled[0].photos_added == 1
    bench.wait(4000)
    assert bench.usage().listings == 0


def test_two_officers_at_once_cannot_both_take_the_last_listing(officers):
    one, other = officers
    one.enlist("list", "First", look(0))
    one.set_quotas(listings=2)
    results = at_once(lambda: one.enlist("list", "A", look(1)), lambda: other.enlist("list", "B", look(2)))
    assert sorted(len(result.enrolled) for result in results) == [0, 1]
    assert one.usage().listings == 2


def test_a_full_site_keeps_all_serves_its_officers_and_has_room_again_after_the_sweep(bench):
    empty = bench.usage().storage
    bench.feed(*(seen(face(who, at(NOON) + who * MINUTE)) for who in range(40)))
    crops = 40 * len(face(0, 0).crop)
    assert bench.usage().storage > empty + crops
    bench.set_quotas(storage=bench.usage().storage - crops // 2)
    assert admitted(bench, "gate") == []
    assert findings(bench)[0][0] == "problem"

    people = [row.person for row in bench.report(until="2025-03-04").people]
    bench.mark(people[0], "staff", note="At the desk")
    assert bench.erase(people[1]) == 1
    assert len(list(bench.export())) == 39
    bench.wait(17)
    bench.sweep()
    assert admitted(bench, "gate") == ["gate"]


@pytest.mark.cluster
def test_the_storage_in_hdfs_follows_each_day_as_it_comes_and_goes():
    servers.empty_site("contract")
    of_a_day = 1.4 * len(face(0, 0).crop)
    with Bench(None, config=servers.CONFIG, site="contract") as bench:
        for day in range(4):
            bench.passes(day, bench.now)
            assert bench.usage().storage == round((day + 1) * of_a_day)
            bench.wait(1)
        bench.wait(12.5)
        bench.sweep()
        left = len(servers.crop_files("contract"))
        assert 0 < left < 4
        assert bench.usage().storage == round(left * of_a_day)


def test_live_counting_resumes_only_with_room_to_spare_or_a_new_quota(sqlite_bench, monkeypatch):
    gate = QuotaGate(sqlite_bench.opened.session, is_live=True)
    sqlite_bench.set_quotas(storage=1000)

    def is_full_at(size):
        monkeypatch.setattr(sqlite_bench.store, "size", lambda: size)
        return bool(gate.storage_refusal())

    assert list(map(is_full_at, (995, 1000, 995, 989, 1000))) == [False, True, True, False, True]
    sqlite_bench.set_quotas(storage=1001)
    assert not is_full_at(1000)


def test_the_storage_counts_as_full_while_live_cameras_wait_for_room_to_spare(sqlite_bench, monkeypatch):
    bench = sqlite_bench
    monkeypatch.setattr(bench.store, "size", lambda: 995)
    bench.set_quotas(storage=1000)
    assert bench.usage().reached == []
    note_states(bench.store, {"gate": Followed("full", 10, bench.now, "storage_quota")})
    assert bench.usage().reached == ["storage"]
    bench.set_quotas(storage=2000)
    assert bench.usage().reached == []
    # The count has been stopped since.
    bench.set_quotas(storage=1000)
    bench.now += 5 * MINUTE
    assert bench.usage().reached == []


def test_one_slow_measuring_does_not_keep_a_count_paused(sqlite_bench, monkeypatch):
    monkeypatch.setattr("facestream.quotas.gate._REST_FOR_EACH_SECOND", 100)
    seconds = [0]
    gate = QuotaGate(sqlite_bench.opened.session, monotonic=lambda: sum(seconds))
    sqlite_bench.set_quotas(storage=1000)
    monkeypatch.setattr(sqlite_bench.store, "size", lambda: seconds.append(30) or 1000)
    assert gate.storage_refusal()
    monkeypatch.setattr(sqlite_bench.store, "size", lambda: 0)
    seconds.append(60)
    assert not gate.storage_refusal()


def test_while_the_store_is_away_its_last_word_holds(sqlite_bench, monkeypatch):
    def away(*_):
        raise ServiceError("HBase does not answer")

    sqlite_bench.set_quotas(cameras=1)
    gate = QuotaGate(sqlite_bench.opened.session)
    assert not gate.refusal("a")
    with monkeypatch.context() as outage:
        for reading in ("document", "documents"):
            outage.setattr(sqlite_bench.store, reading, away)
        sqlite_bench.now += 20 * MINUTE
        assert not gate.refusal("a")
        for asked, camera in ((gate, "b"), (QuotaGate(sqlite_bench.opened.session), "a")):
            with pytest.raises(ServiceError):
                asked.refusal(camera)
    assert gate.refusal("b")


@pytest.mark.parametrize("minutes", [1, 12])
def test_live_footage_that_was_refused_is_one_outage_of_the_day_however_short(sqlite_bench, minutes):
    bench = sqlite_bench
    gate = QuotaGate(bench.opened.session)
    stream = [Slice("camera:a", "a", at(NOON) + n * MINUTE, at(NOON) + (n + 1) * MINUTE) for n in range(200)]
    paused = stream[100 : 100 + minutes]
    bench.now = stream[-1].end
    bench.feed(*(Observation(slice_, ()) for slice_ in stream if slice_ not in paused))
    bench.set_quotas(storage=1)
    assert all(map(gate.slice_refusal, paused))
    (outage,) = bench.day_list("today").outages
    assert (outage.camera, f"{outage.start:%H:%M}", outage.cause) == ("a", "13:40", "over quota")
    assert (outage.end - outage.start).seconds == 60 * minutes
    assert "配额已用完" in bench.day_list_html(bench.day_list("today"), language="zh")


def test_a_site_with_no_quota_measures_nothing_and_reads_once_a_second(sqlite_bench, monkeypatch):
    monkeypatch.setattr("facestream.quotas.gate.LOOKING_SECONDS", 1)
    queries = []
    sqlite_bench.store._database._connection.set_trace_callback(queries.append)
    ticks = (n / 1000 for n in range(10**6))
    gate = QuotaGate(sqlite_bench.opened.session, monotonic=lambda: next(ticks))
    assert not any(gate.refusal("gate") for _ in range(900))
    assert len(queries) == 2
