"""Times that a recorder spreads over its folders and a file's name, as in gate/2025-03-03/14/05.30.mp4."""

import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from facestream.sources.discovery import is_date_or_hour

_FOLDERS_READ = 5
_DAY_AND_HOUR = re.compile(
    r"""(?<!\d) ((?:19|20)\d\d) \D{0,2} (\d\d|\d(?=\D)) \D{0,2} (\d\d|\d(?!\d))
        (?: \D{0,2} (\d\d?) (?:\D?00){0,2} )? \D? $""",
    re.VERBOSE,
)
_CLOCK = re.compile(r"([01]\d|2[0-3]) [-_.:h时]? ([0-5]\d) [-_.:m分]? ([0-5]\d) (?!\d)", re.VERBOSE | re.IGNORECASE)
_WITHIN_HOUR = re.compile(r"([0-5]\d) (?: [-_.:m分]? ([0-5]\d) )? (?!\d)", re.VERBOSE | re.IGNORECASE)


class FolderTime(NamedTuple):
    start: datetime
    is_hour: bool
    """Whether the folders name the hour, and not only the day."""
    is_certain: bool
    """If not, the digits in the name may be a serial number."""


def time_in_folders(path: Path) -> FolderTime | None:
    dated = "/".join(name for name in path.parts[-1 - _FOLDERS_READ : -1] if is_date_or_hour(name))
    if (found := _DAY_AND_HOUR.search(dated)) is None:
        return None
    try:
        period = datetime(int(found[1]), int(found[2]), int(found[3]), int(found[4] or 0))  # noqa: DTZ001
    except ValueError:
        return None
    if clock := _CLOCK.match(path.stem):
        start = period.replace(hour=int(clock[1]), minute=int(clock[2]), second=int(clock[3]))
        if not found[4] or start.hour == period.hour:
            # 000001 and 000002 are no clock's doing.
            return FolderTime(start, bool(found[4]), not clock[0].isdecimal() or not clock[0].startswith("00"))
    if not found[4]:
        return None
    minute, second = within.groups("0") if (within := _WITHIN_HOUR.match(path.stem)) else ("0", "0")
    if within and within[2] and int(minute) == period.hour and within[0].isdecimal():
        minute, second = second, "0"
    is_certain = within is not None and not within[0].isdecimal() and int(minute) != period.hour
    return FolderTime(period.replace(minute=int(minute), second=int(second)), True, is_certain)
