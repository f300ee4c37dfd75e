"""One HTTP request and its answer, within a deadline.

An HTTP client's timeouts begin again at each step, and it sends as soon as it has connected, however late that is.
So this holds the socket itself. It knows no proxy, follows no redirect and never retries.
"""

import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

import h11
import httpx2

from facestream.doors.triggers.contract import TriggerError, refuse_if_late, seconds_left
from facestream.doors.triggers.network import discard_unsent_on_close, failure_to_connect
from facestream.sources.cameras.tunnel import connect_trusted

_MOST_BYTES = 1 << 16
# A timeout of 0 would mean something else to a socket.
_SHORTEST_WAIT = 0.001


def exchange(
    request: httpx2.Request, certificate: Path | None, deadline: float, *, with_body: bool
) -> tuple[httpx2.Response, bytes]:
    """Give the answer, and the start of a successful one's body if `with_body`. Raises TriggerError."""
    refuse_if_late(deadline)
    protocol = h11.Connection(h11.CLIENT)
    head = h11.Request(method=request.method, target=request.url.raw_path, headers=request.headers.raw)
    message = protocol.send(head) + protocol.send(h11.Data(request.content)) + protocol.send(h11.EndOfMessage())
    with _connect_by(deadline, request.url, certificate) as connection:
        refuse_if_late(deadline)
        try:
            discard_unsent_on_close(connection)
            connection.settimeout(max(seconds_left(deadline), _SHORTEST_WAIT))
            connection.sendall(message)
            while not isinstance(answer := _next_event(protocol, connection, deadline), h11.Response):
                pass
            response = httpx2.Response(answer.status_code, headers=list(answer.headers), request=request)
            # Some devices never end the page of a refusal.
            return response, _body(protocol, connection, deadline) if with_body and response.is_success else b""
        except (OSError, h11.RemoteProtocolError) as error:
            cause = "did not answer in time" if isinstance(error, TimeoutError) else "gave no whole answer in HTTP"
            raise TriggerError(f"the call was sent, but the device {cause}", "trigger_unconfirmed") from None


def _connect_by(deadline: float, url: httpx2.URL, certificate: Path | None) -> socket.socket:
    """Connect on another thread, since nothing can cut short the look-up of a name."""
    host = url.raw_host.decode()
    timeout = max(seconds_left(deadline), _SHORTEST_WAIT)
    outcome: Future[socket.socket | Exception] = Future()

    def connect() -> None:
        try:
            if url.scheme == "https":
                outcome.set_result(connect_trusted((host, url.port or 443), certificate, timeout))
            else:
                outcome.set_result(socket.create_connection((host, url.port or 80), timeout))
        except (OSError, ValueError) as error:
            outcome.set_result(error)

    threading.Thread(target=connect, name="door-connect", daemon=True).start()
    try:
        connection = outcome.result(timeout)
    except TimeoutError as error:
        outcome.add_done_callback(_close_unused)
        connection = error
    if isinstance(connection, Exception):
        raise failure_to_connect(connection, "the device") from None
    return connection


def _close_unused(outcome: Future[socket.socket | Exception]) -> None:
    if isinstance(connection := outcome.result(), socket.socket):
        with suppress(OSError):
            connection.close()


def _next_event(protocol: h11.Connection, connection: socket.socket, deadline: float) -> object:
    while (event := protocol.next_event()) is h11.NEED_DATA:
        if not (wait := seconds_left(deadline)):
            raise TimeoutError
        connection.settimeout(wait)
        protocol.receive_data(connection.recv(_MOST_BYTES))
    return event


def _body(protocol: h11.Connection, connection: socket.socket, deadline: float) -> bytes:
    body = b""
    while len(body) < _MOST_BYTES and isinstance(part := _next_event(protocol, connection, deadline), h11.Data):
        body += part.data
    return body
