"""Which camera each file of a count is from, and which pattern reads its path."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from facestream.errors import UnreadableError, UsageError
from facestream.session.session import Session
from facestream.sources.camera_names import PathNames, names_in
from facestream.sources.patterns import PathPattern
from facestream.store.contract import Store
from facestream.writer.recordings import BY_START


class Named(NamedTuple):
    """What the user's choices, the settings and a path say of a file."""

    camera: str
    is_stated: bool
    """Whether the user has said that it is this camera's: by an option, a pattern or an alias."""
    pattern: PathPattern | None = None
    moment: datetime | None = None
    """As the pattern reads it."""


class Namer:
    """Names the cameras of the files at `paths`. `camera` and `pattern` are the user's, for all of them.

    Raises UsageError if a camera's own pattern is wrong.
    """

    def __init__(
        self, session: Session, camera: str | None, pattern: PathPattern | None, paths: Iterable[Path]
    ) -> None:
        cameras = session.settings.cameras
        # The store keeps the direction of a camera that is no longer listed.
        self._listed = {*session.rulebook.directions, *(own.name for own in cameras)}
        self._aliases = {alias.casefold(): own.name for own in cameras for alias in own.aliases}
        self._by_any_name = {name.casefold(): name for name in sorted(self._listed)} | self._aliases
        self._patterns = {own.name: _own_pattern(own.name, own.pattern) for own in cameras if own.pattern}
        self._camera = camera and self._aliases.get(camera.casefold(), camera)
        self._pattern = pattern
        self._was_counted = cache(partial(_has_recordings, session.store))
        self._recorders: dict[str, set[str]] = defaultdict(set)
        """For each label, the recorders that use it."""
        for names in map(names_in, paths):
            self._recorders[names.label].add(names.recorder)

    def name(self, path: Path) -> Named:
        """Raises UnreadableError if the path fits two cameras' patterns, or neither its camera's nor the site's."""
        stated = self._camera or self._claimant(path)
        if not stated and self._pattern and (in_pattern := self._pattern.camera_in(path)):
            stated = self.as_listed(in_pattern)
        camera, is_stated = (stated, True) if stated else self._by_path(names_in(path))
        own = self._patterns.get(camera)
        pattern = own if own and own.fits(path) else self._pattern
        return Named(camera, is_stated, pattern, pattern.read(path)[1] if pattern else None)

    def as_listed(self, name: str) -> str:
        """Give the camera in the settings that has this name or alias, or else the name itself."""
        return self._listed_as(name) or name

    def _claimant(self, path: Path) -> str | None:
        """The camera whose own pattern picks out this path, if there is one."""
        claimants = [camera for camera, pattern in self._patterns.items() if self._claims(camera, pattern, path)]
        if len(claimants) > 1:
            raise UnreadableError(f"its path fits the patterns of cameras {' and '.join(claimants)}; make them differ")
        return claimants[0] if claimants else None

    def _claims(self, camera: str, pattern: PathPattern, path: Path) -> bool:
        if in_pattern := pattern.camera_in(path):
            return self._listed_as(in_pattern) == camera
        return pattern.has_own_words and pattern.fits(path)

    def _by_path(self, names: PathNames) -> tuple[str, bool]:
        """Give the camera that a path's names stand for, and whether an alias says so of its very recorder."""
        for name in names.all:
            # A folder that holds channels is a recorder's, even if a camera has its name.
            if name == names.folder and names.is_channel and name.casefold() not in self._aliases:
                continue
            if camera := self._listed_as(name):
                is_particular = name != names.folder and (name != names.label or not names.recorder)
                return camera, is_particular and name.casefold() in self._aliases
        if not names.label:
            return names.folder, False
        is_shared = len(self._recorders[names.label]) > 1 or self._was_counted(names.in_full)
        return names.in_full if is_shared else names.label, False

    def _listed_as(self, name: str) -> str | None:
        """The camera in the settings that has this name or alias, in any case."""
        return name if name in self._listed else self._by_any_name.get(name.casefold())


def _own_pattern(camera: str, text: str) -> PathPattern:
    try:
        return PathPattern(text, is_cameras_own=True)
    except UsageError as error:
        raise UsageError(f"camera {camera!r}: {error}") from None


def _has_recordings(store: Store, camera: str) -> bool:
    return any(BY_START.pages(store, f"{camera}\t"))
