"""The reference hall's peak as synthetic slices, and how fast a site's writer takes it. No video is decoded."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from filling import BOX, CAMERAS, features_of, space_at

from facestream.chunks import in_chunks
from facestream.features import FEATURES
from facestream.index.space import unit
from facestream.matching.shortlists import Shard
from facestream.records import SLICE_LENGTH, Face, Observation, Slice
from facestream.session.feature import parts_of
from facestream.starting import collect_garbage_rarely
from facestream.times import DAY, END_OF_TIME, MINUTE, SECOND
from facestream.writer.commit_loop import CommitLoop
from facestream.writer.writer import Writer

SIGHTINGS_A_SECOND = 150
SECONDS = 40
# Each person walks through this many slices.
WALK = 3
RETURNING = 0.2
# Those of half a second.
SLICES_AT_THE_BOLT = 10
CROP = bytes([255]) * 5000


class Result(NamedTuple):
    loading_seconds: float
    """Starting the writer and loading its index."""
    sightings_a_second: float
    matched: float
    """The share of arrivals who were found to have come before."""


def peak(space, visits, began, seed=0, rate=SIGHTINGS_A_SECOND, seconds=SECONDS):
    """For each 2 s, one slice from every camera. Those who return made one of the site's first `visits`."""
    random = np.random.default_rng(seed)
    arrivals = rate * SLICE_LENGTH // SECOND // WALK
    returning = round(arrivals * RETURNING)
    ticks = [[[] for _ in range(CAMERAS)] for _ in range(seconds * SECOND // SLICE_LENGTH + WALK)]
    for tick in range(len(ticks) - WALK):
        people = random.integers(1 << 40, 1 << 50, arrivals)
        people[:returning] = random.integers(0, visits, returning)
        for n, feature in enumerate(features_of(space, people, random)):
            box = BOX._replace(x=400 * (n // CAMERAS), y=400 * (tick % WALK))
            for step in range(WALK):
                start = began + (tick + step) * SLICE_LENGTH
                face = Face(start, start + 1_800_000, box, box, box, 0.5, None, feature, CROP)
                seen = unit(feature + 0.025 * random.standard_normal(128, np.float32))
                ticks[tick + step][n % CAMERAS].append(replace(face, feature=seen))
    return [
        [
            Observation(Slice(f"camera:gate-{n}", f"gate-{n}", start, start + SLICE_LENGTH), tuple(faces))
            for n, faces in enumerate(cameras)
        ]
        for start, cameras in zip(range(began, began + DAY, SLICE_LENGTH), ticks, strict=False)
    ]


def next_peak(site, visits, **options):
    """A peak that begins a minute after the site's last footage. Sites with the same people get the same one."""
    store = site._opened.session.store
    # The writer would drop slices that have receipts, and those outlast deleted sightings.
    receipts = [end for _, end in store.receipts("camera:gate-0").spans]
    began = max([store.newest_capture(END_OF_TIME), *receipts]) // SLICE_LENGTH * SLICE_LENGTH + MINUTE
    return peak(space_at(site), visits, began, seed=store.count_people(), **options)


def carry_peak(site, visits):
    """Give the peak to the writer of a site that `filling` has filled, as fast as it takes it."""
    store = site._opened.session.store
    people_before = store.count_people()
    ticks = next_peak(site, visits)
    # As `run` and the topology's bolts do.
    collect_garbage_rarely()
    began = time.perf_counter()
    with site._opened.client.writer() as writer:
        # The first search loads the index. This face is of a walk that is never added.
        writer.prefetch_shortlists(peak(space_at(site), 1, 0, rate=2, seconds=2)[0])
        loaded = time.perf_counter()
        # As `run` does with a backlog: the slices in hand are searched for together, and commits go by the clock.
        commits = CommitLoop(writer.run_housekeeping, due_at_once=False)
        for tick in ticks:
            writer.prefetch_shortlists(tick)
            for observation in tick:
                writer.add(observation)
                commits.commit_if_due()
        writer.end_input()
        ended = time.perf_counter()
    sightings = sum(len(observation.faces) for tick in ticks for observation in tick)
    founded = store.count_people() - people_before
    return Result(loaded - began, sightings / (ended - loaded), 1 - founded * WALK / sightings)


def carry_peak_as_bolt(site, visits):
    """The same as the topology's writer takes it: a few slices at a time, with a shard's shortlists. Returns the rate.

    The shard's own work is left out of the time, since it is another process's.
    """
    session = site._opened.session
    space = space_at(site)
    shard = Shard(session.store, site.settings)

    def with_shortlists(observation):
        codes = space.codes(space.vectors(np.array([face.feature for face in observation.faces])))
        searched = zip(observation.faces, shard.search(codes), strict=True)
        return replace(observation, faces=tuple(replace(face, shortlist=found) for face, found in searched))

    ticks = next_peak(site, visits)
    collect_garbage_rarely()
    seconds = 0
    with session.store.writer_role():
        writer = Writer(session.store, site.settings, session.clock, parts_of(FEATURES), in_topology=True)
        commits = CommitLoop(writer.run_housekeeping, due_at_once=False)
        for tick in ticks:
            shard.follow_journal()
            arrivals = [with_shortlists(observation) if observation.faces else observation for observation in tick]
            began = time.perf_counter()
            for some in in_chunks(arrivals, SLICES_AT_THE_BOLT):
                writer.prefetch_shortlists(some)
                for observation in some:
                    writer.add(observation)
                commits.commit_if_due()
            seconds += time.perf_counter() - began
        began = time.perf_counter()
        writer.end_input()
        seconds += time.perf_counter() - began
    return sum(len(observation.faces) for tick in ticks for observation in tick) / seconds


def delete_peak(site):
    """Delete what `carry_peak` stored, as the sweep would 15 days on. Returns the sightings deleted in a second."""
    with site._opened.client.writer() as writer:
        began = time.perf_counter()
        sightings = site._opened.session.store.last_stored(SIGHTINGS_A_SECOND * SECONDS)
        writer._batch.remove(sightings)
        writer.commit()
        return len(sightings) / (time.perf_counter() - began)
