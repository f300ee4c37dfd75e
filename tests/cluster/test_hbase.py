"""What is particular to HBase and HDFS. The contract that they share with SQLite is tested through `bench`."""

import json
from contextlib import closing
from itertools import count

import happybase
import pytest
import servers
from filming import HALL_VISITS, Shell
from synthetic import NOON, SPACE, Bench, at, face, seen, walk

from facestream import FacestreamError, Site
from facestream.errors import ServiceError
from facestream.store.hbase.tables import Table, Tables
from facestream.times import DAY, HOUR, MINUTE

pytestmark = pytest.mark.cluster
SITE = "contract"


@pytest.fixture
def bench():
    servers.empty_site(SITE)
    with Bench(None, config=servers.CONFIG, site=SITE) as opened:
        yield opened


def test_the_three_tables_carry_the_count(bench):
    bench.feed(*walk([0, 0], "2025-03-03T23:59:58"), *walk([0, 0], "2025-03-04T09:00:00"))
    (row,) = bench.report().people
    days = servers.hbase_table(SITE, "TimesTable").scan(row_prefix=f"{row.person}/".encode())
    assert [(json.loads(cells[b"d:count"]), json.loads(cells[b"d:times"])) for _, cells in days] == [(1, 1), (3, 1)]
    sightings = [cells for _, cells in servers.hbase_table(SITE, "HashTable").scan()]
    assert all({b"d:feature", b"d:crop", b"d:time", b"d:person"} <= cells.keys() for cells in sightings)
    blocks = b"".join(cells.get(b"d:codes", b"") for _, cells in servers.hbase_table(SITE, "IndexTable").scan())
    assert [cells[b"d:code"] in blocks for cells in sightings if b"d:code" in cells] == [True, True]


def codes_in(bench, *share):
    batches = bench.store.codes(SPACE.version, *share)
    return [(int(id_), bytes(code)) for _, ids, codes in batches for id_, code in zip(ids, codes, strict=True)]


def test_blocks_keep_codes_in_order_and_a_shard_reads_only_its_own(bench, monkeypatch):
    monkeypatch.setattr("facestream.store.hbase.code_blocks._TURNS_A_BLOCK", 16)
    monkeypatch.setattr("facestream.store.hbase.code_blocks._ROWS_AT_ONCE", 2)
    for first in (0, 25, 50):
        bench.feed(*(seen(face(who, at(NOON) + who * MINUTE)) for who in range(first, first + 25)))
        bench.wait(0.6)
    bench.erase(bench.report().people[30].person)
    stored = [(s.id, bytes(SPACE.codes(SPACE.vectors(s.feature)))) for s in bench.store.all_sightings()]
    assert (len(stored), codes_in(bench)) == (74, stored)
    assert codes_in(bench, 1, 4) == [code for code in stored if code[0] % 4 == 1]
    assert codes_in(bench, 1, 5) == stored


def test_a_backlog_takes_no_more_requests_for_more_faces_or_cameras(bench, monkeypatch):
    bench.feed(*(seen(face(who, at(NOON) + who * MINUTE)) for who in range(40)))
    requests = []
    call = Tables._call
    monkeypatch.setattr(Tables, "_call", lambda tables, request: requests.append(1) or call(tables, request))

    def requests_for(hour, cameras):
        slices = [seen(face(40 + 20 * hour + n, at(NOON) + (hour + 1) * HOUR), camera=str(n)) for n in range(cameras)]
        before = len(requests)
        writer.prefetch_shortlists(slices)
        for observation in slices:
            writer.add(observation)
        writer.commit()
        return len(requests) - before

    with bench.opened.client.writer() as writer:
        # The first slice of each camera reads its receipts and its day of footage.
        requests_for(0, 20)
        few = requests_for(1, 2)
        assert requests_for(2, 20) <= few + 2


def test_crops_share_a_private_file(bench):
    faces = [face(who, at(NOON) + who * MINUTE) for who in range(20)]
    bench.feed(*map(seen, faces))
    (path,) = servers.crop_files(SITE)
    assert servers.hdfs_client().status(path)["permission"] == "600"
    assert [bench.crop(sighting) for sighting in bench.export()] == [own.crop for own in faces]


def test_a_short_report_does_not_read_everyone(bench, monkeypatch):
    bench.feed(*(seen(face(who, at(NOON) + who * MINUTE)) for who in range(120)))
    bench.passes(77, at(NOON) + DAY)
    marks, read = bench.store.marks, []
    monkeypatch.setattr(bench.store, "marks", lambda people: read.extend(people) or marks(people))
    assert (bench.visits(limit=3), bench.store.count_people()) == ([2, 1, 1], 120)
    assert len(read) <= 64


@pytest.mark.parametrize("writes", range(2, 10))
def test_an_entry_cut_off_between_any_two_writes_is_finished_whole(bench, monkeypatch, writes):
    bench.passes(0, NOON)
    write, calls = bench.store.tables.write, count(1)

    def failing(*arguments):
        if next(calls) > writes:
            raise ServiceError("cut off")
        write(*arguments)

    with monkeypatch.context() as patch, pytest.raises(ServiceError):
        patch.setattr(bench.store.tables, "write", failing)
        bench.feed(seen(face(0, at(NOON) + HOUR), face(1, at(NOON) + HOUR, lane=1)))
    assert (bench.visits(), bench.store.count_people()) == ([2, 1], 2)
    assert all(bench.crop(sighting) for sighting in bench.export())


def test_tables_made_beforehand_are_used_unless_their_ttl_would_lose_data():
    with closing(happybase.Connection("127.0.0.1")) as hbase:
        for name in Table:
            hbase.create_table(f"premade_{name}", {"d": {"time_to_live": 20 * 86400} if name is Table.HASH else {}})
    with Bench(None, config=servers.CONFIG, site="premade") as bench:
        bench.passes(0, NOON)
        assert bench.visits() == [1]
        with pytest.raises(FacestreamError, match="after 20 days"):
            bench.set_retention(20)
    with pytest.raises(FacestreamError, match=r"after 20 days.*alter 'premade_HashTable'"):
        Site(config=servers.CONFIG, site="premade", retention_days=20)


def test_another_format_version_is_refused(bench):
    bench.store.put_document("site", "format", {"version": 99})
    with pytest.raises(FacestreamError, match="format version 99"):
        Site(config=servers.CONFIG, site=SITE)


def test_run_counts_into_hbase_too(bench, tmp_path, models, hall, monkeypatch):
    monkeypatch.setenv("FACESTREAM_SITE", SITE)
    shell = Shell(tmp_path, models, servers.CONFIG)
    shell("run", hall)
    assert (shell.visits(), list(tmp_path.iterdir())) == (HALL_VISITS, [])


def test_a_server_that_is_down_is_named(tmp_path, models, monkeypatch):
    monkeypatch.setenv("FACESTREAM_CLUSTER__HBASE__PORT", "9")
    said = Shell(tmp_path, models, servers.CONFIG)("report", status=1).stderr
    assert said.startswith("facestream: HBase at 127.0.0.1:9: ")
    assert len(said.splitlines()) == 1


def test_reading_a_misspelt_site_makes_no_tables():
    with pytest.raises(FacestreamError, match="no tables for the site contrakt"):
        Site(config=servers.CONFIG, site="contrakt", create=False)
