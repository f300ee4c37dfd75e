"""Made-up halls for the tests of cameras: who passed which camera when, and what was filmed."""

import random
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from synthetic import at

from facestream.records import Box, Link, Observation, Reason, Sighting, Slice
from facestream.store.journal import Commit
from facestream.times import DAY, HOUR, MINUTE, SECOND
from facestream.writer.footage import FOOTAGE, DayOfFootage, footage_key, split_by_day

MONDAY = at("2025-03-03")
WAY_IN = ("in-1", "in-2", "in-3")
WAY_OUT = ("out-1", "out-2", "out-3")
WITH_DIRECTIONS = [{"name": name, "direction": name[:-2]} for name in (*WAY_IN, *WAY_OUT)]


class Passed(NamedTuple):
    time: int
    camera: str
    person: int | None
    """None for a picture with no face."""
    is_lit: bool = True


def footage(camera, start, end, brightness=120, source=None):
    """One slice with no face, of any length."""
    start, end = (at(time) if isinstance(time, str) else time for time in (start, end))
    return Observation(Slice(source or f"camera:{camera}", camera, start, end), brightness=brightness)


def commuters(days=5, a_day=60, seed=0, way_in=lambda rng, time: WAY_IN, stay=(8 * HOUR, 9 * HOUR)):
    """People who come in the morning and leave in the evening. `way_in` gives the cameras of one entry."""
    rng = random.Random(seed)
    passes = []
    for person in range(days * a_day):
        arrival = MONDAY + person // a_day * DAY + rng.randrange(7 * HOUR, 11 * HOUR)
        for time, cameras in ((arrival, way_in(rng, arrival)), (arrival + rng.randint(*stay), WAY_OUT)):
            for camera in cameras:
                passes.append(Passed(time, camera, person))
                time += rng.randrange(20 * SECOND, 3 * MINUTE)
    return passes


def changed(passes, camera, since=0, /, *, by=0, gone=False, **fields):
    """The same passes, but with one camera's from `since` on left out, dated later `by` so much, or given `fields`."""
    kept = [one for one in passes if one.camera != camera or one.time < since]
    others = [] if gone else [one for one in passes if one.camera == camera and one.time >= since]
    return kept + [one._replace(time=one.time + by, **fields) for one in others]


def store_hall(bench, passes, filmed=()):
    """Store passes as photos, in one commit, which is far quicker than matching them. `filmed` adds `footage`."""
    days = defaultdict(DayOfFootage)
    for seen in filmed:
        for day, start, end in split_by_day(seen.slice.start, seen.slice.end):
            days[footage_key(day, seen.slice.camera)].add(start, end, bench.now, is_lit=seen.brightness > 50)
    box, feature = Box(0, 0, 80, 100), np.zeros(128, np.float32)
    sightings = []
    for number, (time, camera, person, is_lit) in enumerate(passes, 1):
        day = days[footage_key(time // DAY, camera)]
        day.add(time, time + 1, bench.now, is_lit=is_lit)
        if person is not None:
            day.faces[time % DAY // (15 * MINUTE)] += 1
            link = Link(f"p{person}", Reason.MATCH, 0.9, 0.5)
            sightings.append(Sighting(number, "photo", camera, time, time, box, box, box, 1, feature, bench.now, link))
    commit = Commit(number=bench.store.position() + 1, at=bench.now, links={own.id: own.link for own in sightings})
    with bench.store.writer_role():
        bench.store.recover()
        bench.store.put_evidence([(sighting, b"\xff\xd8") for sighting in sightings], [], "")
        bench.store.append(commit)
        bench.store.apply(commit)
    FOOTAGE.put_many(bench.store, days)
