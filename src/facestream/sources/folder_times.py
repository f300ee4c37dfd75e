"""Times that a recorder spreads over its folders and a file's name, as in gate/2025-03-03/14/05.30.mp4."""

import re
from contextlib import suppress
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from facestream.sources.clocks import (
    CLOCK,
    FLAGS,
    HALF,
    ZONE,
    clock_of,
    half_of,
    hour_of_day,
    is_bare,
    with_plain_signs,
    zone_of,
)
from facestream.sources.discovery import dated_folders
from facestream.sources.name_times import rivals_of, stray_half, stray_zone

_DAY_AND_HOUR = re.compile(
    r"""(?<!\d) ((?:19|20)\d\d) \D{0,2} (\d\d|\d(?=\D)) \D{0,2} (\d\d|\d(?!\d))
        (?: \D{0,3} (\d\d?) (?:\D?00){0,2} )? \D{0,3} $""",
    re.VERBOSE,
)
_SHORT_DATE = re.compile(r"(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_ T]+(?=\d)")
_CLOCK = re.compile(CLOCK, FLAGS)
_HALF = re.compile(HALF, FLAGS)
# A folder such as "PM", "UTC+8" or "2025-03-03 下午".
_QUALIFIED_FOLDER = re.compile(rf"(?P<date> [-_.\d年月日]*? ) [-_\s(]* (?:{HALF}|{ZONE}) \)?", FLAGS)
_FOLDERS_READ = 6
_WITHIN_HOUR = re.compile(r"([0-5]\d) (?: [-_.:m分]? ([0-5]\d) )? (?!\d)", re.VERBOSE | re.IGNORECASE)


class Certainty(Enum):
    """How far a time that was put together from folders and a name can be trusted."""

    CERTAIN = auto()
    MINUTE = auto()
    """The name gives no seconds."""
    LIKELY = auto()
    """The name is plain numbers, which may be serial ones."""
    HOUR = auto()
    """Only the hour is certain."""


class FolderTime(NamedTuple):
    start: datetime
    certainty: Certainty


def time_folders(path: Path) -> list[Path]:
    """Return a file's folders that name a date, an hour, a half of the day or a zone, the nearest first."""
    dated = dated_folders(path)
    nearest = path.parents[:_FOLDERS_READ]
    return [folder for folder in nearest if folder in dated or _QUALIFIED_FOLDER.fullmatch(folder.name)]


def time_folders_text(path: Path) -> str:
    """Join the names of a file's `time_folders`, the outermost first."""
    return "/".join(folder.name for folder in reversed(time_folders(path)))


def without_qualifiers(path: Path) -> Path:
    """Take halves of the day and zones out of a path's folders, so that these pass for neither a camera nor an hour."""
    dated = dated_folders(path)
    names = []
    for folder in reversed(path.parents):
        qualified = None if folder in dated else _QUALIFIED_FOLDER.fullmatch(folder.name)
        names.append(qualified["date"] if qualified else folder.name)
    return Path(path.anchor, *names, path.name)


def time_in_folders(path: Path) -> FolderTime | None:
    """Put a time together from a file's dated folders and the start of its name.

    Returns None unless the folders give a day, and they or the name give an hour.
    """
    path = Path(with_plain_signs(str(path)))
    found = _DAY_AND_HOUR.search("/".join(dated_folders(without_qualifiers(path)).values()))
    folders = time_folders_text(path)
    zone = stray_zone(f"{folders}/{path.stem}")
    if found is None:
        return None
    try:
        day = datetime(int(found[1]), int(found[2]), int(found[3]), tzinfo=zone_of(zone[0]) if zone else None)
    except ValueError:
        return None
    name = _without_day(path.stem, day)
    folder_half = _HALF.search(folders)
    folder_hour = None
    with suppress(ValueError):
        if found[4] is not None and int(found[4]) <= 23:
            folder_hour = hour_of_day(int(found[4]), folder_half[0] if folder_half else None)
    if clock := _CLOCK.match(name):
        if rivals_of(clock):
            return None
        if not half_of(clock) and stray_half(f"{folders}/{name}", int(clock["hour"])):
            if clock["second"] or folder_hour is None:
                return None
        elif whole_time := _with_clock(clock, day, folder_hour):
            return whole_time
    if folder_hour is None:
        return None
    return _within_hour(name, day.replace(hour=folder_hour))


def _with_clock(clock: re.Match[str], day: datetime, folder_hour: int | None) -> FolderTime | None:
    """Read the start of a name as a time of `day`, if it can be taken for one."""
    try:
        start = datetime.combine(day, clock_of(clock), day.tzinfo)
    except ValueError:
        return None
    if not clock["second"]:
        # Under an hour's folder, two plain numbers are more likely the minute and the second.
        is_spelt_out = half_of(clock) or clock["divider"] not in "-_.:"
        if is_spelt_out:
            return FolderTime(start, Certainty.MINUTE)
        if folder_hour is None and not is_bare(clock):
            return FolderTime(start, Certainty.LIKELY)
        return None
    # If the name and the folder disagree on the hour, the folder is a channel's.
    # Bare digits may be a serial number, above all if they begin with 00.
    if not clock[0].isdecimal() or (start.hour == folder_hour and start.hour != 0):
        return FolderTime(start, Certainty.CERTAIN)
    if folder_hour in (None, start.hour) or start.hour != 0:
        return FolderTime(start, Certainty.LIKELY)
    return None


def _within_hour(name: str, hour_start: datetime) -> FolderTime:
    """Read the start of a name as the minute, and perhaps the second, within the hour that the folders give."""
    within = _WITHIN_HOUR.match(name)
    if within is None:
        return FolderTime(hour_start, Certainty.HOUR)
    first, second = map(int, within.groups("0"))
    repeats_hour = first == hour_start.hour
    has_units = bool(re.search("[m分]", within[0], re.IGNORECASE))
    if within[2] and repeats_hour and first != 0 and not has_units:
        # As in 14/14.30.mp4, where the name is more likely the hour and the minute.
        return FolderTime(hour_start.replace(minute=second), Certainty.HOUR)
    start = hour_start.replace(minute=first, second=second)
    if not has_units and (within[0].isdecimal() or repeats_hour):
        return FolderTime(start, Certainty.HOUR)
    return FolderTime(start, Certainty.CERTAIN)


def _without_day(name: str, day: datetime) -> str:
    """Drop a short date from the start of a name if it is `day`, in any order of year, month and day."""
    found = _SHORT_DATE.match(name)
    if found and sorted(map(int, found.groups())) == sorted((day.year % 100, day.month, day.day)):
        return name[found.end() :]
    return name
