"""Where the models run, if not in the workers themselves."""

import re
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from facestream.settings.cluster import Section

_ADDRESS = re.compile(r"(?P<host>[\w.-]+|\[[0-9a-fA-F:.]+\])(:(?P<port>\d{1,5}))?")
DEFAULT_PORT = 8001


def host_and_port(address: str) -> tuple[str, int]:
    """Take `host` or `host:port` apart. Raises ValueError for anything else."""
    parts = _ADDRESS.fullmatch(address)
    # A port alone would be taken for an address in one number.
    if not parts or parts["host"].isdecimal() or not 0 < int(parts["port"] or DEFAULT_PORT) < 65536:
        raise ValueError("give each server as host:port, with nothing before or after it")
    return parts["host"].strip("[]"), int(parts["port"] or DEFAULT_PORT)


class PoolSettings(Section):
    servers: tuple[str, ...] | str
    """Each is host:port. A name stands for every address that it has. One text may part several with commas."""
    timeout_seconds: float = Field(10, ge=0.1, le=600)
    certificate: Path | None = None
    """Whom to trust for the servers, in place of the public authorities."""
    client_certificate: Path | None = None
    client_key: Path | None = None
    plain: bool = False
    """Says that something else encrypts the way to the servers."""
    shared_memory: bool = True

    @model_validator(mode="before")
    @classmethod
    def _take_servers_alone(cls, value: object) -> object:
        if isinstance(value, int):
            return {"servers": str(value)}
        return {"servers": value} if isinstance(value, str | list | tuple) else value

    @field_validator("servers")
    @classmethod
    def _require_addresses(cls, value: tuple[str, ...] | str) -> tuple[str, ...]:
        servers = tuple(server.strip() for server in (value.split(",") if isinstance(value, str) else value))
        if not servers:
            raise ValueError("name at least one server")
        for server in servers:
            host_and_port(server)
        return servers

    @model_validator(mode="after")
    def _refuse_contradictions(self) -> Self:
        if (self.client_certificate is None) != (self.client_key is None):
            raise ValueError("give both client_certificate and client_key, or neither")
        if self.plain and self.has_certificates:
            raise ValueError("plain = true turns TLS off, so leave out either it or the certificates")
        return self

    @property
    def has_certificates(self) -> bool:
        return bool(self.certificate or self.client_certificate)
