"""The calls that open 2N's, Hikvision's and Dahua's devices. Each can report a failure in the body of a 200.

No message quotes a body, which can repeat a password.
"""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from facestream.doors.triggers.contract import TriggerError

# A wrong kind of login, no login, and an account without the right.
_2N_LOGIN_ERRORS = (8, 9, 10)
_HIKVISION_STATUS = re.compile(rb'(?:<statusCode>|"statusCode"\s*:)\s*(\d{1,9})')
_HIKVISION_DONE = (0, 1)


class Device(NamedTuple):
    method: str
    path: str
    """With {number} for the door or switch."""
    check: Callable[[bytes], None]
    """Raises TriggerError unless a successful answer's body says that the door opened."""
    body: str = ""
    headers: tuple[tuple[str, str], ...] = ()


def _check_2n(body: bytes) -> None:
    try:
        answer = json.loads(body)
    except (ValueError, RecursionError):
        raise _not_understood("2N") from None
    match answer:
        case {"success": True}:
            return
        case {"error": {"code": int(code)}} if code in _2N_LOGIN_ERRORS:
            raise TriggerError(f"the device refused the login or its rights (2N's error {code})", "trigger_login")
        case {"error": {"code": int(code)}}:
            raise TriggerError(f"the device refused to open (2N's error {code})", "trigger_refused")
        case {"success": False}:
            raise TriggerError("the device refused to open", "trigger_refused")
    raise _not_understood("2N")


def _check_hikvision(body: bytes) -> None:
    found = _HIKVISION_STATUS.search(body)
    if not found:
        raise _not_understood("Hikvision")
    if int(found[1]) not in _HIKVISION_DONE:
        raise TriggerError(f"the device refused to open (Hikvision's status {int(found[1])})", "trigger_refused")


def _check_dahua(body: bytes) -> None:
    word = body.strip().lower()
    if word.startswith(b"error"):
        raise TriggerError("the device refused to open", "trigger_refused")
    if word != b"ok":
        raise _not_understood("Dahua")


def _not_understood(maker: str) -> TriggerError:
    return TriggerError(f"the call was sent, but the answer is not that of a {maker} device", "trigger_unconfirmed")


DEVICES = {
    "2n": Device("GET", "/api/switch/ctrl?switch={number}&action=trigger", _check_2n),
    "hikvision": Device(
        "PUT",
        "/ISAPI/AccessControl/RemoteControl/door/{number}",
        _check_hikvision,
        body="<RemoteControlDoor><cmd>open</cmd></RemoteControlDoor>",
        headers=(("Content-Type", "application/xml"),),
    ),
    "dahua": Device("GET", "/cgi-bin/accessControl.cgi?action=openDoor&channel={number}", _check_dahua),
}
