"""The figures of docs/accuracy.md that are measured on people whom nothing was fitted to. Name parts to run those.

python benchmarks/real_strangers.py SHARED MODELS [rates tail reference confidence]
"""

import random
import sys
from bisect import bisect_right
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from error_rates import FACES, SCRATCH, degraded, portraits, save, site

from facestream import Progress
from facestream.accuracy import stream
from facestream.accuracy.labelled import fit_to_judge
from facestream.accuracy.stranger_pairs import judge_strangers
from facestream.accuracy.strangers import CrowdedStore, Strangers
from facestream.index.space import unit
from facestream.ingest.portraits import Portraits
from facestream.matching.confidence import Links, Odds
from facestream.rules import Counted, Rule
from facestream.times import HOUR

CROWD = 6_000_000
# Measured on 54.7 million pairs of Labeled Faces in the Wild.
REAL_TAIL = {0.36: 6.8e-5, 0.4: 1.3e-5, 0.44: 2.4e-6, 0.48: 3.5e-7, 0.52: 7.3e-8}
CONFIDENCES = [0, 0.5, 0.9, 0.99, 0.999]


def by_person(faces):
    own = defaultdict(list)
    for photo in sorted(faces.faces):
        own[photo.parent.name].append(photo)
    return own


def only(faces, photos):
    return Portraits({photo: faces.faces[photo] for photo in photos})


def half(faces, which):
    return only(faces, (photo for own in list(by_person(faces).values())[which::2] for photo in own))


def fitted_on(name, faces):
    """A site's session, after `fit` on these photos."""
    with patch("facestream.accuracy.fit.read_portraits", lambda *_: faces):
        site(name).fit(FACES)
    return site(name)._opened.session


@cache
def grey():
    for photo in FACES.glob("*/*.jpg"):
        save(SCRATCH / "grey" / photo.relative_to(FACES), degraded(photo))
    return portraits(SCRATCH / "grey")


@cache
def twice_labelled():
    """One of each two folders that `evaluate strangers` names as being one person's."""
    suspects = judge_strangers(site()._opened.session, portraits()).suspects
    return {
        min(Path(own.photo), Path(own.other), key=lambda p: len(list(p.parent.iterdir()))).parent.name
        for own in suspects
    }


def relabelled(faces):
    return only(faces, (photo for photo in faces.faces if photo.parent.name not in twice_labelled()))


def rates():
    """Each half of the people is measured under a fit on the other half, and the two are pooled."""
    print(f"folders that are one person's with another: {len(twice_labelled())}")
    for name, faces, fit_on in (
        ("as they are", portraits(), portraits()),
        ("grey and small, fitted on plain photos", grey(), portraits()),
        ("grey and small, fitted on such", grey(), grey()),
    ):
        sessions = [fitted_on(f"{name} {which}", half(fit_on, 1 - which)) for which in (0, 1)]
        for labels, change in (("as labelled", lambda own: own), ("labels mended", relabelled)):
            results = [judge_strangers(sessions[which], change(half(faces, which))).rates for which in (0, 1)]
            for checks in list(zip(*results, strict=True))[:3]:
                rate = checks[0].rate
                tenths = np.mean([check.by_density for check in checks], axis=0) / rate
                expected = rate * sum(check.pairs for check in checks)
                each = " and ".join(f"{check.measured / rate:.2f}" for check in checks)
                print(
                    f"{name}, {labels}, {rate:g}: {tenths.mean():.2f} times ({each}; {expected:.0f} pairs expected); "
                    f"worst tenth {tenths.max():.2f}, densest {tenths[-1]:.2f}"
                )
    for name, faces in (("as they are", portraits()), ("grey and small", grey())):
        for labels, own in (("as labelled", faces), ("labels mended", relabelled(faces))):
            checks = judge_strangers(site()._opened.session, own).rates
            print(
                f"all photos, default fit, {name}, {labels}:",
                [round(check.measured / check.rate, 2) for check in checks],
            )


def with_five(faces):
    """The photos of each person who has five or more."""
    return [own for own in by_person(faces).values() if len(own) >= 5]


def tail():
    faces = only(portraits(), (photo for own in with_five(portraits()) for photo in own[:5]))
    fit, space, _ = fit_to_judge(site()._opened.session, faces)
    labels = np.array([photo.parent.name for photo in faces.good_photos])
    vectors = space.vectors(faces.features)
    means = unit(np.array([vectors[labels == label].mean(axis=0) for label in np.unique(labels)]))
    for count in (400_000, CROWD):
        strangers = Strangers(count, faces.features, space, 1, labels.tolist(), fit.calibration)
        passing = Counter()
        for _, batch in strangers.batches():
            for name, searching in (("photos", vectors), ("means", means)):
                scores = space.vectors(batch) @ searching.T
                high = scores[scores >= min(REAL_TAIL)]
                passing.update({(name, least): (high >= least).sum() / count / len(searching) for least in REAL_TAIL})
        for least, real in REAL_TAIL.items():
            share = passing["photos", least]
            of_means = passing["means", least] / share
            print(f"{count:,} strangers, {least}: {share:.1e}, real {real:.1e}; means {of_means:.1f} times as many")


def reference():
    """Five photos of each person among 6,000,000 strangers: the first five, and then five at random."""
    halves = [
        (fitted_on(f"reference {which}", half(portraits(), 1 - which)), half(portraits(), which)) for which in (0, 1)
    ]
    for name, parts in (
        ("each half fitted on the other", halves),
        ("default fit", [(site()._opened.session, portraits())]),
    ):
        for seed in range(1, 6):
            results = []
            for session, faces in parts:
                chosen = [
                    own[:5] if seed == 1 else random.Random(f"{seed} {own[0].name}").sample(own, 5)
                    for own in with_five(faces)
                ]
                five_each = only(faces, (photo for own in chosen for photo in own))
                results.append(stream.judge_stream(session, five_each, CROWD, seed, Progress()))
            figures = [(own.exact_count, own.wrong_person, own.missed_return, own.threshold) for own in results]
            exact, wrong, missed, needed = np.average(figures, axis=0, weights=[own.people for own in results])
            print(f"{name}, seed {seed}: exact {exact:.3f}, wrong {wrong:.4f}, missed {missed:.3f}, at {needed:.3f}")


def flags_of(session, faces, strangers, seed):
    """Count the photos, and yield for each record of several visits its confidence, and whether it is one person's.

    The confidence is that of a rule which needs every one of the visits.
    """
    records = []
    end_input = stream.Writer.end_input

    def noting_records(writer):
        end_input(writer)
        store: CrowdedStore = writer._store
        people = {sighting.person for sighting in store.all_sightings()}
        records.extend((store.sightings_of([person]), store.count_people()) for person in people)

    with patch.object(stream.Writer, "end_input", noting_records):
        stream.judge_stream(session, faces, strangers, seed, Progress())
    fit, space, _ = fit_to_judge(session, faces)
    label_of = {face.feature.tobytes(): photo.parent for photo, face in faces.faces.items()}
    for sightings, people in records:
        # Each photo is a crossing of its own.
        for number, sighting in enumerate(sightings):
            sighting.start = sighting.end = number * 2 * HOUR
        if len(sightings) > 1:
            rule = Rule("all", Counted.CROSSINGS, len(sightings))
            odds = Odds(space, fit.calibration, people, session.settings.false_match_rate)
            crossings = session.rulebook.crossings(sightings)
            support = Links(session.rulebook, odds).support_for([rule], crossings, None)[rule]
            labels = {label_of.get(sighting.feature.tobytes(), sighting.id) for sighting in sightings}
            yield support.confidence, len(labels) == 1


def confidence():
    """Up to three photos of each person, drawn afresh for each count."""
    for name, faces, strangers, seeds in (
        ("real strangers", portraits(), 0, range(8)),
        ("real strangers, grey and small", grey(), 0, range(4)),
        ("among 6,000,000 synthetic ones", portraits(), CROWD, range(2)),
    ):
        bands = defaultdict(list)
        for which in (0, 1):
            session = fitted_on(f"confidence, {name} {which}", half(faces, 1 - which))
            people = by_person(relabelled(half(faces, which))).values()
            for seed in seeds:
                drawn = only(faces, (p for own in people for p in random.Random(seed).sample(own, min(len(own), 3))))
                for given, is_right in flags_of(session, drawn, strangers, seed):
                    bands[CONFIDENCES[bisect_right(CONFIDENCES, given) - 1]].append((given, is_right))
        for least, flags in sorted(bands.items()):
            given, right = np.mean(flags, axis=0)
            print(f"{name}, from {least}: {len(flags):,} flags, given {given:.2%}, right {right:.2%}")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    parts = {part.__name__: part for part in (rates, tail, reference, confidence)}
    for chosen in sys.argv[3:] or parts:
        parts[chosen]()
