"""Removing a site, and all that any server keeps of it."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass

from facestream.errors import DamagedError, FacestreamError, ServiceError
from facestream.provisioning.contents import Belongings, belongings_of, describe_contents
from facestream.provisioning.jobs import SiteJobs
from facestream.provisioning.names import bare_settings, settings_of
from facestream.provisioning.place import Place, no_site
from facestream.provisioning.places import place_of
from facestream.settings import Settings


@dataclass(frozen=True)
class RemovalPlan:
    """What a removal will delete, in phrases for the user."""

    place: str
    contents: list[str]
    parts: list[str]
    """Where all that lies."""
    warnings: list[str]


def remove_site(given: Settings, name: str, confirm: Callable[[RemovalPlan], None]) -> list[str]:
    """Delete a site for good, once `confirm` has seen the plan and has not raised. It stops the site's topology.

    Returns the paths that were left in its folders, since they are not its own. Raises NotFoundError if nothing of it
    is found, and RefusedError while it is counted into or served. A server that is away raises ServiceError, and
    another call then goes on from there.
    """
    settings = bare_settings(name, settings_of(name, given))
    with place_of(settings) as place:
        confirm(_plan(place))
        # The question may have stood for a long time.
        belongings = _belongings(place)
        jobs = SiteJobs(settings, belongings)
        jobs.refuse_if_in_use()
        with place.shut():
            # These go first, since only the store knows which they are.
            left = jobs.delete()
            for copy in belongings.unfinished_backups:
                shutil.rmtree(copy)
            left += place.delete()
    return [path for path in sorted(set(left)) if not any(other.startswith(f"{path}/") for other in left)]


def _plan(place: Place) -> RemovalPlan:
    settings = place.settings
    parts = place.parts()
    if not parts:
        raise no_site(settings)
    place.refuse_if_in_use()
    belongings = _belongings(place)
    jobs = SiteJobs(settings, belongings)
    jobs.refuse_if_in_use()
    job_parts = jobs.parts()
    parts += job_parts
    parts += (f"the unfinished backup {copy}" for copy in belongings.unfinished_backups)
    warnings = jobs.warnings()
    if belongings.has_jobs and not job_parts:
        warnings.append("Its jobs are not where these settings say, and will stay. Give the site's own settings.")
    try:
        with place.looking() as session:
            contents = list(describe_contents(session))
    except FacestreamError as error:
        contents = ["all its people, held cases, listings and accounts, and its audit log"]
        warnings.append(f"Those cannot be counted: {error}.")
    return RemovalPlan(settings.place, contents, parts, warnings)


def _belongings(place: Place) -> Belongings:
    """A site that is damaged or partly removed can still go. One whose server is away must wait."""
    try:
        with place.looking() as session:
            return belongings_of(session)
    except ServiceError:
        raise
    except DamagedError:
        return Belongings(is_damaged=True)
    except FacestreamError:
        return Belongings()
