"""The library's gates, as `Site.gates`."""

from collections.abc import Callable

from facestream.session.opening import OpenSite


class Gates:
    def __init__(self, swept: Callable[[], OpenSite]) -> None:
        self._swept = swept
