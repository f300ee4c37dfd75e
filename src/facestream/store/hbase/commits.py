"""Atomic commits from single-row writes.

A commit's changes are staged in rows of its own. One checkAndPut on the head row then claims its number, and names
those rows. Applying it copies the changes into place, all with the commit's timestamp: anyone can finish it, and a
stale writer who applies it late overwrites nothing newer.
"""

import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import groupby

from pydantic import BaseModel, ConfigDict

from facestream.errors import ServiceError
from facestream.store.contract import StaleWriterError
from facestream.store.hbase.rows import Address
from facestream.store.hbase.segments import Location, Segments
from facestream.store.hbase.tables import Cells, Table, Tables
from facestream.store.journal import Entry

_HEAD, _APPLIED, _STAGED, _OWED = b"head", b"applied", b"staged/", b"owed/"
_CHANGES_A_ROW = 500
# A row is in place before any row that points to it.
_WRITING_ORDER = (Table.HASH, Table.INDEX, Table.TIMES, Table.ORDER, Table.DOCUMENTS, Table.JOURNAL)


class Head(BaseModel):
    entry: Entry = Entry(number=0)
    staging: str = ""
    stamp: int = 0
    people: int = 0
    swept: int = 0
    """Nothing stored before this is left. The sweep starts here, rather than scan all its own tombstones."""


class _Stage(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    changes: list[tuple[Table, bytes, Cells | None]] = []
    wipes: list[Location] = []
    segments: list[str] = []


@dataclass
class _Staging:
    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    stages: dict[bytes, _Stage] = field(default_factory=dict)


class Commits:
    def __init__(self, tables: Tables, segments: Segments) -> None:
        self._tables, self._segments = tables, segments
        self._staging = _Staging()
        self._claimed: tuple[Head, _Staging] | None = None

    def head(self) -> tuple[Head, bytes | None]:
        saved = self._tables.row(Table.JOURNAL, _HEAD).get("head")
        return Head.model_validate_json(saved) if saved else Head(), saved

    def position(self) -> int:
        return int(self._tables.row(Table.JOURNAL, _APPLIED).get("number", 0))

    def leftovers(self) -> dict[bytes, _Stage]:
        return self._read_stages(_STAGED)

    def has_leftovers(self) -> bool:
        return any(self._tables.pages(Table.JOURNAL, _STAGED, _STAGED + b"\xff", first=1))

    def owes_wipes(self) -> bool:
        return any(self._tables.pages(Table.JOURNAL, _OWED, _OWED + b"\xff", first=1))

    def retry_wipes(self) -> None:
        self._unstage([key for key, stage in self._read_stages(_OWED).items() if not self._wipe(stage.wipes)])

    def announce(self, segments: list[str]) -> None:
        """Begin a commit. Its files are named before they are written, so that none is ever lost track of."""
        self._staging = _Staging()
        if segments:
            self._stage([_Stage(segments=segments)])

    def claim(
        self,
        after: tuple[Head, bytes | None],
        head: Head,
        changes: Mapping[Address, Cells | None],
        wipes: list[Location],
    ) -> None:
        listed = [(table, key, cells) for (table, key), cells in changes.items()]
        parts = [_Stage(changes=listed[n : n + _CHANGES_A_ROW]) for n in range(0, len(listed), _CHANGES_A_ROW)]
        self._stage([*parts, _Stage(wipes=wipes)])
        staging, self._staging = self._staging, _Staging()
        stamp = max(time.time_ns() // 1_000_000, after[0].stamp + 1)
        head = head.model_copy(update={"staging": staging.name, "stamp": stamp})
        if not self._tables.swap(Table.JOURNAL, _HEAD, "head", after[1], head.model_dump_json().encode()):
            self.discard(staging.stages)
            raise StaleWriterError
        self._claimed = head, staging

    def finish(self) -> None:
        """Apply the last commit, if any of it is still staged."""
        claimed, self._claimed = self._claimed, None
        head = claimed[0] if claimed else self.head()[0]
        stages = claimed[1].stages if claimed else self._read_stages(_STAGED + f"{head.staging}/".encode())
        if stages and (claimed or self.position() < head.entry.number):
            self._apply(head, stages.values())
        self._unstage(stages)

    def discard(self, stages: Mapping[bytes, _Stage]) -> None:
        """Delete what commits that were never claimed left behind."""
        for stage in stages.values():
            for segment in stage.segments:
                self._segments.delete(segment)
        self._unstage(stages)

    def _apply(self, head: Head, stages: Iterable[_Stage]) -> None:
        changes: dict[Table, dict[bytes, Cells | None]] = defaultdict(dict)
        wipes = []
        for stage in stages:
            wipes += stage.wipes
            for table, key, cells in stage.changes:
                changes[table][key] = cells
        if left := self._wipe(wipes):
            # One file that HDFS cannot read must not stop the count.
            owed = {"stage": _Stage(wipes=left).model_dump_json().encode()}
            changes[Table.JOURNAL][_OWED + head.staging.encode()] = owed
        for table in _WRITING_ORDER:
            # Others write documents too, by the server's clock.
            self._tables.write(table, changes[table], None if table is Table.DOCUMENTS else head.stamp)
        self._tables.write(Table.JOURNAL, {_APPLIED: {"number": b"%d" % head.entry.number}}, head.stamp)

    def _wipe(self, wipes: list[Location]) -> list[Location]:
        """Returns those that failed."""
        left: list[Location] = []
        for segment, grouped in groupby(sorted(wipes), key=lambda location: location.segment):
            within = list(grouped)
            try:
                self._segments.wipe(segment, within)
            except ServiceError:
                left += within
        return left

    def _stage(self, stages: list[_Stage]) -> None:
        first = len(self._staging.stages)
        rows = {_STAGED + f"{self._staging.name}/{n:06}".encode(): stage for n, stage in enumerate(stages, first)}
        self._tables.write(Table.JOURNAL, {key: {"stage": s.model_dump_json().encode()} for key, s in rows.items()})
        self._staging.stages |= rows

    def _unstage(self, keys: Iterable[bytes]) -> None:
        self._tables.write(Table.JOURNAL, dict.fromkeys(keys))

    def _read_stages(self, prefix: bytes) -> dict[bytes, _Stage]:
        rows = self._tables.scan(Table.JOURNAL, prefix, prefix + b"\xff")
        return {key: _Stage.model_validate_json(cells["stage"]) for key, cells in rows}
