"""Giving a filled site what officers and gates leave behind. All of it is synthetic, and grows with the visits."""

import base64
from collections import defaultdict
from datetime import UTC, datetime, timedelta

import numpy as np
from filling import CAMERAS, DAYS, features_of, space_at

from facestream.chunks import in_chunks
from facestream.gates.passages import LogLine
from facestream.people.marks import MARKS, Mark, MarkKind
from facestream.records import encoded
from facestream.session.audit import AUDIT_LOG, SavedEntry, key_prefix
from facestream.store.tallies import QUARTER
from facestream.times import DAY, END_OF_TIME, HOUR, wall_clock
from facestream.watchlists.alerts import Alert, put_alert
from facestream.watchlists.editing import create_list, expiry
from facestream.watchlists.listings import Listing, ListKind
from facestream.watchlists.requests import Enrol, Enrolment
from facestream.writer.footage import FOOTAGE, DayOfFootage, footage_key, split_by_day

# There is one of each for so many visits.
VISITS_A_MARK = 200
VISITS_A_HOLD = 5000
VISITS_A_LISTING = 100
VISITS_AN_ALERT = 200
VISITS_AN_AUDIT_ENTRY = 10
LIST = "wanted"
GATE = "0"
CAMERA_SETTINGS = [{"name": f"gate-{number}"} | ({} if number else {"gate": GATE}) for number in range(CAMERAS)]
"""The first camera stands at a gate."""


def furnish(site, visits):
    """`site` is open with CAMERA_SETTINGS, and has just been filled."""
    store = site._opened.session.store
    with site._opened.client.counting():
        note_footage(store)
    fill_list(site, LIST, visits // VISITS_A_LISTING)
    mark_and_alert(site, visits)
    hold_until = datetime.now(UTC) + timedelta(days=30)
    for row in site.report(flagged=True, limit=visits // VISITS_A_HOLD).people:
        site.mark(row.person, "confirmed", until=hold_until)
    passes = store.glimpses([f"gate-{GATE}"], 0, END_OF_TIME)
    site.gates.add(LogLine(site._opened.session.local(seen.start), GATE, seen.person) for seen in passes)
    fill_audit_log(store, visits // VISITS_AN_AUDIT_ENTRY)


def note_footage(store):
    """Every camera has filmed all along."""
    now = wall_clock()
    footage = defaultdict(DayOfFootage)
    for camera in (own["name"] for own in CAMERA_SETTINGS):
        for day, start, end in split_by_day(now - DAYS * DAY + 6 * HOUR, now - HOUR):
            footage[footage_key(day, camera)].add(start, end, end)
        for quarter, faces in store.tallies(0, now // QUARTER, camera).items():
            day, within = divmod(quarter, DAY // QUARTER)
            footage[footage_key(day, camera)].faces[within] = faces
    FOOTAGE.put_many(store, footage)


def fill_list(site, name, listings, kind=ListKind.WATCH):
    opened = site._opened
    watchlist = create_list(opened.session, opened.client, name, kind)
    terms = {"watchlist": watchlist.id, "reason": "", "by": "", "at": 0, "expires": expiry(opened.session, None)}
    crop = base64.b64encode(bytes(5000)).decode()
    for numbers in in_chunks(range(listings), 2000):
        # Nobody who has passed has so high a number.
        features = features_of(space_at(site), np.add(numbers, 1 << 50), np.random.default_rng(numbers[0]))
        enrolments = [
            Enrolment(
                entry=Listing(id=f"e{number:012}", name=f"listing {number}", **terms),
                is_new=True,
                features={"0": encoded(feature)},
                crops={"0": crop},
            )
            for number, feature in zip(numbers, features, strict=True)
        ]
        opened.client.request(Enrol(watchlist=watchlist.id, enrolments=enrolments, people=[]))


def mark_and_alert(site, visits):
    """Some of the last to pass are staff, and the very last have raised alerts."""
    store = site._opened.session.store
    alerts = visits // VISITS_AN_ALERT
    last = store.last_stored(alerts + visits // VISITS_A_MARK)
    with site._opened.client.writer() as writer:
        for number, seen in enumerate(last[:alerts]):
            listing = f"e{number:012}" if number % 2 else None
            put_alert(writer._batch, Alert(entry=listing, sighting=seen.id, score=0.7, threshold=0.6, raised=seen.end))
        mark = Mark(kind=MarkKind.STAFF, by="officer", at=wall_clock())
        MARKS.put_many(writer._batch, {seen.person: mark for seen in last[alerts:]})
        writer.commit()


def fill_audit_log(store, entries):
    """A year of officers' looks at pages of 25 people."""
    random = np.random.default_rng(0)
    moments = np.linspace(wall_clock() - 365 * DAY, wall_clock() - HOUR, entries, dtype=np.int64).tolist()
    for some in in_chunks(moments, 5000):
        log = {}
        for moment in some:
            people = [f"p{number:012x}" for number in random.integers(1 << 48, size=25).tolist()]
            log[f"{key_prefix(moment)}-0"] = SavedEntry(
                account="officer", via="console", action="list", people=people, detail="", failure=None, at=moment
            )
        AUDIT_LOG.put_many(store, log)
