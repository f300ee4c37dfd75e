"""Keeping the rate of false matches: among much-seen people, along chains, and over a visit's searches."""

import numpy as np
import pytest
from synthetic import NOON, Bench, at, face, look, recalibrate, seen, walk

from facestream.index.space import unit
from facestream.matching import thresholds
from facestream.times import HOUR, MINUTE, SECOND

LATER = at("2025-03-05T12:00:00")


def along(degrees):
    """From person 0 at 0 degrees to person 1 at 90."""
    return np.cos(np.radians(degrees)) * look(0) + np.sin(np.radians(degrees)) * look(1)


def people_in_order(bench):
    return [sighting.person for sighting in bench.export()]


def codes(bench):
    return sum(len(batch.sightings) for batch in bench.store.codes(bench.opened.pinned.fit.space))


def test_the_shares_of_a_visits_searches_add_up_to_the_rate():
    later = sum(map(thresholds.share_of_later_search, range(2, 100_000)))
    assert 0.999 < thresholds.FIRST_TRACK + later <= 1


@pytest.mark.parametrize("slices", [1, 6])
def test_a_long_walk_gives_a_stranger_no_more_chances_than_a_photo(tmp_path, slices):
    """Random directions in 128 dimensions, with a calibration that describes exactly those."""
    random, strangers = np.random.default_rng(slices), 500
    with Bench(tmp_path, false_match_rate=0.1) as bench:
        recalibrate(bench, floor=0.1, dimensions=128, offset=0)
        walks = []
        for n, own in enumerate(unit(random.standard_normal((strangers, 128), np.float32))):
            noisy = unit(own + 0.06 * random.standard_normal((slices, 128), np.float32))
            walks += walk(noisy, at(NOON) + n * MINUTE)
        bench.feed(*walks)
        assert 0.03 < 1 - len(bench.visits()) / strangers <= 0.1


@pytest.mark.parametrize("backwards", [False, True])
def test_a_chain_of_near_matches_does_not_drift_to_another_person(sqlite_bench, backwards):
    steps = range(0, 91, 3)
    for step in steps:
        sqlite_bench.passes(along(step), at(NOON) + (-step if backwards else step) * HOUR)
    people = people_in_order(sqlite_bench)
    assert people[0] != people[-1]


def test_nor_does_a_track(sqlite_bench):
    sqlite_bench.feed(
        *(
            walk([along(step)], at(NOON) + step * 2 * SECOND // 5, quality=0.1 * 1.25 ** (step / 5))[0]
            for step in range(0, 96, 5)
        )
    )
    people = people_in_order(sqlite_bench)
    assert people[0] != people[-1]


def test_a_much_seen_person_holds_few_codes_and_leaves_room_for_a_look_alike(open_bench):
    with open_bench(shortlist_length=8) as bench:
        twin = look(1, like=0, cosine=0.35)
        bench.passes(twin, NOON)
        for day in range(5):
            bench.passes(0, *(LATER + (24 * day + n) * HOUR for n in range(4)))
            bench.wait(1)
        assert codes(bench) == 1 + 2
        bench.passes(twin, LATER + 200 * HOUR)
        assert bench.visits() == [20, 2]


def test_someone_with_a_thousand_sightings_attracts_no_look_alike(sqlite_bench):
    """The plain mean of their sightings is free of noise, and this look-alike would reach the floor with it."""
    noise = np.random.default_rng(0).standard_normal((1000, 128), np.float32)
    views = unit(look(0) + 0.07 * noise)
    sqlite_bench.feed(*(seen(face(view, at(NOON) + n * MINUTE)) for n, view in enumerate(views)))
    sqlite_bench.passes(look(1, like=0, cosine=0.388), LATER)
    assert sqlite_bench.visits() == [1000, 1]


def test_a_face_between_two_people_does_not_join_them(bench):
    bench.passes(0, NOON)
    bench.passes(1, at(NOON) + HOUR)
    bench.passes(along(44), LATER)
    assert bench.visits() == [2, 1]


def test_the_greatest_distance_cuts_the_shortlist(open_bench):
    with open_bench(shortlist_distance=40) as bench:
        bench.passes(0, NOON)
        bench.passes(look(1, like=0, cosine=0.6), LATER)
        bench.passes(look(2, like=0, cosine=0.999), LATER + HOUR)
        assert [sighting.reason for sighting in bench.export()][2] == "match"
        assert [sighting.threshold for sighting in bench.export()][1] == 0.38
        assert [sighting.score for sighting in bench.export()][1] == 0


def test_searching_a_backlog_together_decides_as_one_by_one_does(tmp_path):
    random = np.random.default_rng(0)
    views = [unit(look(who) + 0.09 * random.standard_normal(128, np.float32)) for who in random.integers(0, 60, 200)]
    slices, exports = [seen(face(view, at(NOON) + n * MINUTE)) for n, view in enumerate(views)], []
    for batch in (1, 50):
        with Bench(tmp_path / str(batch), shortlist_length=4) as bench, bench.opened.client.writer() as writer:
            for first in range(0, len(slices), batch):
                writer.prefetch_shortlists(slices[first : first + batch])
                for observation in slices[first : first + batch]:
                    writer.add(observation)
            writer.end_input()
            exports.append(list(bench.export()))
    assert exports[0] == exports[1]
    assert len({sighting.person for sighting in exports[0]}) < 100


def test_someone_who_has_expired_since_the_last_sweep_matches_nobody(sqlite_bench):
    sqlite_bench.passes(0, NOON)
    sqlite_bench.now += 15 * 24 * HOUR - 20 * SECOND
    sqlite_bench.passes(look(1, like=0, cosine=0.3), LATER)
    sqlite_bench.now += 30 * SECOND
    sqlite_bench.passes(0, LATER + HOUR)
    assert sqlite_bench.visits() == [1, 1]


def test_faces_that_all_resemble_each_other_are_not_linked_wholesale(sqlite_bench):
    """As under masks: strangers score 0.25 on average, and many pairs pass the calibration's threshold."""
    own = unit(np.random.default_rng(0).standard_normal((300, 128), np.float32))
    masked = unit(0.5 * look(0) + 0.87 * own)
    assert np.mean(np.triu(masked @ masked.T, 1).max(axis=0) > 0.42) > 0.5
    sqlite_bench.feed(*(seen(face(view, at(NOON) + n * MINUTE)) for n, view in enumerate(masked)))
    sqlite_bench.passes(unit(masked[-1] + 0.5 * look(1)), LATER)
    *strangers, returning = (sighting.reason for sighting in sqlite_bench.export())
    assert (len(strangers) - strangers.count("new") <= 6, returning) == (True, "match")
