"""People as matching sees them: their retained sightings and mean vectors, cached over the store."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from facestream.chunks import in_chunks
from facestream.index.space import Space, unit
from facestream.matching.averaging import Total, Totals, mean_of, shortened
from facestream.matching.record import Record
from facestream.records import Floats, PersonId, Sighting, SightingId
from facestream.store.contract import Store
from facestream.store.journal import SavedTemplate
from facestream.times import END_OF_TIME

_CACHED = 50_000
# Someone with so many sightings stays in memory between their visits, up to so many sightings in all.
_MUCH_SEEN = 100
_MOST_KEPT_OF_THE_MUCH_SEEN = 100_000
_READ_AT_ONCE = 500
# Half precision moves a score by under 0.0001. A template is rounded to it whether or not it comes from the store.
_SAVED_AS = np.dtype("<f2")
_NOBODY = ""


class _Read(NamedTuple):
    """A read of saved templates that has been begun."""

    ids: list[SightingId]
    likely: set[SightingId]
    result: Callable[[], Mapping[SightingId, SavedTemplate]]


class Gallery:
    """A cache of people's sightings and templates, with the changes that are not yet committed.

    Changes made here are seen at once, so decisions do not depend on where a batch ends. Nothing here writes to the
    store.
    """

    def __init__(self, store: Store, space: Space) -> None:
        self._store = store
        self._space = space
        self.clear()

    def clear(self) -> None:
        """Empty the cache, so that everyone is read afresh. Call it only when every change is committed."""
        self._records: dict[PersonId, Record] = {}
        self._totals = Totals(self._space)
        self._total_of: dict[PersonId, Total] = {}
        self._templates: dict[PersonId, Floats] = {}
        self._owners: dict[SightingId, PersonId] = {}
        self._count: int | None = None
        self._reads: dict[SightingId, _Read] = {}
        self._forgotten_since_reads: set[PersonId] = set()

    def __len__(self) -> int:
        """The number of people, which can include some who have expired since the last sweep."""
        if self._count is None:
            self._count = self._store.count_people()
        return self._count

    # People and their sightings.

    def load(self, people: Iterable[PersonId]) -> None:
        """Cache the sightings of those of `people` who are not cached yet, in one read of the store."""
        if missing := [person for person in people if person not in self._records]:
            by_person = self._store.sightings_by_person(missing)
            for person in missing:
                self._records[person] = Record(by_person.get(person, ()))
                self._owners.update(dict.fromkeys(self._records[person].sightings, person))

    def record_of(self, person: PersonId) -> Record:
        """Return a person's retained sightings, to look at. The record is empty for someone unknown or expired."""
        if person not in self._records:
            self.load([person])
        return self._records[person]

    def sightings_of(self, person: PersonId) -> list[Sighting]:
        return list(self.record_of(person).sightings.values())

    def owners(self, ids: Collection[SightingId]) -> set[PersonId]:
        """Return the people to whom these sightings belong. Expired ones count until they are deleted."""
        if unknown := [id_ for id_ in ids if id_ not in self._owners]:
            # A hidden sighting's code can be all that leads to someone who is still retained.
            with self._store.at_horizon(-END_OF_TIME):
                self._owners |= dict.fromkeys(unknown, _NOBODY) | self._store.owners(unknown)
        return {self._owners[id_] for id_ in ids} - {_NOBODY}

    def sightings(self, ids: Collection[SightingId]) -> list[Sighting]:
        """Return the sightings of those `ids` that are still retained."""
        self.load(self.owners(ids))
        records = ((id_, self._records.get(self._owners[id_])) for id_ in ids)
        return [record.sightings[id_] for id_, record in records if record and id_ in record.sightings]

    # Vectors.

    def mean_vector(self, sightings: Collection[Sighting]) -> Floats:
        """Average the sightings' vectors, weighted by quality, and scale the result to length one."""
        return unit(mean_of(self._totals.of(sightings)))

    def template(self, sightings: Collection[Sighting]) -> Floats:
        """Return what a face is scored against: the sightings' mean vector, `shortened` if they differ."""
        return _template(self._totals.of(sightings))

    def template_without(self, person: PersonId, sightings: Collection[Sighting]) -> Floats | None:
        """Return the template of the rest of a person, or None if there is no rest."""
        record = self.record_of(person)
        left_out = [sighting for sighting in sightings if sighting in record]
        if len(left_out) == len(record):
            return None
        if person not in self._total_of:
            self._total_of[person] = self._totals.of(record.sightings.values())
        total = self._total_of[person]
        return _template(total - self._totals.of(left_out) if left_out else total)

    def templates_of(self, people: Collection[PersonId]) -> dict[PersonId, Floats]:
        """Return the template of each of `people` who still has sightings.

        Sightings that are read only for this are not cached; the templates are.
        """
        if missing := [person for person in people if person not in self._templates]:
            for person in self._records.keys() & missing:
                if (template := self.template_without(person, ())) is not None:
                    self._templates[person] = template
            unread = [person for person in missing if person not in self._records]
            by_person = self._store.sightings_by_person(unread)
            totals = Totals(self._space)
            totals.prepare(chain.from_iterable(by_person.values()))
            for person, sightings in by_person.items():
                self._templates[person] = _template(totals.of(sightings))
        return {person: self._templates[person] for person in people if person in self._templates}

    # The templates that the store keeps under each code, so that a shortlist costs one read.

    def prefetch(self, ids: Iterable[SightingId], likely: set[SightingId]) -> None:
        """Begin to read for `people_indexed`, which will be asked about these sightings in this order.

        The people of those that are `likely` to match will be needed whole. They are read first, and loaded together.
        """
        self._reads = {}
        self._forgotten_since_reads = set()
        unread = [id_ for id_ in dict.fromkeys(ids) if not self._renew(id_)]
        unread.sort(key=lambda id_: id_ not in likely)
        for some in in_chunks(unread, _READ_AT_ONCE):
            read = _Read(some, likely.intersection(some), self._store.read_templates_ahead(some))
            self._reads.update(dict.fromkeys(some, read))
        self.load(self.owners(likely.difference(unread)))

    def people_indexed(self, ids: Sequence[SightingId]) -> set[PersonId]:
        """The same as `owners`, for sightings that have codes. It also caches those people's templates."""
        for id_ in ids:
            if read := self._reads.get(id_):
                for done in read.ids:
                    del self._reads[done]
                self._take_in(read.ids, read.result())
                self.load(self.owners(read.likely))
        if unknown := [id_ for id_ in ids if id_ not in self._owners]:
            self._take_in(unknown, self._store.templates(unknown))
        return self.owners(ids)

    def templates_to_save(self, people: Collection[PersonId]) -> dict[SightingId, SavedTemplate]:
        """Return these people's templates, under each of their sightings that has a code."""
        self.load(people)
        saved: dict[SightingId, SavedTemplate] = {}
        for person, template in self.templates_of([p for p in people if self._records[p].indexed]).items():
            record = self._records[person]
            oldest = min(sighting.stored for sighting in record.sightings.values())
            body = SavedTemplate(person, self._space.version, oldest, template.astype(_SAVED_AS).tobytes())
            saved |= {sighting.id: body for sighting in record.indexed}
        return saved

    def void_templates(self, people: Collection[PersonId]) -> dict[SightingId, SavedTemplate]:
        """Return templates that never hold, for those of `people` who have hidden sightings.

        The gallery lacks those sightings, and they come back if a wrong clock is put right.
        """
        horizon = self._store.horizon()
        with self._store.at_horizon(-END_OF_TIME):
            by_person = self._store.sightings_by_person(people)
        void: dict[SightingId, SavedTemplate] = {}
        for person, sightings in by_person.items():
            if hidden := [sighting for sighting in sightings if sighting.stored <= horizon]:
                indexed = (sighting.id for sighting in (*hidden, *self.record_of(person).indexed) if sighting.indexed)
                void |= dict.fromkeys(indexed, SavedTemplate(person, self._space.version, -END_OF_TIME, b""))
        return void

    def _renew(self, id_: SightingId) -> bool:
        """Whether a sighting's person is cached. If so, they become the last whom `trim` would drop."""
        person = self._owners.get(id_)
        if person is None:
            return False
        self._owners[id_] = self._owners.pop(id_)
        if person in self._templates:
            self._templates[person] = self._templates.pop(person)
        return person in self._templates or person in self._records or person == _NOBODY

    def _take_in(self, ids: Sequence[SightingId], found: Mapping[SightingId, SavedTemplate]) -> None:
        """Cache the saved templates that still hold, and work out the others from the sightings."""
        horizon = self._store.horizon()
        usable = {
            id_: saved
            for id_, saved in found.items()
            if saved.space == self._space.version and saved.oldest > horizon
            # Whoever has been loaded may have changed since it was saved, or read.
            if saved.person not in self._records and saved.person not in self._forgotten_since_reads
        }
        if usable:
            vectors = np.frombuffer(b"".join(saved.vector for saved in usable.values()), _SAVED_AS)
            people = [saved.person for saved in usable.values()]
            self._templates.update(zip(people, vectors.astype(np.float32).reshape(len(people), -1), strict=True))
            self._owners.update(zip(usable, people, strict=True))
        self.templates_of(self.owners([id_ for id_ in ids if id_ not in usable]))

    # Changes.

    def found(self, person: PersonId) -> None:
        """Note an id that has just been made, so that the store is not asked for its sightings."""
        self._records.setdefault(person, Record())

    def put(self, sighting: Sighting) -> None:
        """File a sighting under the person of its link."""
        person = sighting.person
        record = self.record_of(person)
        self._count = len(self) + (not record)
        record.add(sighting)
        self._owners[sighting.id] = person
        self._templates.pop(person, None)
        if person in self._total_of:
            self._total_of[person] = self._total_of[person] + self._totals.of([sighting])

    def take(self, sighting: Sighting) -> None:
        """Take a sighting from the person of its link. A person left with none is no longer counted."""
        person = sighting.person
        record = self.record_of(person)
        self._count = len(self) - (len(record) == 1)
        held = record.remove(sighting.id)
        self._templates.pop(person, None)
        if person in self._total_of:
            self._total_of[person] = self._total_of[person] - self._totals.of([held])

    def note_indexed(self, sighting: Sighting) -> None:
        sighting.indexed = True
        self.record_of(sighting.person).indexed.add(sighting)

    def delete(self, ids: Collection[SightingId], people: Collection[PersonId]) -> None:
        """Drop sightings that the next commit deletes, and count people afresh after it. They are of `people`."""
        self.load(people)
        gone = set(ids)
        for person in people:
            record = self._records[person]
            for id_ in gone & record.sightings.keys():
                self.take(record.sightings[id_])
            # It may date from before some of their sightings expired.
            self._templates.pop(person, None)
        self._owners.update(dict.fromkeys(gone, _NOBODY))
        self._count = None

    def trim(self, keep: Collection[PersonId], candidates: Collection[PersonId]) -> None:
        """Bound the cache: forget the sightings of all but `keep` and the much seen, and the oldest templates.

        The templates of `candidates` stay. Call it only when every change is committed.
        """
        room = _MOST_KEPT_OF_THE_MUCH_SEEN
        for person, record in reversed(list(self._records.items())):
            if person in keep:
                # To the end, so that of the much seen it is those who came last that stay.
                self._records[person] = self._records.pop(person)
            elif _MUCH_SEEN <= len(record) <= room:
                room -= len(record)
            else:
                del self._records[person]
                self._total_of.pop(person, None)
                if self._reads:
                    self._forgotten_since_reads.add(person)
        in_view = (self._records[person] for person in keep if person in self._records)
        self._totals.keep_only([sighting for record in in_view for sighting in record.latest(_MUCH_SEEN)])
        needed = {person: self._templates[person] for person in candidates if person in self._templates}
        _drop_oldest(self._templates)
        self._templates |= needed
        _drop_oldest(self._owners)


def _template(total: Total) -> Floats:
    return shortened(mean_of(total)).astype(_SAVED_AS).astype(np.float32)


def _drop_oldest(cache: dict[Any, Any]) -> None:
    excess = max(len(cache) - _CACHED, 0)
    for key in list(islice(cache, excess)):
        del cache[key]
