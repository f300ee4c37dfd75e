"""Cutting a long list into pieces that are small enough for one read or one request."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def in_chunks(items: Sequence[Item], size: int) -> Iterator[list[Item]]:
    """Yield the items in order, `size` at a time. Python has itertools.batched only from 3.12."""
    return (list(items[first : first + size]) for first in range(0, len(items), size))


def in_weighed_chunks(
    items: Iterable[Item], weight_of: Callable[[Item], int], *, most_items: int, most_weight: int
) -> Iterator[list[Item]]:
    """Yield the items in order, in chunks that keep to both limits. An item that is too heavy comes alone."""
    chunk: list[Item] = []
    weight = 0
    for item in items:
        if chunk and (len(chunk) == most_items or weight + weight_of(item) > most_weight):
            yield chunk
            chunk = []
            weight = 0
        chunk.append(item)
        weight += weight_of(item)
    if chunk:
        yield chunk
