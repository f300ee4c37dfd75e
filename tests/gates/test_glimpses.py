"""Reading the sightings of some cameras by time."""

from synthetic import NOON, at, face, seen

from facestream.times import SECOND


def test_glimpses_are_of_the_named_cameras_and_ended_in_the_span(bench):
    noon = at(NOON)
    bench.feed(*(seen(face(n, noon + 20 * n * SECOND, 2), camera="ab"[n == 2]) for n in range(5)))

    found = bench.store.glimpses(["a"], noon + 22 * SECOND, noon + 82 * SECOND)

    assert sorted(glimpse.start - noon for glimpse in found) == [20 * SECOND, 60 * SECOND]
    for glimpse in found:
        [whole] = bench.store.sightings([glimpse.id])
        assert glimpse == (whole.id, whole.person, "a", whole.start, whole.end, whole.box)
    bench.wait(16)
    assert bench.store.glimpses(["a"], noon, noon + 99 * SECOND) == []
