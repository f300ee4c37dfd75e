"""Crops in HDFS: one file for each commit, in a folder for each UTC day of storing.

HDFS has no conditional write, but it cannot make or rename a file in a folder that is gone. So every file is drafted
in a folder of its author's and then renamed into place, and deleting that folder stops the author for good.
"""

import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC
from typing import NamedTuple

from facestream.errors import ServiceError
from facestream.settings.cluster import HdfsSettings
from facestream.store.hbase.webhdfs import WebHdfs
from facestream.times import DAY, to_datetime

_CROPS = "crops"
_REWRITES = "rewrites"
_DRAFTS = ".drafts"
# Earlier releases rewrote a segment under this suffix. If that was cut off, it can be the only copy.
_REWRITTEN = ".new"
_SIZES_KEPT_SECONDS = 3600


class Location(NamedTuple):
    """Where a crop lies: its segment, and its bytes within that."""

    segment: str
    offset: int
    length: int


def new_segment(day: int) -> str:
    """Make up a unique name for a segment, in the folder of this day."""
    return f"{_folder_of(day)}/{uuid.uuid4().hex}"


class Segments:
    """A site's crops in HDFS. A segment is one file of crops, end to end."""

    def __init__(self, settings: HdfsSettings, site: str) -> None:
        self.folder = f"{settings.root.rstrip('/')}/{site}"
        self._files = WebHdfs(settings, self.folder)
        self._sizes: dict[str, int] = {}
        """By day."""
        self._sizes_kept_until = 0.0

    def reserve(self, segment: str) -> None:
        """Make the segment's folder of drafts. That allows one `write`, unless `discard` comes first."""
        self._files.make_folder(_path(segment) + _DRAFTS)

    def write(self, segment: str, content: bytes) -> None:
        """Write a reserved segment in one step. Raises ServiceError if it has been discarded meanwhile."""
        drafts = _path(segment) + _DRAFTS
        self._files.write(_path(segment), content, drafts)
        self._files.delete(drafts)

    def discard(self, segment: str) -> None:
        """Delete a segment, even one that is still to be written."""
        self._files.delete(_path(segment) + _DRAFTS)
        self._files.delete(_path(segment))

    def read(self, location: Location) -> bytes | None:
        """Return the crop at a location, or None if it has just been wiped."""
        for path in _copies_of(location.segment):
            crop = self._files.read(path, location.offset, location.length)
            if crop is not None:
                # A JPEG never begins with zeros, and a wiped crop does.
                return crop if any(crop[:2]) else None
        return None

    def wipe(self, locations: Sequence[Location]) -> list[Location]:
        """Zero these crops, leaving the others where they are. Returns those that failed."""
        unwiped = defaultdict(list)
        for location in locations:
            unwiped[location.segment].append(location)
        if not unwiped:
            return []
        try:
            with self._sole_rewriter() as drafts:
                for segment, in_segment in list(unwiped.items()):
                    # One file that HDFS cannot read must not hold up the others.
                    with suppress(ServiceError):
                        for path in _copies_of(segment):
                            self._wipe_file(path, in_segment, drafts)
                        del unwiped[segment]
        except ServiceError:
            # A draft may be left, which the next try deletes.
            return list(locations)
        return [location for in_segment in unwiped.values() for location in in_segment]

    def size(self) -> int:
        """The bytes that the site's crops take.

        The NameNode goes through every file to answer. Only the first day and the last change much, so the days between
        are asked for once an hour.
        """
        days = sorted(self._files.names_in(_CROPS))
        between = days[1:-1]
        if not between:
            return self._files.size(_CROPS)
        if time.monotonic() > self._sizes_kept_until:
            self._sizes.clear()
            self._sizes_kept_until = time.monotonic() + _SIZES_KEPT_SECONDS
        for day in between:
            if day not in self._sizes:
                self._sizes[day] = self._files.size(_path(day))
        return sum(self._sizes[day] if day in between else self._files.size(_path(day)) for day in days)

    def has_folders(self) -> bool:
        """Whether HDFS has anything of the site's."""
        return bool({_CROPS, _REWRITES} & set(self._files.names_in("")))

    def drop_all(self) -> list[str]:
        """Delete the site's folder, but for what somebody else has put there. Returns the names of that."""
        self._files.delete(_REWRITES)
        self._files.delete(_CROPS)
        self._files.delete_if_empty("")
        return self._files.names_in("")

    def drop_days_before(self, first: int) -> None:
        """Delete the folders of all days before `first`, with their segments."""
        for folder in self._files.names_in(_CROPS):
            if folder < _folder_of(first):
                self._files.delete(_path(folder))

    @contextmanager
    def _sole_rewriter(self) -> Iterator[str]:
        """Yield a folder for drafts, and stop whoever began earlier: their copy may hold a crop that is to go."""
        name = uuid.uuid4().hex
        drafts = f"{_REWRITES}/{name}"
        self._files.make_folder(drafts)
        for other in set(self._files.names_in(_REWRITES)) - {name}:
            self._files.delete(f"{_REWRITES}/{other}")
        yield drafts
        self._files.delete(drafts)

    def _wipe_file(self, path: str, locations: Sequence[Location], drafts: str) -> None:
        """Rewrite a file with these crops zeroed, or delete it if no crop would be left."""
        size = self._files.length(path)
        if size is None:
            return
        if size == sum(location.length for location in locations):
            self._files.delete(path)
            return
        before = self._files.read(path, 0, size) if size else b""
        if before is None:
            return
        after = bytearray(before)
        for _, offset, length in locations:
            after[offset : offset + length] = bytes(len(after[offset : offset + length]))
        if after.count(0) == size:
            self._files.delete(path)
        elif after != before:
            self._files.write(path, bytes(after), drafts)


def _path(name: str) -> str:
    return f"{_CROPS}/{name}"


def _copies_of(segment: str) -> list[str]:
    """The paths at which a segment may lie, in the order to try them."""
    return [_path(segment), _path(segment) + _REWRITTEN]


def _folder_of(day: int) -> str:
    return f"{to_datetime(day * DAY, UTC):%Y-%m-%d}"
