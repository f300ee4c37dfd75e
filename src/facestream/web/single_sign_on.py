"""A server's dealings with the provider. They run on threads of their own, so a slow provider holds up nobody else."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from starlette.concurrency import run_in_threadpool

from facestream.accounts.accounts import Account
from facestream.accounts.sso import logins
from facestream.accounts.sso.logins import ASKED_EVERY, FoundLogin
from facestream.accounts.sso.provider import Provider, UnreachableError
from facestream.delivery.troubles import Troubles
from facestream.errors import FacestreamError, NotFoundError, RefusedError, ServiceError, code_of
from facestream.session.audit import audit
from facestream.session.session import Actor, Session
from facestream.session.sites import OpenSites
from facestream.settings.sso import SsoSettings
from facestream.web.paths import LOGIN, SSO_CALLBACK
from facestream.web.sso_cookies import SsoCookies
from facestream.words import phrase

Result = TypeVar("Result")

_THREADS = 8
_PATIENCE_SECONDS = 45
"""Longer than a turn to ask lasts, since the server that took the turn may have died."""
_POLL_SECONDS = 0.1


class SingleSignOn:
    """Looks up the provider's logins, and keeps asking the provider about those that are in use."""

    def __init__(self, settings: SsoSettings, cookies: SsoCookies, sites: OpenSites, troubles: Troubles) -> None:
        self.settings = settings
        self.cookies = cookies
        self.provider = Provider(
            settings, after_login=settings.console_url + SSO_CALLBACK, after_logout=settings.console_url + LOGIN
        )
        self._sites = sites
        self._troubles = troubles
        # Apart, so that strangers who begin logins cannot delay the checks of those who have one.
        self._beginning = ThreadPoolExecutor(_THREADS, "sso-login")
        self._checking = ThreadPoolExecutor(_THREADS, "sso-check")
        self._being_checked: set[str] = set()
        self._lock = threading.Lock()

    def close(self) -> None:
        """Wait for the checks that are under way, whose new refresh tokens would otherwise be lost."""
        self._beginning.shutdown(wait=False, cancel_futures=True)
        self._checking.shutdown(cancel_futures=True)

    async def call_provider(self, call: Callable[[], Result]) -> Result:
        """Make a call to `provider` for someone who is logging in."""
        try:
            return await asyncio.wait_for(asyncio.wrap_future(self._beginning.submit(call)), _PATIENCE_SECONDS)
        except TimeoutError:
            raise UnreachableError from None

    def account(self, secret: str) -> Account | None:
        """The login's account, if the provider has vouched for it of late. It never waits for the provider."""
        found, is_trusted = self._look_up(secret)
        return found.account if found and is_trusted else None

    async def wait_for_account(self, secret: str) -> Account | None:
        """The same, but for a login that has been idle it waits until the provider has been asked."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            found, is_trusted = await run_in_threadpool(self._look_up, secret)
            if found is None:
                return None
            if is_trusted:
                return found.account
            if time.monotonic() > deadline:
                await run_in_threadpool(self._end, secret, found, UnreachableError())
                return None
            await asyncio.sleep(_POLL_SECONDS)

    def log_out(self, session: Session, secret: str) -> str | None:
        """End the login, if it is one of the provider's. Returns where the browser ends the provider's session too."""
        found = logins.find_login(session, self.settings, secret)
        if found is None:
            return None
        logins.end_login(session, secret)
        audit(replace(session, actor=session.actor._replace(name=found.login.name)), "logout")
        return found.grant(secret).logout_url

    def _look_up(self, secret: str) -> tuple[FoundLogin | None, bool]:
        """Find a login, and say whether it is trusted. If it is due to be checked, that begins."""
        with self._sites.reading() as site:
            found = logins.find_login(site.session, self.settings, secret)
            now = site.session.clock()
        if found and found.is_due(now):
            with self._lock:
                if secret not in self._being_checked:
                    self._being_checked.add(secret)
                    self._checking.submit(self._check_in_background, secret)
        return found, bool(found and found.is_trusted(now))

    def _check_in_background(self, secret: str) -> None:
        with self._troubles.surviving("checking logins with the provider"), suppress(NotFoundError):
            self._check(secret)
        with self._lock:
            self._being_checked.remove(secret)

    def _check(self, secret: str) -> None:
        """Ask the provider about a login, unless another server is doing so, and then renew it or end it."""
        with self._sites.reading() as site:
            clock = site.session.clock
            found = logins.find_login(site.session, self.settings, secret)
            if not (found and found.is_due(clock()) and logins.take_turn_to_ask(site.session, secret, found)):
                return
        try:
            identity = self.provider.refresh(found.grant(secret))
        except RefusedError as refusal:
            self._end(secret, found, refusal)
            return
        except ServiceError as failure:
            # It is ended, not suspended: whoever sees the login page takes it that they are logged out.
            if not found.is_trusted(clock() + ASKED_EVERY):
                self._end(secret, found, failure)
            raise
        try:
            with self._sites.reading(Actor(found.login.name, "provider")) as site:
                logins.confirm_login(site.session, self.settings, secret, identity)
        except RefusedError as refusal:
            self._end(secret, found, refusal)

    def _end(self, secret: str, found: FoundLogin, cause: FacestreamError) -> None:
        with self._sites.reading(Actor(found.login.name, "provider")) as site:
            if logins.find_login(site.session, self.settings, secret):
                audit(site.session, "end login", details=[phrase(f"detail.{code_of(cause)}")])
                logins.end_login(site.session, secret)
