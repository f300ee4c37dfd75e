"""Talking to the OpenID Connect provider. Nothing is asked of it until somebody logs in."""

import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import httpx2
from authlib.common.urls import add_params_to_uri
from authlib.integrations.httpx_client import OAuth2Client, OAuthError
from authlib.oidc.core import CodeIDToken, RefreshIDToken
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from pydantic import BaseModel

from facestream.accounts.sso.flow import Flow
from facestream.errors import RefusedError, ServiceError, UsageError
from facestream.settings.sso import SsoSettings, is_private_channel

_TIMEOUT_SECONDS = 5
_CACHED_SECONDS = 300
_CLOCK_SKEW_SECONDS = 60
# Only those with a public key: not "none", and no HMAC, whose key the client knows too.
_ALGORITHMS = [f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)]
# Not `auth_time`, which Keycloak moves on whenever another site asks for the password again.
_UNCHANGING_CLAIMS = ("iss", "sub", "aud", "nonce")


class InvalidAnswerError(RefusedError):
    """What the provider sent, or what came in its name, has failed a check."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause, "sso_invalid")


class InvalidGrantError(RefusedError):
    """The provider does not honour a code or a refresh token."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"the provider refused: {cause}", "sso_refused")


class UnreachableError(ServiceError):
    def __init__(self, cause: str = "no answer in time") -> None:
        super().__init__(f"the provider cannot be reached: {cause}", "sso_unreachable")


class MisconfiguredError(ServiceError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"single sign-on is not set up rightly: {cause}", "sso_misconfigured")


class Grant(BaseModel, frozen=True, hide_input_in_errors=True):
    """What it takes to ask the provider about a login again, and to end it there. It is stored only sealed."""

    refresh_token: str
    first_claims: dict[str, Any]
    """Those of the first ID token that every later one must repeat."""
    logout_url: str | None


@dataclass(frozen=True, repr=False)
class Identity:
    """Somebody for whom the provider has just vouched."""

    subject: str
    username: str
    """Only for showing: it can change, and need not be unique."""
    groups: frozenset[str]
    grant: Grant


class _Metadata(BaseModel):
    """The part of the discovery document that is used."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    end_session_endpoint: str | None = None
    authorization_response_iss_parameter_supported: bool = False


class _Tokens(BaseModel, hide_input_in_errors=True):
    access_token: str
    id_token: str | None = None
    refresh_token: str | None = None


class _Discovered(NamedTuple):
    metadata: _Metadata
    keys: KeySet
    fetched: float


class Provider:
    """Any thread may call it. Each method raises UnreachableError or MisconfiguredError if the provider is no use."""

    def __init__(self, settings: SsoSettings, *, after_login: str, after_logout: str) -> None:
        """The two addresses are where the provider sends the browser. Raises UsageError for unusable settings."""
        if settings.client_secret is None:
            raise UsageError("single sign-on needs the setting web.sso.client_secret")
        self._client_secret = settings.client_secret
        self._settings = settings
        self._after_login = after_login
        self._after_logout = after_logout
        self._discovered: _Discovered | None = None
        try:
            self._trusted = ssl.create_default_context(cafile=settings.certificate)
        except OSError as error:
            raise UsageError(f"setting web.sso.certificate: cannot use {settings.certificate}: {error}") from None

    def login_url(self, flow: Flow, max_age: int | None) -> str:
        """Where to send the browser. The provider asks for the password again if it last did over `max_age` s ago."""
        with _explaining_failures(), self._client() as client:
            # Afresh, so that a provider which is down gives our page, with its local accounts, and not the browser's.
            url, _ = client.create_authorization_url(
                self._discover().metadata.authorization_endpoint,
                state=flow.state,
                nonce=flow.nonce,
                code_verifier=flow.verifier,
                scope=list(dict.fromkeys(["openid", *self._settings.scopes])),
                max_age=max_age or None,
                # Not every provider takes an age of 0 to mean this.
                prompt="login" if max_age == 0 else None,
            )
        return str(url)

    def redeem(self, flow: Flow, code: str, named_issuer: str | None) -> Identity:
        """Exchange the code that the browser brought back, with `named_issuer` as its parameter `iss`.

        Raises InvalidGrantError or InvalidAnswerError.
        """
        with _explaining_failures(), self._client() as client:
            metadata = self._recently_discovered().metadata
            is_issuer_due = named_issuer is not None or metadata.authorization_response_iss_parameter_supported
            if is_issuer_due and named_issuer != self._settings.issuer:
                raise InvalidAnswerError("the browser came back from another issuer")
            tokens = client.fetch_token(metadata.token_endpoint, code=code, code_verifier=flow.verifier)
            return self._identify(_Tokens.model_validate(tokens), CodeIDToken, {"nonce": flow.nonce})

    def refresh(self, grant: Grant) -> Identity:
        """Ask whether a login still holds. The grant given may be of no use afterwards; the one returned is.

        Raises InvalidGrantError if the provider has withdrawn the login, or InvalidAnswerError.
        """
        with _explaining_failures(), self._client() as client:
            endpoint = self._recently_discovered().metadata.token_endpoint
            tokens = client.refresh_token(endpoint, refresh_token=grant.refresh_token)
            return self._identify(_Tokens.model_validate(tokens), RefreshIDToken, {"original": grant.first_claims})

    def _identify(self, tokens: _Tokens, kind: type[CodeIDToken], expected: Mapping[str, Any]) -> Identity:
        """Check the ID token, and read who it stands for."""
        settings = self._settings
        if not tokens.id_token:
            raise MisconfiguredError("the provider sent no ID token")
        if not tokens.refresh_token:
            raise MisconfiguredError("the provider sent no refresh token, so it could never withdraw the login")
        try:
            signed = self._verify_signature(tokens.id_token)
            options = {"iss": {"essential": True, "value": settings.issuer}, "sub": {"essential": True}}
            parameters = {"client_id": settings.client_id, "access_token": tokens.access_token, **expected}
            claims = kind(signed.claims, signed.header, options, parameters)
            claims.validate(leeway=_CLOCK_SKEW_SECONDS)
        except (JoseError, ValueError) as error:
            raise InvalidAnswerError(f"the ID token is not valid: {error}") from None
        first_claims = expected.get("original") or {name: claims.get(name) for name in _UNCHANGING_CLAIMS}
        return Identity(
            subject=str(claims["sub"]),
            username=str(claims.get("preferred_username") or claims.get("email") or claims["sub"]),
            groups=_as_groups(claims.get(settings.groups_claim)),
            grant=Grant(
                refresh_token=tokens.refresh_token,
                first_claims=first_claims,
                logout_url=self._logout_url(tokens.id_token),
            ),
        )

    def _verify_signature(self, id_token: str) -> jwt.Token:
        registry = JWSRegistry(algorithms=_ALGORITHMS, strict_check_header=False)
        try:
            return jwt.decode(id_token, self._recently_discovered().keys, registry=registry)
        except InvalidKeyIdError:
            # The provider has a new key. Only it can cause this fetch, since ID tokens come straight from it.
            return jwt.decode(id_token, self._discover().keys, registry=registry)

    def _logout_url(self, id_token: str) -> str | None:
        endpoint = self._recently_discovered().metadata.end_session_endpoint
        parameters = {"id_token_hint": id_token, "post_logout_redirect_uri": self._after_logout}
        return str(add_params_to_uri(endpoint, parameters)) if endpoint else None

    def _recently_discovered(self) -> _Discovered:
        known = self._discovered
        return known if known and time.monotonic() - known.fetched < _CACHED_SECONDS else self._discover()

    def _discover(self) -> _Discovered:
        """Fetch the provider's addresses and public keys."""
        issuer = self._settings.issuer
        with _explaining_failures(), self._client() as client:

            def fetch(url: str) -> Any:
                return client.get(url, auth=None).raise_for_status().json()

            metadata = _Metadata.model_validate(fetch(f"{issuer.rstrip('/')}/.well-known/openid-configuration"))
            if metadata.issuer != issuer:
                raise MisconfiguredError(f"the provider calls itself {metadata.issuer!r}, not {issuer!r}")
            for url in (
                metadata.authorization_endpoint,
                metadata.token_endpoint,
                metadata.jwks_uri,
                metadata.end_session_endpoint,
            ):
                if url is not None and not is_private_channel(url):
                    raise MisconfiguredError(f"the provider's address {url!r} is not HTTPS")
            discovered = _Discovered(metadata, KeySet.import_key_set(fetch(metadata.jwks_uri)), time.monotonic())
        self._discovered = discovered
        return discovered

    def _client(self) -> Any:
        """A new one for each exchange, since it keeps the last token that it was given."""
        return OAuth2Client(
            self._settings.client_id,
            self._client_secret.get_secret_value(),
            redirect_uri=self._after_login,
            code_challenge_method="S256",
            verify=self._trusted,
            timeout=_TIMEOUT_SECONDS,
            trust_env=False,
        )


def _as_groups(claim: object) -> frozenset[str]:
    """Some providers send a lone group as text, and most leave the claim out for someone who has none."""
    listed = claim if isinstance(claim, list) else [claim]
    return frozenset(group for group in listed if isinstance(group, str))


@contextmanager
def _explaining_failures() -> Iterator[None]:
    """Turn the libraries' errors into ours. None of those quotes a token or the client's secret."""
    try:
        yield
    except OAuthError as error:
        cause = str(error.description or error.error)[:200]
        if error.error == "invalid_grant":
            raise InvalidGrantError(cause) from None
        raise MisconfiguredError(f"the provider answered {error.error!r}: {cause}") from None
    except httpx2.HTTPStatusError as error:
        cause = f"{error.request.url} answered {error.response.status_code}"
        raise (UnreachableError if error.response.is_server_error else MisconfiguredError)(cause) from None
    except httpx2.HTTPError as error:
        raise UnreachableError(str(error) or type(error).__name__) from None
    except (ValueError, KeyError, TypeError, JoseError, httpx2.InvalidURL):
        raise MisconfiguredError("what the issuer sends is not OpenID Connect") from None
