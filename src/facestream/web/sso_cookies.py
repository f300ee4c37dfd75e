"""What a browser remembers for single sign-on, besides its login."""

import re

from starlette.requests import Request
from starlette.responses import Response

from facestream.accounts.sso.flow import FLOW_LENGTH, Flow
from facestream.times import DAY, MINUTE, SECOND, Clock, Time

_USE_REMEMBERED = 365 * DAY
_MARGIN = MINUTE


class SsoCookies:
    def __init__(self, login_cookie: str, console_url: str, clock: Clock) -> None:
        self.is_https = console_url.startswith("https:")
        self._clock = clock
        # With the prefix, a site on a sister host cannot plant a flow of its own. No site's name has a dot.
        prefix = "__Host-" if self.is_https else ""
        self._flow = f"{prefix}{login_cookie}.flow"
        self._last_use = f"{prefix}{login_cookie}.used"

    def keep_flow(self, response: Response, flow: Flow) -> None:
        self._set(response, self._flow, flow.cookie, FLOW_LENGTH)

    def resume_flow(self, request: Request, state: str) -> Flow:
        """Raises WrongStateError unless this browser began a flow with this state."""
        return Flow.resume(self._clock(), request.cookies.get(self._flow, ""), state)

    def drop_flow(self, response: Response) -> None:
        self._set(response, self._flow, "", lasting=0)

    def note_use(self, response: Response) -> None:
        """Note that the browser's session at the provider has served this site up to now."""
        self._set(response, self._last_use, str(self._clock()), _USE_REMEMBERED)

    def max_age(self, request: Request) -> int | None:
        """How many seconds ago, at most, the user may have given the provider their password. None is any time.

        It must be since this browser last came here by the provider. An older session may be one that the last user of
        a shared workstation left open, because their login ended by itself or the provider was down.
        """
        last_use = request.cookies.get(self._last_use, "")
        if not re.fullmatch("[0-9]{1,19}", last_use):
            return None
        return max(self._clock() - int(last_use) - _MARGIN, 0) // SECOND

    def _set(self, response: Response, name: str, value: str, lasting: Time) -> None:
        # Lax, since it must come back with the browser from the provider's site.
        response.set_cookie(name, value, lasting // SECOND, httponly=True, samesite="lax", secure=self.is_https)
