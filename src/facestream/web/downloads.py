"""Naming a download."""

from urllib.parse import quote


def saved_as(name: str) -> dict[str, str]:
    """The header that has a browser save a reply under this name, whatever characters it has."""
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}
