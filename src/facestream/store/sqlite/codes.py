"""The codes in SQLite, and the files that mirror them. Each code's row says where in its day's file it lies."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path

from facestream.records import SightingId
from facestream.store.contract import CodeBatch, in_batches
from facestream.store.sqlite.code_files import CodeFiles, Records, as_records, blank_records, sum_of
from facestream.store.sqlite.database import LISTED, Database, listed

_ROWS = "SELECT day, sighting, code FROM codes WHERE"
_OF_DAY = "live = 1 AND day = ? AND space = ?"
_RECORDS_AT_ONCE = 1 << 16


class SqliteCodes:
    """A store's codes. A new code is `put` before its commit, and read only once `publish` makes it live."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._files = CodeFiles(folder)

    def put(self, codes: Sequence[CodeBatch], space: str) -> None:
        """Store the codes of a commit that is still to be claimed, and delete the files of other spaces.

        A sighting's first code is hidden until `publish`. One that replaces a code of another space needs no hiding,
        since nothing is searched until all have one.
        """
        if codes:
            for day, old_space in self._database.rows("SELECT day, space FROM code_days WHERE space != ?", space):
                self._files.delete(day, old_space)
        self._database.change(
            "INSERT INTO codes (sighting, day, space, code) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT DO UPDATE SET space = ?3, code = ?4, slot = NULL WHERE space != ?3",
            (
                (id_, day, space, code.tobytes())
                for day, ids, batch in codes
                for id_, code in zip(ids, batch, strict=True)
            ),
        )

    def publish(self, ids: Collection[SightingId]) -> None:
        """Make these sightings' codes live, and append them to their days' files.

        Call it within a transaction. Should that fail, the same slots are written again.
        """
        query = (
            f"SELECT day, space, sighting, code FROM codes WHERE slot IS NULL AND sighting {LISTED} ORDER BY day, rowid"
        )
        for (day, space), rows in groupby(list(self._database.rows(query, listed(ids))), key=itemgetter(0, 1)):
            *_, day_ids, codes = zip(*rows, strict=True)
            records = as_records(day_ids, codes)
            first_slot = self._count(day, space)
            self._files.write(day, space, first_slot, records)
            self._database.change(
                "UPDATE codes SET live = 1, slot = ? WHERE sighting = ?", enumerate(day_ids, first_slot)
            )
            self._database.change(
                "REPLACE INTO code_days VALUES (?, ?, ?, ?)", [(day, space, first_slot + len(day_ids), len(codes[0]))]
            )
            if first_slot:
                self._add_to_sum(day, space, sum_of(records))
            else:
                self._put_sum(day, space, records)

    def remove(self, ids: Collection[SightingId]) -> None:
        """Delete these sightings' codes, and zero them in their days' files."""
        query = (
            f"SELECT day, space, slot, sighting, code FROM codes WHERE slot >= 0 AND sighting {LISTED} ORDER BY 1, 2"
        )
        for (day, space), rows in groupby(list(self._database.rows(query, listed(ids))), key=itemgetter(0, 1)):
            *_, slots, day_ids, codes = zip(*rows, strict=True)
            self._files.wipe(day, space, slots, len(codes[0]))
            self._add_to_sum(day, space, -sum_of(as_records(day_ids, codes)))
        self._database.change("DELETE FROM codes WHERE sighting = ?", zip(ids))

    def recover(self) -> None:
        """Clean up after a commit that was never claimed.

        Its new codes are deleted. Those that replaced old ones are as good as any, so they are published.
        """
        self._database.change("DELETE FROM codes WHERE live = 0")
        self.publish([id_ for (id_,) in self._database.rows("SELECT sighting FROM codes WHERE slot IS NULL")])

    def drop_empty_days(self) -> None:
        """Forget the days that have no live code left, and delete every file that no day names."""
        for day, space in list(self._database.rows("SELECT day, space FROM code_days")):
            if not self._database.value(f"SELECT 1 FROM codes WHERE {_OF_DAY} LIMIT 1", day, space):
                for table in ("code_days", "code_sums"):
                    self._database.change(f"DELETE FROM {table} WHERE day = ? AND space = ?", [(day, space)])
        self._files.delete_all_but(self._database.rows("SELECT day, space FROM code_days"))

    def since(self, first_day: int, space: str) -> Iterator[CodeBatch]:
        """Yield the codes of `space` from `first_day` on, each day's in the order of indexing.

        They come from the files. One that is missing or damaged is first made again from the database.
        """
        query = "SELECT day FROM code_days WHERE day >= ? AND space = ? ORDER BY day"
        for (day,) in list(self._database.rows(query, first_day, space)):
            records = self._read(day, space)
            if records is None:
                # This also waits for a commit that is changing the file.
                with self._database.transaction():
                    records = self._rebuilt(day, space)
            for first in range(0, len(records), _RECORDS_AT_ONCE):
                batch = records[first : first + _RECORDS_AT_ONCE]
                # Leaving out wiped records takes a copy, so it is done only where there are any.
                if not batch["sighting"].all():
                    batch = batch[batch["sighting"] != 0]
                if len(batch):
                    yield CodeBatch(day, batch["sighting"], batch["code"])

    def of(self, ids: Collection[SightingId]) -> Iterator[CodeBatch]:
        """Yield the live codes of these sightings from the database, by day."""
        # The plus keeps SQLite from choosing an index for `live`, so that it looks the sightings up.
        return in_batches(
            self._database.rows(f"{_ROWS} +live = 1 AND sighting {LISTED} ORDER BY day, slot", listed(ids))
        )

    def _count(self, day: int, space: str) -> int:
        """The number of slots in a day's file, wiped ones included."""
        return self._database.value("SELECT count FROM code_days WHERE day = ? AND space = ?", day, space) or 0

    def _read(self, day: int, space: str) -> Records | None:
        """Return a day's records from its file, or None if the file is not what the database says it is."""
        query = (
            "SELECT count, width, sum FROM code_days LEFT JOIN code_sums USING (day, space) WHERE day = ? AND space = ?"
        )
        rows = list(self._database.rows(query, day, space))
        if not rows:
            # The day has just gone.
            return blank_records(0, 0)
        count, width, expected_sum = rows[0]
        return self._files.read(day, space, count, width, expected_sum)

    def _rebuilt(self, day: int, space: str) -> Records:
        """Return a day's records, and write its file again if it is still wrong. Call it within a transaction."""
        if (records := self._read(day, space)) is not None:
            return records
        width = self._database.value("SELECT width FROM code_days WHERE day = ? AND space = ?", day, space)
        records = blank_records(self._count(day, space), width)
        rows = self._database.rows(f"SELECT slot, sighting, code FROM codes WHERE {_OF_DAY} AND slot >= 0", day, space)
        while batch := list(islice(rows, _RECORDS_AT_ONCE)):
            slots, ids, codes = zip(*batch, strict=True)
            records[list(slots)] = as_records(ids, codes)
        self._files.write(day, space, 0, records)
        self._put_sum(day, space, records)
        return records

    def _put_sum(self, day: int, space: str, records: Records) -> None:
        self._database.change("REPLACE INTO code_sums VALUES (?, ?, ?)", [(day, space, sum_of(records))])

    def _add_to_sum(self, day: int, space: str, change: int) -> None:
        update = "UPDATE code_sums SET sum = (sum + ?) & 0xffffffff WHERE day = ? AND space = ?"
        self._database.change(update, [(change, day, space)])
