"""A copy of each day's codes in one file, which loads at the speed of the disk. The database remains the truth."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from facestream.records import SightingId
from facestream.store.sqlite.crop_files import open_private
from facestream.times import DAY, to_datetime

Records: TypeAlias = NDArray[np.void]


class CodeFiles:
    """A folder with one file of records for each day and space.

    A record is a sighting's id and its code, which is `width` bytes long. A wiped one is all zeros. Its slot is its
    position in the file.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def write(self, day: int, space: str, first_slot: int, records: Records) -> None:
        """Durably write records from `first_slot` on, and end the file there. On failure it is deleted."""
        with self._dropped_on_failure(day, space):
            self._folder.mkdir(mode=0o700, exist_ok=True)
            with os.fdopen(open_private(self._path(day, space), os.O_CREAT | os.O_WRONLY), "wb") as file:
                file.seek(first_slot * records.itemsize)
                file.write(records.data)
                file.truncate()
                os.fsync(file)

    def read(self, day: int, space: str, count: int, width: int, expected_sum: int | None) -> Records | None:
        """Return a file's first `count` records, or None if it is unreadable or not as it was written."""
        try:
            records = np.fromfile(self._path(day, space), _record_type(width), count)
        except OSError:
            return None
        return records if len(records) == count and sum_of(records) == expected_sum else None

    def wipe(self, day: int, space: str, slots: Iterable[int], width: int) -> None:
        """Durably overwrite the records in these slots with zeros. On failure the file is deleted."""
        size = _record_type(width).itemsize
        with self._dropped_on_failure(day, space), self._path(day, space).open("r+b") as file:
            for slot in slots:
                os.pwrite(file.fileno(), bytes(size), slot * size)
            os.fsync(file)

    def delete(self, day: int, space: str) -> None:
        self._path(day, space).unlink(missing_ok=True)

    def delete_all_but(self, kept: Iterable[tuple[int, str]]) -> None:
        """Delete every file of codes except those of the days and spaces in `kept`."""
        existing = set(self._folder.glob("*.codes"))
        for path in existing - {self._path(day, space) for day, space in kept}:
            path.unlink()

    @contextmanager
    def _dropped_on_failure(self, day: int, space: str) -> Iterator[None]:
        """Delete the file if the block cannot write it. It is only a copy, and must not stop a commit."""
        try:
            yield
        except OSError:
            self.delete(day, space)

    def _path(self, day: int, space: str) -> Path:
        return self._folder / f"{to_datetime(day * DAY, UTC):%Y-%m-%d}-{space}.codes"


def as_records(ids: Sequence[SightingId], codes: Sequence[bytes]) -> Records:
    """Pair ids with their codes, laid out as in a file. There must be at least one."""
    records = blank_records(len(ids), len(codes[0]))
    records["sighting"] = ids
    records["code"] = np.frombuffer(b"".join(codes), np.uint8).reshape(len(ids), -1)
    return records


def blank_records(count: int, width: int) -> Records:
    return np.zeros(count, _record_type(width))


def sum_of(records: Records) -> int:
    """A checksum that can follow a file as records are added and wiped, and costs little beside reading it."""
    return int(records.view("<u4").sum(dtype=np.uint32))


def _record_type(width: int) -> np.dtype[Any]:
    return np.dtype([("sighting", "<i8"), ("code", np.uint8, width)])
