"""Accounts, logins and tokens, as the store keeps them. It keeps only hashes of passwords and secrets."""

from enum import StrEnum

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import KEY, NEVER, OF_THE_SITE, Owner, at, with_its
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


class ProviderLogin(BaseModel, frozen=True):
    """A login by single sign-on, stored under the digest of its secret. It is its own account."""

    name: str
    issuer: str
    client_id: str
    expires: Time


class Standing(BaseModel, frozen=True):
    """The provider's last word on a login, under the same key. It is apart so that it can change by compare-and-set."""

    role: Role
    sealed_grant: str
    """The provider's tokens, encrypted with the secret in the browser's cookie."""
    asked: Time
    """When a server last began to ask the provider."""
    confirmed: Time
    turn: str = ""
    """Random for each asking. On HBase, two servers that set the same body would both be told that they had won."""


class SpentState(BaseModel, frozen=True):
    """Stored under the digest of a state that has led to a login, for as long as that state would be taken."""

    expires: Time


_OF_AN_ACCOUNT = {Owner.ACCOUNT: "id"}
SAVED_ACCOUNTS = Collection("account", SavedAccount, owners=_OF_AN_ACCOUNT, expiry=NEVER, stands_for=Owner.ACCOUNT)
LOGINS = Collection("login", Login, owners=_OF_AN_ACCOUNT, expiry=at("expires", Owner.ACCOUNT))
TOKENS = Collection("token", SavedToken, owners=_OF_AN_ACCOUNT, expiry=with_its(Owner.ACCOUNT))
PROVIDER_LOGINS = Collection(
    "provider login", ProviderLogin, owners={Owner.ACCOUNT: KEY}, expiry=at("expires"), stands_for=Owner.ACCOUNT
)
STANDINGS = Collection("standing", Standing, owners={Owner.ACCOUNT: KEY}, expiry=with_its(Owner.ACCOUNT))
SPENT_STATES = Collection("spent state", SpentState, owners=OF_THE_SITE, expiry=at("expires"))
