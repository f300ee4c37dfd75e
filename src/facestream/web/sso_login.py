"""The way to the provider's login page and back. A server has these routes only if its settings name a provider."""

import re
from functools import partial
from urllib.parse import urlencode

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import RedirectResponse, Response

from facestream.accounts.sso import logins
from facestream.accounts.sso.flow import Flow
from facestream.accounts.sso.provider import Identity, InvalidGrantError
from facestream.delivery.troubles import log
from facestream.errors import FacestreamError, code_of
from facestream.session.audit import audit
from facestream.session.session import Actor
from facestream.web import login
from facestream.web.guard import address_of
from facestream.web.paths import LOGIN, SSO_CALLBACK, SSO_START
from facestream.web.service import Service
from facestream.web.single_sign_on import SingleSignOn

_ERROR_CODE = re.compile("[a-z_]{1,40}")


class SsoLogin:
    def __init__(self, service: Service, sso: SingleSignOn) -> None:
        self._service = service
        self._sso = sso
        self._cookies = sso.cookies
        self.router = APIRouter(include_in_schema=False)
        self.router.add_api_route(SSO_START, self.start)
        self.router.add_api_route(SSO_CALLBACK, self.finish)

    async def start(self, request: Request, page: str = "") -> Response:
        """Send the browser to the provider."""
        flow = Flow.begin(self._service.clock(), page)
        max_age = self._cookies.max_age(request)
        try:
            url = await self._sso.call_provider(partial(self._sso.provider.login_url, flow, max_age))
            # Now, since the login's cookie is not sent on the way back from another site.
            await run_in_threadpool(self._end_earlier_login, request)
        except FacestreamError as error:
            return await self._refuse(_actor(request), error, flow.page)
        response = RedirectResponse(url, 303)
        self._cookies.keep_flow(response, flow)
        return response

    async def finish(self, request: Request, state: str = "") -> Response:
        """Take the browser back from the provider. One with a wrong state is refused, and its own flow left alone."""
        try:
            flow = self._cookies.resume_flow(request, state)
        except FacestreamError as error:
            return await self._refuse(_actor(request), error, page="")
        response = await self._log_in(request, flow)
        self._cookies.drop_flow(response)
        self._cookies.note_use(response)
        return response

    async def _log_in(self, request: Request, flow: Flow) -> Response:
        actor = _actor(request)
        try:
            identity = await self._identify(request, flow)
            actor = actor._replace(name=logins.account_name(self._sso.settings, identity))
            secret = await run_in_threadpool(self._begin_login, actor, flow, identity)
        except FacestreamError as error:
            return await self._refuse(actor, error, flow.page)
        # A page, not a redirect: a browser holds the strict cookie back all along a way that began at another site.
        response = login.render_page(request, onward=f"/{_fragment(flow.page)}")
        login.set_login_cookie(self._service, response, secret, is_https=self._cookies.is_https)
        return response

    async def _identify(self, request: Request, flow: Flow) -> Identity:
        answer = request.query_params
        if "error" in answer or not answer.get("code"):
            # Anyone can write this, and it goes to the logs.
            error = _ERROR_CODE.fullmatch(answer.get("error", ""))
            raise InvalidGrantError(error[0] if error else "it sent no code")
        return await self._sso.call_provider(
            partial(self._sso.provider.redeem, flow, answer["code"], answer.get("iss"))
        )

    def _begin_login(self, actor: Actor, flow: Flow, identity: Identity) -> str:
        with self._service.sites.reading(actor) as site:
            return logins.begin_login(site.session, self._sso.settings, flow, identity)

    def _end_earlier_login(self, request: Request) -> None:
        if earlier := request.cookies.get(self._service.cookie):
            with self._service.sites.reading(_actor(request)) as site:
                login.end_login(self._service, site.session, earlier)

    async def _refuse(self, actor: Actor, error: FacestreamError, page: str) -> Response:
        """Log the refusal, and lead to the login page, which says why."""
        await run_in_threadpool(self._log_refusal, actor, error)
        return RedirectResponse(f"{LOGIN}?{urlencode({'sso': code_of(error)})}{_fragment(page)}", 303)

    def _log_refusal(self, actor: Actor, error: FacestreamError) -> None:
        """Once in a while for each cause and actor, so that nobody can fill the disk with them."""
        if self._service.is_new_look(actor, ("refused login", code_of(error))):
            log.warning("single sign-on of %s, %s: %s", actor.name, actor.via, error)
            with (
                self._service.troubles.surviving("logging a refused login"),
                self._service.sites.reading(actor) as site,
            ):
                audit(site.session, "login", failure=error)


def _actor(request: Request) -> Actor:
    """Until the provider has named them."""
    return Actor(login.NO_ACCOUNT, f"console from {address_of(request)}")


def _fragment(page: str) -> str:
    return f"#{page}" if page else ""
