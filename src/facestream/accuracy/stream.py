"""Counting labelled photos as visits, in a seeded random order, with the real writer on a scratch store."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from facestream.accuracy.labelled import fit_to_judge, read_labelled
from facestream.accuracy.strangers import CrowdedStore, Strangers, is_stranger
from facestream.errors import FacestreamError, UsageError
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import Portraits
from facestream.matching.fits import Fit
from facestream.matching.thresholds import threshold
from facestream.records import Face, Observation, PersonId, Slice
from facestream.session.inference import Inference
from facestream.session.session import Session
from facestream.settings import Settings
from facestream.times import DAY, MINUTE
from facestream.writer.writer import Writer

MOST_STRANGERS = 100_000_000
_VISITS_A_BATCH = 64
_CURVE_RATES = (1e-4, 1e-3, 1e-2, 1e-1)


class Errors(NamedTuple):
    """The error rates of one count, which is one point of the curve. `StreamResult` says what they mean."""

    false_match_rate: float
    """The setting."""
    wrong_person: float
    missed_return: float
    exact_count: float


@dataclass(frozen=True)
class StreamResult:
    """How well labelled photos were counted at the site's own `false_match_rate`."""

    wrong_person: float
    """The share of visits credited to somebody else's record. A record is whoever's passes in it most."""
    missed_return: float
    """The share of return visits linked to none of that person's earlier visits."""
    exact_count: float
    """The share of people whose main record has exactly as many visits as they made."""
    unseen: float
    """The share of visits that were counted for nobody."""
    visits: int
    people: int
    strangers: int
    false_match_rate: float
    threshold: float
    """At the end."""
    fitted_on_photos: bool
    unusable: list[str]
    curve: list[Errors]


def evaluate_stream(
    session: Session, inference: Inference, folder: Path, strangers: int, seed: int, progress: Progress, *, curve: bool
) -> StreamResult:
    """Measure the count's errors on a folder with a folder of photos for each person. See `judge_stream`.

    Raises UsageError if `strangers` or `seed` is out of range, and FacestreamError if a photo lies in no person's
    folder.
    """
    if not 0 <= strangers <= MOST_STRANGERS or seed < 0:
        raise UsageError(f"the strangers number from 0 to {MOST_STRANGERS:,}, and the seed cannot be negative")
    return judge_stream(session, read_labelled(inference, folder, progress), strangers, seed, progress, curve=curve)


def judge_stream(
    session: Session, portraits: Portraits, strangers: int, seed: int, progress: Progress, *, curve: bool = False
) -> StreamResult:
    """Count each portrait as a visit, in a store that already holds `strangers` people, and score the result.

    A photo's label is its folder. With `curve`, the count is repeated at several rates of false matches. Raises
    FacestreamError if no face is good enough to count.
    """
    photos = sorted([*portraits.faces, *portraits.unusable])
    settings = session.settings
    random.Random(seed).shuffle(photos)
    if not len(portraits.features):
        first_flaw = next(iter(portraits.faces.values())).flaw
        raise FacestreamError(f"no face is good enough to count; the first is {first_flaw}")
    fit, space, is_fitted_on_photos = fit_to_judge(session, portraits)
    progress.counting(0, 1)
    people = [photo.parent for photo in portraits.good_photos]
    crowd = Strangers(strangers, portraits.features, space, seed, people, fit.calibration)

    labels = [photo.parent for photo in photos]
    faces = [portraits.faces.get(photo) for photo in photos]
    rates = sorted({settings.false_match_rate, *(_CURVE_RATES if curve else ())})
    points = []
    for done, rate in enumerate(rates):
        at_rate = settings.model_copy(update={"false_match_rate": rate})
        records, taken_over = _count(faces, crowd, fit, at_rate, _PassProgress(progress, done, len(rates)))
        points.append(Errors(rate, *score(labels, records, taken_over)))
    at_site_rate = points[rates.index(settings.false_match_rate)]
    return StreamResult(
        wrong_person=at_site_rate.wrong_person,
        missed_return=at_site_rate.missed_return,
        exact_count=at_site_rate.exact_count,
        unseen=sum(record is None for record in records) / len(records),
        visits=len(photos),
        people=len(set(labels)),
        strangers=strangers,
        false_match_rate=at_site_rate.false_match_rate,
        threshold=threshold(fit.calibration, len(set(labels)) + strangers, at_site_rate.false_match_rate),
        fitted_on_photos=is_fitted_on_photos,
        unusable=list(portraits.unusable.values()),
        curve=points,
    )


def score(
    labels: Sequence[Hashable], records: Sequence[PersonId | None], taken_over: Mapping[int, PersonId]
) -> tuple[float, float, float]:
    """Return the shares wrong_person, missed_return and exact_count of a count.

    For each visit in order, `labels` says whose it truly is, and `records` whom it was counted for, if anyone.
    `taken_over` holds the strangers who were put on another record. A stranger's own visit counts as wrong if it is on
    a true record.
    """
    labels_on: dict[PersonId, Counter[Hashable]] = defaultdict(Counter)
    # A stranger's record begins with the stranger's own visit.
    for record in {record for record in records if record and is_stranger(record)}:
        labels_on[record][record] += 1
    for label, seen_as in (*taken_over.items(), *zip(labels, records, strict=True)):
        if seen_as:
            labels_on[seen_as][label] += 1
    wrong = sum(visits.total() - max(visits.values()) for visits in labels_on.values())

    records_of: dict[Hashable, Counter[PersonId | None]] = defaultdict(Counter)
    missed = 0
    for label, seen_as in zip(labels, records, strict=True):
        earlier = records_of[label]
        if earlier and (seen_as is None or seen_as not in earlier):
            missed += 1
        earlier[seen_as] += 1

    exact = 0
    for visits in records_of.values():
        main = max(filter(None, visits), key=lambda record: (visits[record], labels_on[record].total()), default=None)
        if main is not None and labels_on[main].total() == visits.total():
            exact += 1

    people = len(records_of)
    returns = len(labels) - people
    return wrong / (len(labels) + len(taken_over)), missed / max(returns, 1), exact / people


class _PassProgress(NamedTuple):
    """Where one count stands among those of a curve, so that progress is told of them as a whole."""

    progress: Progress
    passes_done: int
    passes: int


def _count(
    faces: Sequence[Face | None], crowd: Strangers, fit: Fit, settings: Settings, this_pass: _PassProgress
) -> tuple[list[PersonId | None], dict[int, PersonId]]:
    """Count each face as a visit, the visits spread over the window.

    Returns each visit's record, and the strangers who were put on one.
    """
    step = max(round(settings.window_days * DAY) // len(faces), settings.visit_gap + MINUTE)
    times = range(DAY, DAY + step * len(faces), step)
    now = DAY
    observations = [
        Observation(Slice("photos", "photos", time, time + step), (replace(face, start=time, end=time),))
        for time, face in zip(times, faces, strict=True)
        if face
    ]
    with TemporaryDirectory() as folder, closing(CrowdedStore(Path(folder), crowd, fit)) as store:
        writer = Writer(store, settings, lambda: now, parts=())
        for first in range(0, len(observations), _VISITS_A_BATCH):
            this_pass.progress.counting(this_pass.passes_done + first / len(observations), this_pass.passes)
            batch = observations[first : first + _VISITS_A_BATCH]
            writer.prefetch_shortlists(batch)
            for observation in batch:
                now = observation.slice.start
                writer.add(observation)
            writer.commit()
        writer.end_input()
        by_time = {sighting.start: sighting.person for sighting in store.all_sightings()}
        return [by_time.get(time) for time in times], {id_: link.person for id_, link in store.relinked.items()}
