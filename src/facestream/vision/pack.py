"""A pack: a detector and an embedder with their default space and calibration, described by a manifest."""

import tomllib
from importlib.resources import files

from pydantic import BaseModel

from facestream.records import Calibration

_PACKS = files("facestream.vision") / "packs"


class ModelFile(BaseModel, frozen=True):
    repository: str
    file: str
    sha256: str
    licence: str


class Pack(BaseModel, frozen=True):
    name: str
    space: str
    detector: ModelFile
    embedder: ModelFile
    calibration: Calibration

    @property
    def identity(self) -> str:
        """What a store pins: features of different embedders cannot be compared."""
        return f"{self.name}@{self.embedder.sha256[:12]}"

    def default_space(self) -> bytes:
        return (_PACKS / self.space).read_bytes()


def default_pack() -> Pack:
    return Pack.model_validate(tomllib.loads((_PACKS / "sface.toml").read_text(encoding="utf-8")))
