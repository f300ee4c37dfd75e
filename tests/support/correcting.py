"""People with several visits, for tests of what officers do."""

from dataclasses import replace
from itertools import cycle

import cv2
from synthetic import NOON, at, face, look, seen

from facestream.times import HOUR

ALIKE = look(1, like=0, cosine=0.6)


def hours(*numbers):
    return [at(NOON) + n * HOUR for n in numbers]


def ids(bench):
    return [row.person for row in bench.report().people]


def with_a_wrong_visit(bench):
    """Five visits, of which the last is a look-alike's."""
    bench.passes(0, *hours(0, 1, 2, 3))
    bench.passes(ALIKE, *hours(4))
    (person,) = ids(bench)
    return bench.person(person)


def passes_in_pictures(bench, who, times, photos, **where):
    """As `Bench.passes`, but with crops that a browser can show."""
    crops = (cv2.imencode(".jpg", photo)[1].tobytes() for photo in cycle(photos))
    bench.feed(*(seen(replace(face(who, time), crop=next(crops)), **where) for time in times))
