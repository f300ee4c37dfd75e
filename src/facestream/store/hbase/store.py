"""The store's contract on HBase and HDFS."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from itertools import groupby
from typing import Any

from facestream.errors import ServiceError
from facestream.records import Sighting, SightingId
from facestream.settings import Settings
from facestream.settings.cluster import ClusterSettings
from facestream.store.contract import (
    COMMITS_AT_ONCE,
    FORMAT_VERSION,
    JOURNAL_LENGTH,
    BeingRemovedError,
    CodeBatch,
    check_format,
)
from facestream.store.hbase import documents, rows
from facestream.store.hbase.background import Background
from facestream.store.hbase.changes import Evidence, changes_for, commit_key, whole_commit_key
from facestream.store.hbase.code_blocks import pack_rows_of_format_3
from facestream.store.hbase.commits import Commits, Head
from facestream.store.hbase.leases import try_lease
from facestream.store.hbase.parts import is_large
from facestream.store.hbase.presence import announced
from facestream.store.hbase.reads import HBaseReads
from facestream.store.hbase.segments import Location, Segments, new_segment
from facestream.store.hbase.tables import BACKSTOP, Table, Tables
from facestream.store.journal import Commit
from facestream.store.receipts import KnownReceipts
from facestream.times import DAY, Clock, Time

FORMAT = ("site", "format")
"""The document that pins the format."""
BEING_REMOVED = ("site", "being removed")
"""With this document, the store no longer opens."""

# Thrift cannot tell a table's size. A sighting's rows take about 2 kB, and its crop 5 kB.
_ROWS_FOR_EACH_BYTE_OF_CROPS = 0.4


class HBaseStore(HBaseReads):
    def __init__(self, settings: Settings, cluster: ClusterSettings, horizon: Clock, *, create: bool) -> None:
        self.tables = Tables(cluster.hbase, settings.site)
        self._segments = Segments(cluster.hdfs, settings.site)
        self._commits = Commits(self.tables, self._segments)
        self._background = Background(self.tables)
        self._receipts = KnownReceipts(self.receipts)
        self._receipts_as_of = 0
        self._horizon = horizon
        self._evidence = Evidence()
        retention = round(settings.retention_days * DAY)
        try:
            self.tables.prepare(retention, create=create)
            if self.document(*BEING_REMOVED):
                raise BeingRemovedError(settings.site)
            # Otherwise the retention is the one that the store remembers, which has been checked.
            if settings.given("retention_days") or self.document(*FORMAT) is None:
                self.check_retention(retention)
            self.summary_gap = self._pin_format(settings)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._background.close()
        self._commits.close()
        self.tables.close()

    def format_version(self) -> int:
        return int(self.document(*FORMAT)["version"])

    def upgrade_layout(self) -> None:
        self.put_document(*FORMAT, self.document(*FORMAT) | {"version": FORMAT_VERSION})

    def rewrite_journal(self, change: Callable[[dict[str, Any]], Commit]) -> None:
        head = self._commits.take_over()
        # A row that is written earlier than its commit's stamp would stay hidden behind the old one.
        stamp = max(self.tables.next_stamp(), head.stamp + 1)
        whole_key = whole_commit_key(head.entry.number)
        if head.abridged and not self.tables.row(Table.JOURNAL, whole_key):
            # Format 3 kept it in the row that is about to be cut down to a summary.
            self.tables.write(Table.JOURNAL, {whole_key: self.tables.row(Table.JOURNAL, commit_key(head.entry.number))})
        for page in self.tables.pages(Table.JOURNAL, commit_key(0), commit_key(1 << 62)):
            self._write_summaries({row: change(json.loads(cells["entry"])) for row, cells in page}, stamp)
        pack_rows_of_format_3(self.tables, stamp)
        self.recover()

    def check_retention(self, retention: Time) -> None:
        self.tables.refuse_short_ttl(retention)

    def writer_role(self) -> AbstractContextManager[bool]:
        return try_lease(self.tables, "writer")

    def counter_role(self) -> AbstractContextManager[bool]:
        return try_lease(self.tables, "counter")

    def job_counter_role(self) -> AbstractContextManager[bool]:
        return try_lease(self.tables, "job counter")

    def announced(self) -> AbstractContextManager[None]:
        return announced(self.tables)

    def put_evidence(self, sightings: Sequence[tuple[Sighting, bytes]], codes: Sequence[CodeBatch], space: str) -> None:
        """This only announces the crops' files. `append` writes them, and stages the rest, before its claim."""
        self._evidence = Evidence()
        files = self._evidence.files
        of_model = {"model": self.model.encode()} if self.model else {}
        for day, within in groupby(sightings, key=lambda pair: pair[0].stored // DAY):
            content = files[segment := new_segment(day)] = bytearray()
            for sighting, crop in within:
                location = json.dumps(Location(segment, len(content), len(crop))).encode()
                self._evidence.sightings[sighting.id] = rows.sighting_cells(sighting) | of_model | {"crop": location}
                content += crop
        for day, ids, batch in codes:
            self._evidence.codes |= {
                int(id_): (day, space, code.tobytes()) for id_, code in zip(ids, batch, strict=True)
            }
        self._commits.announce(list(files), list(self._evidence.sightings))

    def append(self, commit: Commit) -> None:
        self._append(commit, people=None)

    def apply(self, commit: Commit) -> None:
        self._commits.finish()

    def tidy(self) -> None:
        with suppress(ServiceError):
            self._segments.drop_days_before(self.horizon() // DAY)
            self._commits.discard_overtaken()
        self._commits.retry_wipes()
        documents.drop_abandoned_uploads(self.tables)

    def purge(self) -> bool:
        self._commits.retry_wipes()
        return not self.owes_deletions()

    def owes_deletions(self) -> bool:
        return self._commits.owes_wipes()

    def expired(self, limit: int) -> list[Sighting]:
        return self.expired_since(self._commits.head()[0].oldest, limit)

    def last_commit(self) -> Commit | None:
        head, saved = self._commits.head()
        return self._whole_commit(head) if saved else None

    def position(self) -> int:
        return self._commits.position()

    def commits_after(self, number: int, limit: int = COMMITS_AT_ONCE) -> list[Commit]:
        # From the very beginning, a scan would pass the tombstone of every summary that has gone.
        first = number + 1 if number else max(self.position() - JOURNAL_LENGTH, 0)
        pages = self.tables.pages(Table.JOURNAL, commit_key(first), commit_key(1 << 62), first=limit)
        return [Commit.model_validate_json(cells["entry"]) for _, cells in next(pages, [])]

    def forget_commits(self, numbers: Collection[int]) -> None:
        self.tables.write(Table.JOURNAL, dict.fromkeys(map(commit_key, numbers)), self._after_every_commit())

    def replace_summaries(self, commits: Collection[Commit]) -> None:
        self._write_summaries({commit_key(commit.number): commit for commit in commits}, self._after_every_commit())

    def needs_recovery(self) -> bool:
        return self._commits.has_leftovers()

    def recover(self) -> None:
        # What a commit that failed here had brought must not go into another.
        self._evidence = Evidence()
        head = self._commits.take_over()
        leftovers = self._commits.leftovers()
        # After so long unswept, HBase's TTL has deleted people behind the count's back.
        outlived = head.people and (self.tables.next_stamp() - head.stamp) * 1000 > BACKSTOP
        if leftovers or outlived:
            # Whoever staged these may be alive. Taking the next number first stops them from claiming it.
            self._commits.announce([], [])
            people = (
                sum(1 for _ in self.tables.scan(Table.ORDER, rows.BY_RANK, rows.BY_RANK + b"\xff"))
                if outlived
                else None
            )
            last = self._whole_commit(head)
            self._append(Commit(number=head.entry.number + 1, at=last.at, state=last.state), people)
            self._commits.finish()
            self._commits.discard(leftovers)

    def size(self) -> int:
        return round(self._segments.size() * (1 + _ROWS_FOR_EACH_BYTE_OF_CROPS))

    def count_people(self) -> int:
        return self._commits.head()[0].people

    def crop(self, sighting: SightingId) -> bytes | None:
        return self.crops([sighting]).get(sighting)

    def crops(self, sightings: Collection[SightingId]) -> dict[SightingId, bytes]:
        horizon = self.horizon()
        found = {}
        for id_, cells in self.cells(sightings, "crop", "time").items():
            is_retained = json.loads(cells["time"])[2] > horizon
            if is_retained and (crop := self._segments.read(Location(*json.loads(cells["crop"])))):
                found[id_] = crop
        return found

    def put_documents(self, bodies: Mapping[tuple[str, str], Any]) -> None:
        documents.put_documents(self.tables, bodies)

    def swap_document(self, kind: str, key: str, expected: Any, body: Any) -> bool:
        return documents.swap_document(self.tables, kind, key, expected, body)

    def _append(self, commit: Commit, people: int | None) -> None:
        evidence = self._evidence
        self._evidence = Evidence()
        last, saved = self._commits.head_before(commit.number)
        with ThreadPoolExecutor(1) as thread:
            # HDFS takes the crops while HBase is read.
            writing = thread.submit(self._write_files, evidence)
            changes = changes_for(commit, evidence, self, self._receipts_at(last), last.turns)
        writing.result()
        people = max(last.people + changes.people_gained, 0) if people is None else people
        # It goes by the records, not the clock, and falls when a clock that was ahead is put right.
        oldest = (self.oldest_stored(last.oldest) or last.oldest) if commit.removed else last.oldest
        public = commit.model_copy(update={"private": {}, "templates": {}, "staging": None})
        oldest = min([oldest, *changes.stored])
        turns = {day: turn for day, turn in changes.turns.items() if day >= oldest // DAY}
        head = Head(entry=public, people=people, oldest=oldest, turns=turns)
        if last.abridged:
            changes.rows[Table.JOURNAL, whole_commit_key(last.entry.number)] = None
        if is_large(whole := {"entry": commit.without_private().encode()}):
            changes.rows[Table.JOURNAL, whole_commit_key(commit.number)] = whole
            head = head.model_copy(update={"entry": Commit(number=commit.number), "abridged": True})
        self._commits.claim((last, saved), head, changes.rows, changes.wipes)
        self._note_receipts(commit)

    def _after_every_commit(self) -> int:
        return max(self.tables.next_stamp(), self._commits.head()[0].stamp + 1)

    def _write_summaries(self, by_row: Mapping[bytes, Commit], stamp: int) -> None:
        summaries = {row: {"entry": commit.summary().encode()} for row, commit in by_row.items()}
        self.tables.write(Table.JOURNAL, summaries, stamp)
        # Whatever is older in these rows is a part of a large commit as it was.
        self.tables.write(Table.JOURNAL, dict.fromkeys(summaries), stamp - 1)

    def _write_files(self, evidence: Evidence) -> None:
        for segment, content in evidence.files.items():
            self._segments.write(segment, bytes(content))

    def _receipts_at(self, head: Head) -> KnownReceipts:
        """What is known of the receipts is void if anybody else has committed since."""
        if self._receipts_as_of != head.entry.number:
            self._receipts = KnownReceipts(self.receipts)
            self._receipts_as_of = head.entry.number
        return self._receipts

    def _note_receipts(self, commit: Commit) -> None:
        """Keep the known receipts in step with a commit that has been claimed here."""
        for receipt in commit.receipts:
            self._receipts.add(receipt)
        self._receipts.forget(commit.withdrawn)
        self._receipts.trim()
        self._receipts_as_of = commit.number

    def _whole_commit(self, head: Head) -> Commit:
        """Until an abridged commit is applied, only its number is known."""
        cells = self.tables.row(Table.JOURNAL, whole_commit_key(head.entry.number)) if head.abridged else {}
        return Commit.model_validate_json(cells["entry"]) if cells else head.entry

    def _pin_format(self, settings: Settings) -> Time:
        """Returns the summaries' gap."""
        pinned = self.document(*FORMAT)
        if pinned is None:
            pinned = {"version": FORMAT_VERSION, "summary_gap": settings.visit_gap}
            self.put_document(*FORMAT, pinned)
        check_format(settings.place, pinned["version"])
        return int(pinned["summary_gap"])
