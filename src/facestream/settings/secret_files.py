"""Settings that come from a folder of files, as Kubernetes, Compose and systemd hand secrets to a program.

A file's name is the setting's path, such as `tasks.database` or `cameras.gate-a.password`, and its text is the value.
"""

from pathlib import Path
from typing import Any

from facestream.errors import UsageError

# Their keys are the user's own, and can have dots.
_FREE_TABLES = ("options", "headers")


def read_secrets(folder: Path) -> dict[str, str]:
    """Give each file's text by its name, less the line end that editors add.

    Folders and hidden files are passed over: Kubernetes keeps its own there. Raises UsageError if one cannot be read.
    """
    try:
        files = sorted(path for path in folder.iterdir() if not path.name.startswith(".") and not path.is_dir())
        return {path.name: _text_of(path) for path in files}
    except OSError as error:
        raise UsageError(f"cannot read the secrets at {error.filename}: {error.strerror}") from None


def _text_of(path: Path) -> str:
    try:
        text = path.read_bytes().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeDecodeError:
        raise UsageError(f"the secret {path} is not text in UTF-8") from None
    if not text:
        raise UsageError(f"the secret {path} is empty")
    return text


def put_secrets(values: dict[str, Any], secrets: dict[str, str]) -> None:
    """Put each secret in its place among the settings' values. Raises UsageError for one that has no place."""
    for name, secret in secrets.items():
        try:
            _put(values, name, secret)
        except LookupError as error:
            raise UsageError(f"the secret {name!r} belongs to no setting: {error}") from None


def _put(table: dict[str, Any], path: str, secret: str) -> None:
    name, _, rest = path.partition(".")
    if not rest:
        table[name] = secret
        return
    inner = table.setdefault(name, {})
    if isinstance(inner, list):
        inner, rest = _member(inner, rest, name)
    elif name in ("cameras", "doors", "webhooks") and not inner:
        raise LookupError(f"there are no {name}")
    if not isinstance(inner, dict):
        raise LookupError(f"{name} is not a table")
    if name in _FREE_TABLES:
        inner[rest] = secret
    else:
        _put(inner, rest, secret)


def _member(tables: list[Any], path: str, noun: str) -> tuple[Any, str]:
    """Find the table with which `path` begins, and the rest of the path.

    Only a table with no name goes by its number, so that moving a camera never sends it another's password.
    """
    named = {str(table.get("name", number)): table for number, table in enumerate(tables, 1) if isinstance(table, dict)}
    # A name can have dots itself, so the longest is meant.
    for name in sorted(named, key=len, reverse=True):
        if path.startswith(f"{name}."):
            return named[name], path.removeprefix(f"{name}.")
    raise LookupError(f"the {noun} are {', '.join(named) or 'none'}")
