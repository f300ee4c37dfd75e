"""Accounts, logins and tokens, as the store keeps them. It keeps only hashes of passwords and secrets."""

from enum import StrEnum

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import NEVER, Owner, at, with_its
from facestream.documents.revisions import Revision
from facestream.times import Time


class Role(StrEnum):
    """Each may do all that the one before it may."""

    VIEWER = "viewer"
    REVIEWER = "reviewer"
    OFFICER = "officer"
    ADMIN = "admin"

    def covers(self, needed: "Role") -> bool:
        return list(Role).index(self) >= list(Role).index(needed)


class SavedAccount(BaseModel, frozen=True):
    name: str
    role: Role
    id: str
    """It keeps the logins of a removed account from passing to a new one of the same name."""
    password: str
    history: list[Revision] = []
    """The changes of its role."""


class Secret(BaseModel, frozen=True):
    """Stored under the digest of a secret that stands for the account with this name and id."""

    name: str
    id: str


class Login(Secret, frozen=True):
    expires: Time


class SavedToken(Secret, frozen=True):
    label: str
    created: Time
    role: Role = Role.VIEWER
    """Its account's role when it was made."""
    account_version: int = 0
    """How many changes of role its account had had by then."""


_OF_AN_ACCOUNT = {Owner.ACCOUNT: "id"}
SAVED_ACCOUNTS = Collection("account", SavedAccount, owners=_OF_AN_ACCOUNT, expiry=NEVER, stands_for=Owner.ACCOUNT)
LOGINS = Collection("login", Login, owners=_OF_AN_ACCOUNT, expiry=at("expires", Owner.ACCOUNT))
TOKENS = Collection("token", SavedToken, owners=_OF_AN_ACCOUNT, expiry=with_its(Owner.ACCOUNT))
