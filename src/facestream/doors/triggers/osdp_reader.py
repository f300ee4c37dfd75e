"""Opening a door as an OSDP reader, which reports a card's number. The site's own panel then decides."""

import errno
import os
import termios
import threading
import time
from contextlib import closing

import osdp

from facestream.doors.triggers.card_formats import card_bits
from facestream.doors.triggers.contract import Opening, TriggerError, refuse_if_late, seconds_left
from facestream.doors.triggers.osdp_line import CardRead, Line
from facestream.settings.triggers import OsdpTrigger

_SECONDS_BETWEEN_TRIES = 1
_LONGEST_IDLE_SECONDS = 0.02
# As in the standard.
_OFFLINE_AFTER_SECONDS = 8
# Panels flash a reader's light and sound its buzzer, and some take a refusal for a fault.
_CAPABILITIES = osdp.PDCapabilities(
    [
        (osdp.Capability.CardDataFormat, 1, 0),
        (osdp.Capability.LEDControl, 1, 1),
        (osdp.Capability.AudibleControl, 1, 1),
    ]
)


class OsdpReader:
    def __init__(self, settings: OsdpTrigger) -> None:
        self._settings = settings
        self._changed = threading.Condition()
        self._one_opening = threading.Lock()
        self._card: CardRead | None = None
        self._port_failure: TriggerError | None = None
        self._closing = threading.Event()
        self.problem: TriggerError | None = _not_polled()
        # libosdp would write to standard error at every poll that fails. `problem` tells of those.
        osdp.set_log_handler(lambda *_: None)
        self._thread = threading.Thread(target=self._stay_connected, name="door-osdp", daemon=True)
        self._thread.start()

    def open(self, opening: Opening, deadline: float) -> None:
        card = CardRead(self._event_for(opening), deadline)
        refuse_if_late(deadline)
        if not self._one_opening.acquire(timeout=seconds_left(deadline)):
            raise TriggerError("an earlier opening took until the deadline, so nothing was sent", "trigger_late")
        try:
            with self._changed:
                self._card = card
                self._changed.wait_for(lambda: card.is_confirmed or self._port_failure, seconds_left(deadline))
        finally:
            with self._changed:
                self._card = None
            self._one_opening.release()
        if card.sent_as is None:
            problem = self.problem or TriggerError("the panel did not poll in time", "trigger_unreachable")
            raise TriggerError(str(problem), problem.code)
        if not card.is_confirmed:
            raise TriggerError("the card was sent, but the panel did not go on polling in time", "trigger_unconfirmed")

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _event_for(self, opening: Opening) -> osdp.events.CardRead:
        number = self._settings.manual_card if opening.by_hand else opening.card
        if number is None:
            lack = "the door's settings have no manual_card" if opening.by_hand else "the entry has no card number"
            raise TriggerError(lack, "no_card")
        bits = card_bits(number, self._settings)
        size = (len(bits) + 7) // 8
        kind = osdp.CardFormat.Wiegand if self._settings.format.startswith("wiegand") else osdp.CardFormat.Unspecified
        return osdp.events.CardRead(format=kind, data=int(bits.ljust(8 * size, "0"), 2).to_bytes(size), bits=len(bits))

    def _stay_connected(self) -> None:
        try:
            while not self._closing.is_set():
                try:
                    with closing(Line(self._settings)) as line:
                        self._port_failure = None
                        self._answer_panel(line)
                except (OSError, ValueError, termios.error) as error:
                    self._fail(f"cannot use the serial port {self._settings.port}: {_cause_of(error)}")
                    self._closing.wait(_SECONDS_BETWEEN_TRIES)
        finally:
            self._fail("the trigger is closed")

    def _fail(self, message: str) -> None:
        with self._changed:
            self.problem = self._port_failure = TriggerError(message, "trigger_unreachable")
            self._changed.notify_all()

    def _answer_panel(self, line: Line) -> None:
        """Drive libosdp from here and not by its own thread, so that no card ever waits in its queue."""
        device = self._new_device(line)
        secured_at = None
        while not self._closing.is_set():
            line.wait_for_bytes(_LONGEST_IDLE_SECONDS)
            with self._changed:
                self._refresh(device, line)
                if line.fault:
                    raise line.fault
                if self._is_trusted(device):
                    secured_at = line.last_reply
                self.problem = _problem_with(line.last_reply, secured_at)
                if self._card and self._card.is_confirmed:
                    self._changed.notify_all()

    def _refresh(self, device: osdp.PeripheralDevice, line: Line) -> None:
        """Answer one command, if one has come. If it is a poll, the card that is waiting is the answer."""
        card = self._card
        line.card = card if card and card.sent_as is not None else None
        if card and card.sent_as is None and not line.may_repeat_card and self._is_trusted(device):
            line.card = card
            device.submit_event(card.event)
        device.ctx.refresh()
        device.flush_events()
        # libosdp also keeps every command, for callers who have no handler.
        while device.get_command(timeout=-1):
            pass

    def _is_trusted(self, device: osdp.PeripheralDevice) -> bool:
        return device.is_sc_active() or not self._settings.secure

    def _new_device(self, line: Line) -> osdp.PeripheralDevice:
        key = self._settings.key
        info = osdp.PDInfo(
            address=self._settings.reader,
            channel=line,
            scbk=bytes.fromhex(key.get_secret_value()) if key else None,
            flags=[osdp.LibFlag.EnforceSecure] if key else [],
            baud_rate=self._settings.baud,
        )
        return osdp.PeripheralDevice(info, _CAPABILITIES, osdp.LogLevel.Emergency, _answer_command)


def _answer_command(command: osdp.Command) -> osdp.Command | None:
    match command:
        case osdp.commands.Status(type=osdp.StatusReportType.Local):
            # Not tampered with, and no loss of power.
            return osdp.commands.Status(type=command.type, report=bytes(2))
        case osdp.commands.LED() | osdp.commands.Buzzer() | osdp.commands.TDSet():
            return None
    # A new key, address or speed among them: it would be forgotten at the next start.
    raise osdp.NakError(osdp.NakCode.Record)


def _problem_with(last_reply: float | None, secured_at: float | None) -> TriggerError | None:
    """Judge by when the panel was last answered at all, and last answered on a channel that may carry a card."""
    # A panel that fails to set up the secure channel can wait minutes to try again, so its silence says nothing new.
    if last_reply is not None and last_reply != secured_at:
        return TriggerError("the panel has set up no secure channel; check that it has the same key", "trigger_login")
    if last_reply is None or time.monotonic() - last_reply > _OFFLINE_AFTER_SECONDS:
        return _not_polled()
    return None


def _not_polled() -> TriggerError:
    return TriggerError("no panel polls this reader; check the wiring, baud and reader", "trigger_unreachable")


def _cause_of(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if number == errno.EWOULDBLOCK:
        return "another door or program has it"
    return os.strerror(number) if number else "it is unplugged, or is no serial port"
