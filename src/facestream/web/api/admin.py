"""Accounts, tokens and the audit log."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from facestream.accounts import accounts
from facestream.accounts.accounts import Account, Role, Token
from facestream.accounts.provider_logins import ListedLogin, list_provider_logins
from facestream.session.audit import MOST_SHOWN, audit
from facestream.session.audit_reading import AuditPage, read_audit
from facestream.web.api.access import Admin, LocalAdmin, LocalViewer, Officer, Served, VersionField
from facestream.web.failures import ForbiddenError
from facestream.words import Language, phrase, words_in

router = APIRouter(prefix="/api", tags=["access"])


class NewAccount(BaseModel, extra="forbid"):
    name: str
    role: Role
    password: str


class NewRole(BaseModel, extra="forbid"):
    role: Role
    version: VersionField = None


class NewPassword(BaseModel, extra="forbid"):
    password: str


class OwnPassword(NewPassword):
    current: str


class NewToken(BaseModel, extra="forbid"):
    account: str
    label: str


class MadeToken(BaseModel):
    token: Token
    secret: str


class Printout(BaseModel, extra="forbid"):
    page: str = Field(pattern="^[a-z]{1,20}$", description="The console's page, such as 'alerts'.")
    people: list[Annotated[str, Field(pattern="^[a-z0-9]{1,32}$")]] = Field([], max_length=MOST_SHOWN)


@router.put("/password", status_code=204)
def change_own_password(service: Served, caller: LocalViewer, body: OwnPassword) -> None:
    """It ends the account's logins and tokens."""
    with service.sites.reading(caller.actor) as site:
        if not service.attempts.check(site.session, caller.account.name, body.current, caller.address):
            refusal = ForbiddenError("the current password is wrong", "wrong_password")
            audit(site.session, "change password", failure=refusal)
            raise refusal
        with service.changing_accounts:
            accounts.set_password(site.session, caller.account.name, body.password)


@router.get("/accounts")
def list_accounts(service: Served, _: Admin) -> list[Account]:
    with service.sites.reading() as site:
        return accounts.list_accounts(site.session)


@router.post("/accounts", status_code=201)
def add_account(service: Served, caller: LocalAdmin, body: NewAccount) -> Account:
    with service.changing_accounts, service.sites.reading(caller.actor) as site:
        return accounts.add_account(site.session, body.name, body.role, body.password)


@router.put("/accounts/{name}/role")
def set_role(service: Served, caller: LocalAdmin, name: str, body: NewRole) -> Account:
    with service.changing_accounts, service.sites.reading(caller.actor) as site:
        return accounts.set_role(site.session, name, body.role, body.version)


@router.put("/accounts/{name}/password", status_code=204)
def set_password(service: Served, caller: LocalAdmin, name: str, body: NewPassword) -> None:
    """It ends the account's logins and tokens."""
    with service.changing_accounts, service.sites.reading(caller.actor) as site:
        accounts.set_password(site.session, name, body.password)


@router.delete("/accounts/{name}", status_code=204)
def remove_account(service: Served, caller: Admin, name: str) -> None:
    with service.changing_accounts, service.sites.reading(caller.actor) as site:
        accounts.remove_account(site.session, name)


@router.get("/provider-logins")
def list_logins_by_provider(service: Served, _: Admin) -> list[ListedLogin]:
    """The logins by single sign-on that have not ended, with the last in use first."""
    sso = service.settings.web.sso
    with service.sites.reading() as site:
        return list_provider_logins(site.session, sso) if sso else []


@router.get("/tokens")
def list_tokens(service: Served, _: Admin) -> list[Token]:
    with service.sites.reading() as site:
        return accounts.list_tokens(site.session)


@router.post("/tokens", status_code=201)
def add_token(service: Served, caller: LocalAdmin, body: NewToken) -> MadeToken:
    """It acts as its account, and never rises above its present role. The secret cannot be read again."""
    with service.changing_accounts, service.sites.reading(caller.actor) as site:
        token, secret = accounts.add_token(site.session, body.account, body.label)
    return MadeToken(token=token, secret=secret)


@router.delete("/tokens/{token}", status_code=204)
def revoke_token(service: Served, caller: Admin, token: str) -> None:
    with service.sites.reading(caller.actor) as site:
        accounts.revoke_token(site.session, token)


@router.post("/prints", status_code=204)
def log_print(service: Served, caller: Officer, body: Printout) -> None:
    """Log that a page which shows these people is being printed. The console prints none without this."""
    code = f"nav.{body.page}"
    page = phrase(code) if code in words_in(Language.EN).texts else body.page
    with service.sites.reading(caller.actor) as site:
        audit(site.session, "print", *body.people, details=[page])


@router.get("/audit")
def read_audit_log(
    service: Served,
    _: Admin,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    older: Annotated[str | None, Query(description="From the page before.", max_length=64)] = None,
    account: str | None = None,
    person: str | None = None,
) -> AuditPage:
    with service.sites.reading() as site:
        return read_audit(site.session, limit, older, account, person)
