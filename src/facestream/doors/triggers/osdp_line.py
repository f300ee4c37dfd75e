"""The serial line to an OSDP panel, which lets a card's number out only while its opening is in time.

libosdp sends its last reply again whenever the panel asks, however late that is, and calls a card read delivered once
it is written. So the replies are watched here on their way out.
"""

import select
import termios
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import osdp
import serial

from facestream.doors.triggers.contract import seconds_left
from facestream.settings.triggers import OsdpTrigger

_NAK = 0x41
_CARD_DATA = 0x50
_HAS_SECURITY_BLOCK = 0x08
_HEADER_BYTES = 5
_BITS_A_BYTE = 10
_WRITE_TIMEOUT_SECONDS = 0.1


@dataclass
class CardRead:
    """One opening, on its way to the panel."""

    event: osdp.events.CardRead
    deadline: float
    sent_as: int | None = None
    """The sequence number of the reply that carried it."""
    is_confirmed: bool = False


class _Reply(NamedTuple):
    sequence: int
    code: int


def _read_header(packet: bytes) -> _Reply:
    """Neither field is encrypted by the secure channel."""
    packet = packet.removeprefix(b"\xff")
    control = packet[_HEADER_BYTES - 1]
    security_bytes = packet[_HEADER_BYTES] if control & _HAS_SECURITY_BLOCK else 0
    return _Reply(control & 3, packet[_HEADER_BYTES + security_bytes])


class Line(osdp.Channel):
    """Raises OSError if the port cannot be opened. A later failure is kept in `fault`, since C calls the methods."""

    def __init__(self, settings: OsdpTrigger) -> None:
        self._port = serial.Serial(
            str(settings.port), settings.baud, timeout=0, write_timeout=_WRITE_TIMEOUT_SECONDS, exclusive=True
        )
        self.fault: OSError | None = None
        self.card: CardRead | None = None
        """The only one that may go out."""
        self.may_repeat_card = False
        """Whether the last reply was a card, which the panel may ask for again."""
        self.last_reply: float | None = None
        """By time.monotonic()."""

    def wait_for_bytes(self, seconds: float) -> None:
        select.select([self._port], [], [], seconds)

    def read(self, max_bytes: int) -> bytes:
        try:
            return bytes(self._port.read(max_bytes))
        except OSError as error:
            self.fault = error
            return b""

    def write(self, buf: bytes) -> int:
        reply = _read_header(buf)
        card = self.card
        was_card = self.may_repeat_card
        self.last_reply = time.monotonic()
        self.may_repeat_card = reply.code == _CARD_DATA
        if reply.code == _CARD_DATA:
            if card is None or seconds_left(card.deadline) <= len(buf) * _BITS_A_BYTE / self._port.baudrate:
                # To the panel, this is a reply that was lost.
                return len(buf)
            card.sent_as = reply.sequence
        elif was_card and card and card.sent_as is not None and reply.code != _NAK:
            # A panel goes on to the next of 1, 2 and 3 only when it has the last reply.
            card.is_confirmed = reply.sequence == card.sent_as % 3 + 1
        try:
            self._port.write(buf)
        except OSError as error:
            self.fault = error
        return len(buf)

    def flush(self) -> None:
        # A port that is gone is found by the next read.
        with suppress(termios.error):
            self._port.reset_input_buffer()

    def close(self) -> None:
        with suppress(termios.error):
            self._port.reset_output_buffer()
        self._port.close()
