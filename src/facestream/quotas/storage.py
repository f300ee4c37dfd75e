"""The storage that a site takes: its store, with the crops, and its jobs' files."""

from typing import NamedTuple

from facestream.documents.collection import SiteValue
from facestream.quotas.limits import STORAGE_QUOTA, QuotaError, read_quotas
from facestream.quotas.sizes import size_text
from facestream.store.contract import Store
from facestream.times import Time

# Of the quota. Resuming at the first free byte would leave a day full of short gaps.
_ROOM_TO_RESUME = 0.01


class JobFiles(NamedTuple):
    size: int
    measured: Time
    version: int
    """Of their folder then."""


JOB_FILES = SiteValue("size of jobs", JobFiles)
"""Noted by whoever sees the jobs' folder, since a count may run on a machine that does not."""


def size_of_jobs(store: Store) -> int:
    """The bytes of the jobs' files, as last measured. After a whole retention, all of those jobs have expired."""
    noted = JOB_FILES.get(store)
    return noted.size if noted and noted.measured > store.horizon() else 0


def storage_used(store: Store) -> int:
    return store.size() + size_of_jobs(store)


def resuming_level(quota: int) -> float:
    """The bytes below which a live count that has met the quota goes on."""
    return quota * (1 - _ROOM_TO_RESUME)


def storage_full(quota: int) -> QuotaError:
    return QuotaError(
        f"the site is at its storage quota of {size_text(quota)}, and takes no new footage or job until there is room",
        STORAGE_QUOTA,
    )


def room_left(store: Store) -> int | None:
    """The bytes up to the storage quota, or None if the site has none. Raises QuotaError if there is no room."""
    quota = read_quotas(store).storage
    if quota is None:
        return None
    room = quota - storage_used(store)
    if room <= 0:
        raise storage_full(quota)
    return room
