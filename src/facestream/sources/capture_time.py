"""When a file was filmed."""

from datetime import datetime, tzinfo
from enum import StrEnum
from typing import NamedTuple

from facestream.errors import UnreadableError, UsageError
from facestream.sources.doubtful_times import Doubt, Reading, doubt_about
from facestream.sources.folder_times import Certainty, FolderTime, time_folders_text, time_in_folders
from facestream.sources.inspection import Inspection
from facestream.sources.name_times import epochs_in_name, time_in_name
from facestream.times import DAY, MINUTE, SECOND, Time, to_time

# Devices with no clock write their epoch: 1904, 1970 or 1980.
_FIRST_BELIEVABLE_YEAR = 1990
# Metadata can hold the time of an export, which is at most so long after the filming.
_LATEST_EXPORT = 365 * DAY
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
    FIRST_TRACK = "its first track"
    EARLIER_RUN = "an earlier run"

    @property
    def is_guess(self) -> bool:
        """Whether such a time may be far out, so that it must not put two recordings on top of each other."""
        return self in (Basis.METADATA, Basis.MODIFIED, Basis.FOLDERS_ROUGHLY)


class Timing(NamedTuple):
    """When a file began, and where that time came from."""

    start: Time
    basis: Basis
    is_rough: bool = False
    """Whether it was given with no seconds."""

    @property
    def is_guess(self) -> bool:
        return self.is_rough or self.basis.is_guess


class DoubtfulTimeError(UnreadableError):
    """A file's path seems to hold a time, which cannot be read for sure."""


def capture_time(file: Inspection, zone: tzinfo, now: Time) -> Timing:
    """Work out when a file began. Local times are read in `zone`.

    The first of these wins:

    1. A whole time in its name, or folders that give a certain time.
    2. A photo's EXIF.
    3. A time with no seconds, in its name or with its folders.
    4. Seconds or milliseconds since 1970 in its name.
    5. A doubtful time in its path, unless what follows outweighs it.
    6. A video's metadata.
    7. Folders that give a rough time.
    8. Its modification time.

    Raises UnreadableError if the file does not settle a doubtful time, or one that came twice as the clocks changed.
    """
    named = time_in_name(file.path.stem, time_folders_text(file.path))
    if named and named.has_seconds:
        return Timing(resolve_time(named.moment, zone, file), Basis.NAME)
    folders = time_in_folders(file.path)
    if folders and folders.certainty is Certainty.CERTAIN:
        return Timing(resolve_time(folders.start, zone, file), Basis.FOLDERS)
    if file.still and _has_time_tag(file):
        return own_time(file, zone)
    if named:
        return _to_the_minute(resolve_time(named.moment, zone, file), file, zone)
    if folders and folders.certainty is Certainty.MINUTE:
        return _to_the_minute(resolve_time(folders.start, zone, file), file, zone)._replace(basis=Basis.FOLDERS)
    for epoch in epochs_in_name(file.path.stem):
        if _is_believable(to_time(epoch.moment, zone), file, zone, now):
            return Timing(to_time(epoch.moment, zone), Basis.NAME)
    doubt = doubt_about(file.path)
    if doubt and not _is_outweighed(doubt, folders, file):
        return _settle(doubt, file, zone)
    if folders and not _has_time_tag(file):
        return _roughly_by_folders(folders, file, zone)
    return own_time(file, zone)


def _is_outweighed(doubt: Doubt, folders: FolderTime | None, file: Inspection) -> bool:
    """Whether the folders or the file's metadata are a better guide than the doubtful digits in its path."""
    folders_read_the_name = folders is not None and folders.certainty is Certainty.LIKELY
    has_another_time = folders is not None or _has_time_tag(file)
    return folders_read_the_name or (doubt.is_slight and has_another_time)


def own_time(file: Inspection, zone: tzinfo) -> Timing:
    """Time a file without its path: by its EXIF or metadata, or else by its modification time."""
    if file.created and _has_time_tag(file):
        return Timing(resolve_time(file.created, zone, file), Basis.EXIF if file.still else Basis.METADATA)
    return Timing(_start_by_modification(file), Basis.MODIFIED)


def _has_time_tag(file: Inspection) -> bool:
    return file.created is not None and _FIRST_BELIEVABLE_YEAR <= file.created.year <= 9000


def _witnesses(file: Inspection, zone: tzinfo) -> list[Time]:
    """The starts that a file's own times point to."""
    starts = [_start_by_modification(file)]
    if file.created and _has_time_tag(file):
        starts.insert(0, to_time(file.created.replace(tzinfo=file.created.tzinfo or zone), zone))
    return starts


def _is_believable(epoch: Time, file: Inspection, zone: tzinfo, now: Time) -> bool:
    """Whether a number in a name can be the file's time: it has come, and is not far from what its metadata say."""
    if not _has_time_tag(file):
        return epoch < now + DAY
    tagged = _witnesses(file, zone)[0]
    return tagged - _LATEST_EXPORT < epoch < min(tagged, now) + DAY


def _to_the_minute(minute: Time, file: Inspection, zone: tzinfo) -> Timing:
    """Time a file whose name gives no seconds. Its own times give them, if they fall within that minute."""
    start = next((began for began in _witnesses(file, zone) if minute <= began < minute + MINUTE), minute)
    return Timing(start, Basis.NAME, is_rough=True)


def _settle(doubt: Doubt, file: Inspection, zone: tzinfo) -> Timing:
    """Take the reading of a path that is sure, or that the file's own times bear out. Raises DoubtfulTimeError."""
    reading = _borne_out(doubt, file, zone)
    if reading is None:
        raise DoubtfulTimeError(doubt.advice)
    start = resolve_time(reading.moment, zone, file)
    if doubt.is_slight:
        # The digits may be shared by a whole folder, or be no time at all.
        return own_time(file, zone)
    return Timing(start, Basis.NAME) if "{second}" in reading.pattern else _to_the_minute(start, file, zone)


def _borne_out(doubt: Doubt, file: Inspection, zone: tzinfo) -> Reading | None:
    """Give the only meaning of a whole time, or else the nearest reading within reach of the file's own times."""
    by_start = {}
    for reading in doubt.readings:
        by_start[to_time(reading.moment.replace(tzinfo=reading.moment.tzinfo or zone), zone)] = reading
    if doubt.is_whole and len(by_start) == 1:
        return doubt.readings[0]
    for began in _witnesses(file, zone):
        near = [(abs(start - began), start) for start in by_start if abs(start - began) <= _WITNESS_SLACK]
        if near:
            return by_start[min(near)[1]]
    return None


def _roughly_by_folders(folders: FolderTime, file: Inspection, zone: tzinfo) -> Timing:
    hour_start = to_time(folders.start.replace(minute=0, second=0, tzinfo=folders.start.tzinfo or zone), zone)
    # The modification time is used only within the folders' hour: that of a copy made since says nothing.
    began = _start_by_modification(file)
    if folders.certainty is Certainty.HOUR and hour_start - SECOND <= began < hour_start + 60 * MINUTE:
        return Timing(began, Basis.MODIFIED)
    return Timing(resolve_time(folders.start, zone, file), Basis.FOLDERS_ROUGHLY)


def _start_by_modification(file: Inspection) -> Time:
    """Work a file's start back from its modification time, which a recorder sets at the last frame."""
    return file.modified if file.still else file.modified - file.duration


def resolve_time(moment: datetime, zone: tzinfo, file: Inspection) -> Time:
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
