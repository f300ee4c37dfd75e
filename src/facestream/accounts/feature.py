"""What accounts register."""

from facestream.accounts.records import LOGINS, SAVED_ACCOUNTS, TOKENS
from facestream.documents.converting import convert
from facestream.session.feature import Feature
from facestream.session.session import Session


def _to_format_4(session: Session) -> None:
    for collection in (SAVED_ACCOUNTS, LOGINS, TOKENS):
        convert(session.store, collection)


ACCOUNTS = Feature(
    "accounts",
    routes=["facestream.web.api.admin:router"],
    commands=["facestream.cli.users:user", "facestream.cli.users:audit"],
    upgrades={4: _to_format_4},
)
