"""What the preview tells, and what becomes of the crops that fail."""

import pytest
from correcting import hours, ids
from synthetic import face, look, recalibrate, seen

from facestream import FacestreamError
from facestream.repacking.failures import BlankSighting


def variant(who, number):
    return look(100 + number, like=who, cosine=0.95)


def test_a_crop_that_fails_is_named_and_stays_counted_but_matches_nobody(bench, other):
    faces = [face(variant(0, n), time) for n, time in enumerate(hours(0, 1, 2))]
    faces += [face(who, time) for who, time in zip((1, 2, 3, 4), hours(3, 4, 5, 6), strict=True)]
    bench.feed(*map(seen, faces))
    regular, lost, unread, *_ = ids(bench)
    other.unreadable = {faces[0].crop, faces[4].crop}
    crops = bench.store.crops
    bench.store.crops = lambda named: {id_: crop for id_, crop in crops(named).items() if crop != faces[3].crop}

    blanks = bench.repack(other.manifest).blank_sightings

    first = {person: bench.person(person).visits[0].id for person in (regular, lost, unread)}
    causes = {regular: "unreadable", lost: "missing", unread: "unreadable"}
    assert set(blanks.named) == {BlankSighting(first[person], person, causes[person]) for person in causes}
    assert bench.visits() == [3, 1, 1, 1, 1]
    # The regular is known by the other visits, and keeps the blank one. The blank are joined with nobody.
    for who, time in zip((0, 1, 2), hours(7, 8, 9), strict=True):
        other.passes(bench, who, time)
    assert (ids(bench)[0], bench.visits()) == (regular, [4, 1, 1, 1, 1, 1, 1])
    with pytest.raises(FacestreamError, match="could read no crop"):
        bench.watchlists.add("police", "Zhao Lei", person=lost)
    bench.merge(lost, unread)
    assert bench.erase(lost) == 2


def test_a_listings_photo_that_fails_is_named_and_raises_no_alert(sqlite_bench, other):
    bench = sqlite_bench
    bench.enlist("police", "Zhao Lei", 0, variant(0, 0))
    bench.enlist("police", "Li Na", 1)
    other.unreadable = {b"enrolled" + face(who, 0).crop for who in (0, 1)}
    photos = bench.repack(other.manifest).blank_photos.named
    assert {(own.name, own.has_others) for own in photos} == {("Zhao Lei", True), ("Li Na", False)}
    for who in (0, 1):
        other.passes(bench, who, *hours(who))
    (alert,) = bench.watchlists.alerts()
    assert (alert.entry.name, alert.score) == ("Zhao Lei", pytest.approx(0.95, abs=0.01))


def test_a_site_whose_crops_are_mostly_away_is_refused_until_they_are_back(sqlite_bench, other):
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1))
    crops = bench.settings.data / bench.settings.site / "crops"
    away = {path: path.rename(path.parent.with_name(path.name)) for path in list(crops.iterdir())}
    with pytest.raises(FacestreamError, match="2 of the 2 crops are missing"):
        bench.repack(other.manifest)
    for path, moved in away.items():
        moved.rename(path)
    assert bench.repack(other.manifest).blank_sightings.count == 0


def test_the_preview_names_the_flags_and_records_that_the_new_model_doubts(sqlite_bench, other):
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1, 2, 3, 4))
    bench.passes(1, *hours(5, 6, 7, 8))
    bench.passes(variant(1, 0), *hours(9))
    sure, doubted = ids(bench)
    other.mistakes = {face(variant(1, 0), 0).crop: face(2, 0).feature}

    changes = bench.repack(other.manifest, dry_run=True).changes

    assert (changes.flagged, changes.flags_lost.named, changes.flags_gained.named) == (2, [doubted], [])
    assert (changes.records_checked, changes.records_doubted.named) == (2, [doubted])
    bench.repack(other.manifest)
    assert [[row.person for row in bench.report(**{kind: True}).people] for kind in ("flagged", "to_check")] == [
        [sure],
        [doubted],
    ]


def test_links_made_under_a_pack_with_higher_thresholds_do_not_cast_doubt_on_a_flag(sqlite_bench, other):
    bench = sqlite_bench
    recalibrate(bench, floor=0.6)
    for number, time in enumerate(hours(0, 1, 2, 3, 4)):
        bench.passes(variant(0, number), time)
        other.mistakes[face(variant(0, number), 0).crop] = face(look(100 + number, like=0, cosine=0.72), 0).feature
    result = bench.repack(other.manifest)
    assert (result.before.threshold, result.after.threshold, result.changes.flags_lost.count) == (0.6, 0.38, 0)
    assert len(bench.report(flagged=True).people) == 1
