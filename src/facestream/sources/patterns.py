"""A user's pattern for the camera and the time in a file's path."""

import difflib
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from facestream.errors import UnreadableError, UsageError
from facestream.sources.clocks import (
    HALF,
    MONTH_NAME,
    WESTERN_OFFSET,
    ZONE_AFTER_TIME,
    hour_of_day,
    may_be_span,
    month_number,
    with_plain_signs,
    zone_of,
)
from facestream.sources.discovery import printable

_TWO_DIGITS = ("month", "day", "hour", "minute", "second")
_TIME_FIELDS = {"year": r"\d{4}|\d\d", "epoch": r"\d{10}(?:\d{3})?", "ampm": HALF}
_TIME_FIELDS["zone"] = f"(?x:{ZONE_AFTER_TIME}|{WESTERN_OFFSET})"
_TIME_FIELDS |= dict.fromkeys(_TWO_DIGITS, r"\d\d?")
_FIELDS = {"camera": "[^/]+?", "utc": "", "notime": ""} | _TIME_FIELDS
_BETWEEN_NUMBERS = r"(?:(?<!\d)|(?!\d))"
# What any recorder's names might have: fields with their units, an extension, and signs.
_COMMONPLACE = re.compile(r"\{\w+\}(?:[ymdhstz年月日时分秒](?![a-z])| at )?|\.\w+$|[\W_]", re.IGNORECASE)


class PathPattern:
    """A pattern such as `{camera}/{year}{month}{day}/{hour}/{minute}*`.

    It describes the end of a path, and may leave out the extension. One with an unknown field, or too few to give a
    camera or a time, raises UsageError. A camera's own pattern needs no field, as it gives a camera by fitting.
    """

    def __init__(self, text: str, *, is_cameras_own: bool = False) -> None:
        self._text = text
        named = set(re.findall(r"\{(.*?)\}", text))
        for field in sorted(named - _FIELDS.keys()):
            nearest = difflib.get_close_matches(field, _FIELDS, n=1, cutoff=0)[0]
            raise UsageError(f"a pattern has no field {{{field}}}; the nearest is {{{nearest}}}")
        self._has_time = not named.isdisjoint(_TIME_FIELDS)
        self.is_rough = named.isdisjoint({"second", "epoch"})
        """Whether the pattern gives no seconds, so that its times count as guesses."""
        self.denies_time = "notime" in named
        """Whether it says that the digits in the path are no time."""
        self.has_own_words = bool(_COMMONPLACE.sub("", text))
        """Whether it spells out some name, so that it does not fit every camera's files alike."""
        if self._has_time and self.denies_time:
            raise UsageError("a pattern with {notime} cannot have a time's fields too")
        has_whole_time = "epoch" in named or named >= {"year", "month", "day", "hour"}
        needs_no_time = not self._has_time and (is_cameras_own or "camera" in named or self.denies_time)
        if not (has_whole_time or needs_no_time):
            raise UsageError("a pattern needs {camera}, {epoch}, or at least {year}, {month}, {day} and {hour}")
        ending = r"(?:\.\w+)?$"
        self._by_whole_numbers = _compile(text, "[^/]*" + _BETWEEN_NUMBERS, ending, before_star=_BETWEEN_NUMBERS)
        self._by_any_digits = _compile(text, "[^/]*", ending)
        # The end, if a name has one, lies between the last field and whatever the pattern has after it.
        up_to_last_field = re.sub(r"(?<=\})[^{}/]*$", "", text)
        self._first_time = _compile(up_to_last_field, "[^/]*?" + _BETWEEN_NUMBERS, r"(?!\d)[^/]*$")

    def fits(self, path: Path) -> bool:
        """Whether the pattern describes this path, be its digits a time or not."""
        return bool(self._by_any_digits.search(with_plain_signs(printable(path))))

    def camera_in(self, path: Path) -> str | None:
        """The camera in a path, or None if it does not fit or the pattern has no {camera}."""
        with suppress(UnreadableError):
            return self.read(path)[0]
        found = self._by_any_digits.search(with_plain_signs(printable(path)))
        return _camera(found, path) if found else None

    def read(self, path: Path) -> tuple[str | None, datetime | None]:
        """Return the camera and the time in a path, with None for whichever the pattern does not give.

        Of a start and an end, it is the start. The time has no zone unless the pattern has {epoch}, {zone} or {utc}.
        Raises UnreadableError if the path does not fit, if it fits with two times, or if its digits are no time.
        """
        text = with_plain_signs(printable(path))
        last = self._by_whole_numbers.search(text) or self._by_any_digits.search(text)
        if last is None:
            raise UnreadableError(f"its path does not fit the pattern {self._text}")
        if not self._has_time:
            return _camera(last, path), None
        found = self._start_of(self._first_time.search(text), last)
        # A camera that ends the pattern is whole only where all of the pattern fits.
        with_camera = last if found.lastgroup == "camera" else found
        try:
            return _camera(with_camera, path), _moment(found)
        except ValueError as error:
            raise UnreadableError(f"by the pattern {self._text}, its path holds no time: {error}") from None

    def _start_of(self, first: re.Match[str] | None, last: re.Match[str]) -> re.Match[str]:
        """Of the first and the last place where the pattern fits a name, give the one that holds the start.

        Raises UnreadableError if either could be the time.
        """
        if first is None or not _is_a_time(first):
            return last
        if not _is_a_time(last):
            return first
        start = _moment(first)
        end = _moment(last)
        if start == end:
            return last
        # The digits of a serial number must not pass for the start. A change of the clocks can put the end before it.
        if "epoch" in first.groupdict():
            return first if timedelta(0) < end - start <= timedelta(days=1) else last
        if first.span("day") != last.span("day"):
            return first if -timedelta(hours=1) <= end - start <= timedelta(days=31) else last
        # The two share one date, so an end after midnight seems to be the earlier.
        clock_end = max(first.end(field) for field in ("hour", "minute", "second") if field in first.groupdict())
        are_apart = clock_end <= last.start("hour")
        is_spelt_out = not first.string[first.start("hour") : clock_end].isdecimal()
        if are_apart and (is_spelt_out or may_be_span(start.time(), end.time())):
            return first
        if not are_apart and not self._text.endswith("*"):
            return last
        raise UnreadableError(
            f"by the pattern {self._text}, its time could be {start} or {end}: "
            "in place of the * before the time, spell out more of the name"
        )


def _compile(pattern: str, star: str, ending: str, before_star: str = "") -> re.Pattern[str]:
    """Turn a pattern into a regular expression, with `star` for each `*`."""
    named = set[str]()
    parts = []
    # Splitting gives plain text and the names of fields in turn.
    pieces = re.split(r"\{(.*?)\}", with_plain_signs(pattern).strip("/"))
    for number, piece in enumerate(pieces):
        if number % 2 == 0:
            # A camera's name is as short as it can be.
            is_before_camera = pieces[number + 1 : number + 2] == ["camera"]
            parts.append(re.escape(piece).replace(r"\*", "[^/]*" if is_before_camera else before_star + star))
            continue
        # Fields that touch have no other way to tell where one ends.
        form = r"\d\d" if piece in _TWO_DIGITS and _touches_another(piece, pattern) else _FIELDS[piece]
        if piece == "month":
            form += f"|{MONTH_NAME}"
        # A field that comes twice is read from its first place.
        parts.append(f"(?:{form})" if piece in named else f"(?P<{piece}>{form})")
        named.add(piece)
    return re.compile(f"/{''.join(parts)}{ending}", re.IGNORECASE)


def _camera(found: re.Match[str], path: Path) -> str | None:
    """Give the camera in a pattern's fields, with the signs that the path itself has."""
    return printable(path)[slice(*found.span("camera"))] if "camera" in found.groupdict() else None


def _is_a_time(found: re.Match[str]) -> bool:
    with suppress(ValueError):
        _moment(found)
        return True
    return False


def _moment(found: re.Match[str]) -> datetime:
    """Read the time in a pattern's fields. Raises ValueError if they are none."""
    fields = found.groupdict()
    if "epoch" in fields:
        # Ten digits of seconds, and perhaps three of milliseconds.
        return datetime.fromtimestamp(float(f"{fields['epoch'][:10]}.{fields['epoch'][10:]}"), UTC)
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year += 2000
    month = month_number(fields["month"])
    hour = hour_of_day(int(fields["hour"]), fields.get("ampm"))
    minute = int(fields.get("minute", 0))
    second = int(fields.get("second", 0))
    zone = UTC if "utc" in fields else None
    if "zone" in fields:
        zone = zone_of(fields["zone"])
    return datetime(year, month, int(fields["day"]), hour, minute, second, tzinfo=zone)


def _touches_another(field: str, pattern: str) -> bool:
    """Whether the field stands next to another with no text between. One that is no number does not count."""
    braced = "{" + field + "}"
    numbers = pattern.replace("{utc}", "").replace("{ampm}", " ").replace("{zone}", " ")
    return "}" + braced in numbers or braced + "{" in numbers
