import sqlite3
import stat
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import NOON, Bench

from facestream import FacestreamError, Site
from facestream.store.journal import Commit, Receipt
from facestream.times import Spans


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 6))))
def test_spans_hold_exactly_the_times_added(added):
    spans, times = Spans((start, start + n) for start, n in added), {start + k for start, n in added for k in range(n)}
    assert {time for time in range(-1, 50) if time in spans} == times
    assert len(spans.spans) == len({time for time in times if time - 1 not in times})


def test_receipts_that_touch_are_joined(bench):
    spans = [(10, 20), (40, 50), (20, 30), (0, 5), (12, 14), (60, 70), (45, 60)]
    entry = Commit(number=1, receipts=[Receipt("a", *span) for span in spans] + [Receipt("b", 5, 10)])
    bench.store.put_evidence([], [], "")
    bench.store.append(entry)
    bench.store.apply(entry)
    assert bench.store.receipts("a").spans == [(0, 5), (10, 30), (40, 70)]
    assert bench.store.receipts("a", since=12).spans == [(10, 30), (40, 70)]


def test_documents_by_kind_and_prefix(bench):
    for kind, key in [("mark", "a/1"), ("mark", "a/门"), ("mark", "ab"), ("list", "a/1")]:
        bench.store.put_document(kind, key, {"key": key})
    bench.store.put_document("mark", "a/1", None)
    assert bench.store.documents("mark", "a/") == {"a/门": {"key": "a/门"}}
    assert (bench.store.document("list", "a/1"), bench.store.document("list", "b")) == ({"key": "a/1"}, None)


def test_sites_in_one_folder_see_nothing_of_each_other(tmp_path):
    with Bench(tmp_path, site="north") as north, Bench(tmp_path, site="south") as south:
        north.passes(0, NOON)
        assert (north.visits(), south.visits()) == ([1], [])


def test_files_are_private_to_their_owner(sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, NOON)
    paths = [bench.settings.data, *bench.settings.data.rglob("*")]
    assert len(paths) > 5
    assert not [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 99", "format version 99"),
        ("PRAGMA application_id = 1", "not a facestream store"),
    ],
)
def test_a_mismatch_is_refused_by_name(tmp_path, change, message):
    Site(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "default/records.sqlite", isolation_level=None)) as database:
        database.execute(change)
    with pytest.raises(FacestreamError, match=message):
        Site(tmp_path)


def test_a_damaged_store_is_named_and_left_alone(tmp_path):
    path = tmp_path / "default/records.sqlite"
    path.parent.mkdir()
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(FacestreamError, match=r"records\.sqlite"):
        Site(tmp_path)
    assert path.read_bytes() == b"not a database" * 100


def test_reading_a_site_that_does_not_exist_creates_nothing(tmp_path):
    with Site(tmp_path / "misspelt", create=False) as site:
        assert site.report().people == []
    assert list(tmp_path.iterdir()) == []
