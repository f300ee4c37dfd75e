"""Opening a door with an HTTP call."""

import httpx2

from facestream.doors.triggers.contract import Opening, TriggerError
from facestream.doors.triggers.http_devices import DEVICES
from facestream.doors.triggers.http_exchange import exchange
from facestream.doors.triggers.network import tls_context
from facestream.errors import UnreadableError, UsageError
from facestream.settings.triggers import HttpTrigger
from facestream.sources.cameras.http_stream import with_login

_HEADERS = {"User-Agent": "facestream", "Accept": "*/*", "Accept-Encoding": "identity"}
# A gateway gives these when it has passed a call on, and does not know what came of it.
_OUTCOME_UNKNOWN = (httpx2.codes.BAD_GATEWAY, httpx2.codes.GATEWAY_TIMEOUT)


class HttpCall:
    """Connects anew for each opening, so its `problem` is the last call's failure."""

    def __init__(self, settings: HttpTrigger) -> None:
        self._settings = settings
        self._device = DEVICES[settings.device] if settings.device else None
        self._is_closed = False
        self.problem: TriggerError | None = None
        # Wrong settings are told of at the start, not when someone stands at the door.
        if settings.certificate:
            tls_context(settings.certificate)
        try:
            self._request()
        except (httpx2.InvalidURL, UnicodeError):
            raise UsageError("the url of a door's trigger is not a valid address") from None

    def open(self, opening: Opening, deadline: float) -> None:
        try:
            self._call(deadline)
        except TriggerError as error:
            if error.code != "trigger_late":
                self.problem = error
            raise
        self.problem = None

    def close(self) -> None:
        self._is_closed = True

    def _call(self, deadline: float) -> None:
        response, body = self._send(self._request(), deadline)
        # A 401 says that nothing was done, so this is no second command.
        if response.status_code == httpx2.codes.UNAUTHORIZED and self._settings.username:
            response, body = self._send(self._answer_challenge(response, self._settings.username), deadline)
        _check_status(response)
        if self._device:
            self._device.check(body)

    def _send(self, request: httpx2.Request, deadline: float) -> tuple[httpx2.Response, bytes]:
        if self._is_closed:
            raise TriggerError("the trigger is closed", "trigger_unreachable")
        return exchange(request, self._settings.certificate, deadline, with_body=self._device is not None)

    def _request(self) -> httpx2.Request:
        settings = self._settings
        url = settings.url.get_secret_value()
        method: str = settings.method
        body = settings.body.get_secret_value() if settings.body else ""
        headers = httpx2.Headers(_HEADERS)
        if self._device:
            url = str(httpx2.URL(url).join(self._device.path.format(number=settings.number)))
            method = self._device.method
            body = self._device.body
            headers.update(self._device.headers)
        headers.update({name: value.get_secret_value() for name, value in settings.headers.items()})
        return httpx2.Request(method, url, headers=headers, content=body.encode() or None)

    def _answer_challenge(self, refusal: httpx2.Response, username: str) -> httpx2.Request:
        password = self._settings.password.get_secret_value() if self._settings.password else ""
        try:
            return with_login(self._request(), refusal, (username.encode(), password.encode()))
        except UnreadableError as error:
            raise TriggerError(f"cannot log in to the device: {error}", "trigger_login") from None


def _check_status(response: httpx2.Response) -> None:
    code = response.status_code
    status = f"{code} {httpx2.codes.get_reason_phrase(code)}".strip()
    if code in (httpx2.codes.UNAUTHORIZED, httpx2.codes.FORBIDDEN):
        raise TriggerError(f"the device refused the login ({status})", "trigger_login")
    if code in _OUTCOME_UNKNOWN:
        raise TriggerError(f"the call was sent, but a gateway answered {status}", "trigger_unconfirmed")
    if response.is_redirect:
        raise TriggerError(f"the device redirects ({status}), which is not followed", "trigger_refused")
    if not response.is_success:
        raise TriggerError(f"the device answered {status}", "trigger_refused")
