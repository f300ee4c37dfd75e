"""When a file was filmed."""

import re
from datetime import datetime, tzinfo
from enum import StrEnum

from facestream.errors import UnreadableError, UsageError
from facestream.sources.inspection import Inspection
from facestream.times import Time, to_time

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


class Basis(StrEnum):
    """Where a capture time came from."""

    START = "--start"
    NAME = "name"
    EXIF = "EXIF"
    METADATA = "metadata"
    MODIFIED = "modification time"
    SEQUENTIAL = "--sequential"
    EARLIER_RUN = "an earlier run"


def capture_time(file: Inspection, zone: tzinfo, now: Time) -> tuple[Time, Basis]:
    try:
        if named := time_in_name(file.path.stem):
            return to_time(named, zone), Basis.NAME
        if file.created and _FIRST_BELIEVABLE_YEAR <= file.created.year <= 9000:
            return to_time(file.created, zone), Basis.EXIF if file.still else Basis.METADATA
    except UsageError as error:
        raise UnreadableError(f"{error} (use --start)") from None
    # A video written moments ago cannot run on into the future, where no window would count it.
    unfinished = file.modified <= now < file.modified + file.duration
    return file.modified - (file.duration if unfinished else 0), Basis.MODIFIED


def time_in_name(name: str) -> datetime | None:
    for match in _IN_NAME.finditer(name):
        hour = int(match["hour"])
        if match["half"]:
            hour = hour % 12 + 12 * (match["half"].upper() == "PM")
        offset = "Z" if match["utc"] else match["offset"] or ""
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
