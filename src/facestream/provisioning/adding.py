"""Making a site, and setting its quotas."""

from collections.abc import Mapping
from typing import NamedTuple

from facestream.errors import RefusedError
from facestream.features import FEATURES
from facestream.provisioning.names import settings_of
from facestream.provisioning.place import no_site
from facestream.provisioning.places import place_of
from facestream.quotas import Usage
from facestream.session.opening import open_site
from facestream.settings import Settings
from facestream.site import Site
from facestream.store.contract import FORMAT_VERSION
from facestream.times import wall_clock


class Added(NamedTuple):
    is_new: bool
    place: str


def add_site(given: Settings, name: str, quotas: Mapping[str, int | None], *, exist_ok: bool = False) -> Added:
    """Make a site with these quotas, where the given settings say. It takes the rest of them only if they are its own.

    If it exists, this raises RefusedError; or with `exist_ok` it sets the quotas, and changes nothing else.
    """
    settings = settings_of(name, given)
    with place_of(settings) as place, place.adding():
        version = place.format_version()
        if version and not exist_ok:
            raise RefusedError(f"there is a site {name} already; 'facestream site quota {name}' changes its quotas")
        if version and name != given.site:
            _refuse_to_upgrade(name, version)
        with _opened(settings, adopt=not version) as site:
            site.set_quotas(**quotas)
    return Added(not version, settings.place)


def change_quotas(given: Settings, name: str, quotas: Mapping[str, int | None]) -> Usage:
    """Set the quotas that are named, and return the site's usage. None lifts one. Raises NotFoundError."""
    settings = settings_of(name, given)
    with place_of(settings) as place:
        version = place.format_version()
    if version is None:
        raise no_site(settings)
    if name != given.site:
        _refuse_to_upgrade(name, version)
    with _opened(settings, adopt=False) as site:
        site.set_quotas(**quotas)
        return site.usage()


def _opened(settings: Settings, *, adopt: bool) -> Site:
    return Site._around(open_site(settings, wall_clock, FEATURES, create=True, adopt=adopt))


def _refuse_to_upgrade(name: str, version: int) -> None:
    """That would shut out the release which the site's own machines run."""
    if version < FORMAT_VERSION:
        raise RefusedError(f"the site {name} is in an earlier format; to upgrade it, give this its own settings")
