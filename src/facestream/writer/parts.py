"""A feature's part in the writer: the requests that it serves, and the hooks by which it hears of changes."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

from facestream.documents.ownership import Dropped
from facestream.documents.retention import SiteClock
from facestream.matching.matcher import Matcher
from facestream.records import PersonId, Sighting, SightingId
from facestream.rules import Rulebook
from facestream.settings import Settings
from facestream.store.contract import Store
from facestream.times import Clock
from facestream.writer.batch import Batch, Move
from facestream.writer.identifier import Identifier
from facestream.writer.intake import Intake
from facestream.writer.requests import Erase, Request, Withdraw
from facestream.writer.tracks import OpenTrack

Actions: TypeAlias = Mapping[type[Request], Callable[[Any], Any]]
"""For each type of request, the method that serves it. What that returns must be a JSON value."""


@dataclass(frozen=True)
class WriterTools:
    """What a part works with. It may read the store, but writes only to the batch."""

    store: Store
    batch: Batch
    matcher: Matcher
    identifier: Identifier
    settings: Settings
    clock: Clock
    site_clock: SiteClock
    intake: Intake

    @cached_property
    def rulebook(self) -> Rulebook:
        """The settings' rules, built once for all the parts."""
        return self.settings.make_rulebook()


@dataclass
class Erasure:
    """One person's erasure, while the parts add to it."""

    request: Erase
    people: set[PersonId]
    """Their id, and those of everyone who was merged into them."""
    sightings: dict[SightingId, Sighting]
    """Where they were seen. A part that keeps a sighting past its time adds it here."""
    tallies: dict[str, int] = field(default_factory=dict)
    """What else went, for the audit log. Each key has words under `detail.erased.KEY`."""


class Part:
    """Override what the feature needs. The writer makes its parts anew whenever it reads its state again.

    A feature whose documents only have to be erased, expired and merged needs no hook: its collections see to that.
    """

    def __init__(self, tools: WriterTools) -> None:
        self.tools = tools
        self.store = tools.store
        self.batch = tools.batch
        self.gallery = tools.matcher.gallery

    def actions(self) -> Actions:
        """The requests that it serves, between batches. To refuse one, raise RefusedError before changing anything."""
        return {}

    def tracks_grown(self, source: str, tracks: Sequence[OpenTrack]) -> None:
        """A slice has begun or continued these tracks."""

    def people_changed(self, people: Collection[PersonId]) -> None:
        """These people have gained or lost sightings. Some may have none left."""

    def sightings_moved(self, moves: Sequence[Move]) -> None:
        """These stored sightings have gone to other people, by a second look or an officer's correction."""

    def has_settled(self, person: PersonId) -> bool:
        """Whether an officer's work in this feature needs the person's record to stay as it is.

        A collection that is declared `PROTECT` says so by itself.
        """
        return False

    def between_batches(self, *, is_the_end: bool) -> None:
        """A count has committed all that it has. `is_the_end` says that no more slices will come."""

    def run_housekeeping(self) -> None:
        """Do one commit's worth of any work that is left over. Every writer calls it, when all is committed."""

    def documents_dropped(self, dropped: Dropped) -> None:
        """These documents, of any feature, have expired, been erased, or gone with their owners."""

    def erasing(self, erasure: Erasure) -> None:
        """A person is about to be erased. Everything that they own is still there, and is deleted afterwards."""

    def withdrawing(self, request: Withdraw, sightings: Sequence[Sighting]) -> None:
        """These sightings are about to go, so that their files can be counted afresh. Those have their old places."""
