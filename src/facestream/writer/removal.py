"""The two requests that take sightings out before their time: erasing a person, and withdrawing a file."""

from collections.abc import Sequence

from pydantic import BaseModel

from facestream.documents import ownership
from facestream.documents.declarations import Owner
from facestream.records import Sighting
from facestream.writer import ledger, recordings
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


def withdraw(tools: WriterTools, parts: Sequence[Part], request: Withdraw, sightings: Sequence[Sighting]) -> None:
    """Remove a file's sightings. From now on, slices of it in its old place are turned down. Marks of erasure stay."""
    batch = tools.batch
    source = request.recording.source
    for part in parts:
        part.withdrawing(request, sightings)
    recordings.place_anew(batch, request.recording, tools.site_clock.stamp())
    ledger.forget_turned_away(batch, source)
    batch.pending.withdrawn.append(source)
    batch.remove(sightings)
