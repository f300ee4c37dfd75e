"""Typed settings: arguments, then secrets, then FACESTREAM_* variables, then the settings file, then defaults."""

import difflib
import math
import os
import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

import platformdirs
import tzlocal
import webencodings
from pydantic import AfterValidator, BaseModel, Field, PrivateAttr, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from facestream.crossings import Direction
from facestream.errors import UsageError
from facestream.rules import Rulebook
from facestream.settings.cameras import CameraSettings
from facestream.settings.cluster import ClusterSettings
from facestream.settings.doors import DoorSettings
from facestream.settings.faults import describe_fault
from facestream.settings.pool import PoolSettings
from facestream.settings.rules import RuleSettings, default_rules
from facestream.settings.secret_files import put_secrets, read_secrets
from facestream.settings.tasks import TaskSettings
from facestream.settings.web import WebSettings
from facestream.starting import usable_cores
from facestream.times import MINUTE, SECOND, Time

MOST_DAYS = 36_500
"""Of the window, and of the retention."""
# Of a code's bits. Strangers differ in half of them.
_FARTHEST_SHARE = 0.45


def _expanded(path: str | os.PathLike[str]) -> Path:
    # Unlike Path.expanduser, this leaves the name of an unknown user as it is.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _machines_zone() -> ZoneInfo:
    try:
        return tzlocal.get_localzone()
    except (LookupError, ValueError):
        raise UsageError(
            "this machine's time zone has no known name; set FACESTREAM_TIMEZONE, as in Asia/Shanghai"
        ) from None


Folder = Annotated[Path, AfterValidator(lambda path: _expanded(path).absolute())]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FACESTREAM_", env_nested_delimiter="__", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    site: str = Field("default", pattern=r"^[a-z][a-z0-9_]{0,31}$")
    data: Folder = Field(default_factory=lambda: platformdirs.user_data_path("facestream"))
    models: Folder | None = None
    pack: str | None = None
    """A shipped pack's name or a manifest's path. Unset, it is the store's, and the default for a new one."""
    timezone: ZoneInfo = Field(default_factory=_machines_zone)
    workers: int = Field(default_factory=usable_cores, ge=1, le=1024)
    device: Literal["cpu", "cuda"] = "cpu"
    pool: PoolSettings | None = None
    """When set, the pack's models run on these servers, and not in the workers."""

    frames_per_second: float = Field(5, ge=0.5, le=60)
    smallest_face: int = Field(40, ge=16, le=1000)
    false_match_rate: float = Field(0.003, ge=1e-9, le=0.1)
    false_alert_rate: float = Field(0.0005, ge=1e-9, le=0.1)
    code_bits: int = Field(512, ge=64, le=2048, multiple_of=32)
    shortlist_length: int = Field(24, ge=4, le=1024)
    shortlist_distance: int | None = Field(None, ge=0, le=2048)

    visit_gap_seconds: float = Field(10, ge=1, le=86_400)
    window_days: float = Field(15, gt=0, le=MOST_DAYS)
    flag_visits: int = Field(5, ge=1)
    flag_confidence: float = Field(0.99, ge=0, le=0.999)
    """No higher, since no match by machine is surer than that."""
    flag_spacing_minutes: float = Field(45, ge=0)
    crossing_gap_minutes: float = Field(90, gt=0)
    retention_days: float = Field(15, gt=0, le=MOST_DAYS)

    pattern: str | None = None
    cameras: list[CameraSettings] = []
    rules: list[RuleSettings] = []
    # Left out of any dump, and so of the topology's jar: it holds the triggers' passwords.
    doors: list[DoorSettings] = Field([], exclude=True)
    # So is this, for its database's.
    tasks: TaskSettings = Field(TaskSettings(), exclude=True)
    web: WebSettings = WebSettings()
    cluster: ClusterSettings | None = None
    """When set, records are kept in HBase and crops in HDFS."""

    _has_file: bool = PrivateAttr(False)
    _former_directions: dict[str, Direction] = PrivateAttr({})

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_values(cls, value: object) -> object:
        """`retention_days = true` would otherwise mean one day."""
        if isinstance(value, bool):
            raise ValueError("true and false are not values of this setting")
        return value

    @field_validator("pack", mode="before")
    @classmethod
    def _expand_manifest(cls, value: object) -> object:
        return str(_expanded(value)) if isinstance(value, str | os.PathLike) else value

    @field_validator("cameras", "rules", "doors")
    @classmethod
    def _refuse_namesakes(cls, tables: list[Any], field: ValidationInfo) -> list[Any]:
        for name, count in Counter(table.name for table in tables).items():
            if count > 1:
                raise ValueError(f"{count} {field.field_name} are named {name!r}")
        return tables

    @field_validator("cameras")
    @classmethod
    def _refuse_shared_aliases(cls, cameras: list[CameraSettings]) -> list[CameraSettings]:
        owners = {camera.name.casefold(): camera.name for camera in cameras}
        for camera in cameras:
            for alias in camera.aliases:
                owner = owners.setdefault(alias.casefold(), camera.name)
                if owner != camera.name:
                    raise ValueError(f"{alias!r} stands for both {owner!r} and {camera.name!r}")
        return cameras

    @field_validator("rules")
    @classmethod
    def _refuse_longer_than_window(cls, rules: list[RuleSettings], field: ValidationInfo) -> list[RuleSettings]:
        window = field.data.get("window_days", MOST_DAYS)
        for rule in rules:
            if rule.days and rule.days > math.ceil(window):
                raise ValueError(
                    f"the rule {rule.name!r} spans {rule.days} days, and the window only {window:g}; "
                    "raise window_days and retention_days"
                )
        return rules

    @field_validator("doors")
    @classmethod
    def _refuse_unknown_cameras(cls, doors: list[DoorSettings], field: ValidationInfo) -> list[DoorSettings]:
        live = [camera.name for camera in field.data.get("cameras", ()) if camera.address]
        for door in doors:
            if door.camera and door.camera not in live:
                raise ValueError(f"the door {door.name!r} needs {door.camera!r} under [[cameras]], with its address")
        return doors

    def smallest_face_on(self, camera: str) -> int:
        """The smallest face wanted on a camera, in pixels: its own setting, or else the site's."""
        for listed in self.cameras:
            if listed.name == camera and listed.smallest_face:
                return listed.smallest_face
        return self.smallest_face

    def certificate_of(self, camera: str) -> Path | None:
        """The file of certificates to trust for a camera, or None if the settings name none."""
        return next((listed.certificate for listed in self.cameras if listed.name == camera), None)

    @property
    def visit_gap(self) -> Time:
        return round(self.visit_gap_seconds * SECOND)

    def make_rulebook(self) -> Rulebook:
        """Gather the settings on which visits, crossings and flags depend."""
        known = self._former_directions | {camera.name: camera.direction for camera in self.cameras}
        directions = {name: direction for name, direction in known.items() if direction}
        # Where directions part the crossings, the gap can be long enough for any queue.
        gap_minutes = self.crossing_gap_minutes if directions else self.flag_spacing_minutes
        return Rulebook(
            rules=tuple(table.rule for table in self.rules) or default_rules(directions.values(), self.flag_visits),
            directions=directions,
            visit_gap=self.visit_gap,
            crossing_gap=round(gap_minutes * MINUTE),
            zone=self.timezone,
        )

    @property
    def place(self) -> str:
        """Where the site's records are, for messages."""
        if self.cluster:
            return f"site {self.site} on HBase at {self.cluster.hbase.host}"
        return str(self.data / self.site)

    def farthest_code(self, bits: int) -> int:
        """The greatest Hamming distance at which a code of `bits` bits still joins a shortlist."""
        return round(_FARTHEST_SHARE * bits) if self.shortlist_distance is None else self.shortlist_distance

    def require_cluster(self) -> ClusterSettings:
        """Return the cluster's settings, or raise UsageError if there are none."""
        if self.cluster is None:
            raise UsageError("this needs a cluster: give --config a settings file with a [cluster] section")
        return self.cluster

    def given(self, name: str) -> bool:
        """Whether the user set `name`, as opposed to leaving its default."""
        return name in self.model_fields_set

    @property
    def has_file(self) -> bool:
        """Whether a settings file was read."""
        return self._has_file

    def with_remembered(self, values: Mapping[str, Any], directions: Mapping[str, Direction] | None = None) -> Self:
        """Return a copy with these values from the store. They do not count as given, since the store's can change.

        `directions` are for the cameras that these settings do not list.
        """
        settings = self.model_copy(update=values)
        settings.model_fields_set.difference_update(values)
        if directions is not None:
            settings._former_directions = dict(directions)
        return settings


def load_settings(config: str | os.PathLike[str] | None = None, **overrides: Any) -> Settings:
    """Gather the settings from `overrides`, the secrets, the variables and the file `config` (or FACESTREAM_CONFIG).

    The secrets are the files in the folder FACESTREAM_SECRETS. An override of None counts as not given.
    Raises UsageError for an unreadable file, an unknown name or a wrong value.
    """
    config = config or os.environ.get("FACESTREAM_CONFIG")
    values = _read_file(_expanded(config)) if config else {}
    secrets_folder = os.environ.get("FACESTREAM_SECRETS")
    secrets = read_secrets(_expanded(secrets_folder)) if secrets_folder else {}
    _refuse_misspelt_variables()
    try:
        values = _overlay(values, EnvSettingsSource(Settings)())
        put_secrets(values, secrets)
        values = _overlay(values, {name: value for name, value in overrides.items() if value is not None})
        refuse_unknown(values, Settings, "setting")
        settings = Settings(**values)
    except SettingsError as error:
        raise UsageError(f"a FACESTREAM_ variable is not valid JSON: {error}") from None
    except ValidationError as error:
        faults = (describe_fault(fault, hidden=list(secrets.values())) for fault in error.errors())
        raise UsageError("; ".join(faults)) from None
    settings._has_file = bool(config)
    return settings


def _refuse_misspelt_variables() -> None:
    """Raise UsageError for a FACESTREAM_ variable whose name nearly is a setting's.

    Only near misses are refused: Kubernetes, for one, sets variables of its own after a service's name.
    """
    known = [f"FACESTREAM_{name.upper()}" for name in (*Settings.model_fields, "config", "secrets")]
    for variable in os.environ:
        name = variable.upper().partition("__")[0]
        if name.startswith("FACESTREAM_") and name not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.9)
            if nearest:
                raise UsageError(f"there is no setting for the variable {name}; the nearest is {nearest[0]}")


def _overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    """Merge two sets of values, with `over` winning. A table that both have is merged in the same way."""
    tables = [name for name in over if isinstance(over[name], dict) and isinstance(under.get(name), dict)]
    return under | over | {name: _overlay(under[name], over[name]) for name in tables}


def refuse_unknown(values: dict[str, Any], section: type[BaseModel], noun: str, prefix: str = "") -> None:
    """Raise UsageError for a name that `section` does not have, in nested tables too, and offer the nearest.

    `noun` is what the message calls such a name, and `prefix` is the path of the table, as in "web.".
    """
    for name, value in values.items():
        if name not in section.model_fields:
            if prefix and noun == "setting" and name in Settings.model_fields:
                raise UsageError(f"there is no {noun} {prefix + name!r}; move {name!r} above the first [table]")
            nearest = difflib.get_close_matches(name, section.model_fields, n=1, cutoff=0)[0]
            raise UsageError(f"there is no {noun} {prefix + name!r}; the nearest is {prefix + nearest!r}")
        declared = section.model_fields[name].annotation
        tables = value if isinstance(value, list) else [value]
        # A section can be declared by itself, as optional, or as a list.
        for inner in (declared, *get_args(declared)):
            for table in tables:
                if isinstance(table, dict) and isinstance(inner, type(BaseModel)):
                    refuse_unknown(table, inner, noun, f"{prefix}{name}.")


def read_toml(path: Path, noun: str) -> dict[str, Any]:
    """Read a TOML file, which may begin with a byte order mark. Raises UsageError, calling the file `noun`."""
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8", "strict")
        return tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"cannot read the {noun} {path.absolute()}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"the {noun} {path} is not TOML in UTF-8: {error}") from None


def _read_file(path: Path) -> dict[str, Any]:
    """Read the settings file. Its paths are taken from its own folder, so as not to move with the working directory."""
    values = read_toml(path, "settings file")
    _anchor_paths(values, ["data", "models"], path.parent)
    # A pack can also be a shipped one's name.
    if str(values.get("pack")).lower().endswith(".toml"):
        _anchor_paths(values, ["pack"], path.parent)
    web = values.get("web")
    _anchor_paths(web, ["certificate", "key"], path.parent)
    _anchor_paths(web.get("sso") if isinstance(web, dict) else None, ["certificate"], path.parent)
    _anchor_paths(values.get("pool"), ["certificate", "client_certificate", "client_key"], path.parent)
    cameras = values.get("cameras")
    if isinstance(cameras, list):
        for camera in cameras:
            _anchor_paths(camera, ["certificate"], path.parent)
    doors = values.get("doors")
    for door in doors if isinstance(doors, list) else ():
        for trigger in door.values() if isinstance(door, dict) else ():
            _anchor_paths(trigger, ["certificate"], path.parent)
    tasks = values.get("tasks")
    _anchor_paths(tasks, ["folder"], path.parent)
    watch = tasks.get("watch") if isinstance(tasks, dict) else None
    for watched in watch if isinstance(watch, list) else ():
        _anchor_paths(watched, ["folder", "out"], path.parent)
        # A graph can also be a saved one's name.
        if isinstance(watched, dict) and str(watched.get("graph")).lower().endswith(".toml"):
            watched["graph"] = str(path.parent / _expanded(watched["graph"]))
    return values


def _anchor_paths(table: object, names: list[str], folder: Path) -> None:
    """Take the table's paths under these names from `folder`. Anything of a wrong type is left for validation."""
    if not isinstance(table, dict):
        return
    for name in names:
        if isinstance(table.get(name), str):
            table[name] = folder / _expanded(table[name])
