"""The templates that are saved under codes, and what matching keeps in memory. None of it may change a decision."""

import numpy as np
import pytest
from remains import check_templates
from synthetic import NOON, SPACE, at, face, look, seen

from facestream.matching.gallery import Gallery
from facestream.session.refitting import replace_fit
from facestream.times import HOUR, MINUTE


def sightings_read(bench, monkeypatch):
    """Gives a list that gains every sighting which is read by its person from now on."""
    read = []
    sightings_of = bench.store.sightings_of

    def noting(people):
        found = sightings_of(people)
        read.extend(found)
        return found

    monkeypatch.setattr(bench.store, "sightings_of", noting)
    return read


def indexed(bench):
    return [sighting.id for sighting in bench.store.all_sightings() if sighting.indexed]


def test_a_shortlist_reads_no_sightings(bench, monkeypatch):
    bench.feed(*(seen(face(n % 4, at(NOON) + n * HOUR)) for n in range(8)))
    read = sightings_read(bench, monkeypatch)
    gallery = Gallery(bench.store, SPACE)
    assert len(gallery.templates_of(gallery.people_indexed(indexed(bench)))) == 4
    assert read == []
    check_templates(bench.store)


def test_a_saved_template_is_not_used_once_one_of_its_sightings_has_expired(sqlite_bench):
    bench = sqlite_bench
    later = look(1, like=0, cosine=0.7)
    bench.passes(0, NOON)
    bench.wait(10)
    bench.passes(later, at(NOON) + HOUR)
    ids = indexed(bench)
    bench.wait(6)
    gallery = Gallery(bench.store, SPACE)
    (template,) = gallery.templates_of(gallery.people_indexed(ids)).values()
    assert template @ later == pytest.approx(1, abs=1e-3)


def test_a_template_that_was_read_ahead_is_not_used_once_its_person_has_changed(sqlite_bench, monkeypatch):
    bench = sqlite_bench
    bench.passes(0, NOON)
    (person,) = (row.person for row in bench.report().people)
    ids = indexed(bench)
    # As HBase's does, this reads at once.
    monkeypatch.setattr(bench.store, "read_templates_ahead", lambda ids: bench.store.templates(ids).copy)
    with bench.opened.client.writer() as writer:
        gallery = writer._matcher.gallery
        gallery.clear()
        gallery.prefetch(ids, set())
        with monkeypatch.context() as patch:
            patch.setattr(writer._matcher, "shortlist", lambda *_: {person})
            writer.add(seen(face(look(1, like=0, cosine=0.7), at(NOON) + HOUR)))
            writer.end_input()
        template = gallery.templates_of(gallery.people_indexed(ids))[person]
    assert template @ look(1) > 0.3


def test_templates_follow_a_new_space(bench):
    bench.passes(0, NOON, at(NOON) + HOUR)
    space = SPACE.with_bits(256)
    fit = bench.opened.pinned.fit.model_copy(update={"space": space.version})
    replace_fit(bench.opened.session, bench.opened.client, fit, space)
    bench.opened.client.finish_rehashing()
    check_templates(bench.store)
    assert [batch.codes.shape for batch in bench.store.codes(space.version)] == [(2, 32)]
    assert list(bench.store.codes(SPACE.version)) == []


def test_a_template_is_the_same_however_its_person_came_together(sqlite_bench):
    looks = [look(n, like=0, cosine=0.9) for n in range(1, 6)]
    sqlite_bench.feed(*(seen(face(own, at(NOON) + n * HOUR, quality=n / 7 + 0.1)) for n, own in enumerate(looks)))
    gallery = Gallery(sqlite_bench.store, SPACE)
    (person,) = gallery.owners(indexed(sqlite_bench))
    first, *rest = gallery.sightings_of(person)
    assert np.array_equal(gallery.template_without(person, [first]), gallery.template(rest[::-1]))


def test_someone_who_passes_all_day_is_not_read_again_for_each_visit(sqlite_bench, monkeypatch):
    bench = sqlite_bench
    monkeypatch.setattr("facestream.matching.gallery._MUCH_SEEN", 5)
    bench.passes(0, *(at(NOON) + n * MINUTE for n in range(5)))
    read = sightings_read(bench, monkeypatch)
    for n in range(5, 10):
        bench.passes(0, at(NOON) + n * MINUTE)
    assert (len(read), bench.visits()) == (0, [10])
