"""Importing a large gate log into a synthetic site on one machine, and what the writer has to do for it.

python benchmarks/gates.py [RECORDS]

Each of 40 gates has a traveller every 8 to 15 s, whom its camera sees in three sightings. One in 20 is not seen.
"""

import csv
import sqlite3
import struct
import sys
import time
from collections import Counter
from contextlib import closing
from datetime import UTC
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from facestream import Site
from facestream.gates.lookup import documents_of, people_with_document
from facestream.gates.passages import LogLine
from facestream.gates.records import REMINDERS, Reminder
from facestream.times import DAY, MINUTE, SECOND, to_datetime, wall_clock
from facestream.writer.writer import Writer

GATES = 40
UNSEEN = 0.05
BOX = struct.pack("<4i", 100, 100, 80, 100)
FEATURE = np.full(128, 128**-0.5, "<f4").tobytes()


def build(data, log, records):
    """Write the sightings straight into the database, and the log. Returns each document's person."""
    random = np.random.default_rng(0)
    stored = wall_clock()
    passes = []
    for gate in range(GATES):
        arrivals = stored - DAY + (random.uniform(8, 15, records // GATES).cumsum() * SECOND).astype(int)
        passes += [(int(arrival), gate) for arrival in arrivals]
    people = {}
    sightings = []
    with log.open("w", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(["time", "gate", "direction", "document", "name"])
        for number, (arrival, gate) in enumerate(sorted(passes), 1):
            logged = to_datetime(arrival + round((gate - 14 + random.uniform(-1, 1)) * SECOND), UTC)
            sheet.writerow([f"{logged:%F %T}", gate, "in", f"E{number:08}", f"Traveller {number}"])
            if random.random() > UNSEEN:
                people[f"E{number:08}"] = person = f"p{random.integers(1 << 48):012x}"
                for step in range(3):
                    start = arrival + 2 * step * SECOND
                    sightings.append((3 * number + step, f"camera {gate}", start, start + 1_800_000, person))
    with closing(sqlite3.connect(data / "default/records.sqlite")) as database, database:
        database.executemany(
            "INSERT INTO sightings (id, source, camera, start, end, box, first_box, last_box, quality, feature, stored,"
            " crop_offset, crop_length, person, reason, score, threshold)"
            " VALUES (?1, 'synthetic', ?2, ?3, ?4, ?6, ?6, ?6, 0.5, ?7, ?8, 0, 0, ?5, 'new', 0, 0)",
            ((*sighting, BOX, FEATURE, stored) for sighting in sightings),
        )
    return people, max(passes)[0]


def timed(label, action):
    began = time.perf_counter()
    spent = time.process_time()
    result = action()
    print(f"{label}: {time.perf_counter() - began:.3f} s ({time.process_time() - spent:.3f} s of CPU)")
    return result


def time_the_writer():
    """Returns a list that fills with how long the writer takes over each request."""
    lengths = []
    serve = Writer._serve

    def timed_serve(*arguments):
        began = time.perf_counter()
        serve(*arguments)
        lengths.append(time.perf_counter() - began)

    Writer._serve = timed_serve
    return lengths


def judge_a_minute(site, minute):
    """As the sweep does when a minute of new footage has come."""
    with site._opened.client.writer() as writer:
        for gate in map(str, range(GATES)):
            reminder = Reminder(due=0, start=minute - 6 * MINUTE, end=minute + 7 * MINUTE, gate=gate)
            REMINDERS.put(writer._batch, gate, reminder)
        writer.commit()
        timed("the writer's sweep after a minute of footage at every gate", writer._sweep)


def main():
    records = int(sys.argv[1]) if len(sys.argv) > 1 else 120_000
    cameras = [{"name": f"camera {gate}", "gate": gate, "direction": "in"} for gate in range(GATES)]
    with TemporaryDirectory() as folder:
        data = Path(folder, "data")
        log = Path(folder, "log.csv")
        Site(data).close()
        people, last = build(data, log, records)
        lengths = time_the_writer()
        with Site(data, cameras=cameras, timezone="UTC") as site:
            result = timed(f"import of {records:,} records", lambda: site.gates.import_log(log))
            print(f"the writer's {len(lengths)} requests: median {median(lengths):.2f} s, longest {max(lengths):.2f} s")
            print(dict(sum((Counter(tally.outcomes) for tally in result.gates), Counter())))
            session = site._opened.session
            found = documents_of(session, people.values())
            print("tied wrongly:", sum(people.get(own) != person for person in found for own in found[person]))
            timed("the same log again", lambda: site.gates.import_log(log))
            timed("documents of 2,000 people", lambda: documents_of(session, list(people.values())[:2000]))
            timed("one document's people", lambda: people_with_document(session, "E00000100"))
            timed("one more record", lambda: site.gates.add(LogLine(to_datetime(last, UTC), "7", "K1")))
            judge_a_minute(site, last - 30 * MINUTE)


if __name__ == "__main__":
    main()
