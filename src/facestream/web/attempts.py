"""Limits on guessing passwords."""

import math
import threading

from facestream.accounts.accounts import Account, check_password, password_version
from facestream.errors import FacestreamError
from facestream.session.session import Session
from facestream.times import MINUTE, Time

_PERIOD = 15 * MINUTE
_FOR_AN_ACCOUNT = 5
_FROM_AN_ADDRESS = 20
# Each hash takes 64 MB.
_HASHES_AT_ONCE = 2


class TooManyAttemptsError(FacestreamError):
    """An account or an address has had too many wrong passwords. It may try again in `minutes`."""

    def __init__(self, wait: Time, *, of_address: bool) -> None:
        self.minutes = math.ceil(wait / MINUTE)
        advice = f"try again in {self.minutes} min"
        if of_address:
            cause = "too many wrong passwords from this address, which a new password does not unlock"
            super().__init__(f"{cause}; {advice}", "address_locked")
        else:
            super().__init__(f"too many wrong passwords; {advice}", "too_many_attempts")


class Attempts:
    """Checks passwords, and remembers the recent failures of each account and address in memory."""

    def __init__(self) -> None:
        self._failures: dict[str, list[Time]] = {}
        self._lock = threading.Lock()
        self._hashing = threading.Semaphore(_HASHES_AT_ONCE)

    def check(self, session: Session, name: str, password: str, address: str) -> Account | None:
        """Return the account if the password is right, and else None.

        Raises TooManyAttemptsError, without checking, if the account or the address has failed too often of late. An
        attempt counts as failed until it succeeds, so that many at once gain nothing.
        """
        # By the password's version, so that setting a new one lets its owner in again.
        account_key = password_version(session, name)
        now = session.clock()
        limits = {account_key: _FOR_AN_ACCOUNT, address: _FROM_AN_ADDRESS}
        with self._lock:
            recent = {key: [time for time in times if now - time < _PERIOD] for key, times in self._failures.items()}
            self._failures = {key: times for key, times in recent.items() if times}
            # A key that is at its limit is free again when its oldest failure is forgotten.
            locked_since = {key: recent[key][0] for key, limit in limits.items() if len(recent.get(key, ())) >= limit}
            if locked_since:
                wait = max(locked_since.values()) + _PERIOD - now
                raise TooManyAttemptsError(wait, of_address=address in locked_since)
            for key in limits:
                self._failures.setdefault(key, []).append(now)
        with self._hashing:
            account = check_password(session, name, password)
        if account:
            with self._lock:
                # The account starts afresh, but the address is forgiven only this attempt.
                self._failures.pop(account_key, None)
                self._failures[address] = [time for time in self._failures.get(address, ()) if time != now]
        return account
