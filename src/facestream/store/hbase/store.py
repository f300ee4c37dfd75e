"""The store's contract on HBase and HDFS."""

import json
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import groupby
from typing import Any

from facestream.cluster_settings import ClusterSettings
from facestream.errors import ServiceError
from facestream.records import Sighting, SightingId
from facestream.settings import Settings
from facestream.store.contract import ENTRIES_AT_ONCE, FORMAT_VERSION, CodeBatch, StaleWriterError, check_format
from facestream.store.hbase import rows
from facestream.store.hbase.changes import Evidence, changes_for, document_cells, entry_key
from facestream.store.hbase.commits import Commits, Head
from facestream.store.hbase.leases import try_lease
from facestream.store.hbase.reads import HBaseReads, document_key
from facestream.store.hbase.segments import Location, Segments, new_segment
from facestream.store.hbase.tables import BACKSTOP, Table, Tables
from facestream.store.journal import Entry
from facestream.times import DAY, HOUR, Clock, Time, wall_clock


class HBaseStore(HBaseReads):
    def __init__(self, settings: Settings, cluster: ClusterSettings, horizon: Clock, *, create: bool) -> None:
        self.tables = Tables(cluster.hbase, settings.site)
        self._segments = Segments(cluster.hdfs, settings.site)
        self._commits = Commits(self.tables, self._segments)
        self._horizon, self._evidence = horizon, Evidence({}, {})
        retention = round(settings.retention_days * DAY)
        try:
            self.tables.prepare(retention, create=create)
            # Otherwise the retention is the one that the store remembers, which has been checked.
            if settings.given("retention_days") or self.document("site", "format") is None:
                self.tables.refuse_short_ttl(retention)
            self.summary_gap = self._pin_format(settings)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.tables.close()

    def horizon(self) -> Time:
        return self._horizon()

    def writer_role(self) -> AbstractContextManager[bool]:
        return try_lease(self.tables, "writer")

    def counter_role(self) -> AbstractContextManager[bool]:
        return try_lease(self.tables, "counter")

    def put_evidence(self, sightings: Sequence[tuple[Sighting, bytes]], codes: Sequence[CodeBatch], space: str) -> None:
        """Features and codes are staged with the entry's other changes, just before its claim."""
        self._evidence, files = Evidence({}, {}), dict[str, bytearray]()
        for day, within in groupby(sightings, key=lambda pair: pair[0].stored // DAY):
            content = files[segment := new_segment(day)] = bytearray()
            for sighting, crop in within:
                location = json.dumps(Location(segment, len(content), len(crop))).encode()
                self._evidence.sightings[sighting.id] = rows.sighting_cells(sighting) | {"crop": location}
                content += crop
        for day, ids, batch in codes:
            self._evidence.codes |= {
                int(id_): (day, space, code.tobytes()) for id_, code in zip(ids, batch, strict=True)
            }
        self._commits.announce(list(files))
        for segment, content in files.items():
            self._segments.write(segment, bytes(content))

    def append(self, entry: Entry) -> None:
        self._append(entry, people=None)

    def apply(self, entry: Entry) -> None:
        self._commits.finish()

    def tidy(self) -> None:
        with suppress(ServiceError):
            self._segments.drop_days_before(self.horizon() // DAY)
        self._commits.retry_wipes()

    def owes_deletions(self) -> bool:
        return self._commits.owes_wipes()

    def expired(self, limit: int) -> list[Sighting]:
        return self.expired_since(self._commits.head()[0].swept, limit)

    def last_entry(self) -> Entry | None:
        head, saved = self._commits.head()
        return head.entry if saved else None

    def position(self) -> int:
        return self._commits.position()

    def entries_after(self, number: int) -> list[Entry]:
        pages = self.tables.pages(Table.JOURNAL, entry_key(number + 1), entry_key(1 << 62), first=ENTRIES_AT_ONCE)
        return [Entry.model_validate_json(cells["entry"]) for _, cells in next(pages, [])]

    def needs_recovery(self) -> bool:
        return self._commits.has_leftovers()

    def recover(self) -> None:
        self._commits.finish()
        head, _ = self._commits.head()
        leftovers = self._commits.leftovers()
        # After so long unswept, HBase's TTL has deleted people behind the count's back.
        outlived = head.people and wall_clock() - head.stamp * 1000 > BACKSTOP
        if leftovers or outlived:
            # Whoever staged these may be alive. Taking the next number first stops them from claiming it.
            self._commits.announce([])
            people = (
                sum(1 for _ in self.tables.scan(Table.ORDER, rows.BY_RANK, rows.BY_RANK + b"\xff"))
                if outlived
                else None
            )
            self._append(Entry(number=head.entry.number + 1, state=head.entry.state), people)
            self._commits.finish()
            self._commits.discard(leftovers)

    def count_people(self) -> int:
        return self._commits.head()[0].people

    def crop(self, sighting: SightingId) -> bytes | None:
        cells = self.cells([sighting], "crop", "time").get(sighting)
        if cells is None or json.loads(cells["time"])[2] <= self.horizon():
            return None
        return self._segments.read(Location(*json.loads(cells["crop"])))

    def put_documents(self, bodies: Mapping[tuple[str, str], Any]) -> None:
        self.tables.write(Table.DOCUMENTS, {document_key(*name): document_cells(body) for name, body in bodies.items()})

    def _append(self, entry: Entry, people: int | None) -> None:
        evidence, self._evidence = self._evidence, Evidence({}, {})
        head, saved = self._commits.head()
        if not head.entry.number == self.position() == entry.number - 1:
            raise StaleWriterError
        changes = changes_for(entry, evidence, self)
        people = max(head.people + changes.people_gained, 0) if people is None else people
        # The hour allows for someone erased at the very moment of expiring, out of the sweep's order.
        horizon = self.horizon()
        swept = max([head.swept, *(stored - HOUR for stored in changes.removed_stored if stored <= horizon)])
        self._commits.claim((head, saved), Head(entry=entry, people=people, swept=swept), changes.rows, changes.wipes)

    def _pin_format(self, settings: Settings) -> Time:
        """Returns the summaries' gap."""
        pinned = self.document("site", "format")
        if pinned is None:
            pinned = {"version": FORMAT_VERSION, "summary_gap": settings.visit_gap}
            self.put_document("site", "format", pinned)
        check_format(settings.place, pinned["version"])
        return int(pinned["summary_gap"])
