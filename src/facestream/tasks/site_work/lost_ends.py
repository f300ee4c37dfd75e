"""Telling from a file's headers that it has lost its end, however little of it.

FFmpeg reads such a file without complaint, and comparing lengths in time misses the last second.
"""

from collections.abc import Callable
from pathlib import Path

from facestream.sources.reading.files import open_file, status_of

_MATROSKA = b"\x1a\x45\xdf\xa3"
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide", b"sidx", b"styp", b"uuid")
_LONGEST_HEADER = 16


def has_lost_its_end(path: Path) -> bool:
    """Whether an MP4, Matroska or AVI file is shorter than its outermost parts say. Other formats do not say."""
    size = status_of(path).st_size
    with open_file(path) as file:
        length_of = _reader_for(file.read(_LONGEST_HEADER))
        end = 0
        while end < size:
            file.seek(end)
            length = length_of(file.read(_LONGEST_HEADER))
            if not length:
                return False
            end += length
    return end > size


def _reader_for(start: bytes) -> Callable[[bytes], int]:
    """Each takes a part's header, and gives its whole length, or 0 if it is no such part or its length is open."""
    if start.startswith(_MATROSKA):
        return _matroska_length
    return _riff_length if start.startswith(b"RIFF") else _mp4_length


def _matroska_length(header: bytes) -> int:
    if len(header) < 5 or not header.startswith((_MATROSKA, _MATROSKA_SEGMENT)):
        return 0
    # The leading zeros say how many bytes the number has. All ones mean that it was not known.
    width = 9 - header[4].bit_length()
    all_ones = (1 << 7 * width) - 1
    content = int.from_bytes(header[4 : 4 + width]) & all_ones
    return 0 if content == all_ones else 4 + width + content


def _riff_length(header: bytes) -> int:
    content = int.from_bytes(header[4:8], "little")
    return 8 + content if header.startswith(b"RIFF") and content not in (0, 0xFFFFFFFF) else 0


def _mp4_length(header: bytes) -> int:
    if header[4:8] not in _MP4_BOXES:
        return 0
    length = int.from_bytes(header[:4])
    # A box of over 4 GB has its length after its name.
    return int.from_bytes(header[8:]) if length == 1 else length
