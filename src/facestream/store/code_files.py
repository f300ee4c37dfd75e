"""A copy of each day's codes in one file, which loads at the speed of the disk. The database remains the truth."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from facestream.records import Codes
from facestream.store.contract import CodeBatch
from facestream.store.crops import open_private
from facestream.times import DAY, to_datetime

_RECORDS_AT_ONCE = 1 << 16


class CodeFiles:
    """A record is a sighting's id and its code, `width` bytes long. A wiped one is all zeros."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def holds(self, day: int, space: str, count: int, width: int) -> bool:
        try:
            return self._path(day, space).stat().st_size >= count * _record(width).itemsize
        except FileNotFoundError:
            return False

    def write(self, day: int, space: str, first_slot: int, ids: ArrayLike, codes: Codes) -> None:
        records = np.empty(len(codes), _record(codes.shape[1]))
        records["sighting"], records["code"] = ids, codes
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with os.fdopen(open_private(self._path(day, space), os.O_CREAT | os.O_WRONLY), "wb") as file:
            file.seek(first_slot * records.itemsize)
            file.write(records.data)
            file.truncate()
            os.fsync(file)

    def read(self, day: int, space: str, count: int, width: int) -> Iterator[CodeBatch] | None:
        """None if the file is missing or short."""
        try:
            file = self._path(day, space).open("rb")
        except FileNotFoundError:
            return None
        if os.fstat(file.fileno()).st_size >= count * _record(width).itemsize:
            return _batches(file, day, count, width)
        file.close()
        return None

    def wipe(self, day: int, space: str, slots: Iterable[int], width: int) -> None:
        size = _record(width).itemsize
        if self._path(day, space).exists():
            with self._path(day, space).open("r+b") as file:
                # Writing past the end of a file that was cut short would make it look whole.
                length = os.fstat(file.fileno()).st_size
                for slot in slots:
                    os.pwrite(file.fileno(), bytes(min(max(length - slot * size, 0), size)), slot * size)
                os.fsync(file)

    def delete(self, day: int, space: str) -> None:
        self._path(day, space).unlink(missing_ok=True)

    def delete_all_but(self, kept: Iterable[tuple[int, str]]) -> None:
        for path in set(self._folder.glob("*.codes")) - {self._path(*named) for named in kept}:
            path.unlink()

    def _path(self, day: int, space: str) -> Path:
        return self._folder / f"{to_datetime(day * DAY, UTC):%Y-%m-%d}-{space}.codes"


def _batches(file: BinaryIO, day: int, count: int, width: int) -> Iterator[CodeBatch]:
    with file:
        for first in range(0, count, _RECORDS_AT_ONCE):
            records = np.fromfile(file, _record(width), min(count - first, _RECORDS_AT_ONCE))
            records = records if records["sighting"].all() else records[records["sighting"] != 0]
            if len(records):
                yield CodeBatch(day, records["sighting"], records["code"])


def _record(width: int) -> np.dtype[Any]:
    return np.dtype([("sighting", "<i8"), ("code", np.uint8, width)])
