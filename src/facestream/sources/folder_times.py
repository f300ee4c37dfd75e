"""Times that a recorder spreads over its folders and a file's name, as in gate/2025-03-03/14/05.30.mp4."""

import re
from contextlib import suppress
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from facestream.sources.clocks import CLOCK, FLAGS, HALF, clock_of, half_of, hour_of_day, is_bare
from facestream.sources.discovery import dated_folders
from facestream.sources.name_times import stray_half

_DAY_AND_HOUR = re.compile(
    r"""(?<!\d) ((?:19|20)\d\d) \D{0,2} (\d\d|\d(?=\D)) \D{0,2} (\d\d|\d(?!\d))
        (?: \D{0,3} (\d\d?) (?:\D?00){0,2} )? \D{0,3} $""",
    re.VERBOSE,
)
_SHORT_DATE = re.compile(r"(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_ T]+(?=\d)")
_CLOCK = re.compile(CLOCK, FLAGS)
_HALF = re.compile(HALF, FLAGS)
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


def time_in_folders(path: Path) -> FolderTime | None:
    """Put a local time together from a file's dated folders and the start of its name.

    Returns None unless the folders give a day, and they or the name give an hour.
    """
    folders = "/".join(dated_folders(path).values())
    found = _DAY_AND_HOUR.search(folders)
    if found is None:
        return None
    try:
        day = datetime(int(found[1]), int(found[2]), int(found[3]))  # noqa: DTZ001
    except ValueError:
        return None
    name = _without_day(path.stem, day)
    folder_half = _HALF.search(folders)
    folder_hour = None
    with suppress(ValueError):
        if found[4] is not None and int(found[4]) <= 23:
            folder_hour = hour_of_day(int(found[4]), folder_half[0] if folder_half else None)
    if clock := _CLOCK.match(name):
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
        start = datetime.combine(day, clock_of(clock))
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
