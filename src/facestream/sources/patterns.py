"""A user's pattern for the camera and the time in a file's path."""

import difflib
import re
from datetime import UTC, datetime
from pathlib import Path

from facestream.errors import UnreadableError, UsageError
from facestream.sources.discovery import printable

_TWO_DIGITS = ("month", "day", "hour", "minute", "second")
_FIELDS = {"camera": "[^/]+?", "year": r"\d{4}|\d\d", "epoch": r"\d{10}(?:\d{3})?", "utc": ""}
_FIELDS |= dict.fromkeys(_TWO_DIGITS, r"\d\d?")


class PathPattern:
    """A pattern such as `{camera}/{year}{month}{day}/{hour}/{minute}*`.

    It describes the end of a path, and may leave out the extension. One with an unknown field, or too few to give a
    camera or a time, raises UsageError.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        named = set[str]()
        parts = []
        # Splitting gives plain text and the names of fields in turn.
        for number, part in enumerate(re.split(r"\{(.*?)\}", text.strip("/"))):
            if number % 2 == 0:
                parts.append(re.escape(part).replace(r"\*", "[^/]*"))
            elif part not in _FIELDS:
                nearest = difflib.get_close_matches(part, _FIELDS, n=1, cutoff=0)[0]
                raise UsageError(f"a pattern has no field {{{part}}}; the nearest is {{{nearest}}}")
            else:
                # Fields that touch have no other way to tell where one ends.
                is_packed = part in _TWO_DIGITS and _touches_another(part, text)
                digits = r"\d\d" if is_packed else _FIELDS[part]
                # A field that comes twice is read from its first place.
                parts.append(f"(?:{digits})" if part in named else f"(?P<{part}>{digits})")
                named.add(part)
        self._has_time = bool(named - {"camera", "utc"})
        self.is_rough = named.isdisjoint({"second", "epoch"})
        """Whether the pattern gives no seconds, so that its times count as guesses."""
        has_whole_time = "epoch" in named or named >= {"year", "month", "day", "hour"}
        has_camera_alone = "camera" in named and not self._has_time
        if not (has_whole_time or has_camera_alone):
            raise UsageError("a pattern needs {camera}, {epoch}, or at least {year}, {month}, {day} and {hour}")
        self._regex = re.compile(f"/{''.join(parts)}(?:\\.\\w+)?$", re.IGNORECASE)

    def read(self, path: Path) -> tuple[str | None, datetime | None]:
        """Return the camera and the time in a path, with None for whichever the pattern does not give.

        The time has no zone unless the pattern has {epoch} or {utc}. Raises UnreadableError if the path does not fit,
        or if its digits are no time.
        """
        found = self._regex.search(printable(path))
        if found is None:
            raise UnreadableError(f"its path does not fit the pattern {self._text}")
        fields = found.groupdict()
        if "epoch" in fields:
            # Ten digits of seconds, and perhaps three of milliseconds.
            seconds = float(f"{fields['epoch'][:10]}.{fields['epoch'][10:]}")
            return fields.get("camera"), datetime.fromtimestamp(seconds, UTC)
        if not self._has_time:
            return fields["camera"], None
        month, day, hour, minute, second = (int(fields.get(name, 0)) for name in _TWO_DIGITS)
        year = int(fields["year"])
        if len(fields["year"]) == 2:
            year += 2000
        zone = UTC if "utc" in fields else None
        try:
            return fields.get("camera"), datetime(year, month, day, hour, minute, second, tzinfo=zone)
        except ValueError as error:
            raise UnreadableError(f"by the pattern {self._text}, its path holds no time: {error}") from None


def _touches_another(field: str, pattern: str) -> bool:
    """Whether the field stands next to another with no text between. A {utc} after it does not count."""
    braced = "{" + field + "}"
    return "}" + braced in pattern or braced + "{" in pattern.replace("{utc}", "")
