"""Asking a camera for its stream over HTTP, with a Basic or Digest login.

Requests go straight to a transport, which follows no redirect, knows no proxy and logs no address. No message quotes
the camera, whose answer can repeat a password.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import httpx2

from facestream.errors import UnreadableError
from facestream.sources.cameras.addresses import is_encrypted, split_login
from facestream.sources.cameras.logins import REFUSED, LoginRefusedError, login_at
from facestream.sources.cameras.streams import NO_ANSWER, STALLED, TIMEOUT_SECONDS
from facestream.sources.cameras.tunnel import BAD_ADDRESS, open_tunnel

_HEADERS = {"User-Agent": "facestream", "Accept": "*/*", "Accept-Encoding": "identity"}
_HIGHEST_PORT = 65535
# One header can offer several kinds of login.
_BETWEEN_CHALLENGES = re.compile(r",\s*(?=(?:basic|digest)\s+[\w-]+=)", re.IGNORECASE)
_NOT_A_STREAM = {
    "text/html": "a web page",
    "image/jpeg": "a single picture",
}


@contextmanager
def open_stream(address: str, certificate: Path | None) -> Iterator[Iterator[bytes]]:
    """Give the bytes of a camera's multipart stream as they come.

    Raises UnreadableError if the camera is away, sends anything else or is lost, and LoginRefusedError as Login does.
    """
    bare_address, login = split_login(address)
    request = _request_for(bare_address)
    with ExitStack() as connection:
        with login_at(address).attempt():
            response = connection.enter_context(_send(request, certificate))
            if login and response.status_code == httpx2.codes.UNAUTHORIZED:
                # A new connection, since cameras close the first without saying so, or never end its page.
                connection.close()
                response = connection.enter_context(_send(with_login(request, response, login), certificate))
            _check_status(response)
            _check_is_stream(response)
        yield _body(response)


def _request_for(address: str) -> httpx2.Request:
    try:
        url = httpx2.URL(address)
        if not url.host or not 0 <= (url.port or 0) <= _HIGHEST_PORT:
            raise UnreadableError(BAD_ADDRESS, "camera_address")
    except (httpx2.InvalidURL, UnicodeError):
        raise UnreadableError(BAD_ADDRESS, "camera_address") from None
    return httpx2.Request("GET", url, headers=_HEADERS)


@contextmanager
def _send(request: httpx2.Request, certificate: Path | None) -> Iterator[httpx2.Response]:
    """Give the response, with its body unread."""
    url = str(request.url)
    if is_encrypted(url):
        # So a certificate is trusted exactly as for RTSP. The header Host still names the camera.
        url = open_tunnel(url, certificate, TIMEOUT_SECONDS)
    timeouts = {"timeout": httpx2.Timeout(TIMEOUT_SECONDS).as_dict()}
    plain = httpx2.Request("GET", url, headers=request.headers, extensions=timeouts)
    with httpx2.HTTPTransport(trust_env=False) as transport:
        try:
            response = transport.handle_request(plain)
        except httpx2.TransportError as error:
            raise UnreadableError(_cause_of(error)) from None
        except UnicodeError:
            raise UnreadableError(BAD_ADDRESS, "camera_address") from None
        response.request = request
        with closing(response):
            yield response


def _cause_of(error: httpx2.TransportError) -> str:
    if isinstance(error, httpx2.TimeoutException):
        return NO_ANSWER
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.strerror:
            return cause.strerror
        cause = cause.__cause__ or cause.__context__
    return "it gave no answer in HTTP; check the address's scheme and port"


def with_login(request: httpx2.Request, refusal: httpx2.Response, login: tuple[bytes, bytes]) -> httpx2.Request:
    """Add the login that a 401 asks for. Basic shows the password, so it is used only if Digest is not offered."""
    headers = refusal.headers.get_list("www-authenticate")
    challenges = [challenge for header in headers for challenge in _BETWEEN_CHALLENGES.split(header)]
    digests = [challenge for challenge in challenges if challenge.lower().startswith("digest")]
    offers_basic = any(challenge.lower().startswith("basic") for challenge in challenges)
    # Some cameras name no kind of login at all, and take Basic.
    if not digests and (offers_basic or not challenges):
        return next(httpx2.BasicAuth(*login).auth_flow(request))
    cookies = [("set-cookie", cookie) for cookie in refusal.headers.get_list("set-cookie")]
    for digest in digests:
        # httpx2 reads only the first challenge, which may be malformed or of an algorithm that it lacks.
        with suppress(httpx2.ProtocolError, NotImplementedError, ValueError, StopIteration):
            flow = httpx2.DigestAuth(*login).auth_flow(request)
            next(flow)
            return flow.send(httpx2.Response(401, headers=[("www-authenticate", digest), *cookies], request=request))
    raise UnreadableError(
        "it asks for a kind of login that facestream lacks; set it to Digest or Basic", "camera_login"
    )


def _check_status(response: httpx2.Response) -> None:
    code = response.status_code
    status = f"{code} {httpx2.codes.get_reason_phrase(code)}".strip()
    if code in (httpx2.codes.UNAUTHORIZED, httpx2.codes.FORBIDDEN):
        raise LoginRefusedError(f"{REFUSED}: Server returned {status}")
    if response.is_redirect:
        raise UnreadableError(
            f"it redirects ({status}), which is not followed; give the stream's own address", "camera_address"
        )
    if not response.is_success:
        raise UnreadableError(f"Server returned {status}", "camera_address" if response.is_client_error else None)


def _check_is_stream(response: httpx2.Response) -> None:
    """Anything else ends, and would be counted as new at every try."""
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if not kind.startswith("multipart/"):
        sent = _NOT_A_STREAM.get(kind, "something else")
        raise UnreadableError(
            f"in place of an MJPEG stream it sent {sent}; give the stream's own address", "camera_address"
        )


def _body(response: httpx2.Response) -> Iterator[bytes]:
    try:
        yield from response.iter_raw()
    except httpx2.TransportError:
        raise UnreadableError(STALLED, "camera_stalled") from None
