"""The crops of a SQLite store. Each sighting's row says where its crop lies, and has a checksum of it."""

import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from facestream.errors import DamagedError, FacestreamError
from facestream.records import Sighting, SightingId
from facestream.store.sqlite.crop_files import CropFiles, Location
from facestream.store.sqlite.database import LISTED, Database, listed
from facestream.times import DAY, END_OF_TIME

_LONGEST_CROP = 1 << 16
_JPEG_START = b"\xff\xd8"
# A release that kept no checksums wrote new crops over the lost end of a file that had been cut short.
_OVERWRITTEN_FROM = f"""CASE WHEN own.crop_check IS NULL THEN (
    SELECT min(later.crop_offset) FROM sightings AS later
    WHERE later.stored / {DAY} = own.stored / {DAY} AND later.rowid > own.rowid
    AND later.crop_offset BETWEEN own.crop_offset - {_LONGEST_CROP} AND own.crop_offset + own.crop_length - 1
    AND later.crop_offset + later.crop_length > own.crop_offset) END"""
_ROWS = f"SELECT stored / {DAY}, crop_offset, crop_length, crop_check, {_OVERWRITTEN_FROM} FROM sightings AS own WHERE"
_OF_DAY = f"SELECT crop_offset, crop_offset + crop_length FROM sightings WHERE stored / {DAY} = ? ORDER BY crop_offset"


class _Row(NamedTuple):
    """What a sighting's row says of its crop. `overwritten_from` is the offset of a later crop that lies over it."""

    day: int
    offset: int
    length: int
    checksum: int | None
    overwritten_from: int | None

    @property
    def intact_part(self) -> Location:
        """The part of the crop that no later crop has overwritten."""
        end = self.offset + self.length if self.overwritten_from is None else self.overwritten_from
        return Location(self.day, self.offset, max(end - self.offset, 0))

    def is_whole(self, crop: bytes) -> bool:
        """Whether `crop` is what was stored. With no checksum, it goes by the length and the two ends."""
        if self.checksum is not None:
            return zlib.crc32(crop) == self.checksum
        return len(crop) == self.length and crop.startswith(_JPEG_START) and any(crop[-8:])


class SqliteCrops:
    """Writes, checks and wipes crops, keeping the files in step with the sightings' rows."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self.files = CropFiles(folder)

    def put(self, sightings: Sequence[tuple[Sighting, bytes]]) -> Iterator[tuple[int, int, int]]:
        """Append crops to their days' files. Yields the offset, length and checksum of each, for its row."""
        for day, of_day in groupby(sightings, key=lambda pair: pair[0].stored // DAY):
            crops = [crop for _, crop in of_day]
            locations = self.files.append(day, crops, self._end_of(day))
            for crop, location in zip(crops, locations, strict=True):
                yield location.offset, location.length, zlib.crc32(crop)

    def read(self, sighting: SightingId) -> bytes | None:
        """Return a sighting's crop, or None if there is no such sighting.

        Raises DamagedError rather than return other bytes than were stored.
        """
        rows = self._rows("id = ?", sighting)
        if not rows:
            return None
        row = rows[0]
        crop = self.files.read(row.intact_part)
        # It may have been erased meanwhile, and its place given to another.
        if self._rows("id = ?", sighting) != [row]:
            return None
        if not row.is_whole(crop):
            raise DamagedError(f"{self.files.path(row.day)} has lost the crop of the sighting {sighting:016x}")
        return crop

    def wipe(self, ids: Collection[SightingId]) -> None:
        """Zero these sightings' crops. Call it before their rows are deleted.

        A file that cannot be written stops nothing: it is noted as owed a `scrub`.
        """
        for day, rows in groupby(self._rows(f"id {LISTED} ORDER BY 1", listed(ids)), key=lambda row: row.day):
            try:
                self.files.wipe(day, (row.intact_part for row in rows))
            except OSError:
                self._owe_scrub(day)

    def trim(self) -> None:
        """Cut each day's file after the last crop that a sighting names."""
        for day, size in self.files.sizes().items():
            used = self._end_of(day)
            if used < size or not used:
                try:
                    self.files.cut(day, used)
                except OSError:
                    self._owe_scrub(day)

    def owed_days(self) -> list[int]:
        """Return the days whose files could not be written, and still hold crops that should be gone."""
        return [day for (day,) in self._database.rows("SELECT day FROM owed_scrubs")]

    def scrub(self) -> None:
        """Zero whatever no sighting names in the files of `owed_days`. One that fails again stays owed."""
        for day in self.owed_days():
            gaps = []
            reached = 0
            for start, end in self._database.rows(_OF_DAY, day):
                gaps.append(Location(day, reached, max(start - reached, 0)))
                reached = max(reached, end)
            with suppress(OSError):
                self.files.wipe(day, gaps)
                self.files.cut(day, reached)
                self._database.change("DELETE FROM owed_scrubs WHERE day = ?", [(day,)])

    def faults(self, thorough: bool) -> Iterator[str]:
        """Yield a sentence for each file that has lost crops, or that holds some which should be gone.

        Unless `thorough`, it reads only the last crop of each day, which shows a file that is missing or cut short.
        """
        for day in self._days():
            ids = self._ids_of(day) if thorough else self._ids_of(day, "DESC LIMIT 1")
            if lost := sum(not self._is_readable(sighting) for sighting in ids):
                yield (
                    f"{self.files.path(day)} is damaged or cannot be read: {lost:,} of the {len(ids):,} crops "
                    "checked are lost. The counts stand. 'run --redo' makes a recording's crops again."
                )
        for day in self.owed_days():
            yield f"{self.files.path(day)} cannot be written, and still holds crops that should have been deleted."

    def _days(self) -> Iterator[int]:
        """Yield each day on which a sighting was stored, with one look-up for each."""
        day = -END_OF_TIME
        query = f"SELECT min(stored / {DAY}) FROM sightings WHERE stored / {DAY} > ?"
        while (day := self._database.value(query, day)) is not None:
            yield day

    def _ids_of(self, day: int, ending: str = "") -> list[SightingId]:
        query = f"SELECT id FROM sightings WHERE stored / {DAY} = ? ORDER BY crop_offset {ending}"
        return [id_ for (id_,) in self._database.rows(query, day)]

    def _is_readable(self, sighting: SightingId) -> bool:
        try:
            self.read(sighting)
        except FacestreamError:
            return False
        return True

    def _rows(self, condition: str, *values: object) -> list[_Row]:
        return list(map(_Row._make, self._database.rows(f"{_ROWS} {condition}", *values)))

    def _end_of(self, day: int) -> int:
        """The offset at which the last crop that a sighting names ends, or 0 if the day has none."""
        rows = list(self._database.rows(f"{_OF_DAY} DESC LIMIT 1", day))
        if not rows:
            return 0
        _, end = rows[0]
        return int(end)

    def _owe_scrub(self, day: int) -> None:
        self._database.change("INSERT OR IGNORE INTO owed_scrubs VALUES (?)", [(day,)])
