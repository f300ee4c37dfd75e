"""Working out, from a commit and the records before it, every row that it changes."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from facestream.records import PersonId, SightingId
from facestream.store.contract import JOURNAL_LENGTH
from facestream.store.hbase import rows
from facestream.store.hbase.documents import document_rows
from facestream.store.hbase.reads import HBaseReads, receipts_prefix
from facestream.store.hbase.rows import Address, Mark, Rows, key
from facestream.store.hbase.segments import Location
from facestream.store.hbase.tables import Cells, Table
from facestream.store.journal import Commit
from facestream.store.tallies import Tally, tally
from facestream.times import Spans, Time


@dataclass
class Evidence:
    """What a commit brings besides what the journal keeps of it."""

    sightings: dict[SightingId, Cells] = field(default_factory=dict)
    codes: dict[SightingId, tuple[int, str, bytes]] = field(default_factory=dict)
    """Day, space and code."""


@dataclass
class Changes:
    rows: dict[Address, Cells | None]
    wipes: list[Location]
    people_gained: int
    stored: list[Time]
    """When each sighting that is new or changed was stored."""


def commit_key(number: int) -> bytes:
    return b"entry/" + key(number)


def whole_commit_key(number: int) -> bytes:
    """Where the last commit lies if it is too large for the head's row."""
    return b"whole/" + key(number)


def changes_for(commit: Commit, evidence: Evidence, store: HBaseReads) -> Changes:
    old = store.cells({*commit.links, *commit.extensions, *commit.indexed, *commit.recoded, *commit.removed})
    removed = set(commit.removed)
    named = {id_: cells for id_, cells in evidence.sightings.items() if id_ in commit.links}
    kept = {id_: cells for id_, cells in (named | old).items() if id_ not in removed}
    new = {id_: _updated(id_, cells, commit) for id_, cells in kept.items()}
    for place, id_ in enumerate(commit.indexed):
        if id_ in new and "code" not in new[id_]:
            day, space, code = evidence.codes[id_]
            new[id_] |= {"code": code, "space": space.encode(), "index": key(day, commit.number, place)}
    for id_ in new.keys() & commit.recoded:
        _, space, code = evidence.codes[id_]
        new[id_] |= {"code": code, "space": space.encode()}

    people = {cells["person"].decode() for cells in (*old.values(), *new.values())}
    marks, before = store.marks(people)
    after = Rows()
    gained = 0
    visits = Tally()
    gap = store.summary_gap
    for person, own in _moved(marks, old, new).items():
        after |= rows.person_rows(person, own, gap)
        gained += bool(own) - bool(marks[person])
        visits.update(tally((mark[1:4] for mark in own), gap))
        visits.subtract(tally((mark[1:4] for mark in marks[person]), gap))
    for layout, sightings in ((before, old), (after, new)):
        for id_, cells in sightings.items():
            layout |= rows.sighting_rows(id_, cells)
    for source in {*commit.withdrawn, *(receipt.source for receipt in commit.receipts)}:
        added = [(start, end) for own, start, end in commit.receipts if own == source]
        spans = store.receipts(source) if source in commit.withdrawn else store.receipts(source, min(added)[0])
        before |= _receipt_rows(source, spans)
        after |= _receipt_rows(source, Spans([*([] if source in commit.withdrawn else spans.spans), *added]))

    changed = rows.difference(before, after) | _tally_rows(store, visits)
    changed |= {(Table.DOCUMENTS, row): cells for row, cells in document_rows(commit.bodies).items()}
    changed[Table.JOURNAL, commit_key(commit.number)] = {"entry": commit.summary().encode()}
    if commit.number > JOURNAL_LENGTH:
        changed[Table.JOURNAL, commit_key(commit.number - JOURNAL_LENGTH)] = None
    gone = [old[id_] for id_ in removed if id_ in old]
    wipes = [Location(*json.loads(cells["crop"])) for cells in gone]
    return Changes(changed, wipes, gained, [json.loads(cells["time"])[2] for cells in new.values()])


def _updated(id_: SightingId, cells: Cells, commit: Commit) -> Cells:
    sighting = rows.to_sighting(id_, cells)
    sighting.link = commit.links.get(id_, sighting.link)
    sighting.end, sighting.last_box = commit.extensions.get(id_, (sighting.end, sighting.last_box))
    return cells | rows.sighting_cells(sighting)


def _moved(
    marks: dict[PersonId, list[Mark]], old: dict[SightingId, Cells], new: dict[SightingId, Cells]
) -> dict[PersonId, list[Mark]]:
    moved = {person: [mark for mark in own if mark.id not in old] for person, own in marks.items()}
    for id_, cells in new.items():
        sighting = rows.to_sighting(id_, cells)
        moved[sighting.person].append(Mark(id_, sighting.start, sighting.end, sighting.camera, sighting.stored))
    return moved


def _tally_rows(store: HBaseReads, gained: Tally) -> dict[Address, Cells | None]:
    cameras: dict[bytes, Counter[str]] = defaultdict(Counter)
    for (quarter, camera), visits in gained.items():
        if visits:
            cameras[rows.BY_QUARTER + key(quarter)][camera] = visits
    for row, cells in store.tables.rows(Table.ORDER, cameras).items():
        cameras[row].update(json.loads(cells["visits"]))
    return {
        (Table.ORDER, row): {"visits": json.dumps(+visits).encode()} if +visits else None
        for row, visits in cameras.items()
    }


def _receipt_rows(source: str, spans: Spans) -> Rows:
    return {(Table.JOURNAL, receipts_prefix(source) + key(end)): {"start": b"%d" % start} for start, end in spans.spans}
