"""Whether the embedder could read a face.

Faces that it cannot read all look alike to it, and would gather on one record. There are two signs. The feature is
short, and it lies near one of the pack's junk centres: the model's mean answers for faces that were spoiled in one way.
A face whose pixels are plainly damaged must be further from both.
"""

from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from facestream.errors import FacestreamError
from facestream.records import Floats, Image
from facestream.vision.damage import is_damaged
from facestream.vision.pack import SHIPPED, EmbedderModel, Pack

# Lengths are shares of the manifest's `full_length`. A clear face has 0.83, and a likeness to junk of 0.16.
_LEAST_LENGTH = 0.53
_LENGTH_FOR_NO_LIKENESS = 0.22
_LENGTH_PER_LIKENESS = 1.33
_MORE_IF_DAMAGED = 0.2


class _Junk(NamedTuple):
    mean: Floats
    """Of the features of ordinary faces."""
    centres: Floats
    """Directions from that mean, as rows of length one."""


def junk_file_name(model: EmbedderModel) -> str:
    """It is named after the model and not in the manifest, so the manifests that stores remember find it too."""
    return f"{Path(model.file).stem}.junk.npz"


def junk_file_of(pack: Pack) -> Path | None:
    paths = (folder / junk_file_name(pack.embedder) for folder in (pack.folder, SHIPPED))
    return next((path for path in paths if path.is_file()), None)


class Legibility:
    """Judges features by the signs that a pack has. With neither, every face counts as read."""

    def __init__(self, pack: Pack) -> None:
        """Raises `FacestreamError` if the file of junk centres is damaged."""
        self._full_length = pack.embedder.full_length
        self._path = junk_file_of(pack)
        self._junk = _load(self._path) if self._path else None

    @property
    def has_signs(self) -> bool:
        return bool(self._full_length or self._junk)

    def of(self, feature: Floats, length: float, crop: Image) -> float:
        """Give how well a face was read. Below 0, it was not. `length` is the feature's before it was scaled to one."""
        return length / (self._full_length or length) - self.share_needed(feature, crop)

    def share_needed(self, feature: Floats, crop: Image) -> float:
        """Give the share of `full_length` that a face's feature must reach."""
        needed = _LENGTH_FOR_NO_LIKENESS + _LENGTH_PER_LIKENESS * self._likeness_to_junk(feature)
        return max(needed, _LEAST_LENGTH) + _MORE_IF_DAMAGED * is_damaged(crop)

    def _likeness_to_junk(self, feature: Floats) -> float:
        if self._junk is None:
            return 0
        if self._junk.mean.shape != feature.shape:
            raise FacestreamError(f"{self._path} is not for an embedder that gives {len(feature)} values")
        centred = feature - self._junk.mean
        return float((self._junk.centres @ centred).max()) / max(float(np.linalg.norm(centred)), 1e-6)


def _load(path: Path) -> _Junk:
    try:
        with np.load(path) as arrays:
            return _Junk(arrays["mean"], arrays["centres"])
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        raise FacestreamError(f"the pack's junk centres {path} are damaged") from None
