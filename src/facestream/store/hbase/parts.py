"""Keeping requests small. A framed Thrift server refuses one over 2 MB, and HBase a cell over 10 MB.

A large value is cut into parts, which are further columns of its row. They are written first, and the value's own
column then says which they are. So a reader, who gets a row all at once, has the whole value or none of it.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias, TypeVar

Cells: TypeAlias = dict[str, bytes]
Item = TypeVar("Item")

LARGEST_VALUE = 900_000
"""A checkAndPut carries two."""
HAS_PARTS = "part"
"""This column marks a row that holds parts. Their columns begin with it."""

_POINTER = b"\0facestream parts\0"
_BYTES_AROUND_A_VALUE = 250


def is_large(cells: Cells | None) -> bool:
    """Whether any of the row's values must be cut into parts."""
    return max(map(len, (cells or {}).values()), default=0) > LARGEST_VALUE


def split(cells: Cells | None) -> list[Cells | None]:
    """Return the writes that make up a row, in the order to send them. None stands for its deletion."""
    if cells is None or not is_large(cells):
        return [cells]
    writes = []
    last_write = dict(cells)
    for column, value in cells.items():
        if len(value) > LARGEST_VALUE:
            # Named by content, so that they leave the value that is being replaced whole.
            digest = hashlib.blake2b(value, digest_size=16).hexdigest()
            starts = {f"{HAS_PARTS}-{digest}-{start}": start for start in range(0, len(value), LARGEST_VALUE)}
            for name, start in starts.items():
                writes.append({name: value[start : start + LARGEST_VALUE], HAS_PARTS: b""})
            last_write[column] = _POINTER + " ".join(starts).encode()
    return [*writes, last_write]


def join(cells: Cells) -> Cells:
    """Put a row together again as it was given to `split`. It is empty if its writing has not ended."""
    joined = {column: value for column, value in cells.items() if not column.startswith(HAS_PARTS)}
    for column, value in joined.items():
        if value.startswith(_POINTER):
            names = value.removeprefix(_POINTER).decode().split()
            if not cells.keys() >= set(names):
                return {}
            joined[column] = b"".join(cells[name] for name in names)
    return joined


def size_of_key(key: bytes) -> int:
    return len(key) + _BYTES_AROUND_A_VALUE


def size_of(key: bytes, cells: Cells | None) -> int:
    """Estimate the bytes that a row takes in a request, erring on the high side."""
    values = (cells or {}).values()
    return size_of_key(key) + sum(map(len, values)) + len(values) * _BYTES_AROUND_A_VALUE


def in_groups(items: Iterable[Item], size: Callable[[Item], int], most: int = LARGEST_VALUE) -> Iterator[list[Item]]:
    """Yield the items in order, in groups whose sizes add up to `most` or less.

    An item larger than `most` is a group of its own.
    """
    group: list[Item] = []
    total = 0
    for item in items:
        own = size(item)
        if group and total + own > most:
            yield group
            group = []
            total = 0
        group.append(item)
        total += own
    if group:
        yield group
