"""Where the cluster's servers are. Each `options` table goes to that server's client as it is."""

import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Client(Section):
    options: dict[str, Any] = Field({}, repr=False)


class KafkaSettings(_Client):
    servers: list[str] = Field(["127.0.0.1:9092"], min_length=1)
    partitions: int = Field(8, ge=1)
    replication: int | None = Field(None, ge=1)
    retention_hours: float = Field(24, gt=0, le=24 * 365)
    decoder: str | None = Field(None, pattern=r"^[\w.]+:\w+$")


class HBaseSettings(_Client):
    host: str = "127.0.0.1"
    port: int = Field(9090, ge=1, le=65535)


class HdfsSettings(_Client):
    url: str = Field("http://127.0.0.1:9870", repr=False)
    root: str = Field("/facestream", pattern="^/")
    user: str | None = None
    client: str = Field("InsecureClient", pattern="^(Insecure|Token|Kerberos)Client$")


class RedisSettings(_Client):
    url: str = Field("redis://127.0.0.1:6379", repr=False)


class StormSettings(_Client):
    nimbus: str | list[str] = Field(["127.0.0.1:6627"])
    command: str | None = None
    workers: int = Field(2, ge=1)
    spouts: int = Field(1, ge=1)
    detect: int = Field(2, ge=1)
    embed: int = Field(2, ge=1)
    hash: int = Field(1, ge=1)
    shards: int = Field(2, ge=1)
    slices_in_flight: int = Field(32, ge=1, le=200)

    @field_validator("nimbus")
    @classmethod
    def _require_addresses(cls, value: str | list[str]) -> str | list[str]:
        if not value or not all(re.fullmatch(r".+:\d+", address) for address in _listed(value)):
            raise ValueError("give host:port, or a list of them")
        return value

    @property
    def nimbuses(self) -> list[str]:
        """The addresses of `nimbus` as a list, even where only one was given."""
        return _listed(self.nimbus)


class ClusterSettings(Section):
    kafka: KafkaSettings = KafkaSettings()
    hbase: HBaseSettings = HBaseSettings()
    hdfs: HdfsSettings = HdfsSettings()
    redis: RedisSettings = RedisSettings()
    storm: StormSettings = StormSettings()
