"""A site's name, and the settings by which a command may reach a site that it names."""

import re

from facestream.errors import UsageError
from facestream.settings import Settings

_PATTERN = Settings.model_fields["site"].metadata[0].pattern


def is_site_name(name: str) -> bool:
    return bool(re.fullmatch(_PATTERN, name))


def settings_of(name: str, given: Settings) -> Settings:
    """Return `given` if they are this site's. Otherwise take from them only where sites are kept.

    So one site's zone, cameras, rules, pack and retention never reach another. Raises UsageError for a wrong name.
    """
    if not is_site_name(name):
        raise UsageError(
            f"a site's name is up to 32 small letters, digits and underscores, and begins with a letter; not {name!r}"
        )
    return given if name == given.site else bare_settings(name, given)


def bare_settings(name: str, given: Settings) -> Settings:
    """Settings that say where a site is, and nothing of how it counts."""
    tasks = given.tasks.model_copy(update={"watch": []})
    # Made in this way, they take nothing from the variables either.
    bare = Settings.model_construct(
        site=name, data=given.data, models=given.models, cluster=given.cluster, tasks=tasks, timezone=given.timezone
    )
    return bare.with_remembered({"timezone": given.timezone})
