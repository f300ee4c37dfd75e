"""The reference site on one machine: 15 days of synthetic visits in SQLite, at a tenth of its size and whole.

python benchmarks/reference_site.py SHARED MODELS [VISITS...]

Each store is built in bulk under .cache/reference, measured in a process of its own, and deleted. The whole takes 7 GB.
"""

import resource
import shutil
import sqlite3
import struct
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np

from facestream import Site
from facestream.index.space import unit
from facestream.matching.fits import space_of
from facestream.records import SLICE_LENGTH, Box, Face, Observation, Slice
from facestream.store.tallies import QUARTER
from facestream.times import DAY, HOUR, SECOND, wall_clock
from facestream.writer.ids import person_id

FOLDER = Path(__file__).parents[1] / ".cache/reference"
DAYS, CAMERAS, AT_ONCE = 15, 40, 50_000
# Of visits. The rest are by people seen once; these come from a pool a tenth their number, unevenly.
BY_FREQUENT = 0.1
# The load: people arrive at a third of the rate of sightings, since each walks through three slices.
SIGHTINGS_A_SECOND, WALK, RETURNING, LOAD_SECONDS = 150, 3, 0.2, 40
NOISE, BOX = 0.06, Box(100, 100, 80, 100)


def features_of(space, people, random, noise=NOISE):
    """A person's own direction follows from their number; each visit adds noise, for a score of about 0.68."""
    seeds = np.asarray(people, np.uint64)[:, None] * np.uint64(128) + np.arange(128, dtype=np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        seeds = (seeds ^ seeds >> np.uint64(29)) * np.uint64(multiplier)
    own = unit((seeds >> np.uint64(40)).astype(np.float32) - 2**23)
    return unit(space.mean + 0.95 * unit(own + noise * random.standard_normal(own.shape, np.float32)))


def build(data, visits):
    with Site(data) as site:
        space = space_of(site._opened.session.store, site._opened.pinned.fit.space)
    random, slots = np.random.default_rng(0), {}
    first, step, box = wall_clock() - DAYS * DAY + 6 * HOUR, (DAYS * DAY - 7 * HOUR) // visits, struct.pack("<4i", *BOX)
    with closing(sqlite3.connect(data / "default/records.sqlite", isolation_level=None)) as database:
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -2000000; BEGIN"
        )
        for start in range(0, visits, AT_ONCE):
            numbers = np.arange(start, min(start + AT_ONCE, visits))
            frequent = visits + (random.random(len(numbers)) ** 1.5 * visits * BY_FREQUENT / 10).astype(int)
            people = np.where(random.random(len(numbers)) < BY_FREQUENT, frequent, numbers)
            features, times = features_of(space, people, random), first + numbers * step
            ids, codes = random.integers(1, 1 << 63, len(numbers)), space.codes(space.vectors(features))
            database.executemany(
                "INSERT INTO sightings VALUES "
                "(?1, 'camera:' || ?2, ?2, ?3, ?3, ?4, ?4, ?4, 0.5, ?5, ?3, ?6, 'new', 0, 0.56, 1, 0, 0, 0)",
                (
                    (id_, f"gate-{id_ % CAMERAS}", moment, box, feature.tobytes(), person_id(person, 0))
                    for id_, moment, feature, person in zip(
                        ids.tolist(), times.tolist(), features, people.tolist(), strict=True
                    )
                ),
            )
            for day in np.unique(times // DAY).tolist():
                own, slot = times // DAY == day, slots.get(day, 0)
                rows = zip(ids[own].tolist(), map(bytes, codes[own]), range(slot, slot + visits), strict=False)
                database.executemany(f"INSERT INTO codes VALUES (?, {day}, '{space.version}', ?, 1, ?)", rows)
                slots[day] = slot + int(own.sum())
        counts = [(day, space.version, count, space.bits // 8) for day, count in slots.items()]
        database.executemany("INSERT INTO code_days VALUES (?, ?, ?, ?)", counts)
        database.executescript(
            "INSERT INTO people SELECT person, count(*), min(start) FROM sightings GROUP BY person;"
            f"INSERT INTO tallies SELECT start / {QUARTER}, camera, count(*) FROM sightings GROUP BY 1, 2;"
            "UPDATE summary SET people = (SELECT count(*) FROM people); PRAGMA journal_mode = WAL"
        )
    with Site(data) as site:
        # Reading the codes makes their files.
        for _ in site._opened.session.store.codes(space.version):
            pass


def load(space, visits, began):
    """For each 2 s, one slice from every camera."""
    random, arrivals = np.random.default_rng(began), SIGHTINGS_A_SECOND * SLICE_LENGTH // SECOND // WALK
    ticks = [[[] for _ in range(CAMERAS)] for _ in range(LOAD_SECONDS * SECOND // SLICE_LENGTH + WALK)]
    for tick in range(len(ticks) - WALK):
        people = random.integers(1 << 40, 1 << 50, arrivals)
        people[: round(arrivals * RETURNING)] = random.integers(0, visits, round(arrivals * RETURNING))
        for n, feature in enumerate(features_of(space, people, random)):
            box = BOX._replace(x=400 * (n // CAMERAS), y=400 * (tick % WALK))
            for step in range(WALK):
                start = began + (tick + step) * SLICE_LENGTH
                face = Face(start, start + 1_800_000, box, box, box, 0.5, None, feature, bytes([255]) * 5000)
                seen = unit(feature + 0.025 * random.standard_normal(128, np.float32))
                ticks[tick + step][n % CAMERAS].append(replace(face, feature=seen))
    return [
        [
            Observation(Slice(f"camera:gate-{n}", f"gate-{n}", start, start + SLICE_LENGTH), tuple(faces))
            for n, faces in enumerate(cameras)
        ]
        for start, cameras in zip(range(began, began + DAY, SLICE_LENGTH), ticks, strict=False)
    ]


def timed(call, times=1):
    seconds = []
    for _ in range(times):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
    return median(seconds)


def measure(data, visits, shared, models):
    with Site(data, models=models) as site:
        opened = site._opened
        space, before = space_of(opened.session.store, opened.pinned.fit.space), opened.session.store.count_people()
        ticks = load(
            space, visits, opened.session.store.newest_capture(1 << 62) // SLICE_LENGTH * SLICE_LENGTH + 60 * SECOND
        )
        with opened.client.writer() as writer:
            loading = timed(lambda: writer.prefetch_shortlists(ticks[0]))

            def count():
                # A commit for each half second of the load, as `run` makes them.
                for quarter in (tick[n::4] for tick in ticks for n in range(4)):
                    writer.prefetch_shortlists(quarter)
                    for observation in quarter:
                        writer.add(observation)
                    writer.run_housekeeping()
                writer.end_input()

            rate = sum(len(observation.faces) for tick in ticks for observation in tick) / timed(count)
        arrived, founded = LOAD_SECONDS * SIGHTINGS_A_SECOND // WALK, opened.session.store.count_people() - before
        photo, top = min((shared / "data/faces").glob("*/*")), site.report(limit=100).people[0]
        first_search = timed(lambda: site.search(photo))
        calls = (lambda: site.report(limit=100), lambda: site.person(top.person), lambda: site.search(photo))
        report, person, search = (1e3 * timed(call, 5) for call in calls)
    size = sum(path.stat().st_size for path in data.rglob("*") if path.is_file())
    print(
        f"{visits:,} visits of {before:,} people, {size / 1e9:.1f} GB: the index loads in {loading:.1f} s; "
        f"{rate:.0f} sightings a second; {1 - founded / arrived:.1%} of arrivals were matched; "
        f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB; report {report:.0f} ms, "
        f"person ({top.visits} visits) {person:.0f} ms, search {search:.0f} ms (the first {first_search:.1f} s)"
    )


def main(shared, models, *sizes):
    if sizes[:1] in (("build",), ("measure",)):
        data, visits = FOLDER / sizes[1], int(sizes[1])
        return build(data, visits) if sizes[0] == "build" else measure(data, visits, Path(shared), models)
    for visits in sizes or ("600000", "6000000"):
        shutil.rmtree(FOLDER / visits, ignore_errors=True)
        for step in ("build", "measure"):
            subprocess.run([sys.executable, __file__, shared, models, step, visits], check=True)
        shutil.rmtree(FOLDER / visits)
    return None


if __name__ == "__main__":
    main(*sys.argv[1:])
