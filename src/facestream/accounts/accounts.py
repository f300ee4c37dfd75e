"""A site's accounts, and the logins and API tokens that stand for them."""

import hashlib
import secrets
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

import argon2

from facestream.accounts.records import LOGINS, SAVED_ACCOUNTS, TOKENS, Login, SavedAccount, SavedToken, Secret
from facestream.accounts.records import Role as Role
from facestream.documents.draft import Draft
from facestream.documents.ownership import drop
from facestream.documents.revisions import Revision, require_version
from facestream.errors import NotFoundError, RefusedError, UsageError
from facestream.session.audit import audit
from facestream.session.revisions import explaining_staleness
from facestream.session.session import Session
from facestream.texts import valid_text
from facestream.times import HOUR
from facestream.words import phrase

SHORTEST_PASSWORD = 10
LONGEST_PASSWORD = 256
LONGEST_NAME = 64
LOGIN_LENGTH = 12 * HOUR
PROVIDER_SECRET_PREFIX = "sso_"
"""What tells the cookie of a login by single sign-on from a local account's."""
_TOKEN_ID_LENGTH = 12
_HASHER = argon2.PasswordHasher()


@dataclass(frozen=True)
class Account:
    name: str
    role: Role
    version: int
    """It rises with each change of role."""

    @property
    def is_local(self) -> bool:
        """Whether it is the site's own. The name of someone from the provider has a slash, and no other can."""
        return "/" not in self.name


@dataclass(frozen=True)
class Token:
    id: str
    account: str
    label: str
    created: datetime
    role: Role
    """The lowest that its account has had since the token was made."""


def list_accounts(session: Session) -> list[Account]:
    return [_account(saved) for saved in SAVED_ACCOUNTS.scan(session.store).values()]


def find_account(session: Session, name: str) -> Account:
    """In any letter case. Raises NotFoundError."""
    return _account(_saved(session, name))


def check_new_name(session: Session, name: str) -> str:
    """The name as it would be stored. Raises if it is taken, or cannot be a name."""
    name = _printable(name, "an account's name")
    if "/" in name or name in (".", ".."):
        raise UsageError("an account's name cannot hold a slash, or be only dots", "bad_name")
    if SAVED_ACCOUNTS.get(session.store, _key(name)):
        raise _taken(name)
    return name


def add_account(session: Session, name: str, role: Role, password: str) -> Account:
    name = check_new_name(session, name)
    new = SavedAccount(name=name, role=role, id=secrets.token_hex(8), password=_hashed(password))

    def unless_taken(other: SavedAccount | None) -> SavedAccount:
        if other:
            raise _taken(name)
        return new

    audit(session, "add account", details=[name, phrase(f"role.{role}")])
    return _account(SAVED_ACCOUNTS.update(session.store, _key(name), unless_taken))


def set_role(session: Session, name: str, role: Role, version: int | None = None) -> Account:
    """Raises StaleViewError if the role is no longer at `version`, and RefusedError for the only admin's."""

    def with_role(saved: SavedAccount) -> SavedAccount:
        require_version(saved.history, version)
        if role is not Role.ADMIN:
            _keep_an_admin(session, saved)
        audit(session, "change role", details=[saved.name, phrase(f"role.{role}")])
        revision = Revision(by=session.actor.name, at=session.clock(), values={"role": str(role)})
        return saved.model_copy(update={"role": role, "history": [*saved.history, revision]})

    with explaining_staleness(session, version, lambda: _saved(session, name).history):
        return _account(_change(session, name, with_role))


def set_password(session: Session, name: str, password: str) -> list[Token]:
    """It ends the account's logins and tokens, which whoever knew the old one may have made. Returns those tokens."""
    hashed = _hashed(password)
    audit(session, "change password", details=[_saved(session, name).name])
    account = _change(session, name, lambda saved: saved.model_copy(update={"password": hashed}))
    logins = [key for key, login in LOGINS.scan(session.store).items() if login.id == account.id]
    LOGINS.put_many(session.store, dict.fromkeys(logins))
    tokens = {key: token for key, token in TOKENS.scan(session.store).items() if token.id == account.id}
    _revoke(session, tokens)
    return [_token(session, key, token, account) for key, token in tokens.items()]


def remove_account(session: Session, name: str) -> None:
    """With all that it owns, such as its logins and tokens."""
    saved = _saved(session, name)
    _keep_an_admin(session, saved)
    audit(session, "remove account", details=[saved.name])
    draft = Draft(session.store)
    drop(draft, SAVED_ACCOUNTS.addresses([_key(name)]))
    draft.save()


def password_version(session: Session, name: str) -> str:
    """It changes with the password, and exists for any name."""
    saved = SAVED_ACCOUNTS.get(session.store, _key(name))
    return digest(saved.password if saved else _key(name))


def check_password(session: Session, name: str, password: str) -> Account | None:
    """The account, if this is its password. It takes as long for a name that has no account."""
    saved = SAVED_ACCOUNTS.get(session.store, _key(name))
    try:
        _HASHER.verify(saved.password if saved else _decoy(), _normal(password))
    except argon2.exceptions.VerificationError:
        return None
    return _account(saved) if saved else None


def begin_login(session: Session, name: str) -> str:
    """Returns the login's secret, for a cookie."""
    account = _saved(session, name)
    secret = _new_secret()
    LOGINS.put(
        session.store, digest(secret), Login(name=account.name, id=account.id, expires=session.clock() + LOGIN_LENGTH)
    )
    return secret


def end_login(session: Session, secret: str) -> None:
    LOGINS.put(session.store, digest(secret), None)


def add_token(session: Session, name: str, label: str) -> tuple[Token, str]:
    """Returns it with its secret, which cannot be read again."""
    account = _saved(session, name)
    label = _printable(label, "a token's label")
    token = SavedToken(
        name=account.name,
        id=account.id,
        label=label,
        created=session.clock(),
        role=account.role,
        account_version=len(account.history),
    )
    audit(session, "add token", details=[account.name, label])
    secret = _new_secret()
    TOKENS.put(session.store, digest(secret), token)
    return _token(session, digest(secret), token, account), secret


def list_tokens(session: Session) -> list[Token]:
    """The oldest first."""
    owners = {account.id: account for account in SAVED_ACCOUNTS.scan(session.store).values()}
    stored = TOKENS.scan(session.store)
    tokens = (_token(session, key, saved, owners[saved.id]) for key, saved in stored.items() if saved.id in owners)
    return sorted(tokens, key=lambda token: token.created)


def revoke_token(session: Session, token: str) -> None:
    """`token` is its id, not its secret. Raises NotFoundError."""
    found = TOKENS.scan(session.store, token) if len(token) == _TOKEN_ID_LENGTH else {}
    if not found:
        raise NotFoundError(f"there is no token {token!r}", "no_token")
    _revoke(session, found)


def account_for(session: Session, secret: str, *, is_token: bool) -> Account | None:
    """The account for which a token's or a login's secret stands, if it still does. A token gives it its own role."""
    found: Secret | None
    if is_token:
        found = TOKENS.get(session.store, digest(secret))
    else:
        login = LOGINS.get(session.store, digest(secret))
        found = login if login and session.clock() < login.expires else None
    saved = SAVED_ACCOUNTS.get(session.store, _key(found.name)) if found else None
    if not (found and saved and saved.id == found.id):
        return None
    if isinstance(found, SavedToken):
        return replace(_account(saved), role=_role_of(found, saved))
    return _account(saved)


def _role_of(token: SavedToken, account: SavedAccount) -> Role:
    """A demotion lowers a token for good, and no promotion raises it."""
    since = [Role(str(change.values["role"])) for change in account.history[token.account_version :]]
    return min([token.role, account.role, *since], key=list(Role).index)


def _revoke(session: Session, tokens: dict[str, SavedToken]) -> None:
    for key, saved in tokens.items():
        audit(session, "revoke token", details=[saved.name, saved.label])
        TOKENS.put(session.store, key, None)


def _account(saved: SavedAccount) -> Account:
    return Account(saved.name, saved.role, len(saved.history))


def _token(session: Session, key: str, saved: SavedToken, account: SavedAccount) -> Token:
    created = session.local(saved.created)
    return Token(key[:_TOKEN_ID_LENGTH], saved.name, saved.label, created, _role_of(saved, account))


def _saved(session: Session, name: str) -> SavedAccount:
    return _existing(SAVED_ACCOUNTS.get(session.store, _key(name)), name)


def _change(session: Session, name: str, change: Callable[[SavedAccount], SavedAccount]) -> SavedAccount:
    """By compare-and-set, so that a change of role beside a new password brings back neither of the old ones."""
    return SAVED_ACCOUNTS.update(session.store, _key(name), lambda saved: change(_existing(saved, name)))


def _existing(saved: SavedAccount | None, name: str) -> SavedAccount:
    if saved is None:
        raise NotFoundError(f"there is no account {name!r}; 'facestream user list' names them", "no_account_named")
    return saved


def _taken(name: str) -> RefusedError:
    return RefusedError(f"there is already an account {name!r}", "name_taken")


def _keep_an_admin(session: Session, saved: SavedAccount) -> None:
    if [account.name for account in list_accounts(session) if account.role is Role.ADMIN] == [saved.name]:
        raise RefusedError(f"{saved.name} is the only admin; add another first", "last_admin")


def _new_secret() -> str:
    return f"fs_{secrets.token_urlsafe(32)}"


def _printable(given: str, noun: str) -> str:
    if not (0 < len(text := _normal(given).strip()) <= LONGEST_NAME and text.isprintable()):
        raise UsageError(f"{noun} is 1 to {LONGEST_NAME} printable characters", "bad_name")
    return text


def _hashed(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise UsageError(f"a password is {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters long", "bad_password")
    return _HASHER.hash(_normal(password))


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_hex())


def _normal(text: str) -> str:
    """A Chinese keyboard may type the same letters at full width."""
    return unicodedata.normalize("NFKC", valid_text(text))


def _key(name: str) -> str:
    return _normal(name).strip().casefold()


def digest(secret: str) -> str:
    """What the store keeps in place of a secret."""
    return hashlib.sha256(secret.encode()).hexdigest()
