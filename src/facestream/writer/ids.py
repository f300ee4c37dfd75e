"""Ids that mean nothing, yet come out the same whenever the same input is counted."""

import hashlib

from facestream.records import Face, PersonId, SightingId, Slice

# No i, l, o or u, which are misread. The leading letter keeps spreadsheets from seeing a number.
_DIGITS = "0123456789abcdefghjkmnpqrstvwxyz"


def sighting_id(slice_: Slice, face: Face) -> SightingId:
    """Derive a sighting's id from where and when its face was seen. It has 63 bits, to fit a signed integer."""
    return _digest(slice_.source, slice_.camera, face.start, *face.first_box, *face.box) >> 1


def person_id(founder: SightingId, people_founded: int) -> PersonId:
    """Derive a person's id, "p" and 12 characters, from their founding sighting and the number of people founded."""
    number = _digest(founder, people_founded)
    return "p" + "".join(_DIGITS[number >> shift & 31] for shift in range(0, 60, 5))


def _digest(*parts: str | int) -> int:
    return int.from_bytes(hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=8).digest())
