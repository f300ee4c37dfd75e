"""Who is logged in by single sign-on. Reading that does not need the extra `sso`."""

from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter

from facestream.accounts.accounts import LOGIN_LENGTH
from facestream.accounts.records import PROVIDER_LOGINS, STANDINGS, ProviderLogin, Role
from facestream.session.session import Session
from facestream.settings.sso import SsoSettings
from facestream.times import Time


@dataclass(frozen=True)
class ListedLogin:
    name: str
    role: Role
    began: datetime
    confirmed: datetime
    """When the provider last vouched for it. It is asked only while the login is in use."""


def is_current(login: ProviderLogin, settings: SsoSettings, now: Time) -> bool:
    """False if it has expired, or if the site has since turned to another provider or client."""
    return now < login.expires and (login.issuer, login.client_id) == (settings.issuer, settings.client_id)


def list_provider_logins(session: Session, settings: SsoSettings) -> list[ListedLogin]:
    """Those that have not ended, with the last in use first."""
    now = session.clock()
    standings = STANDINGS.scan(session.store)
    listed = [
        ListedLogin(
            name=login.name,
            role=standings[key].role,
            began=session.local(login.expires - LOGIN_LENGTH),
            confirmed=session.local(standings[key].confirmed),
        )
        for key, login in PROVIDER_LOGINS.scan(session.store).items()
        if key in standings and is_current(login, settings, now)
    ]
    return sorted(listed, key=attrgetter("confirmed"), reverse=True)
