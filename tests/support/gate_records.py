"""Made-up travellers at a passport gate, and its log."""

import random
from datetime import UTC, timedelta
from typing import NamedTuple

from synthetic import NOON, at, face, seen

from facestream.gates.importing import log_of
from facestream.gates.passages import LogLine
from facestream.gates.requests import AddRecords
from facestream.times import SECOND, to_datetime

CAMERAS = [{"name": "gate", "gate": "7", "direction": "in"}]
AHEAD = 20 * SECOND
STAY = 1.8


class Traveller(NamedTuple):
    who: int
    arrives: int

    @property
    def document(self):
        return f"E{48_000_000 + self.who}"


def queue(count=30, start=NOON, first=0):
    """Travellers 15 to 90 s apart."""
    gaps = random.Random(first)
    time = at(start)
    return [Traveller(who, time := time + gaps.randint(15, 90) * SECOND) for who in range(first, first + count)]


def line(traveller, document=None, ahead=AHEAD):
    time = to_datetime(traveller.arrives + SECOND + ahead, UTC)
    return LogLine(time, "7", document or traveller.document, f"Traveller {traveller.who} 王", "in")


def film(bench, travellers, camera="gate", live=False):
    source = None if live else f"a file of {camera}"
    bench.feed(*(seen(face(own.who, own.arrives, STAY), camera=camera, source=source) for own in travellers))


def person_at(bench, traveller):
    return next(own.person for own in bench.store.all_sightings() if own.start == traveller.arrives)


def record_of(bench, traveller):
    [record] = bench.gates.find(traveller.document).records
    return record


def fill_gate_collections(bench, person):
    """Put something in each of the gates' collections. It returns the texts that erasing `person` must remove.

    Call it before anybody else is erased, and before the file of the person's first visit is withdrawn.
    """
    session = bench.opened.session
    first = bench.person(person).visits[0]
    documents = ["K1234567", "K7654321", "K5550001"]
    lines = [LogLine(first.start + timedelta(seconds=n), "7", own, "ZHAO/LEI") for n, own in enumerate(documents)]
    bench.gates.add([*lines, LogLine(first.start + timedelta(minutes=2), "7", "N/A")])
    bench.gates.erase(documents.pop())
    for document in documents:
        bench.gates.tie(bench.gates.find(document).records[0].id, person, first.id)
    # As an import leaves it that is cut off before it has tied its records.
    stranger = LogLine(first.start + timedelta(minutes=1), "7", "K9990002")
    bench.opened.client.request(AddRecords(passages=log_of(session, [stranger]).passages, ties_soon=False))
    return [text.encode() for text in (*documents, "ZHAO/LEI")]
