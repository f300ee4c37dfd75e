"""Trying a camera's password seldom enough that its account is not locked, as many are by 5 failures in 30 minutes."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from facestream.errors import UnreadableError

REFUSED = "it refused the login"
REFUSED_PAUSE_SECONDS = 15 * 60
_MOST_REFUSALS = 3
_REMEMBERED_SECONDS = 30 * 60
_TRUSTED_SECONDS = 10


class LoginRefusedError(UnreadableError):
    """A device has refused a login, for this camera or too often for its others."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "camera_login")


class Login:
    """One name and password on one device. A recorder's cameras share theirs, and so its count of failures."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._refusals: list[float] = []
        self._cause = ""
        self._trusted_until = 0.0

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Wrap the opening of a stream, which sends the password once and raises LoginRefusedError if it is wrong.

        Raises that too, without running the block, if the device has lately refused too often.
        """
        with ExitStack() as turn:
            # One camera at a time, unless the login has just worked.
            turn.enter_context(self._turn)
            now = time.monotonic()
            self._refusals = [moment for moment in self._refusals if now - moment < _REMEMBERED_SECONDS]
            if len(self._refusals) >= _MOST_REFUSALS:
                raise LoginRefusedError(self._cause)
            if now < self._trusted_until:
                turn.close()
            try:
                yield
            except LoginRefusedError as error:
                self._cause = str(error)
                self._refusals.append(time.monotonic())
                raise
            self._refusals.clear()
            self._trusted_until = time.monotonic() + _TRUSTED_SECONDS


_logins: dict[str, Login] = {}


def login_at(address: str) -> Login:
    """Return the Login that every address with this name, password, host and port shares."""
    login_and_host = re.split("[/?]", address)[2]
    return _logins.setdefault(login_and_host, Login())
