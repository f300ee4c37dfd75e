"""The server, on threads of its own so that a count can run beside it."""

import asyncio
import ipaddress
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import Self

import uvicorn

from facestream.delivery.webhooks import Sender
from facestream.errors import FacestreamError, UsageError
from facestream.reports.flag_index import refresh_index
from facestream.settings import Settings
from facestream.settings.web import WebSettings
from facestream.times import Clock, wall_clock
from facestream.web.app import make_app
from facestream.web.patience import ImpatientLoop, ImpatientProtocol, drop_stalled_readers
from facestream.web.push import Push
from facestream.web.service import Service

_FOLLOWING_SECONDS = 1
_SWEEPING_SECONDS = 30
_GRACE_SECONDS = 3


class Server:
    """Serves a site's console, API and events from when it is made until it is closed.

    It also sends the webhooks, keeps the roster up to date and sweeps. Raises FacestreamError if it cannot listen.
    """

    def __init__(self, settings: Settings, clock: Clock = wall_clock) -> None:
        web = settings.web
        with ExitStack() as opening:
            _check_certificate(web)
            self._listener = opening.enter_context(_listen(web))
            service = opening.enter_context(closing(Service(settings, clock)))
            self._service = service
            service.start_sso()
            service.start_doors()
            service.tasks.begin()
            self._stopping = service.sites.stopping
            senders = [
                Sender(service.sites, service.events, service.troubles, hook, number)
                for number, hook in enumerate(web.webhooks, 1)
            ]
            self._push = Push(service)
            self._config = uvicorn.Config(
                make_app(service, self._push, senders),
                http=ImpatientProtocol,
                ws="wsproto",
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=_GRACE_SECONDS,
                ssl_certfile=web.certificate,
                ssl_keyfile=web.key,
            )
            self._config.load()
            self.url = _url(web, self._listener.getsockname()[1])
            tasks: list[Callable[[], None]] = [self._serve, self._follow, self._sweep]
            tasks += (partial(sender.run, self._stopping) for sender in senders)
            for task in tasks:
                thread = threading.Thread(target=task, daemon=True)
                thread.start()
                opening.callback(thread.join)
            # Callbacks run in reverse, so the threads are told to stop before they are joined.
            opening.callback(self._stopping.set)
            self._resources = opening.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop serving, wait for the server's threads to end, and close its sites."""
        self._resources.close()

    @property
    def setup_link(self) -> str | None:
        """The link that makes the site's first account, once. It is None if the site has an account."""
        secret = self._service.setup_secret
        return f"{self.url}/login?setup={secret}" if secret else None

    def _serve(self) -> None:
        async def serve() -> None:
            server = uvicorn.Server(self._config)
            serving = asyncio.create_task(server.serve([self._listener]))
            pushing = asyncio.create_task(self._push.run())
            await asyncio.to_thread(self._stopping.wait)
            pushing.cancel()
            await self._push.close()
            server.should_exit = True
            await serving

        with asyncio.Runner(loop_factory=ImpatientLoop) as runner:
            runner.run(serve())

    def _follow(self) -> None:
        # On a site of its own, which may be the writer for a moment, and is closed before that takes up memory.
        with self._service.troubles.surviving("indexing flags"), closing(self._service.sites.open_another()) as site:
            refresh_index(site.session, site.client)
        while True:
            with self._service.troubles.surviving("following the journal"), self._service.sites.reading() as site:
                self._service.roster.follow_journal(site.session)
                self._service.roster.weigh_ahead(site.session, self._stopping)
            if self._stopping.wait(_FOLLOWING_SECONDS):
                return

    def _sweep(self) -> None:
        while True:
            with self._service.troubles.surviving("sweeping"), self._service.sites.correcting() as site:
                self._service.screenings.forget_old()
                site.client.sweep()
            if self._stopping.wait(_SWEEPING_SECONDS):
                return


def _check_certificate(web: WebSettings) -> None:
    """Raise UsageError if the settings name a certificate or a key that cannot be used."""
    if web.certificate is None:
        if web.key:
            raise UsageError("setting web.key needs web.certificate")
        return
    for path in filter(None, (web.certificate, web.key)):
        if not path.is_file():
            raise UsageError(f"there is no certificate or key {path}")
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(web.certificate, web.key, password=b"")
    except OSError as error:
        raise UsageError(
            f"{web.certificate} and {web.key or 'its key'} are not a PEM certificate and its plain key: {error}"
        ) from None


def _listen(web: WebSettings) -> socket.socket:
    """Open the listening socket. Beyond loopback, it takes a certificate or the setting `plain_http`."""
    try:
        family, *_, address = socket.getaddrinfo(web.host, web.port, type=socket.SOCK_STREAM)[0]
        if not (ipaddress.ip_address(address[0]).is_loopback or web.certificate or web.plain_http):
            raise UsageError(
                f"on {web.host}, passwords and faces would cross the network unencrypted. Set certificate and key "
                "under [web] in the settings, or plain_http = true if something else encrypts them"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise FacestreamError(f"cannot listen on {web.host}, port {web.port}: {error}; --port takes another") from None
    # Connections inherit it. Without it, a reply's second packet waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    drop_stalled_readers(listener)
    return listener


def _url(web: WebSettings, port: int) -> str:
    if web.host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    elif ":" in web.host:
        host = f"[{web.host}]"
    else:
        host = web.host
    scheme = "https" if web.certificate else "http"
    return f"{scheme}://{host}:{port}"
