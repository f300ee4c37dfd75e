"""The store for one machine: records in SQLite, crops beside them."""

import json
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from facestream.errors import DiskFullError
from facestream.records import Sighting
from facestream.saving import size_of_files
from facestream.store.contract import (
    COMMITS_AT_ONCE,
    JOURNAL_LENGTH,
    CodeBatch,
    StaleWriterError,
)
from facestream.store.journal import Commit, Receipt, Settling
from facestream.store.sqlite.codes import SqliteCodes
from facestream.store.sqlite.crops import SqliteCrops
from facestream.store.sqlite.database import LISTED, Database, listed
from facestream.store.sqlite.locks import try_lock
from facestream.store.sqlite.people import SqlitePeople
from facestream.store.sqlite.read_ahead import ReadAhead
from facestream.store.sqlite.reads import BOX, COLUMNS, RETAINED, TOUCHING, SqliteReads
from facestream.store.sqlite.remnants import wipe_remnants
from facestream.times import Clock, Spans, Time

DATABASE_NAME = "records.sqlite"
# It is made after the database, so it tells a store that has lost its records from one that is just beginning.
_CROPS = "crops"
_CODES = "codes"
_LEAST_FREE = 64 << 20


def holds_store(folder: Path) -> bool:
    return (folder / DATABASE_NAME).exists() or (folder / _CROPS).exists()


class SqliteStore(SqliteReads):
    def __init__(self, folder: Path, horizon: Clock, visit_gap: Time) -> None:
        self._folder = folder
        self._horizon = horizon
        self._database = Database(folder / DATABASE_NAME, is_new=not (folder / _CROPS).exists())
        self._crops = SqliteCrops(self._database, folder / _CROPS)
        self._codes = SqliteCodes(self._database, folder / _CODES)
        self._people = SqlitePeople(self._database, visit_gap)
        self.summary_gap = self._people.gap
        self._read_ahead = ReadAhead(folder / DATABASE_NAME)
        self._log_holds_removed = False

    def close(self) -> None:
        self._read_ahead.close()
        self._database.close()

    def format_version(self) -> int:
        return self._database.format_version()

    def upgrade_layout(self) -> None:
        self._database.upgrade()

    def rewrite_journal(self, change: Callable[[dict[str, Any]], Commit]) -> None:
        number = 0
        query = "SELECT number, entry FROM commits WHERE number > ? ORDER BY number LIMIT ?"
        while page := list(self._database.rows(query, number, COMMITS_AT_ONCE)):
            self.replace_summaries([change(json.loads(saved)) for _, saved in page])
            number = page[-1][0]
        self.recover()

    def writer_role(self) -> AbstractContextManager[bool]:
        return try_lock(self._folder / "writer.lock")

    def counter_role(self) -> AbstractContextManager[bool]:
        return try_lock(self._folder / "run.lock")

    def job_counter_role(self) -> AbstractContextManager[bool]:
        return try_lock(self._folder / "job.lock")

    def put_evidence(self, sightings: Sequence[tuple[Sighting, bytes]], codes: Sequence[CodeBatch], space: str) -> None:
        if sightings:
            self._require_room()
        rows = []
        for (s, _), crop in zip(sightings, self._crops.put(sightings), strict=True):
            boxes = [BOX.pack(*box) for box in (s.box, s.first_box, s.last_box)]
            feature = s.feature.astype("<f4").tobytes()
            rows.append(
                (s.id, s.source, s.camera, s.start, s.end, *boxes, s.quality, s.stored, feature, self.model, *crop)
            )
        columns = f"{COLUMNS}, feature, model, crop_offset, crop_length, crop_check"
        with self._database.transaction():
            self._database.change(f"INSERT OR IGNORE INTO sightings ({columns}) VALUES (?{', ?' * 14})", rows)
            self._codes.put(codes, space)

    def append(self, commit: Commit) -> None:
        claim = (
            "INSERT INTO commits (number, entry) SELECT ?1, ?2 "
            "WHERE ?1 = (SELECT ifnull(max(number), 0) + 1 FROM commits)"
        )
        with self._database.transaction():
            if not self._database.change(claim, [(commit.number, commit.summary())]):
                raise StaleWriterError
            self._keep_as_last(commit.model_dump_json())

    def apply(self, commit: Commit) -> None:
        change = self._database.change
        self._crops.wipe(commit.removed)
        with self._database.transaction():
            self._apply_to_sightings(commit)
            self._apply_to_staged_features(commit)
            change("DELETE FROM receipts WHERE source = ?", zip(commit.withdrawn))
            for receipt in commit.receipts:
                self._add_receipt(receipt)
            self._put_documents(commit.bodies)
            if commit.private or commit.templates or commit.staging:
                self._keep_as_last(commit.without_private())
            change("UPDATE commits SET applied = 1 WHERE number = ?", [(commit.number,)])
            change("DELETE FROM commits WHERE number <= ?", [(commit.number - JOURNAL_LENGTH,)])
        if commit.removed:
            self._crops.trim()
        if commit.removed or commit.refitted:
            self._codes.drop_empty_days()
        self._log_holds_removed |= bool(commit.removed or commit.deletes_private)
        self._flush_log()

    def last_commit(self) -> Commit | None:
        saved = self._database.value("SELECT entry FROM last_commit")
        return Commit.model_validate_json(saved) if saved else None

    def position(self) -> int:
        return self._database.value("SELECT number FROM commits WHERE applied ORDER BY number DESC LIMIT 1") or 0

    def commits_after(self, number: int, limit: int = COMMITS_AT_ONCE) -> list[Commit]:
        query = "SELECT entry FROM commits WHERE applied AND number > ? ORDER BY number LIMIT ?"
        return [Commit.model_validate_json(saved) for (saved,) in self._database.rows(query, number, limit)]

    def forget_commits(self, numbers: Collection[int]) -> None:
        self._database.change(f"DELETE FROM commits WHERE number {LISTED}", [(listed(numbers),)])
        self._log_holds_removed = True

    def replace_summaries(self, commits: Collection[Commit]) -> None:
        summaries = [(commit.summary(), commit.number) for commit in commits]
        with self._database.transaction():
            self._database.change("UPDATE commits SET entry = ? WHERE number = ?", summaries)

    def needs_recovery(self) -> bool:
        unapplied = "SELECT 1 FROM commits WHERE NOT applied"
        unlinked = "SELECT 1 FROM sightings WHERE person IS NULL"
        return bool(self._database.value(f"SELECT EXISTS ({unapplied}) OR EXISTS ({unlinked})"))

    def recover(self) -> None:
        last = self.last_commit()
        if last and last.number > self.position():
            self.apply(last)
        self._crops.wipe([id_ for (id_,) in self._database.rows("SELECT id FROM sightings WHERE person IS NULL")])
        with self._database.transaction():
            self._database.change("DELETE FROM sightings WHERE person IS NULL")
            self._codes.recover()
        self._crops.trim()
        self._codes.drop_empty_days()
        self._log_holds_removed = not self._database.flush_log()

    def tidy(self) -> None:
        self._crops.scrub()
        self._flush_log()

    def owes_deletions(self) -> bool:
        return bool(self._crops.owed_days())

    def faults(self, *, thorough: bool = True) -> list[str]:
        return [*self._database.faults(thorough), *self._crops.faults(thorough)]

    def size(self) -> int:
        return self._database.size() + sum(size_of_files(self._folder / name) for name in (_CROPS, _CODES))

    def copy_to(self, folder: Path) -> bool:
        """False if a sighting was deleted here meanwhile, before its time: its crop in the copy cannot be trusted."""
        folder.mkdir(mode=0o700)
        self._database.copy_to(folder / DATABASE_NAME)
        self._crops.files.copy_to(folder / _CROPS)
        # First, since a commit wipes its crops before it deletes their rows.
        last = self.last_commit()
        horizon = self.horizon()
        with self._database.beside(folder / DATABASE_NAME):
            overtaken = (
                f"SELECT 1 FROM other.sightings AS copied WHERE {RETAINED} AND (id {LISTED} OR NOT EXISTS (SELECT 1 "
                "FROM main.sightings WHERE id = copied.id AND stored = copied.stored AND crop_offset = "
                "copied.crop_offset)) LIMIT 1"
            )
            return not self._database.value(overtaken, horizon, listed(last.removed if last else ()))

    def wipe_remnants(self) -> None:
        wipe_remnants(self._folder / DATABASE_NAME)
        self._log_holds_removed = True

    def purge(self) -> bool:
        self._log_holds_removed = True
        self._flush_log()
        return not self._log_holds_removed and not self.owes_deletions()

    def put_documents(self, bodies: Mapping[tuple[str, str], Any]) -> None:
        with self._database.transaction():
            self._put_documents(bodies)

    def swap_document(self, kind: str, key: str, expected: Any, body: Any) -> bool:
        with self._database.transaction():
            if self.document(kind, key) != expected:
                return False
            self._put_documents({(kind, key): body})
        return True

    def _keep_as_last(self, commit: str) -> None:
        self._database.change("INSERT OR REPLACE INTO last_commit VALUES (1, ?)", [(commit,)])

    def _flush_log(self) -> None:
        if self._log_holds_removed:
            self._log_holds_removed = not self._database.flush_log()

    def _put_documents(self, bodies: Mapping[tuple[str, str], Any]) -> None:
        deleted = (address for address, body in bodies.items() if body is None)
        written = ((*address, json.dumps(body)) for address, body in bodies.items() if body is not None)
        self._database.change("DELETE FROM documents WHERE kind = ? AND key = ?", deleted)
        self._database.change("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", written)

    def _apply_to_sightings(self, commit: Commit) -> None:
        change = self._database.change
        named = listed([*commit.links, *commit.extensions, *commit.removed])
        owners = self._database.rows(f"SELECT person FROM sightings WHERE +person NOT NULL AND id {LISTED}", named)
        with self._people.changing({person for (person,) in owners} | {link.person for link in commit.links.values()}):
            change(
                "UPDATE sightings SET person = ?, reason = ?, score = ?, threshold = ? WHERE id = ?",
                ((*link, sighting) for sighting, link in commit.links.items()),
            )
            change(
                "UPDATE sightings SET end = ?, last_box = ? WHERE id = ?",
                ((end, BOX.pack(*box), sighting) for sighting, (end, box) in commit.extensions.items()),
            )
            change("UPDATE sightings SET indexed = 1 WHERE id = ?", zip(commit.indexed))
            self._codes.publish([*commit.indexed, *commit.recoded])
            change("DELETE FROM sightings WHERE id = ?", zip(commit.removed))
            self._codes.remove(commit.removed)
        change("DELETE FROM templates WHERE sighting = ?", zip(commit.removed))
        change(
            "INSERT INTO templates VALUES (?1, ?2, ?3, ?4, ?5) "
            "ON CONFLICT DO UPDATE SET person = ?2, space = ?3, oldest = ?4, vector = ?5",
            ((sighting, *template) for sighting, template in commit.templates.items()),
        )

    def _apply_to_staged_features(self, commit: Commit) -> None:
        if commit.staging:
            model, features = commit.staging
            self._database.change(
                "INSERT OR REPLACE INTO staged_features SELECT id, ?2, ?3 FROM sightings WHERE id = ?1",
                ((sighting, model, feature) for sighting, feature in features.items()),
            )
        if commit.settling:
            self._settle(commit.settling)
        self._database.change("DELETE FROM staged_features WHERE sighting = ?", zip(commit.removed))

    def _settle(self, settling: Settling) -> None:
        """Each row that takes its staged feature moves to the table's end, so that the old pages are freed and zeroed.

        One whose crop has no checksum stays, since that crop is judged by the order of the rows.
        """
        self._database.change(
            "UPDATE sightings SET feature = staged.feature, model = staged.model, "
            "rowid = iif(crop_check IS NULL, sightings.rowid, (SELECT max(rowid) + 1 FROM sightings)) "
            "FROM staged_features AS staged WHERE id = ?1 AND staged.sighting = ?1 AND staged.model = ?2",
            ((sighting, settling.model) for sighting in settling.sightings),
        )
        self._database.change("DELETE FROM staged_features WHERE sighting = ?", zip(settling.sightings))

    def _require_room(self) -> None:
        """Stopping short of the last byte leaves room to read the counts, which is logged, and to erase."""
        total, _, free = shutil.disk_usage(self._folder)
        if free < min(_LEAST_FREE, total // 8):
            raise DiskFullError(self._folder)

    def _add_receipt(self, receipt: Receipt) -> None:
        """Receipts are kept for ever, so those that touch are joined."""
        joined = Spans([receipt[1:], *self._database.rows(f"SELECT start, end {TOUCHING}", *receipt)])
        self._database.change(f"DELETE {TOUCHING}", [receipt])
        self._database.change("INSERT INTO receipts VALUES (?, ?, ?)", [(receipt.source, *joined.spans[0])])
