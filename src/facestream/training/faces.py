"""The aligned faces of a training, on disk. They are read one at a time, so that memory does not grow with them."""

import os
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from facestream.records import Face, Floats, Image
from facestream.training.workspace import Workspace


def _row_type(values: int) -> np.dtype[np.void]:
    """A face's photo by number, its crop's place in the file of crops, and its feature under the starting pack."""
    return np.dtype([("photo", "<i8"), ("start", "<i8"), ("length", "<i8"), ("feature", "<f4", (values,))])


def write_faces(workspace: Workspace, faces: Iterable[tuple[int, Face]]) -> None:
    """Save faces, each with its photo's number. The first is row 0, and so on."""
    with workspace.crops.open("wb") as crops, workspace.faces.open("wb") as rows:
        for photo, face in faces:
            row = (photo, crops.tell(), len(face.crop), face.feature)
            rows.write(np.array([row], _row_type(len(face.feature))).tobytes())
            crops.write(face.crop)
        for file in (crops, rows):
            file.flush()
            os.fsync(file.fileno())


class SavedFaces:
    """Reads what `write_faces` saved, whose features have so many `values`. Any thread may use it."""

    def __init__(self, workspace: Workspace, values: int) -> None:
        self._workspace = workspace
        self._type = _row_type(values)

    def __len__(self) -> int:
        return self._workspace.faces.stat().st_size // self._type.itemsize

    def photo(self, row: int) -> int:
        return int(self._read(row)["photo"])

    def feature(self, row: int) -> Floats:
        return np.asarray(self._read(row)["feature"])

    def mean_feature(self, rows: range) -> Floats:
        return np.asarray(sum(map(self.feature, rows)) / len(rows), np.float32)

    def crop(self, row: int) -> Image:
        saved = self._read(row)
        jpeg = np.fromfile(self._workspace.crops, np.uint8, saved["length"], offset=saved["start"])
        return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))

    def _read(self, row: int) -> Any:
        return np.fromfile(self._workspace.faces, self._type, count=1, offset=row * self._type.itemsize)[0]
