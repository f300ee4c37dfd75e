"""The codes in SQLite, and the files that mirror them. Each code's row says where in its day's file it lies."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from facestream.records import SightingId
from facestream.store.code_files import CodeFiles
from facestream.store.contract import CodeBatch, in_batches
from facestream.store.database import LISTED, Database, listed

_ROWS = "SELECT day, sighting, code FROM codes WHERE"
_OF_DAY = "live = 1 AND day = ? AND space = ?"


class SqliteCodes:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._files = database, CodeFiles(folder)

    def put(self, codes: Sequence[CodeBatch], space: str) -> None:
        """A code in a new space needs no hiding, since nothing is searched until all have one."""
        for day, replaced in (
            self._database.rows("SELECT day, space FROM code_days WHERE space != ?", space) if codes else ()
        ):
            self._files.delete(day, replaced)
        self._database.change(
            "INSERT INTO codes (sighting, day, space, code) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT DO UPDATE SET space = ?3, code = ?4, slot = NULL WHERE space != ?3",
            (
                (named, day, space, code.tobytes())
                for day, ids, batch in codes
                for named, code in zip(ids, batch, strict=True)
            ),
        )

    def publish(self, ids: Collection[SightingId]) -> None:
        """Within a transaction. Should that fail, the same slots are written again."""
        query = (
            f"SELECT day, space, sighting, code FROM codes WHERE slot IS NULL AND sighting {LISTED} ORDER BY day, rowid"
        )
        for (day, space), rows in groupby(list(self._database.rows(query, listed(ids))), key=itemgetter(0, 1)):
            *_, named, codes = zip(*rows, strict=True)
            width, first = len(codes[0]), self._count(day, space)
            if not self._files.holds(day, space, first, width):
                self._rewrite(day, space, first, width)
            self._files.write(day, space, first, named, np.frombuffer(b"".join(codes), np.uint8).reshape(-1, width))
            self._database.change("UPDATE codes SET live = 1, slot = ? WHERE sighting = ?", enumerate(named, first))
            self._database.change(
                "REPLACE INTO code_days VALUES (?, ?, ?, ?)", [(day, space, first + len(named), width)]
            )

    def remove(self, ids: Collection[SightingId]) -> None:
        query = f"SELECT day, space, length(code), slot FROM codes WHERE slot >= 0 AND sighting {LISTED} ORDER BY 1, 2"
        for (day, space, width), rows in groupby(self._database.rows(query, listed(ids)), key=itemgetter(0, 1, 2)):
            self._files.wipe(day, space, map(itemgetter(3), rows), width)
        self._database.change("DELETE FROM codes WHERE sighting = ?", zip(ids))

    def recover(self) -> None:
        """After a commit that was never claimed. Its new codes go; those that replaced old ones are as good as any."""
        self._database.change("DELETE FROM codes WHERE live = 0")
        self.publish([id_ for (id_,) in self._database.rows("SELECT sighting FROM codes WHERE slot IS NULL")])

    def drop_empty_days(self) -> None:
        for day, space in list(self._database.rows("SELECT day, space FROM code_days")):
            if not self._database.value(f"SELECT 1 FROM codes WHERE {_OF_DAY} LIMIT 1", day, space):
                self._database.change("DELETE FROM code_days WHERE day = ? AND space = ?", [(day, space)])
        self._files.delete_all_but(self._database.rows("SELECT day, space FROM code_days"))

    def since(self, first_day: int, space: str) -> Iterator[CodeBatch]:
        query = "SELECT day, count, width FROM code_days WHERE day >= ? AND space = ? ORDER BY day"
        for day, count, width in list(self._database.rows(query, first_day, space)):
            rows = self._database.rows(f"{_ROWS} {_OF_DAY} ORDER BY slot", day, space)
            yield from self._files.read(day, space, count, width) or in_batches(rows)

    def of(self, ids: Collection[SightingId]) -> Iterator[CodeBatch]:
        return in_batches(
            self._database.rows(f"{_ROWS} +live = 1 AND sighting {LISTED} ORDER BY day, slot", listed(ids))
        )

    def _count(self, day: int, space: str) -> int:
        return self._database.value("SELECT count FROM code_days WHERE day = ? AND space = ?", day, space) or 0

    def _rewrite(self, day: int, space: str, count: int, width: int) -> None:
        ids, codes = np.zeros(count, np.int64), np.zeros((count, width), np.uint8)
        query = f"SELECT slot, sighting, code FROM codes WHERE {_OF_DAY} AND slot >= 0"
        for slot, named, code in self._database.rows(query, day, space):
            ids[slot], codes[slot] = named, np.frombuffer(code, np.uint8)
        self._files.write(day, space, 0, ids, codes)
