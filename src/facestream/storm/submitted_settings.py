"""The submitter's settings, on their way through the topology's jar to each component."""

import json
from contextvars import ContextVar
from pathlib import Path

from pydantic import ValidationError
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from facestream.errors import UsageError
from facestream.session.layout import FLAG_NUMBERS
from facestream.settings import Settings
from facestream.settings.faults import describe_fault

SETTINGS_FILE = "facestream-settings.json"

LAUNCHED_WITH: ContextVar[Settings | None] = ContextVar("LAUNCHED_WITH", default=None)
"""In a component's process, its settings. A user's topology file is imported again there, and takes no arguments."""

_ONLY_FOR_THE_SUBMITTER = {"data", "workers", "web"}
# A restarted bolt must not set these back to what they were at submission.
_REMEMBERED_BY_THE_STORE = {"retention_days", "pack", "code_bits", "timezone"}


class _SettingsWithoutEnvironment(Settings):
    """Takes only its arguments, whereas `Settings` fills in the rest from FACESTREAM_* variables."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def dump_settings(settings: Settings) -> bytes:
    """Give the content of the jar's settings file. It holds the passwords of the cluster's servers."""
    left_out = _ONLY_FOR_THE_SUBMITTER | _REMEMBERED_BY_THE_STORE
    left_out |= {name for name in ("cameras", "rules", *FLAG_NUMBERS) if not settings.given(name)}
    values = settings.model_dump(mode="json", exclude=left_out, exclude_none=True)
    # As in a variable, an empty text counts as not given.
    return json.dumps({name: value for name, value in values.items() if value != ""}).encode()


def read_settings(path: Path) -> Settings:
    """Build the settings from the jar's file alone. Exactly those that it names count as given.

    Raises `UsageError`, which shows no password, if this version of facestream cannot take them.
    """
    values = json.loads(path.read_bytes())
    advice = "install the same version of facestream on every host, and submit again"
    # Refused here, because the fault of an unknown setting would show its value.
    if unknown := sorted(values.keys() - Settings.model_fields.keys()):
        raise UsageError(f"the topology's jar has unknown settings ({', '.join(unknown)}); {advice}")
    try:
        return _SettingsWithoutEnvironment(**values)
    except ValidationError as error:
        faults = "; ".join(map(describe_fault, error.errors()))
        raise UsageError(f"the topology's jar has settings that cannot be used ({faults}); {advice}") from None
