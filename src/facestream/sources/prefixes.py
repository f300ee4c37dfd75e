"""Digests of a video's first packets, which stay the same as its file grows."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass

from facestream.records import Fingerprint

DIGEST_BYTES = 8
_TRAIL_DIGITS = 8
# Three bytes are four letters of base64, so a shorter video's marks begin the text of a longer one's.
_MARK_BYTES = 3
# A short video has a mark for each packet. A long one has fewer, as they are kept for ever.
_ALL_MARKED = 512
_MARKED_EVERY = 32


def marked_lengths(packets: int) -> list[int]:
    """The numbers of packets at which a video of that many has marks."""
    return [*range(1, min(_ALL_MARKED, packets + 1)), *range(_ALL_MARKED, packets + 1, _MARKED_EVERY)]


@dataclass(frozen=True, slots=True)
class Opening:
    """Enough of a video's digests to know a shorter copy of it, in about 13 kB for an hour."""

    packets: int
    trail: tuple[str, ...]
    """The digests of its first 1, 2, 4, 8... packets."""
    marks: str


@dataclass(frozen=True, slots=True)
class Prefixes:
    """The digests of a video's first packet, of its first two, and so on, end to end.

    The last packet may be half written, so it has none.
    """

    digests: bytes = b""
    title: str = ""
    """A video under another title is another edition, so its opening begins differently."""

    @property
    def packets(self) -> int:
        """The number of packets that have a digest."""
        return len(self.digests) // DIGEST_BYTES

    @staticmethod
    def shortened(fingerprint: Fingerprint) -> str:
        """Cut a fingerprint's digest to the length that `digest` gives, so that the two can be compared."""
        return fingerprint.digest[: 2 * DIGEST_BYTES]

    def digest(self, packets: int) -> str:
        """The digest of the first `packets` packets, in hexadecimal."""
        return self._bytes(packets).hex()

    def has(self, fingerprint: Fingerprint | None) -> bool:
        """Whether the video begins with the packets of that fingerprint."""
        if fingerprint is None or not 0 < fingerprint.packets <= self.packets:
            return False
        return self.digest(fingerprint.packets) == self.shortened(fingerprint)

    def opening(self) -> Opening:
        """Pick out the digests that are kept as the video's Opening. It must have at least one whole packet."""
        edition = hashlib.sha256(self.title.encode(errors="replace")).hexdigest()[:_TRAIL_DIGITS]
        first, *rest = (self.digest(1 << power)[:_TRAIL_DIGITS] for power in range(self.packets.bit_length()))
        marks = b"".join(self._bytes(packets)[:_MARK_BYTES] for packets in marked_lengths(self.packets))
        return Opening(self.packets, (edition + first, *rest), edition + b64encode(marks).decode())

    def _bytes(self, packets: int) -> bytes:
        return self.digests[(packets - 1) * DIGEST_BYTES : packets * DIGEST_BYTES]
