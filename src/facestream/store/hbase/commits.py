"""Atomic commits from single-row writes.

A commit's changes are staged in rows of its own. One checkAndPut on the head row then claims its number, and names
those rows. Applying it copies the changes into place, all with the commit's timestamps: anyone can finish it, and a
stale writer who applies it late overwrites nothing newer.
"""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict

from facestream.records import SightingId
from facestream.store.contract import StaleWriterError
from facestream.store.hbase.background import Background
from facestream.store.hbase.parts import LARGEST_VALUE, in_groups, size_of
from facestream.store.hbase.rows import Address, sighting_key
from facestream.store.hbase.segments import Location, Segments
from facestream.store.hbase.tables import Cells, Table, Tables
from facestream.store.journal import Commit

_HEAD = b"head"
_APPLIED = b"applied"
_STAGED = b"staged/"
_OWED = b"owed/"
# A row is in place before any row that points to it.
_WRITING_ORDER = (Table.HASH, Table.INDEX, Table.TIMES, Table.ORDER, Table.DOCUMENTS, Table.JOURNAL)
# HBase serves each request on one thread, so more rows than this are written sooner in several at once.
_ROWS_WORTH_SHARING = 200


class Head(BaseModel):
    """The journal's head row, which says what the last claimed commit is and where its changes are staged."""

    entry: Commit = Commit(number=0)
    """The last commit, under the name by which it is stored."""
    abridged: bool = False
    """The commit was too large for a checkAndPut. Only its number is here, and another row holds all of it."""
    staging: str = ""
    stamp: int = 0
    document_stamp: int | None = None
    """Others write documents too, by HBase's clock. `stamp` can be ahead of that, where an earlier release left it."""
    people: int = 0
    oldest: int = 0
    """Nothing stored before this is left. The sweep starts here, rather than scan all its own tombstones."""
    turns: dict[int, int] = {}
    """For each day of storing, the turn that its next code takes."""


class _Stage(BaseModel):
    """One staged row of a commit: some of its row changes, its crops to wipe, or the files that it writes."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    number: int | None = None
    """The only one that its commit can claim. Earlier releases did not say."""
    changes: list[tuple[Table, bytes, Cells | None]] = []
    wipes: list[Location] = []
    segments: list[str] = []
    sightings: list[SightingId] = []
    """Those whose crops are in `segments`."""


@dataclass
class _Staging:
    """The rows that one attempt at a commit has staged, under a name that no other attempt has."""

    name: str = field(default_factory=lambda: uuid.uuid4().hex)
    stages: dict[bytes, _Stage] = field(default_factory=dict)


class _AlreadyAppliedError(Exception):
    """Somebody else has finished the commit."""


class Commits:
    """The steps of a commit, in order: `announce`, `head_before`, `claim` and `finish`.

    A new writer begins with `take_over`. The other methods clear up after commits that failed.
    """

    def __init__(self, tables: Tables, segments: Segments) -> None:
        self._tables = tables
        self._segments = segments
        self._writers = Background(tables)
        self._staging = _Staging()
        self._claimed: tuple[Head, _Staging] | None = None
        self._next_number: int | None = None

    def close(self) -> None:
        self._writers.close()

    def head(self) -> tuple[Head, bytes | None]:
        """Return the head, and its stored bytes, which a claim must find unchanged. A new store has no such bytes."""
        saved = self._tables.row(Table.JOURNAL, _HEAD).get("head")
        return Head.model_validate_json(saved) if saved else Head(), saved

    def position(self) -> int:
        """Return the number of the last commit that is wholly applied."""
        return _position(self._tables)

    def leftovers(self) -> dict[bytes, _Stage]:
        """Return every staged row by its key, whichever writer staged it."""
        return self._read_stages(_STAGED)

    def has_leftovers(self) -> bool:
        return any(self._tables.pages(Table.JOURNAL, _STAGED, _STAGED + b"\xff", first=1, unfinished=True))

    def owes_wipes(self) -> bool:
        """Whether some crops could not be wiped when their commit was applied, and still wait for it."""
        return any(self._tables.pages(Table.JOURNAL, _OWED, _OWED + b"\xff", first=1))

    def retry_wipes(self) -> None:
        """Try the wipes that are owed again, and forget a commit's once they have all succeeded."""
        owed = self._read_stages(_OWED)
        done = []
        for key, stage in owed.items():
            if stage.wipes:
                left = self._segments.wipe(stage.wipes)
                if not left:
                    done.append(key)
        if done:
            head, _ = self.head()
            self._tables.write(Table.JOURNAL, dict.fromkeys(done), head.stamp)

    def announce(self, segments: list[str], sightings: list[SightingId]) -> None:
        """Begin a commit. Its files are named before they are written, so that none is ever lost track of."""
        self._staging = _Staging()
        # First, so that whoever sees the names can still stop the files from being written.
        for segment in segments:
            self._segments.reserve(segment)
        if segments:
            self._stage([_Stage(segments=segments, sightings=sightings)])

    def head_before(self, number: int) -> tuple[Head, bytes | None]:
        """Return the head that commit `number` is to follow, as `head` does.

        Raises StaleWriterError if another writer has committed since this one took over.
        """
        head, saved = self.head()
        if not (head.entry.number == self.position() == number - 1 and self._next_number in (None, number)):
            raise self._give_up()
        return head, saved

    def claim(
        self,
        after: tuple[Head, bytes | None],
        head: Head,
        changes: Mapping[Address, Cells | None],
        wipes: list[Location],
    ) -> None:
        """Stage a commit's changes, and make `head` the journal's head in place of `after`, from `head_before`.

        From then on the commit is durable, though not yet applied. Raises StaleWriterError if the head has moved.
        """
        previous, previous_bytes = after
        listed = [(table, key, cells) for (table, key), cells in changes.items()]
        # Base64 makes them a third larger.
        groups = in_groups(listed, lambda change: size_of(*change[1:]), LARGEST_VALUE // 2)
        self._stage([*(_Stage(changes=group) for group in groups), _Stage(wipes=wipes)])
        now = self._tables.next_stamp()
        stamps = {"stamp": max(now, previous.stamp + 1), "document_stamp": now}
        head = head.model_copy(update={"staging": self._staging.name, **stamps})
        if not self._tables.swap(Table.JOURNAL, _HEAD, "head", previous_bytes, head.model_dump_json().encode()):
            raise self._give_up()
        self._claimed = head, self._staging
        self._staging = _Staging()
        self._next_number = head.entry.number + 1

    def finish(self) -> None:
        """Apply the commit that was just claimed here."""
        if self._claimed:
            head, staging = self._claimed
            self._claimed = None
            self._finish(head, staging.stages)

    def take_over(self) -> Head:
        """Apply the last commit, if any of it is still staged, and go on from there."""
        head, _ = self.head()
        self._claimed = None
        self._finish(head, self._read_stages(_STAGED + f"{head.staging}/".encode()))
        self._next_number = head.entry.number + 1
        return head

    def discard(self, stages: Mapping[bytes, _Stage]) -> None:
        """Delete what is left of commits that are applied, or that can no longer be claimed.

        The head names only the last commit, so it is the records that tell whether a file is in use.
        """
        for stage in stages.values():
            stored = self._tables.rows(Table.HASH, list(map(sighting_key, stage.sightings)), ["crop"])
            in_use = {Location(*json.loads(cells["crop"])).segment for cells in stored.values()}
            for segment in set(stage.segments) - in_use:
                self._segments.discard(segment)
        self._unstage(stages)

    def discard_overtaken(self) -> None:
        """Discard what is staged for numbers that have been applied.

        A stale writer can stage a commit long after its successor has taken over, and then die.
        """
        position = self.position()
        self.discard(
            {key: stage for key, stage in self.leftovers().items() if stage.number and stage.number <= position}
        )

    def _give_up(self) -> StaleWriterError:
        """Discard what this attempt has staged, and return the error to raise.

        The claim may even have succeeded, if its reply was lost and another writer has committed since.
        """
        stages = self._staging.stages
        self._staging = _Staging()
        self.discard(stages)
        return StaleWriterError()

    def _finish(self, head: Head, stages: Mapping[bytes, _Stage]) -> None:
        if stages:
            with suppress(_AlreadyAppliedError):
                self._apply(head, stages.values())
            self._unstage(stages)

    def _apply(self, head: Head, stages: Iterable[_Stage]) -> None:
        """Wipe a commit's crops, copy its changes into place, and then record it as applied."""

        def require_unapplied(tables: Tables = self._tables) -> None:
            """Stop if the commit is applied: a later deletion hides a late write only until HBase compacts it away."""
            if _position(tables) >= head.entry.number:
                raise _AlreadyAppliedError

        changes: dict[Table, dict[bytes, Cells | None]] = defaultdict(dict)
        wipes = []
        for stage in stages:
            wipes += stage.wipes
            for table, key, cells in stage.changes:
                changes[table][key] = cells
        if left := self._segments.wipe(wipes):
            # One file that HDFS cannot read must not stop the count.
            owed = {"stage": _Stage(wipes=left).model_dump_json().encode()}
            changes[Table.JOURNAL][_OWED + head.staging.encode()] = owed
        for table in _WRITING_ORDER:
            stamp = head.document_stamp if table is Table.DOCUMENTS else head.stamp
            writer = self._writers if len(changes[table]) >= _ROWS_WORTH_SHARING else self._tables
            writer.write(table, changes[table], stamp, require_unapplied)
        applied = {_APPLIED: {"number": b"%d" % head.entry.number}}
        self._tables.write(Table.JOURNAL, applied, head.stamp, require_unapplied)

    def _stage(self, stages: list[_Stage]) -> None:
        """Write these as the next rows of the present attempt."""
        rows = {}
        for place, stage in enumerate(stages, len(self._staging.stages)):
            key = _STAGED + f"{self._staging.name}/{place:06}".encode()
            rows[key] = stage.model_copy(update={"number": self._next_number})
        cells = {key: {"stage": stage.model_dump_json().encode()} for key, stage in rows.items()}
        self._tables.write(Table.JOURNAL, cells)
        self._staging.stages |= rows

    def _unstage(self, keys: Iterable[bytes]) -> None:
        self._tables.write(Table.JOURNAL, dict.fromkeys(keys))

    def _read_stages(self, prefix: bytes) -> dict[bytes, _Stage]:
        """Read the stages under a prefix. One that is only partly written comes back empty, to be deleted."""
        pages = self._tables.pages(Table.JOURNAL, prefix, prefix + b"\xff", unfinished=True)
        return {key: _Stage.model_validate_json(cells.get("stage", b"{}")) for page in pages for key, cells in page}


def _position(tables: Tables) -> int:
    return int(tables.row(Table.JOURNAL, _APPLIED).get("number", 0))
