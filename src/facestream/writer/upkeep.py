"""Following a batch's changes through to the documents that depend on them, before it is committed."""

from collections.abc import Collection, Sequence

from facestream.documents import ownership
from facestream.documents.declarations import Owner
from facestream.documents.ownership import FORMER_IDS
from facestream.records import PersonId, Sighting
from facestream.times import END_OF_TIME
from facestream.writer.batch import Batch, LooseEnds, Move
from facestream.writer.parts import Part


def tie_loose_ends(batch: Batch, parts: Sequence[Part]) -> None:
    """Tell the parts what has moved and gone, and drop what is left without an owner, until nothing more follows."""
    while batch.loose_ends:
        ends = batch.loose_ends
        batch.loose_ends = LooseEnds()
        moves = [move for move in ends.moves.values() if move.person != move.former]
        _move_former_ids(batch, moves)
        _merge_emptied(batch, ends.emptied, {move.former for move in moves})
        for part in parts:
            if moves:
                part.sightings_moved(moves)
            if ends.dropped:
                part.documents_dropped(ends.dropped)
        _forget_the_gone(batch, ends.perhaps_gone)


def _move_former_ids(batch: Batch, moves: Sequence[Move]) -> None:
    owners = {move.sighting: move.person for move in moves}
    for id_, former in FORMER_IDS.owned_by(batch, Owner.SIGHTING, owners).items():
        if former.sighting:
            FORMER_IDS.put(batch, id_, former.model_copy(update={"person": owners[former.sighting]}))


def _merge_emptied(batch: Batch, emptied: dict[PersonId, Sighting], stored: set[PersonId]) -> None:
    """A second look can give all of a person to another. If officers may have seen their id, it must lead there.

    `stored` are people whom an earlier commit has shown. Most of the others were founded a moment ago, and own nothing.
    """
    known = (emptied.keys() & stored) | batch.owned(Owner.PERSON, emptied).keys()
    for person in sorted(known - _with_sightings(batch, known) - FORMER_IDS.get_many(batch, known).keys()):
        if not ownership.is_protected(batch, person) and not ownership.is_kept(batch, [person]):
            batch.merge(person, emptied[person].person, emptied[person].id)


def _forget_the_gone(batch: Batch, people: Collection[PersonId]) -> None:
    """Drop what lasts only as long as its person, for those who have no sighting left and nothing that keeps them."""
    current = set(ownership.current_ids(batch, people).values())
    owners = batch.owned(Owner.PERSON, current).keys()
    for person in sorted(owners - _with_sightings(batch, owners)):
        ids = ownership.ids_of(batch, person)
        if ownership.is_kept(batch, ids):
            continue
        expiring = ownership.expiring_with(batch, Owner.PERSON, ids)
        batch.drop(found for found in expiring if found.collection != FORMER_IDS.name)
        # A listing's photo can outlast them. An erasure by any of their ids must then still find it.
        left = ownership.owned_by(batch, Owner.PERSON, ids)
        if all(found.collection == FORMER_IDS.name for found in left):
            batch.drop(left)


def _with_sightings(batch: Batch, people: Collection[PersonId]) -> set[PersonId]:
    """Those of `people` who will have a sighting once the batch is committed, even one that is hidden."""
    if not people:
        return set()
    commit = batch.pending
    removed = set(commit.removed)
    # Whoever gains a sighting now need not be read, which spares each commit of a recount a regular's whole record.
    gaining = {link.person for id_, link in commit.links.items() if id_ not in removed}
    with batch.store.at_horizon(-END_OF_TIME):
        owners = {sighting.id: sighting.person for sighting in batch.store.sightings_of(set(people) - gaining)}
    owners |= {id_: link.person for id_, link in commit.links.items()}
    return {person for id_, person in owners.items() if id_ not in removed}
