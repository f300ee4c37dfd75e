"""Working out, from a commit and the records before it, every row that it changes."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from pydantic_core import from_json, to_json

from facestream.records import PersonId, SightingId
from facestream.store.contract import JOURNAL_LENGTH
from facestream.store.hbase import rows
from facestream.store.hbase.code_blocks import changed_blocks, codes_in
from facestream.store.hbase.documents import document_rows
from facestream.store.hbase.reads import HBaseReads, receipts_prefix
from facestream.store.hbase.rows import Address, Mark, Rows, key
from facestream.store.hbase.segments import Location
from facestream.store.hbase.tables import Cells, Table
from facestream.store.journal import Commit
from facestream.store.receipts import KnownReceipts
from facestream.store.tallies import Tally, tally
from facestream.times import END_OF_TIME, Spans, Time


@dataclass
class Evidence:
    """What a commit brings besides what the journal keeps of it."""

    sightings: dict[SightingId, Cells] = field(default_factory=dict)
    codes: dict[SightingId, tuple[int, str, bytes]] = field(default_factory=dict)
    """Day, space and code."""
    files: dict[str, bytearray] = field(default_factory=dict)
    """The crops, by segment."""


@dataclass
class Changes:
    """What applying a commit does: the rows to write, with None for those to delete, and the crops to wipe."""

    rows: dict[Address, Cells | None]
    wipes: list[Location]
    people_gained: int
    stored: list[Time]
    """When each sighting that is new or changed was stored."""
    turns: dict[int, int]
    """As in the head, after the commit."""


def commit_key(number: int) -> bytes:
    return b"entry/" + key(number)


def whole_commit_key(number: int) -> bytes:
    """Where the last commit lies if it is too large for the head's row."""
    return b"whole/" + key(number)


def changes_for(
    commit: Commit, evidence: Evidence, store: HBaseReads, receipts: KnownReceipts, turns: Mapping[int, int]
) -> Changes:
    """Work out what a commit changes. It reads the store, which must stand just before that commit, and writes nothing.

    The rows of the sightings, people and receipts concerned are laid out as they are and as they will be, and the
    changes are the difference.
    """
    old = store.cells({*commit.links, *commit.extensions, *commit.indexed, *commit.recoded, *commit.removed})
    removed = set(commit.removed)
    turns = dict(turns)
    new = _sightings_after(commit, evidence, old, removed, turns)

    people = {cells["person"].decode() for cells in (*old.values(), *new.values())}
    marks, before = store.marks(people)
    after = Rows()
    people_gained = 0
    visits_gained = Tally()
    gap = store.summary_gap
    for person, marks_after in _marks_after(marks, old, new).items():
        after |= rows.person_rows(person, marks_after, gap)
        people_gained += bool(marks_after) - bool(marks[person])
        visits_gained.update(_visits_of(marks_after, gap))
        visits_gained.subtract(_visits_of(marks[person], gap))
    for id_, cells in old.items():
        before |= rows.sighting_rows(id_, cells)
    for id_, cells in new.items():
        after |= rows.sighting_rows(id_, cells)
    for source in {*commit.withdrawn, *(receipt.source for receipt in commit.receipts)}:
        spans_before, spans_after = _receipts_around(commit, source, receipts)
        before |= _receipt_rows(source, spans_before)
        after |= _receipt_rows(source, spans_after)

    changed = rows.difference(before, after) | _tally_rows(store, visits_gained)
    changed |= _staged_rows(commit, store, old, new)
    changed |= {(Table.INDEX, row): cells for row, cells in _index_rows(commit, store, old, new).items()}
    changed |= {(Table.DOCUMENTS, row): cells for row, cells in document_rows(commit.bodies).items()}
    changed[Table.JOURNAL, commit_key(commit.number)] = {"entry": commit.summary().encode()}
    if commit.number > JOURNAL_LENGTH:
        changed[Table.JOURNAL, commit_key(commit.number - JOURNAL_LENGTH)] = None
    gone = [old[id_] for id_ in removed if id_ in old]
    wipes = [Location(*from_json(cells["crop"])) for cells in gone]
    stored = [from_json(cells["time"])[2] for cells in new.values()]
    return Changes(changed, wipes, people_gained, stored, turns)


def _sightings_after(
    commit: Commit, evidence: Evidence, old: dict[SightingId, Cells], removed: set[SightingId], turns: dict[int, int]
) -> dict[SightingId, Cells]:
    """Return the cells that the commit leaves of each sighting that it adds or changes. `old` holds the stored ones.

    Each new code takes one of `turns`.
    """
    named = {id_: cells for id_, cells in evidence.sightings.items() if id_ in commit.links}
    kept = {id_: cells for id_, cells in (named | old).items() if id_ not in removed}
    new = {id_: _updated(id_, cells, commit) for id_, cells in kept.items()}
    for id_ in commit.indexed:
        if id_ in new and "code" not in new[id_]:
            day, space, code = evidence.codes[id_]
            # The codes that a day has from format 3 have their commits' numbers as turns.
            turn = turns.get(day, commit.number)
            turns[day] = turn + 1
            new[id_] |= {"code": code, "space": space.encode(), "index": key(day, turn, 0)}
    for id_ in new.keys() & commit.recoded:
        _, space, code = evidence.codes[id_]
        new[id_] |= {"code": code, "space": space.encode()}
    return new


def _staged_rows(commit: Commit, store: HBaseReads, old: dict[SightingId, Cells], new: dict[SightingId, Cells]) -> Rows:
    """Return the rows of the sightings whose features are staged or settled. No other row depends on a feature."""
    staging = commit.staging
    settling = commit.settling
    named = {*(staging.features if staging else ()), *(settling.sightings if settling else ())}
    current = store.cells(named - old.keys()) | {id_: new[id_] for id_ in named & new.keys()}
    changes: dict[SightingId, Cells] = {}
    if staging:
        changes |= {id_: rows.staged_cells(staging.model, feature) for id_, feature in staging.features.items()}
    if settling:
        changes |= {id_: rows.settled_cells(current.get(id_, {}), settling.model) for id_ in settling.sightings}
    return {
        (Table.HASH, rows.sighting_key(id_)): cells | changes[id_] for id_, cells in current.items() if changes[id_]
    }


def _index_rows(
    commit: Commit, store: HBaseReads, old: dict[SightingId, Cells], new: dict[SightingId, Cells]
) -> dict[bytes, Cells | None]:
    """Return the blocks of codes and the templates that change."""
    before = codes_in(old)
    after = codes_in(new)
    changed = changed_blocks(store.tables, after - before, before - after)
    changed |= {rows.template_key(id_): rows.template_cells(template) for id_, template in commit.templates.items()}
    return changed | {rows.template_key(code.sighting): None for code in before if code.sighting not in new}


def _receipts_around(commit: Commit, source: str, receipts: KnownReceipts) -> tuple[Spans, Spans]:
    """Return a source's receipts before and after the commit, leaving out early ones that it cannot touch."""
    added = [(receipt.start, receipt.end) for receipt in commit.receipts if receipt.source == source]
    if source in commit.withdrawn:
        return receipts.of(source, -END_OF_TIME), Spans(added)
    earliest, _ = min(added)
    before = receipts.of(source, earliest)
    return before, Spans([*before.spans, *added])


def _visits_of(marks: list[Mark], gap: Time) -> Tally:
    return tally(((mark.start, mark.end, mark.camera) for mark in marks), gap)


def _updated(id_: SightingId, cells: Cells, commit: Commit) -> Cells:
    """Return a sighting's cells with the link and the extension that the commit gives it, if any."""
    if id_ in commit.extensions:
        sighting = rows.to_sighting(id_, cells, np.frombuffer(cells["feature"], "<f4"))
        sighting.end, sighting.last_box = commit.extensions[id_]
        cells = cells | rows.sighting_cells(sighting)
    return cells | (rows.link_cells(commit.links[id_]) if id_ in commit.links else {})


def _marks_after(
    marks: dict[PersonId, list[Mark]], old: dict[SightingId, Cells], new: dict[SightingId, Cells]
) -> dict[PersonId, list[Mark]]:
    """Return each person's marks, with those of the `old` sightings taken out and those of the `new` put in."""
    moved = {person: [mark for mark in before if mark.id not in old] for person, before in marks.items()}
    for id_, cells in new.items():
        moved[cells["person"].decode()].append(rows.to_mark(id_, cells))
    return moved


def _tally_rows(store: HBaseReads, gained: Tally) -> dict[Address, Cells | None]:
    """Return the rows of the quarters of an hour that gained or lost visits. A row with none left is deleted."""
    cameras: dict[bytes, Counter[str]] = defaultdict(Counter)
    for (quarter, camera), visits in gained.items():
        if visits:
            cameras[rows.BY_QUARTER + key(quarter)][camera] = visits
    for row, cells in store.tables.rows(Table.ORDER, cameras).items():
        cameras[row].update(from_json(cells["visits"]))
    changed: dict[Address, Cells | None] = {}
    for row, by_camera in cameras.items():
        positive = +by_camera
        changed[Table.ORDER, row] = {"visits": to_json(positive)} if positive else None
    return changed


def _receipt_rows(source: str, spans: Spans) -> Rows:
    return {(Table.JOURNAL, receipts_prefix(source) + key(end)): {"start": b"%d" % start} for start, end in spans.spans}
