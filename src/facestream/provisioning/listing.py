"""Every site of a data folder or a cluster, with its usage."""

from dataclasses import dataclass

from facestream.errors import FacestreamError
from facestream.features import FEATURES
from facestream.provisioning.names import bare_settings
from facestream.provisioning.places import place_of
from facestream.quotas import Usage, measure_usage
from facestream.settings import Settings


@dataclass(frozen=True)
class ListedSite:
    site: str
    usage: Usage | None
    problem: str | None
    """Why it cannot be read, if there is no usage."""


def list_sites(settings: Settings) -> list[ListedSite]:
    """The sites that are kept where these settings say, in order. None of them is changed."""
    with place_of(settings) as place:
        names = place.site_names()
    return [_look_at(bare_settings(name, settings)) for name in names]


def _look_at(settings: Settings) -> ListedSite:
    try:
        with place_of(settings) as place, place.looking() as session:
            return ListedSite(settings.site, measure_usage(session, FEATURES), None)
    except (FacestreamError, OSError) as error:
        return ListedSite(settings.site, None, str(error))
