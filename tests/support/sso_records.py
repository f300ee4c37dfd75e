"""A login by single sign-on in the store, with no provider."""

from facestream.accounts.sso import logins
from facestream.accounts.sso.flow import Flow
from facestream.accounts.sso.provider import Grant, Identity
from facestream.settings.sso import SsoSettings


def fill_sso_collections(bench):
    settings = SsoSettings(
        issuer="https://login.example",
        client_id="hall",
        client_secret="not used",
        console_url="https://hall.example",
        roles={"viewer": ["/staff"]},
    )
    grant = Grant(refresh_token="not used", first_claims={}, logout_url=None)
    identity = Identity("1", "viewer", frozenset({"/staff"}), grant)
    logins.begin_login(bench.opened.session, settings, Flow.begin(bench.now, ""), identity)
