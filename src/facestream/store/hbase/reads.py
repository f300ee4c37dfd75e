"""Reading a site's records from its tables."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from pydantic_core import from_json

from facestream.records import Box, Floats, ModelId, PersonId, Sighting, SightingId
from facestream.store.contract import CodeBatch, Glimpse, Presence, Rank, Store, Timeline, Turn, in_batches
from facestream.store.hbase import rows
from facestream.store.hbase.background import Background
from facestream.store.hbase.code_blocks import read_blocks
from facestream.store.hbase.documents import document_key
from facestream.store.hbase.rows import BY_END, BY_QUARTER, BY_RANK, BY_START, BY_STORING, Mark, key, numbers
from facestream.store.hbase.tables import Cells, Table, Tables
from facestream.store.journal import SavedTemplate
from facestream.times import DAY, END_OF_TIME, Spans, Time

_LAST = b"\xff" * 9


def receipts_prefix(source: str) -> bytes:
    return b"receipt/" + source.encode() + b"\0"


class HBaseReads(Store):
    tables: Tables
    _background: Background

    def cells(self, ids: Collection[SightingId], *columns: str) -> dict[SightingId, Cells]:
        """Rows of HashTable, expired or not."""
        found = self.tables.rows(Table.HASH, [rows.sighting_key(id_) for id_ in ids if id_ >= 0], columns)
        return {int.from_bytes(row) >> 1: cells for row, cells in found.items()}

    def marks(self, people: Collection[PersonId]) -> tuple[dict[PersonId, list[Mark]], rows.Rows]:
        """Each person's sightings, expired or not, and the rows that hold them now."""
        heads = self.tables.rows(Table.TIMES, [person.encode() for person in people if person])
        heads = {person: cells for person, cells in heads.items() if "days" in cells}
        days = [
            rows.day_key(person.decode(), day) for person, cells in heads.items() for day in from_json(cells["days"])
        ]
        by_day = self.tables.rows(Table.TIMES, days)
        marks = {person: list[Mark]() for person in people}
        for row, cells in by_day.items():
            marks[row.decode().partition("/")[0]] += map(Mark._make, from_json(cells["sightings"]))
        current = {(Table.TIMES, row): cells for row, cells in (heads | by_day).items()}
        return marks, current | {(Table.ORDER, cells["rank"]): {} for cells in heads.values()}

    def sightings(self, ids: Collection[SightingId]) -> list[Sighting]:
        horizon = self.horizon()
        return [sighting for sighting in self._sightings(ids) if sighting.stored > horizon]

    def sightings_of(self, people: Collection[PersonId]) -> list[Sighting]:
        listed = {mark.id for marks in self.marks(people)[0].values() for mark in marks}
        # In the middle of a commit, a sighting may still be listed under its former person.
        return [sighting for sighting in self.sightings(listed) if sighting.person in people]

    def last_sightings_of(self, people: Collection[PersonId], count: int) -> list[Sighting]:
        last = (sorted(own, key=lambda mark: -mark.start)[:count] for own in self.marks(people)[0].values())
        return [s for s in self.sightings([mark.id for own in last for mark in own]) if s.person in people]

    def last_stored(self, count: int) -> list[Sighting]:
        keys = self.tables.last_keys(Table.ORDER, BY_STORING + key(self.horizon()), BY_STORING + _LAST, count)
        return self.sightings(_ids((row, {}) for row in keys))

    def sightings_from(self, source: str) -> Iterator[Sighting]:
        spans = self.receipts(source).spans
        within = self._captured(key(spans[0][0]), key(spans[-1][1])) if spans else ()
        return (sighting for sighting in within if sighting.source == source)

    def all_sightings(self) -> Iterator[Sighting]:
        return self._captured(b"", _LAST)

    def turns_after(self, turn: Turn, limit: int) -> list[Turn]:
        later = self.tables.pages(Table.ORDER, BY_STORING + key(*turn) + b"\0", BY_STORING + _LAST, first=limit)
        return [Turn(*numbers(row[1:])) for row, _ in next(later, [])]

    def staged_features(self, model: ModelId, ids: Collection[SightingId]) -> dict[SightingId, Floats]:
        found = ((id_, rows.staged_feature(cells, model)) for id_, cells in self.cells(ids, "staged").items())
        return {id_: feature for id_, feature in found if feature is not None}

    def glimpses(self, cameras: Collection[str], start: Time, end: Time) -> list[Glimpse]:
        horizon = self.horizon()
        found = []
        # This order has the latest first.
        for page in self.tables.pages(Table.ORDER, BY_END + key(1 - end), BY_END + key(1 - start)):
            for id_, cells in self.cells(_ids(page), "person", "time", "seen").items():
                _, camera, box, *_ = from_json(cells["seen"])
                began, ended, stored = from_json(cells["time"])
                if camera in cameras and stored > horizon and start <= ended < end:
                    found.append(Glimpse(id_, cells["person"].decode(), camera, began, ended, Box(*box)))
        return found

    def oldest_stored(self, since: Time) -> Time | None:
        """When the first sighting from `since` on was stored, expired or not."""
        pages = self.tables.pages(Table.ORDER, BY_STORING + key(since), BY_STORING + _LAST, first=1)
        return next((numbers(row[1:])[0] for page in pages for row, _ in page), None)

    def expired_since(self, since: Time, limit: int) -> list[Sighting]:
        oldest = self.tables.scan(Table.ORDER, BY_STORING + key(since), BY_STORING + key(self.horizon() + 1))
        return self._sightings(_ids(islice(oldest, limit)))

    def owners(self, ids: Collection[SightingId]) -> dict[SightingId, PersonId]:
        found = self.cells(ids, "person", "time").items()
        horizon = self.horizon()
        return {id_: cells["person"].decode() for id_, cells in found if from_json(cells["time"])[2] > horizon}

    def timelines(self, *, ranked: bool = False) -> Iterator[Timeline]:
        # Someone whose rank changes during the scan could come twice.
        seen: set[PersonId] = set()
        for page in self.tables.pages(Table.ORDER, BY_RANK, BY_RANK + _LAST):
            ranks = {person: rank for person, rank in (rows.rank_of(*row) for row in page) if person not in seen}
            seen.update(ranks)
            yield from self._timelines(ranks)

    def timelines_of(self, people: Collection[PersonId]) -> list[Timeline]:
        return list(self._timelines(dict.fromkeys(people)))

    def tallies(self, first: int, last: int, camera: str | None) -> dict[int, int]:
        found = self.tables.scan(Table.ORDER, BY_QUARTER + key(first), BY_QUARTER + key(last + 1))
        cameras = {numbers(row[1:])[0]: from_json(cells["visits"]) for row, cells in found}
        sums = {q: sum(own.values()) if camera is None else own.get(camera, 0) for q, own in cameras.items()}
        return {quarter: visits for quarter, visits in sums.items() if visits}

    def people_outside(self, start: Time | None, end: Time | None, most: int) -> list[Timeline]:
        before = () if start is None else self.tables.pages(Table.ORDER, BY_START, BY_START + key(start + 1))
        after = () if end is None else self.tables.pages(Table.ORDER, BY_START + key(end + 1), BY_START + _LAST)
        people: dict[PersonId, Rank | None] = {}
        for page in chain(before, after):
            people |= dict.fromkeys(self.owners(_ids(page)).values())
            if len(people) >= most:
                break
        return list(islice(self._timelines(people), most))

    def people_seen(self, start: Time, end: Time, most: int) -> list[PersonId]:
        people: dict[PersonId, None] = {}
        for page in self.tables.pages(Table.ORDER, BY_START + key(start), BY_START + key(end)):
            ids = _ids(page)
            owners = self.owners(ids)
            people |= dict.fromkeys(owners[id_] for id_ in ids if id_ in owners)
            if len(people) >= most:
                break
        return list(people)[:most]

    def newest_capture(self, not_after: Time) -> Time | None:
        horizon = self.horizon()
        for row, cells in self.tables.scan(Table.ORDER, BY_END, BY_END + _LAST):
            start, stored = from_json(cells["time"])
            if start <= not_after and stored > horizon:
                return -numbers(row[1:])[0]
        return None

    def codes(self, space: str, shard: int = 0, shards: int = 1) -> Iterator[CodeBatch]:
        return read_blocks(self.tables, space, self.horizon() // DAY, shard, shards)

    def codes_of(self, ids: Collection[SightingId]) -> Iterator[CodeBatch]:
        found = self.cells(ids, "index", "code").items()
        return in_batches((numbers(cells["index"])[0], id_, cells["code"]) for id_, cells in found)

    def templates(self, ids: Collection[SightingId]) -> dict[SightingId, SavedTemplate]:
        return _templates(self.tables, ids)

    def read_templates_ahead(self, ids: Collection[SightingId]) -> Callable[[], dict[SightingId, SavedTemplate]]:
        return self._background.submit(partial(_templates, ids=ids)).result

    def receipts(self, source: str, since: Time = -END_OF_TIME) -> Spans:
        prefix = receipts_prefix(source)
        found = self.tables.scan(Table.JOURNAL, prefix + key(since), prefix + _LAST)
        return Spans((int(cells["start"]), numbers(row[len(prefix) :])[0]) for row, cells in found)

    def document(self, kind: str, key: str) -> Any:
        return json.loads(self.tables.row(Table.DOCUMENTS, document_key(kind, key)).get("body", b"null"))

    def documents(
        self, kind: str, prefix: str = "", *, after: str = "", limit: int | None = None, containing: Sequence[str] = ()
    ) -> dict[str, Any]:
        first = document_key(kind, max(prefix, after and after + "\0"))
        pages = self.tables.pages(Table.DOCUMENTS, first, document_key(kind, prefix) + _LAST, min(limit or 64, 64))
        found: Iterator[tuple[bytes, Cells]] = chain.from_iterable(pages)
        if texts := [text.encode() for text in containing]:
            # Here rather than in HBase, where a long scan with few matches would time out.
            found = ((row, cells) for row, cells in found if any(text in cells["body"] for text in texts))
        return _bodies(islice(found, limit))

    def documents_at(self, kind: str, keys: Collection[str]) -> dict[str, Any]:
        return _bodies(self.tables.rows(Table.DOCUMENTS, [document_key(kind, name) for name in keys]).items())

    def _sightings(self, ids: Collection[SightingId]) -> list[Sighting]:
        found = self.cells(ids)
        return [self._sighting(id_, found[id_]) for id_ in ids if id_ in found]

    def _sighting(self, id_: SightingId, cells: Cells) -> Sighting:
        if (feature := rows.feature_of(cells, self.model)) is None:
            raise self.overtaken()
        return rows.to_sighting(id_, cells, feature)

    def _captured(self, start: bytes, stop: bytes) -> Iterator[Sighting]:
        for page in self.tables.pages(Table.ORDER, BY_START + start, BY_START + stop):
            yield from self.sightings(_ids(page))

    def _timelines(self, ranks: Mapping[PersonId, Rank | None]) -> Iterator[Timeline]:
        horizon = self.horizon()
        for person, marks in self.marks(ranks)[0].items():
            if presences := [Presence(*mark[1:]) for mark in marks if mark.stored > horizon]:
                yield Timeline(person, presences, ranks[person])


def _templates(tables: Tables, ids: Collection[SightingId]) -> dict[SightingId, SavedTemplate]:
    by_key = {rows.template_key(id_): id_ for id_ in ids if id_ >= 0}
    return {by_key[row]: rows.to_template(cell) for row, cell in tables.column(Table.INDEX, by_key, "t").items()}


def _bodies(found: Iterable[tuple[bytes, Cells]]) -> dict[str, Any]:
    return {row.decode().partition("\0")[2]: json.loads(cells["body"]) for row, cells in found}


def _ids(pointers: Iterable[tuple[bytes, Cells]]) -> list[SightingId]:
    return [numbers(row[1:])[1] for row, _ in pointers]
