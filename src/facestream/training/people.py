"""Who is trained on, who is held out to judge the result, and who is left out."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facestream.accuracy.sampling import MOST_FACES
from facestream.errors import FacestreamError
from facestream.index.space import unit
from facestream.matching.calibrating import too_alike_for_strangers
from facestream.records import Floats
from facestream.training.starting_pack import PackFit

FEWEST_PEOPLE = 6
"""With two photos or more."""
PHOTOS_THAT_COUNT = 10
"""Someone with more is drawn no more often in training, and only so many are judged. Else staff would outweigh all."""
_PEOPLE_FOR_HALF_THE_MEAN = 20
_SHARE_HELD_OUT = 0.2
_FEWEST_ON_A_SIDE = FEWEST_PEOPLE // 2
_MOST_HELD_OUT = MOST_FACES // PHOTOS_THAT_COUNT


@dataclass(frozen=True, slots=True)
class Person:
    """A folder, with its usable photos as a run of rows among the saved faces."""

    folder: str
    first_row: int
    photos: int

    @property
    def rows(self) -> range:
        return range(self.first_row, self.first_row + self.photos)


@dataclass(frozen=True)
class LookAlikes:
    """Two folders that look like one person."""

    kept: str
    left_out: str
    score: float


@dataclass(frozen=True)
class Split:
    trained: list[Person]
    held_out: list[Person]
    single: list[Person]
    """They have one photo, which teaches little. They are never trained on, and serve as strangers."""

    @property
    def unseen(self) -> list[Person]:
        """Those whom the result is judged and calibrated on: the held-out people, and as many strangers as fit."""
        photos = sum(min(person.photos, PHOTOS_THAT_COUNT) for person in self.held_out)
        return self.held_out + self.single[: MOST_FACES - photos]


def common_part(people: Floats) -> Floats:
    """Estimate what all people share, from one row for each of some. A few people's mean is largely their own."""
    return np.asarray(people.sum(axis=0) / (len(people) + _PEOPLE_FOR_HALF_THE_MEAN), np.float32)


def without_look_alikes(
    people: Sequence[Person], means: Floats, fit: PackFit | None
) -> tuple[list[Person], list[LookAlikes]]:
    """Of two folders that look like one person, keep that with more photos. `means` has each one's mean feature.

    As two people, they would teach the model to part one face. As one, they might be twins.
    """
    _require_enough(people)
    pairs = too_alike_for_strangers(unit(means - means.mean(axis=0)))
    if fit:
        # Among few folders, or many of one person, their own spread shows nothing.
        pairs = too_alike_for_strangers(fit.space.vectors(means), fit.calibration) + pairs
    look_alikes = []
    left_out = set()
    for *pair, score in pairs:
        larger, smaller = sorted((people[int(row)] for row in pair), key=lambda person: -person.photos)
        if larger not in left_out and smaller not in left_out:
            left_out.add(smaller)
            look_alikes.append(LookAlikes(larger.folder, smaller.folder, round(score, 2)))
    return [person for person in people if person not in left_out], look_alikes


def split_people(people: Sequence[Person]) -> Split:
    """Hold some people out, by a lot that their folder's name decides, so that a later training picks the same ones."""
    _require_enough(people)
    by_lot = sorted(people, key=_lot)
    returning = [person for person in by_lot if person.photos > 1]
    drawn = sum(_lot(person) < _SHARE_HELD_OUT for person in returning)
    held_out = min(max(drawn, _FEWEST_ON_A_SIDE), len(returning) - _FEWEST_ON_A_SIDE, _MOST_HELD_OUT)
    single = [person for person in by_lot if person.photos == 1]
    return Split(trained=returning[held_out:], held_out=returning[:held_out], single=single)


def _lot(person: Person) -> float:
    """From 0 to 1."""
    return int.from_bytes(hashlib.sha256(person.folder.encode()).digest()) / 2**256


def _require_enough(people: Sequence[Person]) -> None:
    returning = sum(person.photos > 1 for person in people)
    if returning < FEWEST_PEOPLE:
        raise FacestreamError(
            f"training needs {FEWEST_PEOPLE} or more people with two usable photos each, in a folder for each person, "
            f"and there are {returning}"
        )
