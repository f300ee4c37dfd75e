"""Traffic that a crash can cut anywhere, and what it should leave."""

import numpy as np
from synthetic import NOON, at, look, walk

from facestream.times import SECOND


class Crash(BaseException):
    pass


def traffic():
    """Twelve people who come and go on two cameras, seen so poorly that many links are close calls."""
    random, slices = np.random.default_rng(7), []
    for n in range(40):
        view = 0.62 * look(int(random.integers(12))) + 0.07 * random.standard_normal(128)
        vectors = [view + 0.06 * random.standard_normal(128) for _ in range(random.integers(1, 7))]
        slices += walk(vectors, at(NOON) + n * 7 * SECOND, camera="ab"[n % 2], quality=random.uniform(0.2, 1))
    return sorted(slices, key=lambda observation: observation.slice.start)


def outcome(bench):
    return [(s.id, s.person, s.start, s.end, s.reason, round(s.score, 4), bench.crop(s)) for s in bench.export()]
