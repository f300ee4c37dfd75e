"""A repack beside a count that never rests, a recount, and watchlists that the new model cannot read."""

import pytest
from correcting import hours
from synthetic import face, seen

from facestream import FacestreamError, Progress
from facestream.documents.per_model import REPACK
from facestream.records import Recording
from facestream.repacking import embedding
from facestream.repacking.feature import REPACKING
from facestream.times import MINUTE, SECOND
from facestream.writer.requests import Withdraw

(NOON,) = hours(0)
RECORDING = Recording("file", "/in/gate.mp4", "gate", NOON, 2 * SECOND)


def count(bench, shown):
    with bench.opened.client.writer() as writer:
        writer.begin(RECORDING)
        writer.add(seen(shown, source="file"))
        writer.finish(RECORDING)
        writer.end_input()


@pytest.fixture
def counted(sqlite_bench):
    """The first of its three people is in `RECORDING`."""
    count(sqlite_bench, face(0, NOON, 1.8))
    for who in (1, 2):
        sqlite_bench.passes(who, NOON + who * MINUTE)
    return sqlite_bench


def test_the_clearing_ends_although_every_commit_brings_a_face(counted, other):
    class Interrupted(Progress):
        def repacking(self, stage, *_):
            if stage.startswith("Deleting"):
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        counted.repack(other.manifest, progress=Interrupted())
    assert REPACK.get(counted.store)
    with counted.opened.client.writer() as writer:
        for minute in range(10, 16):
            writer.add(seen(other.face(minute, NOON + minute * MINUTE)))
            writer.run_housekeeping()
        assert REPACK.get(counted.store) is None


def test_a_recount_gives_a_blank_sighting_back_to_its_marked_person(counted, other):
    (person,) = (own.person for own in counted.store.all_sightings() if own.source == "file")
    counted.mark(person, "staff")
    other.unreadable.add(face(0, NOON, 1.8).crop)
    counted.repack(other.manifest)
    counted.opened.client.request(Withdraw(recordings=[RECORDING]))
    count(counted, other.face(0, NOON, 1.8))
    assert [own.person for own in counted.store.all_sightings() if own.source == "file"] == [person]


def test_a_sighting_that_is_counted_afresh_during_the_embedding_gets_no_blank(counted, other, monkeypatch):
    def once_before(name, act):
        original = getattr(embedding.Embedding, name)

        def patched(*arguments):
            monkeypatch.setattr(embedding.Embedding, name, original)
            act()
            return original(*arguments)

        monkeypatch.setattr(embedding.Embedding, name, patched)

    once_before("_with_crops", lambda: counted.opened.client.request(Withdraw(recordings=[RECORDING])))
    once_before("_send", lambda: count(counted, face(0, NOON, 1.8)))
    counted.repack(other.manifest)
    assert [own.is_blank for own in counted.store.all_sightings()] == [False] * 3


def test_most_entries_must_be_readable_and_doctor_names_the_others(counted, other):
    counted.enlist("police", 3, 4, 5, each=True)
    other.unreadable = {b"enrolled" + face(who, 0).crop for who in (3, 4)}
    with pytest.raises(FacestreamError, match="2 of the 3 watchlist entries have no photo"):
        counted.repack(other.manifest)
    other.unreadable.pop()
    (blank,) = counted.repack(other.manifest).blank_photos.named
    (finding,) = (finding for check in REPACKING.checks for finding in check(counted.opened.session))
    assert (finding.level, f"(1, such as {blank.entry})" in finding.text) == ("problem", True)
