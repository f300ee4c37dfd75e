"""The login page, which also makes the first account. It is whole in itself, as no file is served without a login."""

import secrets
from dataclasses import replace
from typing import Annotated

import jinja2
from fastapi import APIRouter, Form, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from facestream.accounts import accounts
from facestream.accounts.accounts import Account, Role
from facestream.errors import FacestreamError, NotFoundError, RefusedError, UsageError
from facestream.session.audit import audit
from facestream.session.session import Actor, Session
from facestream.web.api.access import Served, Viewer
from facestream.web.attempts import TooManyAttemptsError
from facestream.web.guard import address_of
from facestream.web.paths import LOGIN, SSO_START
from facestream.web.service import Service
from facestream.words import Language, words_in

router = APIRouter(include_in_schema=False)

NO_ACCOUNT = "(no such account)"
_A_YEAR = 365 * 86_400
_LANGUAGE_COOKIE = "facestream-language"
_SSO_PROBLEMS = ("sso_state", "sso_invalid", "sso_refused", "sso_no_role", "sso_unreachable", "sso_misconfigured")
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("facestream.web"), autoescape=True, trim_blocks=True)
Field = Annotated[str, Form()]


@router.get(LOGIN)
def show_login(service: Served, request: Request, setup: str | None = None, sso: str | None = None) -> Response:
    """`sso` is the code of the error that a login at the provider has ended in."""
    try:
        with service.sites.reading() as site:
            setting_up = _opens_setup(service, site.session, setup)
            is_empty = not accounts.list_accounts(site.session)
    except FacestreamError:
        return render_page(request, 503, problem="unavailable")
    if setting_up:
        return render_page(request, setup=setup, problem=None)
    if sso and service.sso:
        return render_page(request, problem=sso if sso in _SSO_PROBLEMS else "unavailable", sso_problem=sso)
    if is_empty and (setup or not service.sso):
        return render_page(request, setup=None, problem="no_account")
    return render_page(request, setup=None, problem="link_used" if setup else None)


@router.post(LOGIN)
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
                return render_page(request, 401, problem="wrong_login", name=name)
            # The first account had no name when this began.
            actor = site.session.actor._replace(name=account.name)
            audit(site.acting_as(actor).session, "login")
            # The new cookie replaces the old one, whose login nobody could then log out of.
            if earlier := request.cookies.get(service.cookie):
                end_login(service, site.session, earlier)
            secret = accounts.begin_login(site.session, account.name)
    except TooManyAttemptsError as error:
        refusal = render_page(request, 429, problem=error.code, name=name)
        refusal.headers["Retry-After"] = str(60 * error.minutes)
        return refusal
    except NotFoundError:
        return render_page(request, 403, problem="link_used")
    except UsageError as error:
        return render_page(request, 422, problem=error.code, name=name, setup=setup)
    except FacestreamError:
        return render_page(request, 503, problem="unavailable", name=name)
    response = RedirectResponse("/", 303)
    set_login_cookie(service, response, secret, is_https=request.url.scheme == "https")
    return response


@router.post("/logout")
def log_out(service: Served, caller: Viewer) -> Response:
    """After single sign-on, the reply names the provider's page that the browser must visit to log out there too."""
    with service.sites.reading(caller.actor) as site:
        onward = end_login(service, site.session, caller.credential.secret)
    response = JSONResponse({"onward": onward}) if onward else Response(status_code=204)
    response.delete_cookie(service.cookie)
    if service.sso and not caller.account.is_local:
        service.sso.cookies.note_use(response)
    return response


def set_login_cookie(service: Service, response: Response, secret: str, *, is_https: bool) -> None:
    response.set_cookie(service.cookie, secret, httponly=True, samesite="strict", secure=is_https)


def end_login(service: Service, session: Session, secret: str) -> str | None:
    """End a login of either kind. Returns the address at which the provider ends its own session, if there is one."""
    accounts.end_login(session, secret)
    return service.sso.log_out(session, secret) if service.sso else None


def _known_name(service: Service, typed: str) -> str:
    """Return the name to audit a login under: the account's, or a stand-in if there is no such account.

    What was typed for a name may be a password, which must not reach the audit log.
    """
    with service.sites.reading() as site:
        try:
            return accounts.find_account(site.session, typed).name
        except NotFoundError:
            return NO_ACCOUNT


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


def render_page(request: Request, status: int = 200, **values: object) -> Response:
    """Render the login page with `values`. A language that the address asks for is remembered in a cookie."""
    asked = request.query_params.get("language")
    wanted = asked or request.cookies.get(_LANGUAGE_COOKIE) or request.headers.get("accept-language", "")
    language = Language.ZH if wanted.lower().startswith("zh") else Language.EN
    nonce = secrets.token_urlsafe()
    words = words_in(language)
    if sso := request.app.state.service.sso:
        # By the console's own address, since the provider will send the browser back there to find its cookie.
        values["sso_link"] = sso.settings.console_url + SSO_START
        values["sso_label"] = (
            words("sso.logInWith", name=sso.settings.name) if sso.settings.name else words("sso.logIn")
        )
    page = _TEMPLATES.get_template("login.html").render(
        language=language, words=words.texts, nonce=nonce, shortest=accounts.SHORTEST_PASSWORD, **values
    )
    policy = (
        f"default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'; img-src data:; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    )
    response = HTMLResponse(page, status, {"Content-Security-Policy": policy})
    if asked:
        response.set_cookie(_LANGUAGE_COOKIE, language, _A_YEAR)
    return response
