"""What a file's path calls its camera."""

import re
from pathlib import Path
from typing import NamedTuple

from facestream.sources.clocks import FLAGS, with_plain_signs
from facestream.sources.discovery import folder_camera, printable
from facestream.sources.folder_times import without_qualifiers
from facestream.sources.name_times import without_hashes

_CHANNEL = re.compile(r"(?:^|[\W_])(ch\d+)(?=[\W_]|$)", re.IGNORECASE)
# Where a date, a time or an epoch begins.
_TIME = re.compile(r"(?<![\d.])(?:\d{6}|(?:19|20)\d\d[-_.年y]\d|\d\d?[-_.]\d\d?[-_.](?:19|20)\d\d)", re.IGNORECASE)
_ADDRESS = r"\d{1,3}(?:\.\d{1,3}){3}"
_ADDRESS_AND_CHANNEL = re.compile(
    rf"(?<![\d.]) {_ADDRESS} (?: (?: _\d{{1,5}} )?? (?: _\d{{1,3}} )? $ | (?: _\d{{1,3}} )? (?=[-_\s]) )", FLAGS
)
_NUMBER = r"(?: [-_\s]? \d{1,3} [a-z]? | [-_\s] [a-z] )"
# The words by which recorders and their installers name a camera.
_CAMERA_WORD = re.compile(
    rf"""(?: (?<![a-z\d]) [AD]\d{{1,3}}
           | (?: (?:IP\s?)? cam(?:era)? | channel | 通道 | 摄像[机头] ) {_NUMBER}
           | (?<![a-z]) (?: ch | ipc | gate | lane | door ) {_NUMBER}
           | \d{{1,3}} 号 [门口机]
           | (?: (?<![a-z]) (?: entry | entrance | exit | arrivals? | departures? ) | [入出进][口境] ) {_NUMBER}?
         ) (?![a-z\d])""",
    FLAGS,
)
_SPELT_CLOCK = re.compile(r"(?<![a-z\d]) \d\d ([-_.:]) \d\d \1 \d\d (?!\d) | (?<![a-z\d]) \d\d? [h时点:] \d+", FLAGS)
_NUMBER_AFTER_DATE = re.compile(r"\d{4} [-.]? \d\d [-.]? \d\d _ (\d\d?) _ (?: \d{6} | \d\d[-.:]\d\d[-.:]\d\d )", FLAGS)
# Phones and programs begin names with these, and mean no camera.
_KIND_OF_FILE = re.compile(r"(screen\s?)?(shot|recording|capture)|video|photo|image|clip|export|copy", re.IGNORECASE)
_DATE = re.compile(r"\d{4}[-_.]?\d\d[-_.]?\d\d([-_ T]?\d\d([-_.]?\d\d){1,2})?")
_SIGNS = " -_.[("


class PathNames(NamedTuple):
    """The names in a path that could be its camera's."""

    folder: str
    prefix: str
    """All that the file's name has before its time. It may be empty."""
    label: str = ""
    """The camera as a recorder writes it in a name, such as "ch01" or "Entry 1". It may be empty."""
    recorder: str = ""
    """What tells this label from the same one of another recorder."""

    @property
    def in_full(self) -> str:
        """The label with its recorder, as in "east-ch1"."""
        return f"{self.recorder}-{self.label}" if self.recorder else self.label

    @property
    def is_channel(self) -> bool:
        """Whether the label is one such as "ch01"."""
        return bool(_CHANNEL.fullmatch(self.label))

    @property
    def all(self) -> list[str]:
        """Every one, from the most particular."""
        in_folder = f"{self.folder}-{self.label}" if self.label else ""
        return [name for name in (self.in_full, in_folder, self.prefix, self.label, self.folder) if name]


def names_in(path: Path) -> PathNames:
    """Gather the names that a path has for its camera."""
    folder = folder_camera(without_qualifiers(path))
    name = printable(path.stem)
    time = _TIME.search(without_hashes(with_plain_signs(name)))
    before_time = name[: time.start()] if time else ""
    prefix = before_time.rstrip(_SIGNS)
    # Each day's export from one recorder may have a folder of its own.
    recorder = _DATE.sub("", folder).strip(_SIGNS)
    if channel := _CHANNEL.search(name):
        label = channel[1].lower()
        device = before_time[: channel.start()].strip(_SIGNS) if channel.end() <= len(before_time) else ""
        # A bare number there counts the files.
        parts = (recorder, "" if device.isdecimal() else device)
        return PathNames(folder, prefix, label, "-".join(part for part in parts if part and part.lower() != label))
    if before_time.endswith(" - ") and not _KIND_OF_FILE.fullmatch(prefix) and not prefix.isdecimal():
        label = prefix
    else:
        labels = (_label_before_time(prefix), _label_after_date(name[time.start() :]) if time else "")
        label = "_".join(part for part in labels if part)
    # An address is one recorder's wherever its files are put.
    is_unique = re.match(_ADDRESS, label) or label.casefold() == recorder.casefold()
    return PathNames(folder, prefix, label, recorder if label and not is_unique else "")


def _label_before_time(prefix: str) -> str:
    """Give an address with its channel, or else all of a prefix up to its last word for a camera."""
    if address := _ADDRESS_AND_CHANNEL.search(prefix):
        return address[0]
    words = list(_CAMERA_WORD.finditer(without_hashes(with_plain_signs(prefix))))
    # A bare number at the start counts the files.
    return re.sub(r"^\d+[-_\s]+", "", prefix[: words[-1].end()]) if words else ""


def _label_after_date(rest: str) -> str:
    """Give the words for a camera from a name's date on, or else a channel's number between its date and time."""
    rest = with_plain_signs(rest)
    if words := _CAMERA_WORD.findall(_SPELT_CLOCK.sub("#", without_hashes(rest))):
        return "_".join(words)
    number = _NUMBER_AFTER_DATE.match(rest)
    return number[1] if number else ""
