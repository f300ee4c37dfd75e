"""The library's cameras, as `Site.cameras`."""

from collections.abc import Callable

from facestream.session.opening import OpenSite


class Cameras:
    def __init__(self, swept: Callable[[], OpenSite]) -> None:
        self._swept = swept
