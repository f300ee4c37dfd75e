"""The login page, which also makes the first account. It is whole in itself, as no file is served without a login."""

import secrets
from dataclasses import replace
from typing import Annotated

import jinja2
from fastapi import APIRouter, Form, Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from facestream.accounts import accounts
from facestream.accounts.accounts import Account, Role
from facestream.errors import FacestreamError, NotFoundError, RefusedError, UsageError
from facestream.session.audit import audit
from facestream.session.session import Actor, Session
from facestream.web.api.access import Served, Viewer
from facestream.web.attempts import TooManyAttemptsError
from facestream.web.guard import address_of
from facestream.web.service import Service
from facestream.words import Language, words_in

router = APIRouter(include_in_schema=False)

_LANGUAGE_COOKIE = "facestream-language"
_A_YEAR = 365 * 86_400
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("facestream.web"), autoescape=True, trim_blocks=True)
Field = Annotated[str, Form()]


@router.get("/login")
def show_login(service: Served, request: Request, setup: str | None = None) -> Response:
    try:
        with service.sites.reading() as site:
            setting_up = _opens_setup(service, site.session, setup)
            is_empty = not accounts.list_accounts(site.session)
    except FacestreamError:
        return _page(request, 503, problem="unavailable")
    if setting_up:
        return _page(request, setup=setup, problem=None)
    if is_empty:
        return _page(request, setup=None, problem="no_account")
    return _page(request, setup=None, problem="link_used" if setup else None)


@router.post("/login")
def log_in(
    service: Served, request: Request, name: Field = "", password: Field = "", again: Field = "", setup: Field = ""
) -> Response:
    address = address_of(request)
    account: Account | None
    try:
        with service.sites.reading(Actor(_known_name(service, name), f"console from {address}")) as site:
            if setup:
                account = _make_first_account(service, site.session, setup, name, password, again)
            else:
                account = service.attempts.check(site.session, name, password, address)
            if account is None:
                audit(site.session, "login", failure=RefusedError("wrong name or password", "wrong_login"))
                return _page(request, 401, problem="wrong_login", name=name)
            # The first account had no name when this began.
            actor = site.session.actor._replace(name=account.name)
            audit(site.acting_as(actor).session, "login")
            # The new cookie replaces the old one, whose login nobody could then log out of.
            if earlier := request.cookies.get(service.cookie):
                accounts.end_login(site.session, earlier)
            secret = accounts.begin_login(site.session, account.name)
    except TooManyAttemptsError as error:
        refusal = _page(request, 429, problem=error.code, name=name)
        refusal.headers["Retry-After"] = str(60 * error.minutes)
        return refusal
    except NotFoundError:
        return _page(request, 403, problem="link_used")
    except UsageError as error:
        return _page(request, 422, problem=error.code, name=name, setup=setup)
    except FacestreamError:
        return _page(request, 503, problem="unavailable", name=name)
    response = RedirectResponse("/", 303)
    response.set_cookie(service.cookie, secret, httponly=True, samesite="strict", secure=request.url.scheme == "https")
    return response


@router.post("/logout", status_code=204)
def log_out(service: Served, caller: Viewer, response: Response) -> None:
    with service.sites.reading() as site:
        accounts.end_login(site.session, caller.credential.secret)
    response.delete_cookie(service.cookie)


def _known_name(service: Service, typed: str) -> str:
    """Return the name to audit a login under: the account's, or a stand-in if there is no such account.

    What was typed for a name may be a password, which must not reach the audit log.
    """
    with service.sites.reading() as site:
        try:
            return accounts.find_account(site.session, typed).name
        except NotFoundError:
            return "(no such account)"


def _opens_setup(service: Service, session: Session, given: str | None) -> bool:
    """Whether `given` is the secret of this server's setup link, and the site still has no account."""
    if not (given and service.setup_secret):
        return False
    return secrets.compare_digest(given.encode(), service.setup_secret.encode()) and not accounts.list_accounts(session)


def _make_first_account(
    service: Service, session: Session, setup: str, name: str, password: str, again: str
) -> Account:
    """Make the site's first account, an admin, and use up the setup link.

    Raises NotFoundError if the link is not valid, and UsageError if the name or the passwords will not do.
    """
    with service.changing_accounts:
        if not _opens_setup(service, session, setup):
            raise NotFoundError("that link has been used, or is not this server's")
        if password != again:
            raise UsageError("the two passwords differ", "passwords_differ")
        first_admin = session.actor._replace(name=accounts.check_new_name(session, name))
        account = accounts.add_account(replace(session, actor=first_admin), name, Role.ADMIN, password)
        service.setup_secret = None
    return account


def _page(request: Request, status: int = 200, **values: object) -> Response:
    """Render the login page with `values`. A language that the address asks for is remembered in a cookie."""
    asked = request.query_params.get("language")
    wanted = asked or request.cookies.get(_LANGUAGE_COOKIE) or request.headers.get("accept-language", "")
    language = Language.ZH if wanted.lower().startswith("zh") else Language.EN
    nonce = secrets.token_urlsafe()
    page = _TEMPLATES.get_template("login.html").render(
        language=language, words=words_in(language).texts, nonce=nonce, shortest=accounts.SHORTEST_PASSWORD, **values
    )
    policy = f"default-src 'none'; style-src 'nonce-{nonce}'; img-src data:; form-action 'self'; frame-ancestors 'none'"
    response = HTMLResponse(page, status, {"Content-Security-Policy": policy})
    if asked:
        response.set_cookie(_LANGUAGE_COOKIE, language, _A_YEAR)
    return response
