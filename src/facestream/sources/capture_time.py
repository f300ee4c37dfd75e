"""When a file was filmed."""

import re
from datetime import datetime, tzinfo
from enum import StrEnum

from facestream.errors import UnreadableError, UsageError
from facestream.sources.folder_times import Certainty, time_in_folders
from facestream.sources.inspection import Inspection
from facestream.times import MINUTE, SECOND, Time, to_time

_IN_NAME = re.compile(
    r"""(?<!\d) (?P<year>(?:19|20)\d\d) [-_.年]? (?P<month>[01]\d) [-_.月]? (?P<day>[0-3]\d) 日?
        (?P<joint>T | [-_ ]{0,3} | [ ]at[ ])
        (?P<hour>[0-2]\d | \d(?=[.:])) [-_.:h时]? (?P<minute>[0-5]\d) [-_.:m分]? (?P<second>[0-5]\d)
        (?: \.(?P<fraction>\d{1,6}) | (?P<milliseconds>\d{3}) )? (?!\d)
        (?: \s?(?P<half>[AP]M)(?![a-z])
          | (?P<utc>Z(?![a-z]) | [-_ ]?UTC(?![a-z]|[+-]\d))
          | (?:[-_ ]?UTC)? (?P<offset>[+-](?:0\d|1[0-4]) (?:[-_.:]?(?:00|30|45))?) (?![\d:]|[-_.]\d) )?""",
    re.VERBOSE | re.IGNORECASE,
)
# Devices with no clock write their epoch: 1904, 1970 or 1980.
_FIRST_BELIEVABLE_YEAR = 1990
_WITNESS_SLACK = 10 * MINUTE


class Basis(StrEnum):
    """Where a capture time came from."""

    START = "--start"
    NAME = "name"
    PATTERN = "--pattern"
    FOLDERS = "folders and name"
    FOLDERS_ROUGHLY = "folders"
    EXIF = "EXIF"
    METADATA = "metadata"
    MODIFIED = "modification time"
    SEQUENTIAL = "--sequential"
    EARLIER_RUN = "an earlier run"

    @property
    def is_guess(self) -> bool:
        """Whether such a time may be far out, so that it must not put two recordings on top of each other."""
        return self in (Basis.METADATA, Basis.MODIFIED, Basis.FOLDERS_ROUGHLY)


def capture_time(file: Inspection, zone: tzinfo, by_pattern: datetime | None) -> tuple[Time, Basis]:
    """Return when a file began, and where that time came from. Local times are read in `zone`.

    The first of these wins: the user's pattern, the file's name, folders that give a certain time, its EXIF or
    metadata, folders that give a rough one, and its modification time. Raises UnreadableError if a change of the clocks
    leaves the time in doubt.
    """
    folders = time_in_folders(file.path)
    if by_pattern:
        return _resolve_time(by_pattern, zone, file), Basis.PATTERN
    if named := time_in_name(file.path.stem):
        return _resolve_time(named, zone, file), Basis.NAME
    if folders and folders.certainty is Certainty.CERTAIN:
        return _resolve_time(folders.start, zone, file), Basis.FOLDERS
    if file.created and _FIRST_BELIEVABLE_YEAR <= file.created.year <= 9000:
        basis = Basis.EXIF if file.still else Basis.METADATA
        return _resolve_time(file.created, zone, file), basis
    if folders:
        hour_start = to_time(folders.start.replace(minute=0, second=0, tzinfo=zone), zone)
        # The modification time is used only within the folders' hour: that of a copy made since says nothing.
        began = _start_by_modification(file)
        if folders.certainty is Certainty.HOUR and hour_start - SECOND <= began < hour_start + 60 * MINUTE:
            return began, Basis.MODIFIED
        return _resolve_time(folders.start, zone, file), Basis.FOLDERS_ROUGHLY
    return _start_by_modification(file), Basis.MODIFIED


def _start_by_modification(file: Inspection) -> Time:
    """Work a file's start back from its modification time, which a recorder sets at the last frame."""
    return file.modified if file.still else file.modified - file.duration


def _resolve_time(moment: datetime, zone: tzinfo, file: Inspection) -> Time:
    """Convert a datetime to a Time. Of a local time that came twice, take the one that the file bears out.

    The witnesses are its modification time, and its creation time if that has a zone. Raises UnreadableError if they do
    not settle it.
    """
    try:
        return to_time(moment, zone)
    except UsageError as error:
        first = to_time(moment.replace(tzinfo=zone, fold=0), zone)
        second = to_time(moment.replace(tzinfo=zone, fold=1), zone)
        witnesses = [_start_by_modification(file)]
        if file.created and file.created.tzinfo:
            witnesses.append(to_time(file.created, zone))
        # A time that never came has these the other way round.
        if first < second:
            for began in witnesses:
                for start in (first, second):
                    if abs(began - start) <= _WITNESS_SLACK:
                        return start
        raise UnreadableError(f"{error} (use --start)") from None


def time_in_name(name: str) -> datetime | None:
    """Return the first valid date and time in a file's name, or None. It has a zone if the name gives one."""
    for match in _IN_NAME.finditer(name):
        hour = int(match["hour"])
        if match["half"]:
            hour %= 12
            if match["half"].upper() == "PM":
                hour += 12
        offset = match["offset"] or ""
        if match["utc"]:
            offset = "Z"
        # Outside ISO 8601, "-01" or "-0100" after a time is a serial number.
        if offset.startswith("-") and ":" not in offset and (match["joint"].upper() != "T" or len(offset) == 3):
            offset = ""
        offset = offset[:3] + offset[3:].lstrip("-_.:")
        fraction = match["fraction"] or match["milliseconds"] or "0"
        text = match.expand(rf"\g<year>-\g<month>-\g<day>T{hour:02}:\g<minute>:\g<second>") + f".{fraction}{offset}"
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            continue
    return None
