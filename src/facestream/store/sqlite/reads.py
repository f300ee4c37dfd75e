"""Reading a site's records from SQLite."""

import json
import struct
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np

from facestream.errors import DamagedError
from facestream.records import LONGEST_SIGHTING, Box, Floats, Link, ModelId, PersonId, Reason, Sighting, SightingId
from facestream.store.contract import (
    SMALL_SITE,
    CodeBatch,
    Glimpse,
    Presence,
    Store,
    Timeline,
    Turn,
)
from facestream.store.journal import SavedTemplate
from facestream.store.sqlite.codes import SqliteCodes
from facestream.store.sqlite.crops import SqliteCrops
from facestream.store.sqlite.database import LISTED, Database, listed
from facestream.store.sqlite.people import SqlitePeople
from facestream.store.sqlite.read_ahead import ReadAhead
from facestream.times import DAY, END_OF_TIME, Spans, Time

COLUMNS = "id, source, camera, start, end, box, first_box, last_box, quality, stored"
# The feature of the model that is the query's first value, or NULL if the sighting has none of that.
_FEATURE_OF_MODEL = (
    "CASE WHEN model = ?1 THEN feature "
    "ELSE (SELECT feature FROM staged_features WHERE sighting = sightings.id AND model = ?1) END"
)
_SIGHTINGS = f"SELECT {_FEATURE_OF_MODEL}, {COLUMNS}, person, reason, score, threshold, indexed FROM sightings"
# The plus signs stop SQLite from choosing an index for these conditions.
RETAINED = "+person IS NOT NULL AND +stored > ?"
TOUCHING = (
    "FROM receipts WHERE source = ?1 AND end >= ?2 AND start BETWEEN "
    "ifnull((SELECT max(start) FROM receipts WHERE source = ?1 AND start <= ?2), ?2) AND ?3"
)
BOX = struct.Struct("<4i")
_SIGHTINGS_AT_ONCE = 500
_FEATURE = np.dtype("<f4")
# Calling an enum is slow, and weighing reads many sightings.
_reason = cache(Reason)


class SqliteReads(Store):
    _database: Database
    _crops: SqliteCrops
    _codes: SqliteCodes
    _people: SqlitePeople
    _read_ahead: ReadAhead

    def sightings(self, ids: Collection[SightingId]) -> list[Sighting]:
        return list(self._retained(f"AND id {LISTED}", listed(ids)))

    def sightings_of(self, people: Collection[PersonId]) -> list[Sighting]:
        return list(self._retained(f"AND person {LISTED}", listed(people)))

    def last_sightings_of(self, people: Collection[PersonId], count: int) -> list[Sighting]:
        clauses = "AND person = ? ORDER BY start DESC LIMIT ?"
        return [sighting for person in people for sighting in self._retained(clauses, person, count)]

    def best_sightings(self, people: Collection[PersonId], after: Time, until: Time) -> dict[PersonId, SightingId]:
        # Beside max(), SQLite gives the other columns of the row that has it.
        query = (
            f"SELECT person, id, max(quality) FROM sightings WHERE {RETAINED} AND person {LISTED} "
            "AND start > ? AND start <= ? GROUP BY person"
        )
        rows = self._database.rows(query, self.horizon(), listed(people), after, until)
        return {person: id_ for person, id_, _ in rows}

    def last_stored(self, count: int) -> list[Sighting]:
        query = f"{_SIGHTINGS} WHERE +person IS NOT NULL AND stored > ? ORDER BY stored DESC LIMIT ?"
        return list(self._sightings(query, count))

    def sightings_from(self, source: str) -> Iterator[Sighting]:
        spans = self.receipts(source).spans
        within = (spans[0][0], spans[-1][1]) if spans else (0, 0)
        return self._retained("AND end BETWEEN ? AND ? AND source = ?", *within, source)

    def all_sightings(self) -> Iterator[Sighting]:
        # No read stays open between pages, so the caller may change the store meanwhile. Nor are features sorted.
        query = f"SELECT rowid, id FROM sightings WHERE {RETAINED} ORDER BY start, camera, id"
        ordered = np.fromiter(chain.from_iterable(self._database.rows(query, self.horizon())), np.int64).reshape(-1, 2)
        for first in range(0, len(ordered), _SIGHTINGS_AT_ONCE):
            rows, ids = ordered[first : first + _SIGHTINGS_AT_ONCE].T.tolist()
            # Rows are quicker to find than ids, but an erasure can number them afresh.
            found = {sighting.id: sighting for sighting in self._retained(f"AND rowid {LISTED}", listed(rows))}
            found |= {sighting.id: sighting for sighting in self.sightings(set(ids) - found.keys())}
            yield from (found[id_] for id_ in ids if id_ in found)

    def turns_after(self, turn: Turn, limit: int) -> list[Turn]:
        query = (
            "SELECT stored, id FROM sightings WHERE +person IS NOT NULL AND stored >= ?1 AND (stored > ?1 OR +id > ?2) "
            "ORDER BY stored, id LIMIT ?3"
        )
        return list(map(Turn._make, self._database.rows(query, *turn, limit)))

    def staged_features(self, model: ModelId, ids: Collection[SightingId]) -> dict[SightingId, Floats]:
        query = f"SELECT sighting, feature FROM staged_features WHERE model = ? AND sighting {LISTED}"
        return {id_: np.frombuffer(saved, _FEATURE) for id_, saved in self._database.rows(query, model, listed(ids))}

    def glimpses(self, cameras: Collection[str], start: Time, end: Time) -> list[Glimpse]:
        query = (
            "SELECT id, person, camera, start, end, box FROM sightings "
            f"WHERE {RETAINED} AND end >= ? AND end < ? AND +camera {LISTED}"
        )
        rows = self._database.rows(query, self.horizon(), start, end, listed(cameras))
        return [Glimpse._make((*row, Box(*BOX.unpack(box)))) for *row, box in rows]

    def expired(self, limit: int) -> list[Sighting]:
        query = f"{_SIGHTINGS} WHERE +person IS NOT NULL AND stored <= ? ORDER BY stored LIMIT ?"
        return list(self._sightings(query, limit))

    def owners(self, ids: Collection[SightingId]) -> dict[SightingId, PersonId]:
        query = f"SELECT id, person FROM sightings WHERE {RETAINED} AND id {LISTED}"
        return dict(self._database.rows(query, self.horizon(), listed(ids)))

    def timelines(self, *, ranked: bool = False) -> Iterator[Timeline]:
        if not ranked or len(self._people) <= SMALL_SITE:
            yield from self._timelines("")
            return
        for ranks in self._people.pages():
            found = {timeline.person: timeline for timeline in self.timelines_of(ranks)}
            yield from (found[person]._replace(rank=rank) for person, rank in ranks.items() if person in found)

    def timelines_of(self, people: Collection[PersonId]) -> list[Timeline]:
        return list(self._timelines(f"AND person {LISTED}", listed(people)))

    def tallies(self, first: int, last: int, camera: str | None) -> dict[int, int]:
        return self._people.tallies(first, last, camera)

    def people_outside(self, start: Time | None, end: Time | None, most: int) -> list[Timeline]:
        # By the index of ends: a sighting that began by `start` has ended within the longest length of one.
        select = f"SELECT person FROM sightings WHERE {RETAINED} AND"
        people = set[PersonId]()
        for bound, condition in (
            (start, f"end <= ?2 + {LONGEST_SIGHTING} AND start <= ?2"),
            (end, "end > ?2 AND start > ?2"),
        ):
            query = f"{select} {condition}"
            for (person,) in () if bound is None else self._database.rows(query, self.horizon(), bound):
                if len(people) == most:
                    break
                people.add(person)
        return self.timelines_of(people)

    def people_seen(self, start: Time, end: Time, most: int) -> list[PersonId]:
        query = f"SELECT person FROM sightings WHERE {RETAINED} AND end >= ? AND end < ? ORDER BY end"
        people: dict[PersonId, None] = {}
        for (person,) in self._database.rows(query, self.horizon(), start, end):
            if len(people) == most:
                break
            people[person] = None
        return list(people)

    def newest_capture(self, not_after: Time) -> Time | None:
        query = f"SELECT end FROM sightings WHERE {RETAINED} AND start <= ? ORDER BY end DESC LIMIT 1"
        newest: Time | None = self._database.value(query, self.horizon(), not_after)
        return newest

    def count_people(self) -> int:
        return len(self._people)

    def crop(self, sighting: SightingId) -> bytes | None:
        try:
            return self._crops.read(sighting) if self.owners([sighting]) else None
        except DamagedError:
            # A commit wipes its crops before it deletes their rows.
            last = self.last_commit()
            if (last and sighting in last.removed) or not self.owners([sighting]):
                return None
            raise

    def codes(self, space: str, shard: int = 0, shards: int = 1) -> Iterator[CodeBatch]:
        return self._codes.since(self.horizon() // DAY, space)

    def codes_of(self, ids: Collection[SightingId]) -> Iterator[CodeBatch]:
        return self._codes.of(ids)

    def templates(self, ids: Collection[SightingId]) -> dict[SightingId, SavedTemplate]:
        query = f"SELECT sighting, person, space, oldest, vector FROM templates WHERE sighting {LISTED}"
        return {row[0]: SavedTemplate(*row[1:]) for row in self._database.rows(query, listed(ids))}

    def read_templates_ahead(self, ids: Collection[SightingId]) -> Callable[[], dict[SightingId, SavedTemplate]]:
        if len(self._people) > SMALL_SITE:
            self._read_ahead.templates(ids)
        return partial(self.templates, ids)

    def receipts(self, source: str, since: Time = -END_OF_TIME) -> Spans:
        return Spans(self._database.rows(f"SELECT start, end {TOUCHING} ORDER BY start", source, since, END_OF_TIME))

    def document(self, kind: str, key: str) -> Any:
        return self._bodies("kind = ? AND key = ?", kind, key).get(key)

    def documents(
        self, kind: str, prefix: str = "", *, after: str = "", limit: int | None = None, containing: Sequence[str] = ()
    ) -> dict[str, Any]:
        holds_one = " OR ".join("instr(body, ?)" for _ in containing) or "1"
        clauses = f"kind = ? AND key >= ? AND key < ? || char(0x10ffff) AND ({holds_one}) ORDER BY key LIMIT ?"
        first = max(prefix, after and after + "\0")
        return self._bodies(clauses, kind, first, prefix, *containing, -1 if limit is None else limit)

    def documents_at(self, kind: str, keys: Collection[str]) -> dict[str, Any]:
        return self._bodies(f"kind = ? AND key {LISTED}", kind, listed(keys))

    def _bodies(self, clauses: str, *values: object) -> dict[str, Any]:
        rows = self._database.rows(f"SELECT key, body FROM documents WHERE {clauses}", *values)
        try:
            return {key: json.loads(body) for key, body in rows}
        except json.JSONDecodeError:
            raise self._database.damage("a record in it cannot be read") from None

    def _retained(self, clauses: str, *values: object) -> Iterator[Sighting]:
        return self._sightings(f"{_SIGHTINGS} WHERE {RETAINED} {clauses}", *values)

    def _sightings(self, query: str, *values: object) -> Iterator[Sighting]:
        """The query's first values are the model and the horizon."""
        try:
            for row in self._database.rows(query, self.model, self.horizon(), *values):
                if row[0] is None:
                    raise self.overtaken()
                yield _sighting(row)
        except (ValueError, struct.error):
            raise self._database.damage("a sighting in it cannot be read") from None

    def _timelines(self, condition: str, *values: object) -> Iterator[Timeline]:
        query = f"SELECT person, start, end, camera, stored FROM sightings WHERE {RETAINED} {condition} ORDER BY 1, 2"
        for person, rows in groupby(self._database.rows(query, self.horizon(), *values), key=itemgetter(0)):
            yield Timeline(person, [Presence(*row[1:]) for row in rows])


def _sighting(row: Any) -> Sighting:
    feature, id_, source, camera, start, end, box, first_box, last_box, quality, stored, *link, indexed = row
    person, reason, score, threshold = link
    return Sighting(
        id_,
        source,
        camera,
        start,
        end,
        _box(box),
        _box(first_box),
        _box(last_box),
        quality,
        np.frombuffer(feature, _FEATURE),
        stored,
        Link(person, _reason(reason), score, threshold),
        bool(indexed),
    )


def _box(packed: bytes) -> Box:
    return Box._make(BOX.unpack(packed))
