"""What lets SQLite hold millions: the days' files of codes, and the ranking of people."""

import numpy as np
import pytest
from synthetic import NOON, Bench, at, face, seen

from facestream.matching.shortlists import Shard
from facestream.times import DAY, HOUR, MINUTE


def everyone_passes(bench, hour):
    bench.feed(*(seen(face(who, at(NOON) + hour * HOUR + who * MINUTE)) for who in range(9)))


def all_codes(bench):
    batches = bench.store.codes(bench.opened.pinned.fit.space)
    return [(int(id_), bytes(code)) for _, ids, codes in batches for id_, code in zip(ids, codes, strict=True)]


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:100])])
def test_a_lost_file_of_codes_loses_nothing(tmp_path, harm):
    with Bench(tmp_path) as bench:
        everyone_passes(bench, 0)
        before, (path,) = all_codes(bench), tmp_path.glob("*/codes/*")
        harm(path)
        assert all_codes(bench) == before
        bench.erase(bench.report().people[-1].person)
        assert all_codes(bench) == before[:-1]
    with Bench(tmp_path) as bench:
        everyone_passes(bench, 1)
        assert (bench.visits(), all_codes(bench)[:8], path.stat().st_size) == ([2] * 8 + [1], before[:-1], 18 * 72)


def test_a_file_of_codes_that_the_database_does_not_name_is_deleted(sqlite_bench):
    stray = sqlite_bench.settings.data / "default/codes/2020-01-01-0.codes"
    stray.parent.mkdir()
    stray.write_bytes(bytes(72))
    everyone_passes(sqlite_bench, 0)
    assert (stray.exists(), len(all_codes(sqlite_bench))) == (False, 9)


def test_a_days_file_goes_with_its_last_code(sqlite_bench):
    for day in range(2):
        everyone_passes(sqlite_bench, day)
        sqlite_bench.wait(1)
    sqlite_bench.wait(13.1)
    sqlite_bench.sweep()
    assert sqlite_bench.visits() == [1] * 9
    assert [path.name[:10] for path in sqlite_bench.settings.data.glob("*/codes/*")] == ["2025-04-02"]


def test_the_ranking_gives_the_report_that_reading_everyone_does(sqlite_bench, monkeypatch):
    bench, random = sqlite_bench, np.random.default_rng(0)
    times = at(NOON) + np.sort(random.integers(0, 20 * DAY // MINUTE, 300)) * MINUTE
    for part in np.array_split(times, 3):
        bench.feed(*(seen(face(int(100 * random.random() ** 2), int(time))) for time in part))
        bench.wait(6)
    bench.sweep()
    bench.erase(bench.report().people[1].person)
    choices = [
        {"limit": 5},
        {"limit": 500},
        {"min_visits": 3},
        {"limit": 7, "window": 3},
        {"limit": 3, "until": "2025-03-12"},
    ]
    whole = [bench.report(**own) for own in choices]
    assert bench.store.count_people() == len(bench.visits(window="all"))

    monkeypatch.setattr("facestream.store.sqlite.reads.SMALL_SITE", 0)
    ranked = [bench.report(**own) for own in choices]
    assert ranked[0].total_people is None
    for one, other in zip(whole, ranked, strict=True):
        assert (one.people, one.visits_before, one.visits_after) == (
            other.people,
            other.visits_before,
            other.visits_after,
        )


def test_a_large_site_that_reads_ahead_counts_and_erases_as_a_small_one(sqlite_bench, monkeypatch):
    monkeypatch.setattr("facestream.store.sqlite.reads.SMALL_SITE", 0)
    for hour in range(2):
        everyone_passes(sqlite_bench, hour)
    feature = next(sqlite_bench.store.all_sightings()).feature.tobytes()
    sqlite_bench.erase(next(sqlite_bench.export()).person)
    assert (sqlite_bench.visits(), feature in sqlite_bench.bytes_on_disk()) == ([2] * 8, False)


def test_a_backlog_is_searched_in_fewer_passes_than_it_has_faces(site, busy, monkeypatch):
    batches, search = [], Shard.search
    monkeypatch.setattr(Shard, "search", lambda shard, codes: batches.append(len(codes)) or search(shard, codes))
    site.run(busy / "a")
    assert sum(batches) >= len(list(site.export())) > 3 * len(batches)
