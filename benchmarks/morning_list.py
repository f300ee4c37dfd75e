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
from pathlib import Path
from statistics import median

import httpx2
import numpy as np
from reference_site import BOX, FOLDER, timed

from facestream import Site
from facestream.accounts import accounts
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
    """Yield the person, camera and time of each."""
    first_day = (wall_clock() // DAY - DAYS) * DAY
    shares, trips, hours = zip(*TRAVELLERS.values(), strict=True)
    for person, kind in enumerate(random.choice(len(shares), SIGHTINGS, p=shares).tolist()):
        last_day = DAYS - (trips[kind] - 1) * hours[kind] // 24
        start = first_day + int(random.integers(last_day)) * DAY + int(random.integers(6 * HOUR, 15 * HOUR))
        for trip in range(trips[kind]):
            for step, camera in enumerate(CAMERAS):
                stay = 2 * HOUR * (camera["direction"] == "out")
                yield person_id(person, 0), camera["name"], start + trip * hours[kind] * HOUR + stay + step * MINUTE


def build():
    with Site(DATA, cameras=CAMERAS, timezone="UTC") as site, site._opened.client.counting():
        pass
    random = np.random.default_rng(0)
    rows = sorted((row for row, _ in zip(sightings(random), range(SIGHTINGS), strict=False)), key=lambda row: row[2])
    box = struct.pack("<4i", *BOX)
    feature = bytes(512)
    with closing(sqlite3.connect(DATA / "default/records.sqlite", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
        database.executemany(
            "INSERT INTO sightings VALUES "
            "(?1, 'camera:' || ?3, ?3, ?4, ?4, ?5, ?5, ?5, 0.5, ?6, ?4, ?2, 'new', 0, 0.56, 0, 0, 0, 0)",
            ((id_, *row, box, feature) for id_, row in enumerate(rows, 1)),
        )
        database.executescript(
            "INSERT INTO people SELECT person, count(*), min(start) FROM sightings GROUP BY person;"
            f"INSERT INTO tallies SELECT start / {QUARTER}, camera, count(*) FROM sightings GROUP BY 1, 2;"
            "INSERT INTO receipts SELECT source, min(start), max(end) + 1 FROM sightings GROUP BY source;"
            "UPDATE summary SET people = (SELECT count(*) FROM people); PRAGMA journal_mode = WAL"
        )


def tell(name, call, times=9):
    seconds = median(timed(call) for _ in range(times))
    print(f"{name}: {1e3 * seconds:,.0f} ms")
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
