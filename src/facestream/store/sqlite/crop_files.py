"""Crops on disk, packed into one file for each UTC day of storing."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from facestream.errors import DiskFullError, FacestreamError
from facestream.times import DAY, parse_time, to_datetime

CROP_FILES = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].crops"
"""The pattern of their names."""


class Location(NamedTuple):
    """Where a crop lies: the day of its file, and its bytes within that."""

    day: int
    offset: int
    length: int


def open_private(path: str | Path, flags: int) -> int:
    """An opener for `open` that creates files which only their owner can read or write."""
    return os.open(path, flags, 0o600)


@contextmanager
def _on_a_full_disk(folder: Path) -> Iterator[None]:
    """Turn a full disk or an exceeded quota in the block into DiskFullError."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError(folder.parent) from None
        raise


class CropFiles:
    """A folder of files, each a day's crops end to end. Only the database knows where each crop lies."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder

    def append(self, day: int, crops: Sequence[bytes], taken: int) -> list[Location]:
        """Durably add crops to a day's file, and return where each lies. Raises DiskFullError.

        The first `taken` bytes belong to earlier crops, and are not used again even if the file has lost them.
        """
        with _on_a_full_disk(self._folder), open(self.path(day), "ab", opener=open_private) as file:
            is_new = not file.tell()
            start = max(file.tell(), taken)
            file.truncate(start)
            file.write(b"".join(crops))
            file.flush()
            os.fsync(file)
        if is_new:
            # A new file survives a power cut only once its folder is synced too.
            self._sync_folder()
        offsets = accumulate(map(len, crops), initial=start)
        return [Location(day, offset, len(crop)) for offset, crop in zip(offsets, crops, strict=False)]

    def read(self, location: Location) -> bytes:
        """Return the bytes at a location: fewer if the file has been cut short, and none if it is gone.

        Raises FacestreamError if the file is there but cannot be read.
        """
        try:
            with self.path(location.day).open("rb", buffering=0) as file:
                return os.pread(file.fileno(), location.length, location.offset)
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise FacestreamError(
                f"{self.path(location.day)} cannot be read: {error.strerror}", "unavailable"
            ) from None

    def wipe(self, day: int, locations: Iterable[Location]) -> None:
        """Durably overwrite these crops with zeros. A file that is gone needs no wiping."""
        with suppress(FileNotFoundError), self.path(day).open("r+b") as file:
            for location in locations:
                os.pwrite(file.fileno(), bytes(location.length), location.offset)
            os.fsync(file)

    def copy_to(self, folder: Path) -> None:
        """Durably copy every day's file into `folder`, which must not exist yet."""
        folder.mkdir(mode=0o700)
        for path in map(self.path, self.sizes()):
            # A day that has gone meanwhile has taken its sightings with it.
            with (
                suppress(FileNotFoundError),
                _on_a_full_disk(folder),
                Path(shutil.copy(path, folder)).open("rb") as copy,
            ):
                os.fsync(copy)

    def sizes(self) -> dict[int, int]:
        """Return the size in bytes of each day's file, by day."""
        paths = self._folder.glob(CROP_FILES)
        return {parse_time(path.stem, UTC) // DAY: path.stat().st_size for path in paths if path.exists()}

    def cut(self, day: int, length: int) -> None:
        """Drop what lies beyond `length`, and the file if nothing is left."""
        with suppress(FileNotFoundError):
            if length:
                os.truncate(self.path(day), length)
            else:
                self.path(day).unlink()

    def path(self, day: int) -> Path:
        return self._folder / f"{to_datetime(day * DAY, UTC):%Y-%m-%d}.crops"

    def _sync_folder(self) -> None:
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
