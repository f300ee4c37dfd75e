"""The OpenID Connect provider at which people may log in, and the roles that its groups have at this site."""

import ipaddress
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator

from facestream.settings.cluster import Section

Word = Annotated[str, Field(pattern=r"^\S+$")]
Group = Annotated[str, Field(min_length=1)]


def is_private_channel(url: str) -> bool:
    """Whether nobody on the network can read or change what goes to this address: it is HTTPS, or on loopback."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        return bool(parts.hostname)
    return parts.scheme == "http" and _is_loopback(parts.hostname or "")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class RoleGroups(Section):
    """For each role, the provider's groups that have it."""

    viewer: list[Group] = Field([])
    reviewer: list[Group] = Field([])
    officer: list[Group] = Field([])
    admin: list[Group] = Field([])

    @model_validator(mode="after")
    def _need_a_group(self) -> Self:
        if not any(groups for _, groups in self):
            raise ValueError('no group has a role, so nobody could log in; give one, as in viewer = ["/staff"]')
        return self


class SsoSettings(Section):
    issuer: Word
    """Text, not a parsed address, since it must match the provider's own letter for letter."""
    client_id: str = Field(min_length=1)
    client_secret: SecretStr | None = Field(None, min_length=1)
    """Only the server needs it, so the other commands can read the same settings without being given it."""
    console_url: str
    """Where browsers reach the console. A request's `Host` header is not trusted for that."""
    roles: RoleGroups
    groups_claim: str = Field("groups", min_length=1)
    scopes: list[Word] = Field(["profile"])
    """Those besides `openid`."""
    name: str | None = Field(None, min_length=1)
    """What the login page calls the provider."""
    certificate: Path | None = None

    @field_validator("issuer")
    @classmethod
    def _check_issuer(cls, issuer: str) -> str:
        if not is_private_channel(issuer):
            raise ValueError("it must begin with https://, or with http:// if the provider is on loopback")
        if set(issuer) & set("@?#") or "/.well-known/" in issuer:
            raise ValueError("give the issuer alone, as in https://login.example/realms/agency")
        return issuer

    @field_validator("console_url")
    @classmethod
    def _as_origin(cls, given: str) -> str:
        advice = "give the console's address with no path, as in https://hall-a.example"
        try:
            url = HttpUrl(given)
        except ValueError:
            raise ValueError(advice) from None
        if url.path != "/" or url.query or url.fragment or url.username or url.password:
            raise ValueError(advice)
        return str(url).rstrip("/?#")
