"""The two requests that take sightings out before their time: erasing a person, and withdrawing files."""

from collections.abc import Sequence
from itertools import chain

from pydantic import BaseModel

from facestream.documents import ownership
from facestream.documents.declarations import Owner
from facestream.writer import ledger, recordings
from facestream.writer.footage import FootageLog
from facestream.writer.parts import Erasure, Part, WriterTools
from facestream.writer.requests import Erase, Withdraw


class Erased(BaseModel):
    """The answer to `Erase`."""

    found: bool
    """Whether anything of the person was left to erase."""
    people: list[str]
    """Their id, and those of everyone who was merged into them."""
    sightings: int
    tallies: dict[str, int]


def erase(tools: WriterTools, parts: Sequence[Part], request: Erase) -> dict[str, object]:
    """Delete a person's sightings, and every document that they or those sightings own."""
    batch = tools.batch
    if ownership.current_id(batch, request.person) != request.person:
        # They have just been merged, and what lies under this id is now another's.
        return Erased(found=False, people=[], sightings=0, tallies={}).model_dump()
    people = ownership.ids_of(batch, request.person)
    stored = tools.store.sightings_of([request.person])
    erasure = Erasure(request, people, {sighting.id: sighting for sighting in stored})
    found = bool(stored or ownership.owned_by(batch, Owner.PERSON, people))
    for part in parts:
        part.erasing(erasure)

    batch.drop(ownership.owned_by(batch, Owner.PERSON, people))
    batch.drop(ownership.owned_by(batch, Owner.SIGHTING, erasure.sightings))
    batch.remove(stored)
    ledger.mark_erased(batch, erasure.sightings.values())
    recordings.forget_paths_of(batch, erasure.sightings.values())
    tools.identifier.forget_candidates(people)
    if found:
        batch.pending.erased.append(request.person)
    return Erased(
        found=found, people=sorted(people), sightings=len(erasure.sightings), tallies=erasure.tallies
    ).model_dump()


def withdraw(tools: WriterTools, parts: Sequence[Part], footage: FootageLog, request: Withdraw) -> None:
    """Remove files' sightings. From now on, slices of them in their old places are turned down.

    Marks of erasure stay.
    """
    batch = tools.batch
    by_source = {source: list(tools.store.sightings_from(source)) for source in request.sources}
    sightings = list(chain.from_iterable(by_source.values()))
    for part in parts:
        part.withdrawing(request, sightings)
    batch.pending.withdrawn.extend(by_source)
    for source, as_counted in recordings.RECORDINGS.get_many(batch, by_source).items():
        if tools.store.receipts(source):
            footage.withdraw(as_counted, by_source[source])
    now = tools.site_clock.stamp()
    for recording in request.recordings:
        recordings.place_anew(batch, recording, now)
        ledger.forget_turned_away(batch, recording.source)
    batch.remove(sightings)
