"""What every request passes before any route sees it, or any of its body is read."""

from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from facestream.accounts.accounts import PROVIDER_SECRET_PREFIX, Account, account_for
from facestream.doors.kiosks.pairing import PairedKiosk, kiosk_for
from facestream.errors import FacestreamError
from facestream.session.session import Actor
from facestream.web.failures import failure, too_large
from facestream.web.paths import LOGIN, SSO_CALLBACK, SSO_START
from facestream.web.service import Service

KIOSK = "/kiosk"
PAIRING = f"{KIOSK}/pair"
_PUBLIC = (LOGIN, SSO_START, SSO_CALLBACK, "/healthz", PAIRING)
_PAGES = ("/", LOGIN, SSO_START, KIOSK, PAIRING)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; "
        "media-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    # No face may rest in a browser's cache, where erasure cannot reach it.
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Credential:
    """What a request proves itself with: an API token, or the secret in a login's cookie."""

    secret: str
    is_token: bool

    def account(self, service: Service) -> Account | None:
        """Look up whose it is. Returns None if it is unknown or has ended."""
        if service.sso and self._is_providers:
            return service.sso.account(self.secret)
        with service.sites.reading() as site:
            return account_for(site.session, self.secret, is_token=self.is_token)

    async def wait_for_account(self, service: Service) -> Account | None:
        """The same, but a login from the provider that has been idle is first put to the provider."""
        if service.sso and self._is_providers:
            return await service.sso.wait_for_account(self.secret)
        return await run_in_threadpool(self.account, service)

    @property
    def _is_providers(self) -> bool:
        return not self.is_token and self.secret.startswith(PROVIDER_SECRET_PREFIX)


@dataclass(frozen=True)
class Caller:
    """Who is making a request, and from where. The guard puts it in the request's scope as "caller"."""

    account: Account
    credential: Credential
    address: str

    @property
    def actor(self) -> Actor:
        """The caller as the audit log names them."""
        via = "token" if self.credential.is_token else "console"
        return Actor(self.account.name, f"{via} from {self.address}")


def address_of(connection: HTTPConnection) -> str:
    return connection.client.host if connection.client else "unknown"


def kiosk_cookie(service: Service) -> str:
    """The name of the cookie with a kiosk's token. No site's name has a dot, so it is no login's."""
    return f"{service.cookie}.kiosk"


def paired_kiosk(service: Service, connection: HTTPConnection) -> PairedKiosk | None:
    """Look up the kiosk whose token a request carries. It is read each time, so that unpairing acts at once."""
    with service.sites.reading() as site:
        return kiosk_for(site.session, connection.cookies.get(kiosk_cookie(service), ""))


class Guard:
    """Middleware that refuses requests from other sites or without a login, and adds the security headers."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_too_large = False

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        async def send_unless_too_large(message: Message) -> None:
            """Hold back the framework's own reply of 413, which does not name the limit. Ours follows."""
            nonlocal is_too_large
            if message.get("status") == 413:
                is_too_large = True
            if not is_too_large:
                await send_with_headers(message)

        refusal = await self._refusal(HTTPConnection(scope))
        if refusal and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        elif refusal:
            await refusal(scope, receive, send_unless_too_large)
        else:
            await self._app(scope, receive, send_unless_too_large)
        if is_too_large:
            await too_large()(scope, receive, send_with_headers)

    async def _refusal(self, connection: HTTPConnection) -> Response | None:
        """Return the reply that turns a request away, or None to let it in.

        Unless its path is public, a request that is let in has its caller or its kiosk put in its scope.
        """
        path = connection.scope["path"]
        if _is_cross_site(connection):
            return failure(403, "a request from another site's page is refused", "cross_site")
        if path in _PUBLIC:
            return None
        if path == KIOSK or path.startswith(f"{KIOSK}/"):
            return await self._kiosk_refusal(connection)
        credential = self._credential(connection)
        try:
            account = await credential.wait_for_account(self._service) if credential else None
        except FacestreamError:
            return failure(503, "the store does not answer", "unavailable")
        if credential and account:
            connection.scope["caller"] = Caller(account, credential, address_of(connection))
            return None
        if path in _PAGES:
            return RedirectResponse(LOGIN, 303)
        return failure(401, "log in, or send 'Authorization: Bearer TOKEN'", "no_login", {"WWW-Authenticate": "Bearer"})

    async def _kiosk_refusal(self, connection: HTTPConnection) -> Response | None:
        """Only a kiosk's token counts here, and it counts nowhere else."""
        try:
            kiosk = await run_in_threadpool(paired_kiosk, self._service, connection)
        except FacestreamError:
            refusal = failure(503, "the store does not answer", "unavailable")
        else:
            if kiosk:
                connection.scope["kiosk"] = kiosk
                return None
            refusal = failure(401, f"this needs a paired tablet; open {KIOSK} on it", "not_paired")
        # That page says which of the two it was.
        return RedirectResponse(PAIRING, 303) if connection.scope["path"] == KIOSK else refusal

    def _credential(self, connection: HTTPConnection) -> Credential | None:
        scheme, _, token = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return Credential(token.strip(), is_token=True)
        login = connection.cookies.get(self._service.cookie)
        return Credential(login, is_token=False) if login else None


def _is_cross_site(connection: HTTPConnection) -> bool:
    """Whether another site's page made the request, going by the headers that a browser sets and no page can.

    Another site may only link to the console, or to the kiosk.
    """
    if connection.scope["path"] == SSO_CALLBACK:
        # It always comes from the provider's site, and its state shows whether this browser asked for it.
        return False
    headers = connection.headers
    origin = headers.get("origin")
    if origin and origin.partition("://")[2].lower() != headers.get("host", "").lower():
        return True
    is_link = connection.scope.get("method") == "GET" and connection.scope["path"] in _PAGES
    return headers.get("sec-fetch-site", "none") not in ("same-origin", "none") and not is_link
