"""What a running task is given."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from facestream.errors import UsageError
from facestream.settings import Settings
from facestream.tasks.media.decoding import PictureReader
from facestream.tasks.media.info import MediaInfo
from facestream.tasks.media.selecting import Picture, Selection

if TYPE_CHECKING:
    from facestream.session.opening import OpenSite


@dataclass(frozen=True)
class Work:
    """One node's input, and the place for its outputs, which nobody sees until the task has returned."""

    node: str
    source: Path
    media: MediaInfo
    """What `source` holds."""
    original: Path
    """The job's own file, under the name that it was submitted with. It is `source`, unless an edge gives another."""
    settings: Settings
    progress: Callable[[float], None]
    """Takes the share that is done, from 0 to 1. `pictures` calls it by itself."""
    site: Callable[[], AbstractContextManager[OpenSite]]
    """Opens the site for a `with` block, acting as whoever submitted the job."""
    _draft: Path
    _reader: PictureReader | None

    def pictures(self) -> Iterator[Picture]:
        """Every picture of the input in order, once, for a task that `shares_pictures`. It may stop early.

        Each task gets frames of its own, but their pixels are shared, so none may draw on them.
        """
        for picture in self._read(Selection()):
            self.progress(picture.seconds / self.media.seconds)
            yield picture

    def pictures_at(self, times: Sequence[float]) -> Iterator[Picture]:
        """In place of `pictures`: the one that is showing at each time, in order. Past the end, that is the last.

        What no task of the pass wants is not decoded, if the file has an index.
        """
        for done, picture in enumerate(self._read(Selection(times))):
            self.progress(done / len(times))
            yield picture

    def output(self, suffix: str) -> Path:
        """Where to write an output that is one file, such as `output(".mp4")`. It is named after the node."""
        return self._draft / _plain(self.node + suffix)

    def output_in_folder(self, name: str) -> Path:
        """Where to write one of many files. Their folder is named after the node."""
        folder = self._draft / self.node
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder / _plain(name)

    def _read(self, selection: Selection) -> Iterator[Picture]:
        if self._reader is None:
            raise UsageError("only a task that sets shares_pictures can call pictures")
        return self._reader.read(selection)


def _plain(name: str) -> str:
    if name != Path(name).name or name.startswith(".") or not name:
        raise UsageError(f"an output needs a plain file name, not {name!r}")
    return name
