"""Filling a new site with 15 days of synthetic visits, in bulk. Each visit is one sighting, with a code and no crop."""

import struct
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from facestream.index.space import unit
from facestream.matching.averaging import shortened
from facestream.matching.fits import space_of
from facestream.records import Box, Link, Reason, Sighting
from facestream.store.contract import CodeBatch
from facestream.store.journal import Commit, SavedTemplate
from facestream.store.tallies import QUARTER
from facestream.times import DAY, HOUR, wall_clock
from facestream.writer.ids import person_id

DAYS = 15
CAMERAS = 40
AT_ONCE = 50_000
VISITS_AT_ONCE = 5000
# Of visits. The rest are by people seen once; these come from a pool a tenth their number, unevenly.
BY_FREQUENT = 0.1
NOISE = 0.06
BOX = Box(100, 100, 80, 100)
QUALITY = 0.5
THRESHOLD = 0.56


class Visits(NamedTuple):
    ids: np.ndarray
    people: list[str]
    times: np.ndarray
    features: np.ndarray
    codes: np.ndarray
    templates: dict[int, SavedTemplate]
    """Those that change with these visits, under every sighting of their people so far."""

    def codes_by_day(self):
        for day in np.unique(self.times // DAY).tolist():
            of_day = self.times // DAY == day
            yield CodeBatch(day, self.ids[of_day].tolist(), self.codes[of_day])


def features_of(space, people, random, noise=NOISE):
    """A person's own direction follows from their number; each visit adds noise, for a score of about 0.68."""
    seeds = np.asarray(people, np.uint64)[:, None] * np.uint64(128) + np.arange(128, dtype=np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        seeds = (seeds ^ seeds >> np.uint64(29)) * np.uint64(multiplier)
    own = unit((seeds >> np.uint64(40)).astype(np.float32) - 2**23)
    return unit(space.mean + 0.95 * unit(own + noise * random.standard_normal(own.shape, np.float32)))


def space_at(site):
    return space_of(site._opened.session.store, site._opened.pinned.fit.space)


def synthetic_visits(space, count):
    """The same visits every time, but for their times, which end an hour ago."""
    first = wall_clock() - DAYS * DAY + 6 * HOUR
    step = (DAYS * DAY - 7 * HOUR) // count
    earlier = defaultdict(list)
    for start in range(0, count, VISITS_AT_ONCE):
        random = np.random.default_rng(start)
        numbers = np.arange(start, min(start + VISITS_AT_ONCE, count))
        frequent = count + (random.random(len(numbers)) ** 1.5 * count * BY_FREQUENT / 10).astype(int)
        is_frequent = random.random(len(numbers)) < BY_FREQUENT
        people = np.where(is_frequent, frequent, numbers)
        features = features_of(space, people, random)
        vectors = space.vectors(features)
        ids = random.integers(1, 1 << 63, len(numbers))
        times = first + numbers * step
        names = [person_id(person, 0) for person in people.tolist()]
        saved = map(bytes, vectors.astype("<f2"))
        templates = {
            id_: SavedTemplate(name, space.version, moment, vector)
            for id_, name, moment, vector in zip(ids.tolist(), names, times.tolist(), saved, strict=True)
        }
        for row in np.flatnonzero(is_frequent).tolist():
            own = earlier[names[row]]
            own.append((int(ids[row]), int(times[row]), vectors[row].copy()))
            own_ids, own_times, own_vectors = zip(*own, strict=True)
            template = shortened(np.mean(own_vectors, axis=0)).astype("<f2").tobytes()
            templates |= dict.fromkeys(own_ids, SavedTemplate(names[row], space.version, own_times[0], template))
        yield Visits(ids, names, times, features, space.codes(vectors), templates)


def fill(site, count):
    """Fill an open `Site` that holds nothing yet, on whichever backend it has."""
    if site.settings.cluster:
        fill_by_commits(site, count)
    else:
        fill_sqlite(site, count)


def fill_by_commits(site, count):
    store = site._opened.session.store
    space = space_at(site)
    for number, visits in enumerate(synthetic_visits(space, count), store.position() + 1):
        sightings = list(map(sighting_of, visits.ids.tolist(), visits.people, visits.times.tolist(), visits.features))
        links = {sighting.id: sighting.link for sighting in sightings}
        commit = Commit(
            number=number, at=sightings[-1].stored, links=links, indexed=list(links), templates=visits.templates
        )
        store.put_evidence([(sighting, b"") for sighting in sightings], list(visits.codes_by_day()), space.version)
        store.append(commit)
        store.apply(commit)


def sighting_of(id_, person, moment, feature):
    camera = f"gate-{id_ % CAMERAS}"
    link = Link(person, Reason.NEW, 0, THRESHOLD)
    return Sighting(id_, f"camera:{camera}", camera, moment, moment, BOX, BOX, BOX, QUALITY, feature, moment, link)


def fill_sqlite(site, count):
    """Straight into the tables, since millions of visits would take an hour by commits."""
    space = space_at(site)
    box = struct.pack("<4i", *BOX)
    slots = {}
    database = site._opened.session.store._database._connection
    database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -2000000; BEGIN")
    for visits in synthetic_visits(space, count):
        database.executemany(
            f"INSERT INTO sightings VALUES (?1, 'camera:gate-' || (?1 % {CAMERAS}), 'gate-' || (?1 % {CAMERAS}), "
            f"?2, ?2, ?5, ?5, ?5, {QUALITY}, ?3, ?2, ?4, 'new', 0, {THRESHOLD}, 1, 0, 0, 0, '')",
            zip(
                visits.ids.tolist(),
                visits.times.tolist(),
                map(bytes, visits.features),
                visits.people,
                [box] * len(visits.ids),
                strict=True,
            ),
        )
        database.executemany(
            "INSERT INTO templates VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET vector = excluded.vector",
            ((id_, *template) for id_, template in visits.templates.items()),
        )
        for day, ids, codes in visits.codes_by_day():
            first = slots.get(day, 0)
            slots[day] = first + len(ids)
            rows = zip(ids, map(bytes, codes), range(first, slots[day]), strict=True)
            database.executemany(f"INSERT INTO codes VALUES (?, {day}, '{space.version}', ?, 1, ?)", rows)
    counts = [(day, space.version, slot, space.bits // 8) for day, slot in slots.items()]
    database.executemany("INSERT INTO code_days VALUES (?, ?, ?, ?)", counts)
    database.executescript(
        "INSERT INTO people SELECT person, count(*), min(start) FROM sightings GROUP BY person;"
        f"INSERT INTO tallies SELECT start / {QUARTER}, camera, count(*) FROM sightings GROUP BY 1, 2;"
        "UPDATE summary SET people = (SELECT count(*) FROM people);"
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -32000"
    )
    # Reading the codes makes their files.
    for _ in site._opened.session.store.codes(space.version):
        pass
