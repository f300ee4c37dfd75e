"""The library's cases, as `Site.cases`."""

from collections.abc import Callable

from facestream.session.opening import OpenSite


class Cases:
    def __init__(self, swept: Callable[[], OpenSite]) -> None:
        self._swept = swept
