"""Whatever order sightings come in, and whatever an officer does, nothing else changes."""

from collections import Counter
from contextlib import suppress
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import NOON, Bench, at, face, seen

from facestream.errors import RefusedError, UsageError
from facestream.store.tallies import QUARTER
from facestream.times import SECOND

# Who, on which camera, and when in steps of 4 s: two steps apart is one visit, and three is two.
PASSES = st.lists(
    st.tuples(st.integers(0, 3), st.sampled_from("ab"), st.integers(0, 40)),
    min_size=1,
    max_size=16,
    unique_by=lambda own: own[1:],
)
ACTIONS = st.lists(
    st.tuples(st.sampled_from(["merge", "split", "undo", "erase"]), st.integers(0, 99), st.integers(0, 99)), max_size=6
)


def feed(bench, passes):
    bench.feed(*(seen(face(who, at(NOON) + step * 4 * SECOND), camera=camera) for who, camera, step in passes))


def visits_of(steps):
    return sum(not {step - 1, step - 2} & steps for step in steps)


@settings(max_examples=25)
@given(PASSES, st.randoms(use_true_random=False))
def test_any_order_and_repetition_give_the_true_visits(passes, random):
    with TemporaryDirectory() as data, Bench(data) as bench:
        muddled = random.sample(passes * 2, 2 * len(passes))
        feed(bench, muddled[: len(passes)])
        feed(bench, muddled[len(passes) :])
        truth = [visits_of({step for own, _, step in passes if own == who}) for who in {who for who, *_ in passes}]
        assert (sorted(bench.visits()), len(list(bench.export()))) == (sorted(truth), len(passes))


@settings(max_examples=30)
@given(PASSES, ACTIONS)
def test_merge_split_and_erase_conserve_all_the_rest(passes, actions):
    def state():
        return {s.id: (s.person, s.camera, s.start, s.end, s.box, bench.crop(s)) for s in bench.export()}

    with TemporaryDirectory() as data, Bench(data) as bench:
        feed(bench, sorted(passes, key=lambda own: own[2]))
        for action, first, second in actions:
            if not (before := state()):
                break
            ids = sorted(before)
            sighting, other = ids[first % len(ids)], before[ids[second % len(ids)]][0]
            person, concerned = before[sighting][0], ()
            with suppress(RefusedError, UsageError):
                done = getattr(bench, action)(person, *{"merge": [other], "split": [sighting]}.get(action, []))
                concerned = (person,) if action == "erase" else (done.person, done.other)
            after = state()
            assert {id_: own[1:] for id_, own in after.items()} == {
                id_: own[1:] for id_, own in before.items() if action != "erase" or own[0] != person
            }
            assert all(after[id_][0] == own[0] for id_, own in before.items() if own[0] not in concerned)
            assert all(own[0] in concerned for id_, own in after.items() if own[0] != before[id_][0])

            report, quarter = bench.report(), at(NOON) // QUARTER
            assert {row.person: row.sightings for row in report.people} == Counter(own[0] for own in after.values())
            assert (bench.store.count_people(), sum(bench.store.tallies(quarter, quarter, None).values())) == (
                report.total_people,
                report.total_visits,
            )
            if action in ("merge", "split") and concerned:
                bench.undo(concerned[0])
                assert state() == before
                getattr(bench, action)(person, other if action == "merge" else sighting)
