"""Typed settings: arguments, then FACESTREAM_* variables, then the settings file, then defaults."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import platformdirs
import tzlocal
from pydantic import AfterValidator, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from facestream.errors import UsageError
from facestream.times import MINUTE, SECOND, Time

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="FACESTREAM_", env_ignore_empty=True, frozen=True, allow_inf_nan=False)

    site: str = Field("default", pattern=r"^[a-z][a-z0-9_]{0,31}$")
    data: Folder = Field(default_factory=lambda: platformdirs.user_data_path("facestream"))
    models: Folder | None = None
    timezone: ZoneInfo = Field(default_factory=tzlocal.get_localzone)
    workers: int = Field(default_factory=usable_cores, ge=1, le=1024)

    frames_per_second: float = Field(5, ge=0.5, le=60)
    smallest_face: int = Field(40, ge=16, le=1000)
    false_match_rate: float = Field(0.003, ge=1e-9, le=0.1)

    visit_gap_seconds: float = Field(10, ge=1, le=86_400)
    window_days: float = Field(15, gt=0, le=36_500)
    flag_visits: int = Field(5, ge=1)
    flag_spacing_minutes: float = Field(10, ge=0)
    retention_days: float = Field(15, gt=0, le=36_500)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_values(cls, value: object) -> object:
        """`retention_days = true` would otherwise mean one day."""
        if isinstance(value, bool):
            raise ValueError("true and false are not values of this setting")
        return value

    @property
    def visit_gap(self) -> Time:
        return round(self.visit_gap_seconds * SECOND)

    @property
    def flag_spacing(self) -> Time:
        return round(self.flag_spacing_minutes * MINUTE)

    def given(self, name: str) -> bool:
        """Whether the user set `name`, as opposed to leaving its default."""
        return name in self.model_fields_set


def load_settings(config: str | os.PathLike[str] | None = None, **overrides: Any) -> Settings:
    """Gather the settings. An override of None counts as not given."""
    config = config or os.environ.get("FACESTREAM_CONFIG")
    values = _read_file(Path(config).expanduser()) if config else {}
    values |= EnvSettingsSource(Settings)()
    values |= {name: value for name, value in overrides.items() if value is not None}
    for name in values.keys() - Settings.model_fields.keys():
        nearest = difflib.get_close_matches(name, Settings.model_fields, n=1, cutoff=0)[0]
        raise UsageError(f"there is no setting {name!r}; the nearest is {nearest!r}")
    try:
        return Settings(**values)
    except ValidationError as error:
        faults = (f"setting {fault['loc'][0]} = {fault['input']!r}: {fault['msg']}" for fault in error.errors())
        raise UsageError("; ".join(faults)) from None


def _read_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"cannot read the settings file {path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"the settings file {path} is not TOML in UTF-8: {error}") from None
    # A folder named in the file must not move with the working directory.
    for name in ("data", "models"):
        if isinstance(values.get(name), str):
            values[name] = path.parent / Path(values[name]).expanduser()
    return values
