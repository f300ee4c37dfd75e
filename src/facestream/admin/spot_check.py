"""Looking for damage in a store that is too large to read whole, by reading people from all through it."""

from collections import Counter
from math import ceil
from typing import NamedTuple

from facestream.errors import FacestreamError
from facestream.records import PersonId
from facestream.store.contract import Store
from facestream.store.tallies import QUARTER
from facestream.times import END_OF_TIME

_MOST_QUARTERS = 1000
_PEOPLE_A_QUARTER = 2
_MOST_CROPS_A_QUARTER = 10
_MOST_FAULTS_NAMED = 20


class SpotCheck(NamedTuple):
    sightings: int
    """How many were read, each with its crop and its code."""
    faults: list[str]


def spot_check(store: Store) -> SpotCheck:
    """Read the sightings of a few people from each quarter of an hour that has any, or from an even choice of those."""
    quarters = sorted(store.tallies(-END_OF_TIME // QUARTER, END_OF_TIME // QUARTER, None))
    read = 0
    people = set[PersonId]()
    failures = Counter[str]()
    for quarter in _evenly(quarters, _MOST_QUARTERS):
        try:
            unread = set(store.people_seen(quarter * QUARTER, END_OF_TIME, _PEOPLE_A_QUARTER)) - people
            people |= unread
            # Staff have thousands.
            ids = _evenly([sighting.id for sighting in store.sightings_of(unread)], _MOST_CROPS_A_QUARTER)
            list(store.codes_of(ids))
            for id_ in ids:
                store.crop(id_)
            read += len(ids)
        except FacestreamError as error:
            failures[str(error)] += 1
    return SpotCheck(read, [f"{message.rstrip('.')}." for message, _ in failures.most_common(_MOST_FAULTS_NAMED)])


def _evenly(numbers: list[int], most: int) -> list[int]:
    """Return at most so many of the numbers, from all through them."""
    return numbers[:: ceil(len(numbers) / most) or 1]
