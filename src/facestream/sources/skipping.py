"""Leaving undecoded the packets that no sampled frame is made from.

Those are the frames that nothing refers to, and all that lie between a sampled frame and the next fresh start.
"""

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import TypeAlias

import av

Packet: TypeAlias = "av.Packet[av.VideoStream]"

# It bounds the memory where nothing is sampled for long.
_MOST_HELD = 300
# In frames, from one to the next.
_LONGEST_STEP = 1.5


class Role(Enum):
    """What a packet's frame is to the frames after it."""

    FRESH_START = auto()
    """Neither it nor any later frame refers to an earlier one. Not every key frame is such."""
    REFERENCE = auto()
    DISPOSABLE = auto()


def needed_packets(
    packets: Iterable[Packet], is_wanted: Callable[[Packet], bool], codec: av.VideoCodecContext
) -> Iterator[Packet]:
    """Yield the wanted packets, and before each the packets that it may refer to."""
    role_of = _reader_of_roles(codec)
    held: list[Packet] = []
    latest = None
    for packet in packets:
        role = role_of(memoryview(packet)) if packet.size else Role.FRESH_START
        # Packets go missing where a file is damaged. Decoding the last ones before the gap shows that it is.
        if role is Role.FRESH_START and _follows_a_gap(packet, latest):
            yield from held
        if role is Role.FRESH_START:
            held.clear()
        if packet.pts is not None:
            latest = packet.pts if latest is None else max(latest, packet.pts)
        # An empty packet ends the stream, and makes the decoder give up what it still holds.
        if not packet.size or is_wanted(packet) or packet.is_corrupt or len(held) == _MOST_HELD:
            yield from held
            held.clear()
            yield packet
        elif role is not Role.DISPOSABLE:
            held.append(packet)


def _follows_a_gap(packet: Packet, latest: int | None) -> bool:
    if latest is None or packet.pts is None or not packet.duration:
        return False
    return packet.pts - latest > _LONGEST_STEP * packet.duration


def _reader_of_roles(codec: av.VideoCodecContext) -> Callable[[memoryview], Role]:
    if codec.codec.intra_only:
        return lambda _: Role.FRESH_START
    # In MP4 and Matroska, this record begins with 1, and says in how many bytes each unit's length is written.
    record = codec.extradata or b""
    if codec.name == "h264" and len(record) > 4 and record[0] == 1:
        return lambda packet: _role_in_h264(_unit_headers(packet, (record[4] & 3) + 1))
    if codec.name == "hevc" and len(record) > 21 and record[0] == 1:
        has_one_layer = record[21] >> 3 & 7 == 1
        return lambda packet: _role_in_hevc(_unit_headers(packet, (record[21] & 3) + 1), has_one_layer)
    return lambda _: Role.REFERENCE


def _unit_headers(packet: memoryview, length_bytes: int) -> list[int]:
    """Give the first byte of each NAL unit in a packet, or none if the units do not fill it exactly."""
    headers = []
    at = 0
    while at + length_bytes < len(packet):
        headers.append(packet[at + length_bytes])
        length = int.from_bytes(packet[at : at + length_bytes])
        if not length:
            return []
        at += length_bytes + length
    return headers if at == len(packet) else []


def _role_in_h264(headers: list[int]) -> Role:
    """By table 7-1 of H.264: type 5 is an IDR picture and 1 any other, and two bits say if anything refers to it."""
    types = {header & 31 for header in headers}
    if 5 in types and 1 not in types:
        return Role.FRESH_START
    if 1 in types and not any(header >> 5 for header in headers):
        return Role.DISPOSABLE
    return Role.REFERENCE


def _role_in_hevc(headers: list[int], has_one_layer: bool) -> Role:
    """By table 7-1 of H.265: types 19 and 20 are IDR pictures, and 32 to 34 parameters.

    Type 0 is a picture that nothing in its own temporal layer refers to.
    """
    types = {header >> 1 for header in headers if header >> 1 <= 34}
    if types & {19, 20}:
        return Role.FRESH_START
    if types == {0} and has_one_layer:
        return Role.DISPOSABLE
    return Role.REFERENCE
