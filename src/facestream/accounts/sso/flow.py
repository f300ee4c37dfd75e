"""A login on its way to the provider and back.

All of it is in the browser's cookie. So a stranger who begins one costs no memory or disk, and any of a site's servers
can finish it. Its state, nonce and verifier are derived from the whole cookie: another cookie has other ones.
"""

import re
import secrets
from dataclasses import dataclass
from typing import Self

from facestream.accounts.sso.keys import derive
from facestream.errors import RefusedError
from facestream.times import MINUTE, Time

FLOW_LENGTH = 15 * MINUTE
_PAGE = r"/[\w%/?&=+.*~:@!$'()-]{0,1000}"
_COOKIE = re.compile(rf"(?P<began>\d{{1,19}})\.[0-9a-f]{{64}}\.(?P<page>{_PAGE}|)", re.ASCII)


class WrongStateError(RefusedError):
    def __init__(self) -> None:
        super().__init__("that login was not begun in this browser, took too long, or has been used", "sso_state")


@dataclass(frozen=True, repr=False)
class Flow:
    cookie: str
    expires: Time
    page: str
    """The console's page to come back to: what follows the `#` of its address. It may be empty."""

    @classmethod
    def begin(cls, now: Time, page: str) -> Self:
        """What cannot be a page of the console leads to its first."""
        if not re.fullmatch(_PAGE, page, re.ASCII):
            page = ""
        return cls(f"{now}.{secrets.token_hex(32)}.{page}", now + FLOW_LENGTH, page)

    @classmethod
    def resume(cls, now: Time, cookie: str, state: str) -> Self:
        """Raises WrongStateError unless `state` is that of the cookie, and the flow has not expired."""
        parts = _COOKIE.fullmatch(cookie)
        if parts is None:
            raise WrongStateError
        flow = cls(cookie, int(parts["began"]) + FLOW_LENGTH, parts["page"])
        is_current = abs(now - int(parts["began"])) < FLOW_LENGTH
        if not (is_current and state.isascii() and secrets.compare_digest(state, flow.state)):
            raise WrongStateError
        return flow

    @property
    def state(self) -> str:
        return self._derived("state")

    @property
    def nonce(self) -> str:
        return self._derived("nonce")

    @property
    def verifier(self) -> str:
        """For PKCE."""
        return self._derived("verifier")

    def _derived(self, purpose: str) -> str:
        return derive(self.cookie, purpose).decode().rstrip("=")
