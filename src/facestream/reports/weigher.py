"""Weighing many people's rules. Features are read only for those who meet one, and each result is remembered."""

import threading
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from facestream.chunks import in_chunks
from facestream.crossings import Crossing, Filmed
from facestream.matching.vouching import Confirmed
from facestream.records import PersonId
from facestream.reports.weighing import NOTHING_MET, Scales, Weighed, scales_of
from facestream.session.session import Session
from facestream.store.contract import Store
from facestream.times import Time

# Few enough that their features take little memory, and that another thread soon gets its turn.
_CLAIMS_AT_ONCE = 100


class Claim(NamedTuple):
    """That a run of one person's crossings meets a rule."""

    person: PersonId
    first: Time
    last: Time
    """The starts of its first and last crossings."""
    confirmed: Confirmed | None = None

    @staticmethod
    def of(person: PersonId, crossings: Sequence[Crossing[Filmed]], confirmed: Confirmed | None = None) -> "Claim":
        return Claim(person, crossings[0].start, crossings[-1].start, confirmed)


Weigh: TypeAlias = Callable[[Session, Sequence[Claim]], dict[Claim, Weighed]]
"""`weigh_claims`, or in a server the roster's `weigh`."""


class Weigher:
    """Weighs claims on one pair of scales. Whoever keeps it must tell it who has changed. Threads share it."""

    def __init__(self, scales: Scales) -> None:
        self.scales = scales
        self._weighed: dict[Claim, Weighed] = {}
        self._claims: dict[PersonId, list[Claim]] = {}
        self._lock = threading.Lock()

    def weigh(self, store: Store, claims: Sequence[Claim]) -> dict[Claim, Weighed]:
        with self._lock:
            found = {claim: weighed for claim in claims if (weighed := self._weighed.get(claim))}
        if len(found) < len(claims):
            # In order, so that one read serves all of a person's claims.
            missing = sorted((claim for claim in claims if claim not in found), key=attrgetter("person"))
            for group in in_chunks(missing, _CLAIMS_AT_ONCE):
                # Held while reading too, or what is read could be remembered after it was to be forgotten.
                with self._lock:
                    self._remember(store, {claim for claim in group if claim not in self._weighed})
                    found |= {claim: self._weighed.get(claim, NOTHING_MET) for claim in group}
        return found

    def forget(self, people: Iterable[PersonId]) -> None:
        with self._lock:
            for person in people:
                for claim in self._claims.pop(person, ()):
                    del self._weighed[claim]

    def _remember(self, store: Store, claims: set[Claim]) -> None:
        by_person: dict[PersonId, list[Claim]] = {}
        for claim in claims:
            by_person.setdefault(claim.person, []).append(claim)
        # Nothing may stay behind of somebody who has just been erased, so it goes by who is read.
        for person, sightings in store.sightings_by_person(by_person).items():
            crossings = self.scales.rulebook.crossings(sightings)
            links = self.scales.links()
            for claim in by_person[person]:
                claimed = [crossing for crossing in crossings if claim.first <= crossing.start <= claim.last]
                self._weighed[claim] = self.scales.weigh(claimed, claim.confirmed, links)
            self._claims.setdefault(person, []).extend(by_person[person])


def weigh_claims(session: Session, claims: Sequence[Claim]) -> dict[Claim, Weighed]:
    """For a caller that has no roster, and so remembers nothing."""
    return Weigher(scales_of(session)).weigh(session.store, claims) if claims else {}
