"""What a file's path calls its camera."""

import re
from pathlib import Path
from typing import NamedTuple

from facestream.sources.discovery import folder_camera, printable

_CHANNEL = re.compile(r"(?:^|[\W_])(ch\d+)(?=[\W_]|$)", re.IGNORECASE)
# Where a date, a time or an epoch begins.
_TIME = re.compile(r"(?<![\d.])(?:\d{6}|(?:19|20)\d\d[-_.年y]\d|\d\d?[-_.]\d\d?[-_.](?:19|20)\d\d)", re.IGNORECASE)
_ADDRESS = r"\d{1,3}(?:\.\d{1,3}){3}"
# The ways in which recorders begin a name with the camera.
_LABEL = re.compile(
    rf"""(?: {_ADDRESS} (?: _\d{{1,5}} )?? (?: _\d{{1,3}} )? (?=_?$) | {_ADDRESS} (?: _\d{{1,3}} )?
           | [AD]\d{{1,3}}
           | (?:IP\s?)? (?: cam(?:era)? | channel | 通道 | 摄像[机头] ) [-_\s]? \d{{1,3}}
           | (?: entry | entrance | exit | gate | lane | door | 入口 | 出口 ) [-_\s]? \d{{1,3}}
         ) (?= [-_\s] | $ )""",
    re.VERBOSE | re.IGNORECASE,
)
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
    folder = folder_camera(path)
    name = printable(path.stem)
    time = _TIME.search(name)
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
        found = _LABEL.match(prefix)
        label = found[0] if found else ""
    # An address is one recorder's wherever its files are put.
    is_unique = re.match(_ADDRESS, label) or label.casefold() == recorder.casefold()
    return PathNames(folder, prefix, label, recorder if label and not is_unique else "")
