"""The morning list among 1,000,000 synthetic sightings of a hall with directions, beside reading everyone.

python benchmarks/morning_list.py

The store is built in bulk under .cache/reference, and deleted. Each crossing is three sightings.
"""

import re
import shutil
import sqlite3
import struct
import subprocess
import sys
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import median

import httpx2
import numpy as np
import psutil
from filling import AT_ONCE, BOX, features_of
from reference_site import FOLDER, timed

from facestream import Site
from facestream.accounts import accounts
from facestream.chunks import in_chunks
from facestream.index.space import unit
from facestream.matching.fits import space_of
from facestream.reports.day_list import DayChoice, make_day_list
from facestream.session.windows import read_day
from facestream.store.tallies import QUARTER
from facestream.times import DAY, HOUR, MINUTE, wall_clock
from facestream.writer.ids import person_id

SIGHTINGS = 1_000_000
DAYS = 14
DATA = FOLDER / "morning"
CAMERAS = [{"name": f"{way}-{n}", "direction": way} for way in ("in", "out") for n in (1, 2, 3)]
# Each kind of traveller: their share, their round trips, and the hours from one to the next.
TRAVELLERS = {
    "one trip": (0.85, 1, 0),
    "three trips": (0.12, 3, 72),
    "frequent": (0.015, 6, 48),
    "twice in a day": (0.015, 2, 5),
}


def sightings(random):
    """Yield the person's number, the camera and the time of each."""
    first_day = (wall_clock() // DAY - DAYS) * DAY
    shares, trips, hours = zip(*TRAVELLERS.values(), strict=True)
    for person, kind in enumerate(random.choice(len(shares), SIGHTINGS, p=shares).tolist()):
        last_day = DAYS - (trips[kind] - 1) * hours[kind] // 24
        start = first_day + int(random.integers(last_day)) * DAY + int(random.integers(6 * HOUR, 15 * HOUR))
        for trip in range(trips[kind]):
            for step, camera in enumerate(CAMERAS):
                stay = 2 * HOUR * (camera["direction"] == "out")
                yield person, camera["name"], start + trip * hours[kind] * HOUR + stay + step * MINUTE


def with_features(rows, space, random):
    """A crossing's three sightings are nearly alike. Two crossings of a person score about 0.68."""
    for some in in_chunks(rows, AT_ONCE // 3 * 3):
        of_crossings = features_of(space, [person for person, _, _ in some[::3]], random)
        features = np.repeat(of_crossings, 3, axis=0)[: len(some)]
        features = unit(features + 0.025 * random.standard_normal(features.shape, np.float32))
        for (person, camera, start), feature in zip(some, features, strict=True):
            yield person_id(person, 0), camera, start, feature.tobytes()


def build():
    with Site(DATA, cameras=CAMERAS, timezone="UTC") as site, site._opened.client.counting():
        space = space_of(site._opened.session.store, site._opened.pinned.fit.space)
    random = np.random.default_rng(0)
    rows = sorted(with_features(list(islice(sightings(random), SIGHTINGS)), space, random), key=lambda row: row[2])
    box = struct.pack("<4i", *BOX)
    with closing(sqlite3.connect(DATA / "default/records.sqlite", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
        database.executemany(
            "INSERT INTO sightings VALUES "
            "(?1, 'camera:' || ?3, ?3, ?4, ?4, ?6, ?6, ?6, 0.5, ?5, ?4, ?2, 'new', 0, 0.56, 0, 0, 0, 0, '')",
            ((id_, *row, box) for id_, row in enumerate(rows, 1)),
        )
        database.executescript(
            "INSERT INTO people SELECT person, count(*), min(start) FROM sightings GROUP BY person;"
            f"INSERT INTO tallies SELECT start / {QUARTER}, camera, count(*) FROM sightings GROUP BY 1, 2;"
            "INSERT INTO receipts SELECT source, min(start), max(end) + 1 FROM sightings GROUP BY source;"
            "UPDATE summary SET people = (SELECT count(*) FROM people); PRAGMA journal_mode = WAL"
        )


def processor_time():
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (own, *own.children()))


def tell(name, call, times=9):
    """Also the processor time of this process and its children, which a busy machine changes less."""
    before = processor_time()
    seconds = median(timed(call) for _ in range(times))
    used = (processor_time() - before) / times
    print(f"{name}: {1e3 * seconds:,.0f} ms; {1e3 * used:,.0f} ms of processor time on average")
    return seconds


def time_python():
    with Site(DATA) as site:
        session = site._opened.session
        tell("Python, the first list after a change of rules", lambda: site.day_list(flagged=True), 1)
        listed = site.day_list(flagged=True)
        flagged = site.report(flagged=True, limit=0).total_flagged
        print(f"{session.store.count_people():,} people, {flagged:,} flagged, {listed.total:,} on yesterday's list")
        indexed = tell("Python, the whole list", lambda: site.day_list(flagged=True))
        choice = DayChoice(read_day(session, "yesterday"))
        read = tell(
            "The same, reading everyone", lambda: make_day_list(session, choice, session.store.timelines(), 0, None), 1
        )
        print(f"The index makes it {read / indexed:.0f} times as fast.")
        tell("Python, the 30 flagged with most visits", lambda: site.report(flagged=True, limit=30), 3)
        accounts.add_account(session, "admin", accounts.Role.ADMIN, "only for measuring")
        return accounts.add_token(session, "admin", "benchmark")[1]


def time_server(token):
    command = [sys.executable, "-m", "facestream", "serve", "--port", "0", "--data", DATA]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            headers = {"Authorization": f"Bearer {token}"}
            with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
                tell("The server's first page of the flagged", lambda: client.get("/api/people?show=flagged"), 1)
                tell("Its first page of yesterday's list", lambda: client.get("/api/days/yesterday/flagged"), 1)
                time.sleep(3)
                for path in ("days/yesterday/flagged", "days/yesterday/flagged.csv", "people?show=flagged", "people"):
                    tell(f"GET /api/{path}", lambda path=path: client.get(f"/api/{path}").raise_for_status())
        finally:
            server.terminate()


def main():
    shutil.rmtree(DATA, ignore_errors=True)
    build()
    token = time_python()
    facestream = [Path(sys.executable).with_name("facestream")]
    report = [*facestream, "report", "--day", "yesterday", "--flagged", "--format", "json", "--data", DATA]
    for name, command in (
        ("The command, from its start", report),
        ("facestream --version", [*facestream, "--version"]),
    ):
        tell(name, lambda command=command: subprocess.run(command, check=True, capture_output=True), 3)
    time_server(token)
    shutil.rmtree(DATA)


if __name__ == "__main__":
    main()
