"""JointJS, with which the console's editor draws a graph."""

from facestream.errors import ServiceError
from facestream.vision.npm import NpmPackage


class EditorMissingError(ServiceError):
    """The library cannot be had, or is not the pinned one."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "no_editor_library")


EDITOR_LIBRARY = NpmPackage(
    name="@joint/core",
    version="4.3.3",
    archive_sha256="e3f6a4631d7c7443aed4b6396485accc5cbc66ccc05fee8ae0099588e62c6de0",
    archive_bytes=1_461_742,
    digests={"joint.min.js": "ff3b047044b97fe51da8c4f510ff5dc4d9ad14df9ad8331f25a8dafc363d55e3"},
    needed_by="the graph editor",
    fetch_command="facestream task fetch DIR",
    error=EditorMissingError,
)
