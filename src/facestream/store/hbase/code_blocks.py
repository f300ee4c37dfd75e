"""The codes in IndexTable, packed some hundreds to a row so that a shard loads millions in seconds.

Each code takes the next turn of its day. A run of turns is a block, and a block has a row for each bucket of sighting
ids, so that a shard can read its own buckets alone. A commit rewrites the rows to which it adds, or from which it
removes.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from math import gcd
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from facestream.records import SightingId
from facestream.store.contract import CodeBatch
from facestream.store.hbase.rows import key, numbers
from facestream.store.hbase.tables import Cells, Table, Tables

_BLOCKS = b"b"
_TURNS_A_BLOCK = 2048
_BUCKETS = 12
_ROWS_AT_ONCE = 128
_PLACE_BITS = 20


class Code(NamedTuple):
    """A sighting's code, with its `position`: the key of its day, its turn, and its place among those of that turn."""

    sighting: SightingId
    position: bytes
    space: bytes
    code: bytes

    @property
    def row(self) -> bytes:
        day, turn, _ = numbers(self.position)
        return _prefix(self.space, self.sighting % _BUCKETS) + key(day, turn // _TURNS_A_BLOCK)

    @property
    def order(self) -> int:
        """Its place within its block."""
        _, turn, place = numbers(self.position)
        return (turn % _TURNS_A_BLOCK << _PLACE_BITS) + place


def codes_in(sightings: Mapping[SightingId, Cells]) -> set[Code]:
    """Return the codes in these rows of HashTable."""
    coded = ((id_, cells) for id_, cells in sightings.items() if "code" in cells)
    return {Code(id_, cells["index"], cells["space"], cells["code"]) for id_, cells in coded}


def changed_blocks(tables: Tables, added: Iterable[Code], removed: Iterable[Code] = ()) -> dict[bytes, Cells | None]:
    """Return the rows that gain and lose these codes, with None for one that is left empty. It writes nothing."""
    gained = _by_row(added)
    lost = _by_row(removed)
    stored = tables.rows(Table.INDEX, gained.keys() | lost.keys())
    changed: dict[bytes, Cells | None] = {}
    for row in gained.keys() | lost.keys():
        named = gained[row] + lost[row]
        width = len(named[0].code)
        kept = np.frombuffer(stored[row]["codes"] if row in stored else b"", _record_type(width))
        kept = kept[~np.isin(kept["sighting"], [code.sighting for code in named])]
        new = [(code.sighting, code.order, np.frombuffer(code.code, np.uint8)) for code in gained[row]]
        packed = kept.tobytes() + np.array(new, _record_type(width)).tobytes()
        changed[row] = {"width": b"%d" % width, "codes": packed} if packed else None
    return changed


def read_blocks(tables: Tables, space: str, first_day: int, number: int, count: int) -> Iterator[CodeBatch]:
    """Yield the codes from `first_day` on, in order. They include those whose sighting, modulo `count`, is `number`."""
    common = gcd(_BUCKETS, count)
    buckets = (_bucket(tables, space, bucket, first_day) for bucket in range(number % common, _BUCKETS, common))
    for (day, _), rows in groupby(heapq.merge(*buckets, key=itemgetter(0)), key=itemgetter(0)):
        records = _records([cells for _, cells in rows])
        records = records.take(records["order"].argsort(kind="stable"))
        yield CodeBatch(day, records["sighting"], records["code"])


def pack_rows_of_format_3(tables: Tables, stamp: int) -> None:
    """Put the codes that have a row each into blocks, and delete those rows. It is safe to repeat.

    There, a code's turn is the number of its commit. `stamp` must be later than every commit's so far.
    """
    rows = tables.scan(Table.INDEX, key(-(1 << 40)), b"\xff")
    codes = (Code(numbers(cells["sighting"])[0], row, cells["space"], cells["code"]) for row, cells in rows)
    for _, block in groupby(codes, key=lambda code: code.row[-16:]):
        of_block = list(block)
        tables.write(Table.INDEX, changed_blocks(tables, of_block), stamp)
        tables.write(Table.INDEX, dict.fromkeys(code.position for code in of_block), stamp)


def _bucket(tables: Tables, space: str, bucket: int, first_day: int) -> Iterator[tuple[list[int], Cells]]:
    """Yield the day and block, and the cells, of each of a bucket's rows."""
    prefix = _prefix(space.encode(), bucket)
    for page in tables.pages(Table.INDEX, prefix + key(first_day), prefix + b"\xff", most=_ROWS_AT_ONCE):
        yield from ((numbers(row[len(prefix) :]), cells) for row, cells in page)


def _records(rows: list[Cells]) -> NDArray[np.void]:
    return np.frombuffer(b"".join(cells["codes"] for cells in rows), _record_type(int(rows[0]["width"])))


def _by_row(codes: Iterable[Code]) -> defaultdict[bytes, list[Code]]:
    by_row = defaultdict(list)
    for code in codes:
        by_row[code.row].append(code)
    return by_row


def _prefix(space: bytes, bucket: int) -> bytes:
    return _BLOCKS + space + b"/" + bytes([bucket])


def _record_type(width: int) -> np.dtype[Any]:
    return np.dtype([("sighting", "<i8"), ("order", "<u4"), ("code", np.uint8, width)])
