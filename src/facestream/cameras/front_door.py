"""The library's cameras, as `Site.cameras`."""

import os
from collections.abc import Callable
from datetime import date
from pathlib import Path

from facestream.cameras.health import CameraHealth, judge_cameras, wrong_clocks
from facestream.cameras.outages import Outage, outages_on
from facestream.cameras.snapshots import Snapshot, take_snapshot
from facestream.session.opening import OpenSite
from facestream.session.windows import read_day


class Cameras:
    """How a site's cameras are doing."""

    def __init__(self, swept: Callable[[], OpenSite]) -> None:
        self._swept = swept

    def health(self, *, connect: bool = True) -> list[CameraHealth]:
        """Judge every camera of the settings and of the footage, in order of name.

        With `connect`, each camera that has an address and is not being counted is asked for a picture.
        """
        return judge_cameras(self._swept().session, may_connect=connect)

    def wrong_clocks(self) -> list[str]:
        """Say, a sentence each, which cameras' clocks are wrong. No camera is connected to."""
        return wrong_clocks(self._swept().session)

    def outages(self, day: date | str) -> list[Outage]:
        """Return the outages in one of the site's days: a date, 'today' or 'yesterday'. Raises UsageError otherwise."""
        session = self._swept().session
        return outages_on(session, read_day(session, day))

    def snapshot(self, camera: str, file: str | os.PathLike[str] | None = None) -> Snapshot:
        """Draw a camera's region and the sizes of its faces on a frame, in which the faces are hidden.

        The frame is from `file`, or else from the live camera, or else from its latest files. Raises NotFoundError if
        there is no such camera or no picture of it, and UnreadableError if the picture cannot be read.
        """
        site = self._swept()
        return take_snapshot(site.session, site.inference, camera, None if file is None else Path(file))
