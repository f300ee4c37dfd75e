"""Counting labelled photos as visits, in a seeded random order, with the real writer on a scratch store."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from facestream.accuracy.fit import fit_sample
from facestream.accuracy.sampling import Sample, thinned
from facestream.accuracy.strangers import CrowdedStore, Strangers, is_stranger
from facestream.errors import FacestreamError, UsageError
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import Portraits, photos_in, read_portraits
from facestream.matching.fits import Fit, read_fit, space_of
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
    false_match_rate: float
    """The setting."""
    wrong_person: float
    missed_return: float
    exact_count: float


@dataclass(frozen=True)
class StreamResult:
    wrong_person: float
    """The share of visits credited to somebody else's record. A record is whoever's passes in it most."""
    missed_return: float
    """The share of return visits linked to none of that person's earlier visits."""
    exact_count: float
    unseen: float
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
    if not 0 <= strangers <= MOST_STRANGERS or seed < 0:
        raise UsageError(f"the strangers number from 0 to {MOST_STRANGERS:,}, and the seed cannot be negative")
    photos = photos_in(folder)
    if loose := [photo for photo in photos if photo.parent.samefile(folder)]:
        raise FacestreamError(f"{loose[0]} has no label: put each person's photos in a folder of their own")
    return judge_stream(session, read_portraits(inference, photos, progress), strangers, seed, progress, curve=curve)


def judge_stream(
    session: Session, portraits: Portraits, strangers: int, seed: int, progress: Progress, *, curve: bool = False
) -> StreamResult:
    photos = sorted([*portraits.faces, *portraits.unusable])
    settings = session.settings
    random.Random(seed).shuffle(photos)
    if not len(portraits.features):
        raise FacestreamError(
            f"no face is good enough to count; the first is {next(iter(portraits.faces.values())).flaw}"
        )
    if stored := read_fit(session.store):
        fit = stored.model_copy(update={"replacing": None})
        space = space_of(session.store, stored.space)
        space = space.with_bits(settings.code_bits) if settings.given("code_bits") else space
    else:
        space, calibration, *_ = fit_sample(thinned(Sample(portraits.features)), settings.code_bits)
        fit = Fit(space=space.version, calibration=calibration, embedder="")
    fit = fit.model_copy(update={"space": space.version})
    progress.counting(0, 1)
    crowd = Strangers(strangers, portraits.features, space, seed)

    labels = [photo.parent for photo in photos]
    faces = [portraits.faces.get(photo) for photo in photos]
    rates = sorted({settings.false_match_rate, *(_CURVE_RATES if curve else ())})
    points = []
    for done, rate in enumerate(rates):
        at_rate = settings.model_copy(update={"false_match_rate": rate})
        records, taken_over = _count(faces, crowd, fit, at_rate, _Share(progress, done, len(rates)))
        points.append(Errors(rate, *score(labels, records, taken_over)))
    own = points[rates.index(settings.false_match_rate)]
    return StreamResult(
        *own[1:],
        unseen=sum(record is None for record in records) / len(records),
        visits=len(photos),
        people=len(set(labels)),
        strangers=strangers,
        false_match_rate=own.false_match_rate,
        threshold=threshold(fit.calibration, len(set(labels)) + strangers, own.false_match_rate),
        fitted_on_photos=stored is None,
        unusable=list(portraits.unusable.values()),
        curve=points,
    )


def score(
    labels: Sequence[Hashable], records: Sequence[PersonId | None], taken_over: Mapping[int, PersonId]
) -> tuple[float, float, float]:
    """wrong_person, missed_return and exact_count. A stranger's own visit counts as wrong if it is on a true record."""
    passing: dict[PersonId, Counter[Hashable]] = defaultdict(Counter)
    for record in {record for record in records if record and is_stranger(record)}:
        passing[record][record] += 1
    for label, seen_as in (*taken_over.items(), *zip(labels, records, strict=True)):
        if seen_as:
            passing[seen_as][label] += 1
    wrong = sum(own.total() - max(own.values()) for own in passing.values())

    earlier: dict[Hashable, Counter[PersonId | None]] = defaultdict(Counter)
    missed = 0
    for label, seen_as in zip(labels, records, strict=True):
        missed += bool(earlier[label]) and (seen_as is None or seen_as not in earlier[label])
        earlier[label][seen_as] += 1
    exact = 0
    for own in earlier.values():
        main = max(filter(None, own), key=lambda record: (own[record], passing[record].total()), default=None)
        exact += main is not None and passing[main].total() == own.total()
    return wrong / (len(labels) + len(taken_over)), missed / max(len(labels) - len(earlier), 1), exact / len(earlier)


class _Share(NamedTuple):
    progress: Progress
    passes_done: int
    passes: int


def _count(
    faces: Sequence[Face | None], crowd: Strangers, fit: Fit, settings: Settings, share: _Share
) -> tuple[list[PersonId | None], dict[int, PersonId]]:
    """Each visit's record, and the strangers who were put on one. The visits are spread over the window."""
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
            share.progress.counting(share.passes_done + first / len(observations), share.passes)
            writer.prefetch_shortlists(batch := observations[first : first + _VISITS_A_BATCH])
            for observation in batch:
                now = observation.slice.start
                writer.add(observation)
            writer.commit()
        writer.end_input()
        by_time = {sighting.start: sighting.person for sighting in store.all_sightings()}
        return [by_time.get(time) for time in times], {id_: link.person for id_, link in store.relinked.items()}
