"""Reading many people without holding them all in memory."""

import sys
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain, takewhile

from facestream.chunks import in_chunks
from facestream.records import LONGEST_SIGHTING, PersonId
from facestream.session.session import Session
from facestream.session.windows import day_bounds
from facestream.store.contract import Store, Timeline

_PEOPLE_AT_ONCE = 1000


def in_groups(people: Sequence[PersonId]) -> Iterator[Sequence[PersonId]]:
    """Yield the people in groups that are small enough for one read, or for one request to the writer."""
    return in_chunks(people, _PEOPLE_AT_ONCE)


def timelines_of(store: Store, people: Sequence[PersonId]) -> Iterator[Timeline]:
    return chain.from_iterable(map(store.timelines_of, in_groups(people)))


def seen_on(session: Session, day: date) -> Iterator[Timeline]:
    """Yield everyone with a sighting that began on the day, and perhaps others."""
    start, end = day_bounds(session, day)
    people = session.store.people_seen(start, end + LONGEST_SIGHTING, sys.maxsize)
    return timelines_of(session.store, sorted(people))


def with_enough_visits(session: Session) -> Iterator[Timeline]:
    """Read down the store's ranking, as far as anyone could meet a rule."""
    rulebook = session.rulebook

    def has_enough(timeline: Timeline) -> bool:
        rank = timeline.rank
        return rank is None or rulebook.visit_gap < rank.gap or rank.visits >= rulebook.fewest_crossings

    return takewhile(has_enough, session.store.timelines(ranked=True))
