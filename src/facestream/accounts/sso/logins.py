"""Logins for which the provider vouches.

Each is an account of its own, which ends with it. So it has no password and no token, and nothing of it outlasts the
provider's word.
"""

import secrets
from dataclasses import dataclass

from facestream.accounts.accounts import LOGIN_LENGTH, LONGEST_NAME, PROVIDER_SECRET_PREFIX, Account, digest
from facestream.accounts.provider_logins import is_current
from facestream.accounts.records import (
    PROVIDER_LOGINS,
    SPENT_STATES,
    STANDINGS,
    ProviderLogin,
    Role,
    SpentState,
    Standing,
)
from facestream.accounts.sso.flow import Flow, WrongStateError
from facestream.accounts.sso.keys import seal, unseal
from facestream.accounts.sso.provider import Grant, Identity
from facestream.documents.draft import Draft
from facestream.errors import NotFoundError, RefusedError
from facestream.session.audit import audit
from facestream.session.session import Session
from facestream.settings.sso import SsoSettings
from facestream.times import SECOND, Time
from facestream.words import phrase

ASKED_EVERY = 30 * SECOND
"""While a login is in use. For so long, too, the server that asks has the refresh token to itself."""
TRUSTED_FOR = 120 * SECOND
"""No request is served on an older word of the provider's."""
_TAG_LENGTH = 10


class NoRoleError(RefusedError):
    def __init__(self, groups_claim: str, groups: int) -> None:
        cause = f"none of the {groups} groups in the claim {groups_claim!r} has a role at this site"
        super().__init__(cause, "sso_no_role")


@dataclass(frozen=True)
class FoundLogin:
    login: ProviderLogin
    standing: Standing

    @property
    def account(self) -> Account:
        return Account(self.login.name, self.standing.role, version=0)

    def is_due(self, now: Time) -> bool:
        """Whether it is time to ask the provider again."""
        return abs(now - self.standing.asked) >= ASKED_EVERY

    def is_trusted(self, now: Time) -> bool:
        return abs(now - self.standing.confirmed) < TRUSTED_FOR

    def grant(self, secret: str) -> Grant:
        return Grant.model_validate_json(unseal(secret, self.standing.sealed_grant))


def account_name(settings: SsoSettings, identity: Identity) -> str:
    """The username, a slash, and a tag that stands for the issuer and subject.

    No local account's name has a slash, and two people with one username differ in their tags.
    """
    username = "".join(letter for letter in identity.username if letter.isprintable() and letter != "/")
    tag = digest(f"{settings.issuer} {identity.subject!a}")[:_TAG_LENGTH]
    return f"{username[:LONGEST_NAME].strip()}/sso-{tag}"


def role_of(settings: SsoSettings, identity: Identity) -> Role:
    """The highest role of any of their groups. Raises NoRoleError if they have none."""
    for role in reversed(Role):
        if not identity.groups.isdisjoint(getattr(settings.roles, role)):
            return role
    raise NoRoleError(settings.groups_claim, len(identity.groups))


def begin_login(session: Session, settings: SsoSettings, flow: Flow, identity: Identity) -> str:
    """Returns the login's secret, for a cookie. Raises NoRoleError or WrongStateError, and then stores nothing."""
    role = role_of(settings, identity)
    if SPENT_STATES.get(session.store, digest(flow.state)):
        raise WrongStateError
    subject = phrase("detail.subject", subject=ascii(identity.subject)[1:-1], issuer=settings.issuer)
    audit(session, "login", details=[phrase(f"role.{role}"), subject])
    secret = PROVIDER_SECRET_PREFIX + secrets.token_urlsafe(32)
    key = digest(secret)
    now = session.clock()
    login = ProviderLogin(
        name=account_name(settings, identity),
        issuer=settings.issuer,
        client_id=settings.client_id,
        expires=now + LOGIN_LENGTH,
    )
    SPENT_STATES.put(session.store, digest(flow.state), SpentState(expires=flow.expires))
    # The owner first, so that nothing is left for good if this is cut short.
    PROVIDER_LOGINS.put(session.store, key, login)
    STANDINGS.put(session.store, key, _standing(secret, identity, role, now))
    return secret


def find_login(session: Session, settings: SsoSettings, secret: str) -> FoundLogin | None:
    """None if it has ended, or is no longer current."""
    login = PROVIDER_LOGINS.get(session.store, digest(secret))
    if login is None or not is_current(login, settings, session.clock()):
        return None
    standing = STANDINGS.get(session.store, digest(secret))
    return FoundLogin(login, standing) if standing else None


def take_turn_to_ask(session: Session, secret: str, found: FoundLogin) -> bool:
    """Note that this server is about to ask the provider. Returns False if another has done so since `found` was read.

    A provider may end the login if one refresh token is used twice.
    """
    asking = found.standing.model_copy(update={"asked": session.clock(), "turn": secrets.token_hex(8)})
    return session.store.swap_document(
        STANDINGS.name, digest(secret), STANDINGS.dump(found.standing), STANDINGS.dump(asking)
    )


def confirm_login(session: Session, settings: SsoSettings, secret: str, identity: Identity) -> None:
    """Store the provider's latest word. Raises NoRoleError, or NotFoundError if the login has ended meanwhile."""
    role = role_of(settings, identity)

    def confirmed(before: Standing | None) -> Standing:
        if before is None:
            raise NotFoundError("that login has ended")
        if role is not before.role:
            audit(session, "change role", details=[session.actor.name, phrase(f"role.{role}")])
        # From when it was asked, which is the last moment that the answer is sure to cover.
        return _standing(secret, identity, role, before.asked)

    STANDINGS.update(session.store, digest(secret), confirmed)


def end_login(session: Session, secret: str) -> None:
    draft = Draft(session.store)
    STANDINGS.put(draft, digest(secret), None)
    PROVIDER_LOGINS.put(draft, digest(secret), None)
    draft.save()


def _standing(secret: str, identity: Identity, role: Role, at: Time) -> Standing:
    return Standing(role=role, sealed_grant=seal(secret, identity.grant.model_dump_json()), asked=at, confirmed=at)
