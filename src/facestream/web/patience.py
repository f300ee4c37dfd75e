"""Closing connections whose client has gone quiet. uvicorn does so only between one request and the next."""

import asyncio
import socket
from contextlib import suppress
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

PATIENCE_SECONDS = 20
_LOOKS = 10
_LONGEST_FAREWELL_SECONDS = 24 * 3600


class ImpatientProtocol(H11Protocol):
    """uvicorn's HTTP protocol, but it drops a client that keeps it waiting for PATIENCE_SECONDS.

    A request's head must come whole in that time, and its body may never pause for longer.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._socket = transport.get_extra_info("socket")
        self._quiet_looks = 0
        self._look_later()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # Part of a head does not count, or a client could send one a byte at a time for ever.
        if self.conn.their_state is not h11.IDLE:
            self._quiet_looks = 0

    def _look_later(self) -> None:
        self.loop.call_later(PATIENCE_SECONDS / _LOOKS, self._look)

    def _look(self) -> None:
        """Check on the connection, as is done _LOOKS times within the patience, and abort it if that is used up."""
        if self.transport.is_closing():
            # TLS would wait for the client's farewell. What is still to be sent goes out all the same.
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RD)
            return
        if self._is_clients_turn():
            self._quiet_looks += 1
        else:
            self._quiet_looks = 0
        if self._quiet_looks > _LOOKS:
            self.transport.abort()
        else:
            self._look_later()

    def _is_clients_turn(self) -> bool:
        """Whether the server is waiting for a request or its body, and is not holding the client back."""
        if self.transport.get_protocol() is not self:
            # It has become a WebSocket, which has its own pings.
            return False
        is_held_back = self.flow.read_paused or self.conn.they_are_waiting_for_100_continue
        return self.conn.their_state in (h11.IDLE, h11.SEND_BODY) and not is_held_back


class ImpatientLoop(asyncio.SelectorEventLoop):
    """Sets asyncio's limits for TLS, for which uvicorn has no settings."""

    async def create_server(self, *arguments: Any, **options: Any) -> asyncio.Server:
        if options.get("ssl"):
            options["ssl_handshake_timeout"] = PATIENCE_SECONDS
            # This one would cut off a slow download too, so the protocol ends the wait instead.
            options["ssl_shutdown_timeout"] = _LONGEST_FAREWELL_SECONDS
        return await super().create_server(*arguments, **options)


def drop_stalled_readers(listener: socket.socket) -> None:
    """Have Linux close the connections of clients that take no more of what is sent to them."""
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, round(PATIENCE_SECONDS * 1000))
