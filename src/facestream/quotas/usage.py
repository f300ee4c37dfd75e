"""How much a site uses of what its quotas limit."""

from collections.abc import Sequence
from dataclasses import dataclass

from facestream.quotas.cameras import cameras_with_places
from facestream.quotas.limits import STORAGE_QUOTA, Quotas, Resource, read_quotas
from facestream.quotas.storage import resuming_level, size_of_jobs
from facestream.session.feature import Feature
from facestream.session.session import Session
from facestream.times import MINUTE
from facestream.writer.cameras import FOLLOWED

# A count notes a camera's state again whenever it sheds more frames.
_STATE_HOLDS_FOR = MINUTE


@dataclass(frozen=True)
class Usage:
    """What a site uses now, and its quotas."""

    site: str
    quotas: Quotas
    reached: list[Resource]
    """The quotas that leave no room for more."""
    cameras: int
    camera_names: list[str]
    """Of the cameras that hold a place."""
    storage: int
    """In bytes: the store, the crops and the jobs' files."""
    storage_of_jobs: int
    listings: int = 0
    jobs: int = 0
    """Those that are running."""
    jobs_waiting: int = 0

    def of(self, resource: Resource) -> int:
        used: int = getattr(self, resource)
        return used


def measure_usage(session: Session, features: Sequence[Feature]) -> Usage:
    """It writes nothing, and reads no sighting, so it is quick at any size of site."""
    used = {"storage_of_jobs": size_of_jobs(session.store)}
    for feature in features:
        used |= feature.usage(session) if feature.usage else {}
    cameras = cameras_with_places(session)
    used |= {"cameras": len(cameras), "storage": session.store.size() + used["storage_of_jobs"]}
    quotas = read_quotas(session.store)
    reached = [resource for resource in Resource if _is_reached(session, quotas, resource, used.get(resource, 0))]
    return Usage(site=session.settings.site, quotas=quotas, reached=reached, camera_names=cameras, **used)


def _is_reached(session: Session, quotas: Quotas, resource: Resource, used: int) -> bool:
    quota = quotas.of(resource)
    if quota is None:
        return False
    if resource is Resource.STORAGE and resuming_level(quota) <= used < quota:
        return _do_cameras_wait_for_room(session)
    return used >= quota


def _do_cameras_wait_for_room(session: Session) -> bool:
    since = session.clock() - _STATE_HOLDS_FOR
    states = FOLLOWED.scan(session.store).values()
    return any(state.problem_code == STORAGE_QUOTA and state.noted > since for state in states)
