"""The real writer and store, fed made-up features so that every score and time is known exactly."""

from dataclasses import replace
from datetime import UTC
from functools import cache

import numpy as np
import servers

from facestream import Site
from facestream.index.space import Space, unit
from facestream.records import SLICE_LENGTH, Box, Face, Observation, Slice
from facestream.session.refitting import replace_fit
from facestream.store.clock_record import DOUBTED_FOR
from facestream.times import DAY, MINUTE, SECOND, parse_time
from facestream.vision.pack import load_pack
from facestream.watchlists.candidates import Candidate
from facestream.watchlists.editing import create_list, find_list
from facestream.watchlists.enrolment import EnrolmentResult, _Enroller
from facestream.watchlists.listings import ListKind
from facestream.watchlists.portraits import Portrait

SPACE = Space.from_bytes((load_pack().folder / load_pack().space).read_bytes())
NOON = "2025-03-03T12:00:00"


def at(text):
    return parse_time(text, UTC)


@cache
def _axes():
    return np.linalg.qr(np.random.default_rng(0).standard_normal((128, 128)))[0].astype(np.float32)


def look(who, like=None, cosine=0.0):
    """Person number `who`'s vector: at right angles to everyone else's, or at `cosine` to person `like`'s."""
    return _axes()[who] if like is None else cosine * _axes()[like] + np.sqrt(1 - cosine**2) * _axes()[who]


def feature_for(vector):
    """The feature of length one that the space turns into `vector`."""
    direction = SPACE.projection @ unit(vector)
    along = SPACE.mean @ direction
    return (SPACE.mean + (np.sqrt(along**2 + 1 - SPACE.mean @ SPACE.mean) - along) * direction).astype(np.float32)


def face(vector, start, seconds=0.0, lane=0, quality=0.5, flaw=None):
    start = at(start) if isinstance(start, str) else start
    vector = look(vector) if isinstance(vector, int) else vector
    box, feature = Box(400 * lane, 100, 80, 100), feature_for(vector)
    crop = b"\xff\xd8crop" + feature.tobytes()[::-1]
    return Face(start, start + round(seconds * SECOND), box, box, box, quality, flaw, feature, crop)


def seen(*faces, camera="gate", source=None, previous=None):
    start, end = min(f.start for f in faces), max(f.end for f in faces) + 1
    return Observation(Slice(source or f"camera:{camera}", camera, start, end, previous), faces)


def walk(vectors, start, camera="gate", **details):
    """One slice for each vector, back to back."""
    start = at(start) if isinstance(start, str) else start
    return [seen(face(v, start + n * SLICE_LENGTH, 1.8, **details), camera=camera) for n, v in enumerate(vectors)]


class Bench(Site):
    def __init__(self, data, *, now="2025-04-01T00:00:00", **settings):
        self.now = at(now) if isinstance(now, str) else now
        super().__init__(data, clock=lambda: self.now, **settings)
        self.opened = self._opened
        self.store = self._opened.session.store

    def feed(self, *observations, close=True):
        with self.opened.client.writer() as writer:
            for observation in observations:
                writer.add(observation)
            writer.end_input() if close else writer.commit()

    def passes(self, who, *times, **details):
        self.feed(*(seen(face(who, time, **details)) for time in times))

    def enlist(self, watchlist, *given, exempt=False, each=False, **terms):
        """A name and its photos' vectors; or with `each`, vectors that are named by their number."""
        kind, result = ListKind.EXEMPT if exempt else ListKind.WATCH, EnrolmentResult()
        is_known = watchlist in [own.name for own in self.watchlists.all()]
        listed = (
            find_list(self.opened.session, watchlist)
            if is_known
            else create_list(self.opened.session, self.opened.client, watchlist, kind)
        )
        enroller = _Enroller(self.opened, listed, result)
        for name, *vectors in [(str(n), vector) for n, vector in enumerate(given)] if each else [given]:
            shown = [face(vector, 0) for vector in vectors]
            enroller.add(Candidate(name, **terms), [Portrait(name, f.feature, b"enrolled" + f.crop) for f in shown])
        enroller.send()
        return result

    def wait(self, days):
        self.now += round(days * DAY)

    def sweep(self):
        """As a daily command does: what is hidden now is deleted by the next, which bears out the clock."""
        for pause in (MINUTE, DOUBTED_FOR):
            self.now += pause
            self.report()

    def visits(self, **choices):
        return [row.visits for row in self.report(**choices).people]

    def bytes_on_disk(self):
        if self.settings.cluster:
            return servers.stored_bytes(self.settings.site)
        return b"".join(path.read_bytes() for path in self.settings.data.rglob("*") if path.is_file())

    def crop_days(self):
        if self.settings.cluster:
            return servers.crop_folders(self.settings.site)
        return sorted(path.stem for path in self.settings.data.glob("*/crops/*"))


def recalibrate(bench, **changes):
    fit = bench.opened.pinned.fit
    replace_fit(
        bench.opened.session,
        bench.opened.client,
        fit.model_copy(update={"calibration": fit.calibration.model_copy(update=changes)}),
        SPACE,
    )


def odd_population(people, seed, dimensions=40):
    """Features that vary in few directions around a mean of their own, so the default fit takes them for each other.

    Returns a function that draws a feature of person number n.
    """
    shape, random = np.random.default_rng(99), np.random.default_rng(seed)
    axes = np.linalg.qr(shape.standard_normal((128, 128)))[0].astype(np.float32)
    own = unit(random.standard_normal((people, dimensions), np.float32)) @ axes[1 : dimensions + 1]
    return lambda n: unit(0.5 * axes[0] + own[n] + 0.03 * random.standard_normal(128, np.float32))


def showing(feature, start, **details):
    return replace(face(0, start, **details), feature=feature)
