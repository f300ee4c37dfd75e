"""Where jobs are kept and queued, how many run at once, and the folders that start them."""

from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from facestream.settings.cluster import Section


class WatchedFolder(Section):
    folder: Path
    graph: str = Field(min_length=1)
    """A saved or ready graph's name, or a TOML file's path."""
    out: Path | None = None


class TaskSettings(Section):
    folder: Path | None = None
    database: SecretStr | None = None
    jobs_at_once: int = Field(1, ge=0, le=256)
    """On each worker. With 0, a server only queues jobs for other workers."""
    nodes_at_once: int = Field(6, ge=1, le=50)
    """Of each job."""
    watch: list[WatchedFolder] = Field([])

    @field_validator("database")
    @classmethod
    def _require_postgres(cls, database: SecretStr | None) -> SecretStr | None:
        if database and not database.get_secret_value().startswith(("postgresql://", "postgres://")):
            raise ValueError("it must be a Postgres address, such as postgresql://USER:PASSWORD@HOST/NAME")
        return database

    @model_validator(mode="after")
    def _refuse_endless_jobs(self) -> Self:
        for out in (watched.out.resolve() for watched in self.watch if watched.out):
            if any(out.is_relative_to(watched.folder.resolve()) for watched in self.watch):
                raise ValueError(f"{out} lies in a watched folder, so every output would start another job")
        return self
