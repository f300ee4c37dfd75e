"""The decisions that the writer has made since its last commit."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from facestream.documents import ownership
from facestream.documents.declarations import Declaration, OnMerge, Owner
from facestream.documents.draft import BY_EXPIRY, BY_OWNER, Address, Draft, declaration_of
from facestream.documents.ownership import FORMER_IDS, Dropped, FormerId
from facestream.matching.matcher import Matcher
from facestream.records import Face, Floats, Link, PersonId, Sighting, SightingId
from facestream.store.contract import CodeBatch, Store
from facestream.store.journal import Commit, Extension, Receipt, WriterState
from facestream.store.receipts import KnownReceipts
from facestream.times import DAY, Spans, Time


class Move(NamedTuple):
    """A stored sighting that has gone from one person to another."""

    sighting: SightingId
    former: PersonId
    person: PersonId


class LooseEnds:
    """What the batch's changes leave to be followed up before it is committed."""

    def __init__(self) -> None:
        self.moves: dict[SightingId, Move] = {}
        self.emptied: dict[PersonId, Sighting] = {}
        """People whose every sighting has gone to others, each with the last that did."""
        self.perhaps_gone: set[PersonId] = set()
        """People who have lost a sighting, or a document that could outlast their sightings."""
        self.dropped = Dropped()

    def __bool__(self) -> bool:
        return bool(self.moves or self.emptied or self.perhaps_gone or self.dropped)


class Batch(Draft):
    """Each change shows at once in memory, and reaches the store, documents and all, with `commit`."""

    def __init__(self, store: Store, matcher: Matcher, number: int) -> None:
        super().__init__(store)
        self._matcher = matcher
        self._receipts = KnownReceipts(store.receipts)
        self._open(number)

    def __bool__(self) -> bool:
        return self.has_documents or not self.pending.is_empty

    # Sightings.

    def add(self, sighting: Sighting, crop: bytes) -> None:
        """Store a new sighting, under the person of its link."""
        self._evidence[sighting.id] = sighting, crop
        self._matcher.gallery.put(sighting)
        self.pending.links[sighting.id] = sighting.link
        self.pending.arrived.append(sighting.id)
        self.pending.touched.add(sighting.person)

    def crop(self, sighting: SightingId) -> bytes | None:
        return self._evidence[sighting][1] if sighting in self._evidence else self.store.crop(sighting)

    def relink(self, sighting: Sighting, link: Link) -> None:
        """Give a sighting a new link, to the same person or another."""
        former = sighting.person
        gallery = self._matcher.gallery
        self.pending.touched |= {former, link.person}
        gallery.take(sighting)
        sighting.link = link
        self.pending.links[sighting.id] = link
        gallery.put(sighting)
        if link.person == former:
            return
        if sighting.id not in self.pending.arrived:
            self.pending.arrived.append(sighting.id)
        if sighting.id not in self._evidence:
            self.note_move(sighting.id, former, link.person)
        if not gallery.record_of(former):
            self.loose_ends.emptied[former] = sighting

    def note_move(self, sighting: SightingId, former: PersonId, person: PersonId) -> None:
        """Have the features told that a sighting is now `person`'s. It may be one that has expired."""
        earlier = self.loose_ends.moves.get(sighting)
        self.loose_ends.moves[sighting] = Move(sighting, earlier.former if earlier else former, person)

    def extend(self, sighting: Sighting, face: Face) -> None:
        """Make a sighting last until the end of a face that has stayed in its place."""
        sighting.end = face.end
        sighting.last_box = face.last_box
        self.pending.extensions[sighting.id] = Extension(face.end, face.last_box)
        self.pending.touched.add(sighting.person)

    def index(self, sighting: Sighting, vector: Floats) -> None:
        """Put the vector's code in the index, under this sighting."""
        self._matcher.index.add(self.pending.number, self._code(sighting, vector))
        self.pending.indexed.append(sighting.id)
        self._matcher.gallery.note_indexed(sighting)

    def recode(self, sighting: Sighting, vector: Floats) -> None:
        """Give an indexed sighting its code in a new space."""
        self._code(sighting, vector)
        self.pending.recoded.append(sighting.id)

    def remove(self, sightings: Iterable[Sighting]) -> None:
        """Delete sightings, with the documents that last only as long as they do."""
        horizon = self.store.horizon()
        for sighting in sightings:
            self.pending.removed.append(sighting.id)
            self.pending.touched.add(sighting.person)
            self.loose_ends.perhaps_gone.add(sighting.person)
            # An expired code names nothing, so it can wait in memory for its whole day to go.
            if sighting.indexed and sighting.stored > horizon:
                self.pending.unindexed.append(sighting.id)
        self.drop(ownership.expiring_with(self, Owner.SIGHTING, self.pending.removed))

    # Documents. A feature reads and writes them through its collections, giving this batch as the place.

    def document(self, kind: str, key: str) -> Any:
        # Each slice of a file asks for the same few. A batch that has slices is soon committed, so none grows stale.
        address = Address(kind, key)
        if not self.pending.receipts or address in self._changes:
            return super().document(kind, key)
        if address not in self._documents_read:
            self._documents_read[address] = super().document(kind, key)
        return self._documents_read[address]

    def put(self, declaration: Declaration, key: str, body: Any, *, is_new: bool = False) -> None:
        super().put(declaration, key, body, is_new=is_new)
        if body is None and declaration.is_the_writers:
            self.pending.deletes_private = True

    def drop(self, addresses: Iterable[Address]) -> None:
        """Delete documents with all that depends on them. Every feature is told before the commit."""
        dropped = ownership.drop(self, addresses)
        self.loose_ends.dropped.bodies |= dropped.bodies
        for (name, key), body in dropped.bodies.items():
            declaration = declaration_of(self.store, name)
            person = declaration.owner_of(Owner.PERSON, key, body)
            if person and Owner.PERSON not in declaration.expiry.with_owners:
                self.loose_ends.perhaps_gone.add(person)

    def merge(self, absorbed: PersonId, person: PersonId, sighting: SightingId | None = None) -> None:
        """Note that `absorbed` is now part of `person`, and do to their documents what the collections declare.

        They must have no sighting left, even a hidden one. `sighting` is as in `FormerId`.
        """
        FORMER_IDS.put(self, absorbed, FormerId(person=person, sighting=sighting))
        owned = ownership.owned_by(self, Owner.PERSON, [absorbed])
        self.drop(found for found in owned if declaration_of(self.store, found.collection).on_merge is OnMerge.DROP)

    def unmerge(self, absorbed: PersonId) -> None:
        FORMER_IDS.put(self, absorbed, None)

    def notify(self, kind: str, id_: str, *, urgent: bool = False) -> None:
        """Put an id in the commit, for a feature to make an event of. An urgent one is committed at once."""
        self.pending.notices.setdefault(kind, []).append(id_)
        self.is_urgent |= urgent

    # Receipts.

    def receipts(self, source: str, since: Time) -> Spans:
        """The spans of a source that have been counted. Those that end before `since` may be missing."""
        return self._receipts.of(source, since)

    def add_receipt(self, receipt: Receipt) -> None:
        self._receipts.add(receipt)
        self.pending.receipts.append(receipt)

    def commit(self, state: WriterState, now: Time, *, holds_hidden: bool) -> None:
        """Store all of it, and begin the next batch. `holds_hidden` is whether a doubted clock hides sightings."""
        commit = self.pending
        commit.state = state
        commit.at = now
        gallery = self._matcher.gallery
        if commit.removed:
            gallery.delete(commit.removed, commit.touched)
        changed = commit.touched | {sighting.person for sighting in self._coded}
        commit.templates = gallery.templates_to_save(changed)
        if holds_hidden:
            commit.templates |= gallery.void_templates(changed)
        for (name, key), body in self.changes().items():
            is_public = name not in (BY_OWNER, BY_EXPIRY) and declaration_of(self.store, name).in_journal
            documents = commit.documents if is_public else commit.private
            documents.setdefault(name, {})[key] = body
        self.store.put_evidence(list(self._evidence.values()), self._codes, self._matcher.space.version)
        self.store.append(commit)
        self.store.apply(commit)
        self._receipts.forget(commit.withdrawn)
        self._receipts.trim()
        self._open(commit.number + 1)

    def _code(self, sighting: Sighting, vector: Floats) -> CodeBatch:
        self._coded.append(sighting)
        self._codes.append(CodeBatch(sighting.stored // DAY, [sighting.id], self._matcher.space.codes(vector[None])))
        return self._codes[-1]

    def _open(self, number: int) -> None:
        self._clear()
        self.pending = Commit(number=number)
        self.loose_ends = LooseEnds()
        self.is_urgent = False
        self._evidence: dict[SightingId, tuple[Sighting, bytes]] = {}
        self._codes: list[CodeBatch] = []
        self._coded: list[Sighting] = []
        self._documents_read: dict[Address, Any] = {}
