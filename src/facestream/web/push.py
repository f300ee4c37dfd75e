"""Events for Socket.IO clients. Each client has a cursor, and those at the same one share a read and a message."""

import asyncio
import math
import time
from dataclasses import dataclass
from typing import Any

import socketio
from starlette.concurrency import run_in_threadpool

from facestream.errors import FacestreamError
from facestream.events.events import Cursor
from facestream.web.guard import Caller
from facestream.web.service import Service

_POLL_SECONDS = 0.1
_LOGIN_SECONDS = 2
_QUIET_SECONDS = 20


@dataclass
class _Client:
    caller: Caller
    cursor: Cursor
    told: float = -math.inf
    """Its first message is due at once, so that it has a cursor even if it is cut off before any event."""


class Push:
    """The Socket.IO server, and the loop that sends its clients events. Its length is the number of clients."""

    def __init__(self, service: Service) -> None:
        # The guard has checked the origin, and no other may read a reply.
        self.server = socketio.AsyncServer(
            async_mode="asgi", cors_allowed_origins=[], max_http_buffer_size=10_000, ping_interval=5, ping_timeout=10
        )
        self.server.on("connect", self._connect)
        self.server.on("disconnect", self._disconnect)
        self._service = service
        self._clients = dict[str, _Client]()
        self._reads: dict[Cursor, asyncio.Task[None]] = {}

    def __len__(self) -> int:
        return len(self._clients)

    async def run(self) -> None:
        """Until cancelled, send new events to the clients, and disconnect those whose login or token has ended."""
        checked = time.monotonic()
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._reads = {cursor: task for cursor, task in self._reads.items() if not task.done()}
            # One that is far behind must not hold up the rest.
            for cursor in {client.cursor for client in self._clients.values()} - self._reads.keys():
                self._reads[cursor] = asyncio.create_task(self._advance(cursor))
            if time.monotonic() - checked > _LOGIN_SECONDS:
                with self._service.troubles.surviving("checking logins"):
                    await self._drop_logged_out()
                checked = time.monotonic()

    async def close(self) -> None:
        """Close every socket. Clients see a lost connection, and so come back by themselves."""
        self._clients.clear()
        for socket in list(self.server.eio.sockets.values()):
            await socket.close(wait=False)
        await self.server.shutdown()

    async def _connect(self, sid: str, environ: dict[str, Any], auth: object = None) -> None:
        caller = environ["asgi.scope"]["caller"]
        after = auth.get("after") if isinstance(auth, dict) else None
        try:
            self._clients[sid] = _Client(caller, await run_in_threadpool(self._admit, caller, after))
        except FacestreamError as error:
            raise socketio.exceptions.ConnectionRefusedError(str(error)) from None

    async def _disconnect(self, sid: str, _reason: object = None) -> None:
        self._clients.pop(sid, None)

    def _admit(self, caller: Caller, after: object) -> Cursor:
        """Return the cursor that a new client begins at: `after` if it gave one, or else the newest."""
        # A connection outlives a disconnect, and may ask again.
        if not self._may_listen(caller):
            raise FacestreamError("that login or token has ended")
        return self._service.events.newest() if after is None else Cursor.parse(after)

    def _may_listen(self, caller: Caller) -> bool:
        """Whether the caller's login or token still holds. If so, they are noted as watching."""
        if caller.credential.account(self._service) is None:
            return False
        with self._service.sites.reading(caller.actor) as site:
            self._service.note_watching(site.session)
        return True

    async def _advance(self, cursor: Cursor) -> None:
        """Read the events after `cursor`, and send them to the clients who stand there.

        With no events, a client that has heard nothing for a while is still sent its cursor.
        """
        with self._service.troubles.surviving("reading events"):
            batch = await run_in_threadpool(self._service.events.after, cursor)
            now = time.monotonic()
            listeners = []
            for sid, client in self._clients.items():
                if client.cursor == cursor and self.server.manager.is_connected(sid, "/"):
                    client.cursor = batch.cursor
                    if batch.events or batch.missed or now - client.told > _QUIET_SECONDS:
                        client.told = now
                        listeners.append(sid)
            if listeners:
                await self.server.emit("events", batch.as_json(), to=listeners)

    async def _drop_logged_out(self) -> None:
        callers = {client.caller for client in self._clients.values()}
        ended = await run_in_threadpool(lambda: {caller for caller in callers if not self._may_listen(caller)})
        for sid, client in list(self._clients.items()):
            if client.caller in ended:
                await self.server.disconnect(sid)
