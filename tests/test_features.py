"""A feature is its own folder, here `parcels`, and one line that registers it."""

import os
import subprocess
import sys

import parcels
import pytest
import servers
from correcting import hours, ids
from parcels import PARCELS, NoteParcel
from serving import Served, read
from synthetic import NOON, Bench, face, look, seen, walk
from typer.testing import CliRunner

from facestream import FacestreamError
from facestream.cli.main import make_app
from facestream.features import FEATURES
from facestream.times import wall_clock


@pytest.fixture
def registered():
    FEATURES.append(parcels.FEATURE)
    yield
    FEATURES.remove(parcels.FEATURE)


def contents(bench):
    return sorted(parcel.contents for parcel in PARCELS.scan(bench.store).values())


def test_it_gets_its_request_route_event_check_and_command(registered, tmp_path, models):
    with Bench(tmp_path, now=wall_clock(), models=models) as bench, Served(bench) as served:
        bench.passes(0, NOON)
        (person,) = ids(bench)
        api = served.api("officer")
        cursor = read(api, "/api/events")["cursor"]
        assert api.post("/api/parcels", json={"person": "p0", "contents": "Tea"}).status_code == 409
        assert api.post("/api/parcels", json={"person": person, "contents": "Phones"}).status_code == 204
        (event,) = read(api, "/api/events", after=cursor)["events"]
        assert (event["type"], event["person"]) == ("parcel", person)
        assert "Parcels noted: 1." in [finding.text for finding in bench.doctor().findings]
    assert CliRunner().invoke(make_app(), ["parcels", "--data", str(tmp_path)]).output == "Phones\n"


def test_a_writer_without_it_refuses_its_request_by_name(sqlite_bench):
    with pytest.raises(FacestreamError, match="no feature of the running writer serves 'note parcel'"):
        sqlite_bench.opened.client.request(NoteParcel(person="p0", contents="Tea"))


def test_its_documents_follow_a_second_look(registered, bench):
    bench.passes(0, *hours(0))
    slices = walk([look(1, like=0, cosine=0.3), *[look(1, like=0, cosine=0.7)] * 2], *hours(1))
    bench.feed(slices[0], close=False)
    known, newcomer = ids(bench)
    bench.opened.client.request(NoteParcel(person=newcomer, contents="Phones"))
    bench.feed(*slices[1:])
    assert (ids(bench), contents(bench)) == ([known], ["Phones"])
    bench.erase(known)
    assert contents(bench) == []


WITHOUT_THE_FEATURE = """
import sys
from facestream import Site

now, program = sys.argv[1:]
with Site(clock=lambda: int(now)) as site:
    exec(program)
assert "parcels" not in sys.modules
"""


def test_a_process_that_never_loaded_it_merges_erases_expires_and_backs_up(registered, bench, tmp_path):
    def elsewhere(program):
        place = {"FACESTREAM_SITE": bench.settings.site, "FACESTREAM_DATA": str(bench.settings.data)}
        if bench.settings.cluster:
            place["FACESTREAM_CONFIG"] = servers.CONFIG
        command = [sys.executable, "-c", WITHOUT_THE_FEATURE, str(bench.now), program]
        subprocess.run(command, env=os.environ | place, check=True)

    bench.feed(*(seen(face(who, time)) for who, time in enumerate(hours(0, 1, 2, 3))))
    kept, merged, brief, last = ids(bench)
    for person, carried, days in ((merged, "Phones", 30), (brief, "Milk", 2), (last, "Gold", 30)):
        bench.opened.client.request(NoteParcel(person=person, contents=carried, days=days))

    elsewhere(f"site.merge({kept!r}, {merged!r})")
    assert contents(bench) == ["Gold", "Milk", "Phones"]
    elsewhere(f"site.erase({kept!r})")
    assert contents(bench) == ["Gold", "Milk"]
    if not bench.settings.cluster:
        elsewhere(f"site.backup({str(tmp_path / 'copy')!r})")
        with Bench(tmp_path / "copy", now=bench.now) as copy:
            copy.erase(last)
            assert contents(copy) == ["Milk"]

    # At its own date, and then with its person.
    for days, left in ((3, ["Gold"]), (13, [])):
        for pause in (days, 1):
            bench.wait(pause)
            elsewhere("site.report()")
        assert contents(bench) == left
    # Last, since reading SQLite's file drops this process's locks on it.
    assert not any(carried in bench.bytes_on_disk() for carried in (b"Phones", b"Milk", b"Gold"))
