"""Cutting a long list into pieces that are small enough for one read or one request."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def in_chunks(items: Sequence[Item], size: int) -> Iterator[list[Item]]:
    """Yield the items in order, `size` at a time. Python has itertools.batched only from 3.12."""
    return (list(items[first : first + size]) for first in range(0, len(items), size))
