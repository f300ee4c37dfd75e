"""Correcting a listing's name, and dropping one of its photos."""

import base64

import pytest
from correcting import hours, ids
from remains import is_on_disk
from synthetic import NOON, face, look

from facestream import FacestreamError

# Alike enough to be enrolled together, though the second alone matches nobody who looks like the first.
OTHER = look(1, like=0, cosine=0.3)


def test_a_corrected_name_is_the_only_one_that_finds_the_listing_and_both_are_in_its_history(bench):
    bench.enlist("staff", "Wnag", 0, exempt=True)
    bench.passes(0, NOON)
    changed = bench.watchlists.change("staff", "Wnag", name=" Wang  Wei", version=1)
    assert [(change.version, change.values["name"]) for change in changed.history] == [(1, "Wnag"), (2, "Wang Wei")]
    assert [entry.name for entry in bench.watchlists.entries("staff")] == ["Wang Wei"]
    assert "Wang Wei" in bench.person(ids(bench)[0]).mark.note
    with pytest.raises(FacestreamError, match="no entry 'Wnag'"):
        bench.watchlists.remove("staff", "Wnag")
    with pytest.raises(FacestreamError, match="cannot be empty"):
        bench.watchlists.change("staff", "wang wei", name=" ")
    with pytest.raises(FacestreamError, match="changed 'name' to Wang Wei"):
        bench.watchlists.change("staff", changed.id, name="Wong", version=1)
    assert "Wang" not in str(bench.store.documents("audit"))

    bench.watchlists.remove("staff", "wang wei")
    assert bench.store.documents("entry by name") == {}


def test_a_dropped_photo_leaves_the_disk_and_a_running_writers_index(sqlite_bench):
    bench = sqlite_bench
    bench.enlist("couriers", "Wang", 0, OTHER)
    (entry,) = bench.watchlists.entries("couriers")
    wanted = [base64.b64encode(face(0, 0).feature.tobytes()), b"enrolled" + face(0, 0).crop]
    bench.passes(0, NOON)
    assert (len(bench.watchlists.alerts()), [is_on_disk(bench, trace) for trace in wanted]) == (1, [True, True])

    left = bench.watchlists.drop_photo("couriers", "Wang", entry.photos[0], version=entry.version)
    assert (left.photos, left.version, left.history[-1].values) == (
        entry.photos[1:],
        2,
        {"dropped_photo": entry.photos[0]},
    )
    assert [is_on_disk(bench, trace) for trace in wanted] == [False, False]
    assert "drop photo" in [logged["action"] for logged in bench.store.documents("audit").values()]
    bench.passes(0, *hours(2))
    assert len(bench.watchlists.alerts()) == 1
    bench.passes(OTHER, *hours(4))
    assert len(bench.watchlists.alerts()) == 2


def test_whoever_was_exempt_by_a_dropped_photo_is_so_no_longer(bench):
    bench.passes(0, NOON)
    bench.enlist("staff", "Cleaner", 0, OTHER, exempt=True)
    assert bench.report().people[0].mark == "exempt"
    bench.watchlists.drop_photo("staff", "Cleaner", bench.watchlists.entries("staff")[0].photos[0])
    assert bench.report().people[0].mark is None


def test_a_photo_made_from_a_visit_takes_its_origin_along(bench):
    bench.passes(0, NOON)
    bench.enlist("couriers", "Wang", look(1, like=0, cosine=0.9))
    bench.watchlists.add("couriers", "Wang", person=ids(bench)[0])
    bench.watchlists.drop_photo("couriers", "Wang", bench.watchlists.entries("couriers")[0].photos[1])
    assert bench.store.documents("photo's origin") == {}


def test_a_drop_is_refused_from_a_stale_view_and_for_an_unknown_or_only_photo(sqlite_bench, served):
    sqlite_bench.enlist("couriers", "Wang", 0, OTHER)
    first, second = sqlite_bench.watchlists.entries("couriers")[0].photos
    client = served.api("officer")

    def drop(photo, **seen):
        reply = client.delete(f"/api/watchlists/couriers/entries/Wang/photos/{photo}", params=seen)
        return reply.status_code, reply.json().get("code")

    assert drop(first, version=1) == (200, None)
    assert [drop(first, version=1), drop(second, version=1)] == [(409, "stale")] * 2
    assert [drop(first), drop(second)] == [(404, "no_entry_photo"), (409, "last_photo")]
