"""Choosing the kind of place that the settings name."""

from contextlib import closing

from facestream.errors import needs_extra
from facestream.provisioning.in_a_folder import FolderPlace
from facestream.provisioning.place import Place
from facestream.settings import Settings


def place_of(settings: Settings) -> closing[Place]:
    """Give, for a `with` block, the place of the settings' site."""
    if not settings.cluster:
        return closing(FolderPlace(settings))
    with needs_extra("cluster"):
        from facestream.provisioning.on_a_cluster import ClusterPlace
    return closing(ClusterPlace(settings))
