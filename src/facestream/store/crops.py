"""Crops on disk, packed into one file for each UTC day of storing."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

from facestream.errors import DiskFullError
from facestream.times import DAY, parse_time, to_datetime


class Location(NamedTuple):
    day: int
    offset: int
    length: int


def open_private(path: str | Path, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextmanager
def _on_a_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError(folder.parent) from None
        raise


class CropFiles:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder

    def append(self, day: int, crops: Sequence[bytes]) -> list[Location]:
        with _on_a_full_disk(self._folder), open(self._path(day), "ab", opener=open_private) as file:
            start = file.tell()
            file.write(b"".join(crops))
            file.flush()
            os.fsync(file)
        if not start:
            self._sync_folder()
        offsets = accumulate(map(len, crops), initial=start)
        return [Location(day, offset, len(crop)) for offset, crop in zip(offsets, crops, strict=False)]

    def read(self, location: Location) -> bytes | None:
        """None if the crop has just been wiped."""
        try:
            with self._path(location.day).open("rb") as file:
                crop = os.pread(file.fileno(), location.length, location.offset)
        except FileNotFoundError:
            return None
        return crop if any(crop[:2]) else None

    def wipe(self, locations: Iterable[Location]) -> None:
        for day, within in groupby(sorted(locations), key=lambda location: location.day):
            if self._path(day).exists():
                with self._path(day).open("r+b") as file:
                    for location in within:
                        os.pwrite(file.fileno(), bytes(location.length), location.offset)
                    os.fsync(file)

    def copy_to(self, folder: Path) -> None:
        folder.mkdir(mode=0o700)
        for path in map(self._path, self.sizes()):
            # A day that has gone meanwhile has taken its sightings with it.
            with (
                suppress(FileNotFoundError),
                _on_a_full_disk(folder),
                Path(shutil.copy(path, folder)).open("rb") as copy,
            ):
                os.fsync(copy)

    def sizes(self) -> dict[int, int]:
        paths = self._folder.glob("[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].crops")
        return {parse_time(path.stem, UTC) // DAY: path.stat().st_size for path in paths}

    def cut(self, day: int, length: int) -> None:
        """Drop what lies beyond `length`, and the file if nothing is left."""
        if length:
            os.truncate(self._path(day), length)
        else:
            self._path(day).unlink()

    def _path(self, day: int) -> Path:
        return self._folder / f"{to_datetime(day * DAY, UTC):%Y-%m-%d}.crops"

    def _sync_folder(self) -> None:
        descriptor = os.open(self._folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
