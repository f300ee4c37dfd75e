"""Why a visit is a person's: the matcher's score, or an officer's word."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, TypeVar

from facestream.people.history import Correction, that_brought
from facestream.records import Reason, Sighting
from facestream.session.session import Session

NO_LINK_BETWEEN_VISITS = (Reason.NEW, Reason.SPLIT)


class Linked(Protocol):
    """Why a sighting is its person's, as it is stored or as a record shows it."""

    @property
    def reason(self) -> str: ...
    @property
    def score(self) -> float: ...


AnyLink = TypeVar("AnyLink", bound=Linked)


@dataclass(frozen=True, slots=True)
class Basis:
    reason: str
    score: float | None = None
    """Against this person's other visits. None if it was never compared with them."""
    threshold: float | None = None
    by: str | None = None
    at: datetime | None = None
    """Who merged or split it, and when. Both are None where that is no longer known."""


def basis_of(session: Session, visit: Sequence[Sighting], corrections: Sequence[Correction]) -> Basis:
    """`visit` is one visit's sightings, and `corrections` is their person's history."""
    link = weakest_link([sighting.link for sighting in visit])
    correction = that_brought(visit, corrections)
    reason = link.reason
    if correction:
        # Format 3 gave the officer's link only to the first visit. The others still have a score against somebody else.
        reason = correction.reason
        link = next((sighting.link for sighting in visit if sighting.link.reason is reason), link)
    is_scored = (
        link.reason is reason and link.threshold > 0 and reason not in (*NO_LINK_BETWEEN_VISITS, Reason.CONTINUED)
    )
    return Basis(
        reason=str(reason),
        score=link.score if is_scored else None,
        threshold=link.threshold if is_scored else None,
        by=correction.by if correction else None,
        at=session.local(correction.at) if correction else None,
    )


def weakest_link(links: Sequence[AnyLink]) -> AnyLink:
    """That of the founder, or else the weakest match. One that continues a track says nothing about other visits."""
    deciding = [link for link in links if link.reason != Reason.CONTINUED] or links
    return min(deciding, key=lambda link: (link.reason not in NO_LINK_BETWEEN_VISITS, link.score))
