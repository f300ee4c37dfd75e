"""SQLite's stray copies of rows that it moved and later deleted."""

import random

import pytest
from correcting import hours, ids

from facestream.store.sqlite import remnants


def leave_remnants(bench):
    """Write and delete documents of mixed sizes until the file still shows some deleted ones. Returns their texts."""
    chance = random.Random(1)
    for round_ in range(20):
        texts = {f"{round_}-{n}": f"secret {round_}-{n}." for n in range(300)}
        bench.store.put_documents({("test", key): text * chance.randint(1, 60) for key, text in texts.items()})
        doomed = chance.sample(sorted(texts), 250)
        bench.store.put_documents({("test", key): None for key in doomed})
        assert bench.store.purge()
        if left := still_there(bench, [texts[key] for key in doomed]):
            return left
    return pytest.fail("this SQLite leaves no copies, so nothing needs to wipe them")


def still_there(bench, texts):
    on_disk = bench.bytes_on_disk()
    return [text for text in texts if text.encode() in on_disk]


@pytest.mark.parametrize("most_bytes", [remnants.MOST_BYTES_REWRITTEN, 0], ids=["small", "large"])
def test_an_erasure_wipes_them_and_keeps_the_rest(sqlite_bench, monkeypatch, most_bytes):
    monkeypatch.setattr(remnants, "MOST_BYTES_REWRITTEN", most_bytes)
    bench = sqlite_bench
    bench.passes(0, *hours(0, 1))
    bench.passes(1, *hours(2))
    left = leave_remnants(bench)
    kept = bench.store.documents("test")
    bench.erase(ids(bench)[0])
    assert still_there(bench, left) == []
    assert (bench.store.documents("test"), bench.store.faults(), bench.visits()) == (kept, [], [1])
    assert bench.crop(next(bench.export()))


def test_a_sweep_wipes_them_once_a_day(sqlite_bench):
    bench = sqlite_bench
    bench.passes(0, *hours(0))
    left = leave_remnants(bench)
    bench.wait(0.5)
    bench.passes(0, *hours(1))
    assert still_there(bench, left) == left
    bench.wait(0.6)
    bench.passes(0, *hours(2))
    assert still_there(bench, left) == []
