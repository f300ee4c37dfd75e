"""The faces that a fit is made on. Links between visits are not used: a site needs a fit when they are wrong."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from facestream.index.space import unit
from facestream.matching.calibrating import Indices, TooLittleDataError, without_regulars
from facestream.matching.matcher import seen_together
from facestream.records import Floats, PersonId, Reason, Sighting
from facestream.times import MINUTE

FEWEST_FACES = 1000
MOST_FACES = 12_000
_SIGHTINGS_A_TRACK = 4


class Sample(NamedTuple):
    """The features to fit on, one row for each track or photo."""

    features: Floats
    together: Indices = np.empty((0, 2), np.int64)
    """Pairs of rows that shared a frame."""
    times: Indices | None = None
    """When each row was seen. Photos have none."""


def thinned(sample: Sample) -> Sample:
    """Drop the surplus faces of regulars, such as staff. Raises TooLittleDataError if the sample is too small.

    It is done until nothing more goes, since a regular pulls the mean, by which the next one is found.
    """
    if len(sample.features) < FEWEST_FACES:
        raise TooLittleDataError(
            f"a fit needs faces from {FEWEST_FACES:,} visits or photos, and there are {len(sample.features):,}"
        )
    while True:
        features, together, times = sample
        rows = without_regulars(unit(features - features.mean(axis=0)), together)
        if len(rows) == len(features):
            return sample
        # Keep the pairs that still have both faces, under their new row numbers.
        kept_pairs = together[np.isin(together, rows).all(axis=1)]
        sample = Sample(features[rows], np.searchsorted(rows, kept_pairs), None if times is None else times[rows])


def sample_of(sightings: Iterable[Sighting], most: int = MOST_FACES, most_of_a_record: int = MOST_FACES) -> Sample:
    """Draw up to `most` tracks, and return the best feature of each and the pairs that shared a frame."""
    tracks = list[list[Sighting]]()
    on_camera = defaultdict[tuple[str, str], list[Sighting]](list)
    for sighting in _draw_minutes(sighting for sighting in sightings if not sighting.is_blank):
        key = sighting.person, sighting.camera
        if sighting.link.reason is not Reason.CONTINUED or key not in on_camera:
            on_camera[key] = []
            tracks.append(on_camera[key])
        on_camera[key].append(sighting)
    taken = Counter[PersonId]()
    drawn = []
    for track in sorted(tracks, key=lambda track: _lot(track[0])):
        taken[track[0].person] += 1
        if taken[track[0].person] <= most_of_a_record:
            drawn.append(track)
    tracks = drawn[:most]

    together = set()
    in_view = list[tuple[int, Sighting]]()
    numbered = [(row, sighting) for row, track in enumerate(tracks) for sighting in track]
    for row, sighting in sorted(numbered, key=lambda pair: pair[1].start):
        in_view = [(other_row, other) for other_row, other in in_view if other.end >= sighting.start]
        for other_row, other in in_view:
            if other_row != row and seen_together([other], [sighting]):
                together.add((min(other_row, row), max(other_row, row)))
        in_view.append((row, sighting))
    features = [max(track, key=lambda sighting: sighting.quality).feature for track in tracks]
    pairs = np.array(sorted(together), np.int64).reshape(-1, 2)
    return Sample(np.array(features, np.float32), pairs, np.array([track[0].start for track in tracks], np.int64))


def _draw_minutes(sightings: Iterable[Sighting]) -> list[Sighting]:
    """Draw whole minutes of a source by lot, so that faces seen together stay together. Earliest first."""
    most = _SIGHTINGS_A_TRACK * MOST_FACES
    drawn = list[tuple[int, Sighting]]()
    for sighting in sightings:
        drawn.append((_lot(sighting), sighting))
        # Cut back now and then, so that a large store is never all in memory.
        if len(drawn) == 2 * most:
            drawn = sorted(drawn, key=itemgetter(0))[:most]
    drawn = sorted(drawn, key=itemgetter(0))[:most]
    return sorted((sighting for _, sighting in drawn), key=lambda sighting: sighting.start)


def _lot(sighting: Sighting) -> int:
    """A number that looks random, and is the same for all sightings that begin in one minute of one source."""
    return zlib.crc32(f"{sighting.start // MINUTE} {sighting.source}".encode())
