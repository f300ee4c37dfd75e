"""What accounts register."""

from typing import Any

from facestream.accounts.records import LOGINS, SAVED_ACCOUNTS, TOKENS
from facestream.documents.converting import convert
from facestream.session.feature import Feature
from facestream.session.session import Session


def _to_format_4(session: Session) -> None:
    convert(session.store, SAVED_ACCOUNTS)
    convert(session.store, LOGINS)
    roles = {account.id: account.role for account in SAVED_ACCOUNTS.scan(session.store).values()}

    def with_role(_: str, token: Any) -> Any:
        """A token keeps what it may do now. One whose account is gone could do nothing, and is dropped."""
        return {"role": roles[token["id"]], **token} if token["id"] in roles else None

    convert(session.store, TOKENS, with_role)


ACCOUNTS = Feature(
    "accounts",
    routes=["facestream.web.api.admin:router"],
    commands=["facestream.cli.users:user", "facestream.cli.users:audit"],
    upgrades={4: _to_format_4},
)
