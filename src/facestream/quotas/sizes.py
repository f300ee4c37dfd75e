"""Amounts of storage, as people write them."""

import re
from decimal import Decimal

from pydantic import ByteSize

from facestream.errors import UsageError

# pydantic's own parser would read '1,5TB' as one byte.
_SIZE = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?(?:([kmgtp])(i?))?b?", re.IGNORECASE)


def parse_size(given: str) -> int:
    """Return the bytes of a size such as '500GB' or '1.5 TiB'. Raises UsageError if it is not one."""
    match = _SIZE.fullmatch(given.strip())
    if not match:
        raise UsageError(f"a size is a number with its unit, such as 500GB or 2TiB, not {given!r}")
    number, prefix, is_binary = match.groups()
    power = "kmgtp".index(prefix.lower()) + 1 if prefix else 0
    return int(Decimal(number) * (1024 if is_binary else 1000) ** power)


def size_text(size: int) -> str:
    """Word so many bytes in decimal units, such as '1.5 GB'."""
    return ByteSize(size).human_readable(decimal=True, separator=" ")
