"""Judging 40 cameras among 1,000,000 sightings, finding a day's outages, and what recording them costs.

python benchmarks/camera_health.py [SIGHTINGS]

The site is synthetic. Each walk passes a hall's camera, one of 18 gates and a door's camera, on the way in or out. One
gate stops on day 12, one is black from day 14, and the clock of the door on the way out is 8 hours slow.
"""

import sqlite3
import struct
import sys
import tempfile
from collections import defaultdict
from contextlib import closing
from datetime import date
from pathlib import Path

import numpy as np
from reference_site import timed

from facestream import Site
from facestream.cameras.health import judge_cameras
from facestream.cameras.outages import has_footage, outages_on
from facestream.records import SLICE_LENGTH, Observation, Slice
from facestream.store.tallies import QUARTER
from facestream.times import DAY, HOUR, MINUTE, parse_time, wall_clock
from facestream.vision.brightness import brightness
from facestream.writer.footage import FOOTAGE, DayOfFootage, FootageLog, footage_key, split_by_day

DAYS, GATES, SLICES = 15, 18, 20_000
PLACES = ["hall", "door", *(f"gate-{number}" for number in range(GATES))]
CAMERAS = [{"name": f"{way}-{place}", "direction": way} for way in ("in", "out") for place in PLACES]
STOPPED, BLACK, SLOW = "in-gate-3", "out-gate-5", "out-door"


def passes(sightings, first):
    """Yield the time, camera and person of every sighting."""
    random = np.random.default_rng(0)
    for person in range(sightings // 6):
        entered = first + int(random.integers(DAYS)) * DAY + int(random.uniform(7, 15) * HOUR)
        for way, time in (("in", entered), ("out", entered + int(random.uniform(1, 8) * HOUR))):
            for place in ("hall", f"gate-{random.integers(GATES)}", "door"):
                time += int(random.uniform(0.5, 4) * MINUTE)
                camera = f"{way}-{place}"
                if time < lit_until(camera, first):
                    yield time - 8 * HOUR * (camera == SLOW), camera, f"p{person}"


def lit_until(camera, first):
    return first + {STOPPED: 11, BLACK: 13}.get(camera, DAYS) * DAY


def build(site, sightings):
    first, now = parse_time("2025-03-03", site.settings.timezone), wall_clock()
    footage = defaultdict(DayOfFootage)
    for camera in (own["name"] for own in CAMERAS):
        shift = 8 * HOUR * (camera == SLOW)
        for day, start, end in split_by_day(first - shift, lit_until(camera, first) - shift):
            footage[footage_key(day, camera)].add(start, end, now)
    for day, start, end in split_by_day(lit_until(BLACK, first), first + DAYS * DAY):
        footage[footage_key(day, BLACK)].add(start, end, now, is_lit=False)
    rows = sorted(passes(sightings, first))
    for time, camera, _ in rows:
        footage[footage_key(time // DAY, camera)].faces[time % DAY // QUARTER] += 1
    FOOTAGE.put_many(site._opened.session.store, footage)
    box = struct.pack("<4i", 100, 100, 80, 100)
    with closing(sqlite3.connect(site.settings.data / "default/records.sqlite")) as database, database:
        database.executemany(
            "INSERT INTO sightings VALUES "
            f"(?1, 'file', ?3, ?2, ?2, ?5, ?5, ?5, 0.5, zeroblob(512), {now}, ?4, 'new', 0, 0.5, 0, 0, 0, 0, '')",
            ((number, *row, box) for number, row in enumerate(rows)),
        )
        database.execute("UPDATE summary SET people = (SELECT count(DISTINCT person) FROM sightings)")
    return len(rows)


def time_recording(site):
    """Seconds for one slice: measuring a 1080p frame, and noting a slice with a new face and one with none."""
    frame = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    slices = [Observation(Slice("camera:x", "x", n * SLICE_LENGTH, (n + 1) * SLICE_LENGTH)) for n in range(SLICES)]
    now = wall_clock()
    with site._opened.client.writer() as writer:
        log = FootageLog(writer._batch)
        noting = [timed(lambda n=faces: [log.note(own, n, now) for own in slices]) / SLICES for faces in (1, 0)]
    return timed(lambda: brightness(frame), 1000), *noting


def main(sightings=1_000_000):
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder), cameras=CAMERAS, timezone="UTC") as site:
        print(f"{build(site, int(sightings)):,} synthetic sightings on {len(CAMERAS)} cameras.")
        session, day = site._opened.session, date(2025, 3, 16)
        for camera in judge_cameras(session):
            for fault in camera.faults:
                print(f"  {fault.level}: {fault.text}")
        for name, call in (
            ("Judging every camera", lambda: judge_cameras(session)),
            (f"A day's {len(outages_on(session, day))} outages", lambda: outages_on(session, day)),
            ("Whether a day has footage", lambda: has_footage(session, day)),
        ):
            print(f"{name}: {1e3 * timed(call, 9):.0f} ms")
        measuring, with_face, without = (1e6 * seconds for seconds in time_recording(site))
        print(f"A slice: {measuring:.0f} us in a worker; {with_face:.0f} us in the writer, {without:.0f} with no face.")


if __name__ == "__main__":
    main(*sys.argv[1:])
