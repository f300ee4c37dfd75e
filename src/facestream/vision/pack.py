"""A pack: a detector and an embedder with their preprocessing, default space and calibration, from a manifest."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, PositiveFloat, ValidationError, model_validator

from facestream.errors import UsageError
from facestream.records import Calibration, ModelId
from facestream.settings import read_toml, refuse_unknown

DEFAULT_PACK = "sface"
SHIPPED = Path(__file__).with_name("packs")
_PREPROCESSING = {"size", "colours", "mean", "scale", "framing", "margin", "output"}


class Model(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A network's file and how it is run, as in a manifest's `[detector]`."""

    file: str = Field(min_length=1)
    licence: str = Field(min_length=1)
    repository: str | None = None
    sha256: str | None = Field(None, pattern="^[0-9a-f]{64}$")
    runtime: Literal["openvino", "onnxruntime", "tensorflow"] = "openvino"
    input: str | None = None
    layout: Literal["NCHW", "NHWC"] = "NCHW"
    mean: float | tuple[float, float, float] = 0
    scale: PositiveFloat | tuple[PositiveFloat, PositiveFloat, PositiveFloat] = 1
    """The network is given (pixel - mean) / scale."""


class EmbedderModel(Model, frozen=True):
    """A manifest's `[embedder]`, which also says how a face is framed for the network."""

    output: str | None = None
    size: int = Field(112, ge=16, le=1024)
    colours: Literal["RGB", "BGR"] = "RGB"
    framing: Literal["aligned", "box"] = "aligned"
    margin: float = Field(0, ge=0, le=0.3)
    """Added on each side of a box, in face sizes."""
    full_length: float | None = Field(None, gt=0)
    """Of the feature of a clear face, for a model that answers faintly when it cannot read one."""
    same_face: float = Field(0.5, gt=0, lt=1)
    """Raw features of one face, moments apart, agree at least this well."""


class Pack(BaseModel, frozen=True, extra="forbid"):
    """A manifest. Without a space and a calibration, the pack counts nothing until it is fitted."""

    name: str = Field(min_length=1, max_length=100)
    detector: Model
    embedder: EmbedderModel
    space: str | None = None
    calibration: Calibration | None = None
    folder: Path = SHIPPED
    """Where the manifest lies. The files that it names are looked for there."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.space is None) != (self.calibration is None):
            raise ValueError("give both a space and a calibration, or neither")
        if self.calibration and not self.embedder.sha256:
            raise ValueError("a calibration holds for one model only, so give embedder.sha256")
        if self.detector.runtime == "tensorflow":
            raise ValueError("the detector is a YuNet in ONNX, which TensorFlow does not run")
        return self

    @property
    def identity(self) -> str:
        """What a store pins, besides the embedder's digest. Another runtime gives the same features."""
        preprocessing = self.embedder.model_dump(include=_PREPROCESSING, exclude_defaults=True)
        return f"{self.name}@{hashlib.sha256(repr(sorted(preprocessing.items())).encode()).hexdigest()[:8]}"

    def model_id(self, digest: str) -> ModelId:
        """Name the features that it makes with the embedder of this digest."""
        return hashlib.sha256(f"{self.identity} {digest}".encode()).hexdigest()[:12]


def load_pack(named: str = DEFAULT_PACK) -> Pack:
    """Load a shipped pack by its name, or a manifest by its path. Raises `UsageError` if it is missing or wrong."""
    shipped = sorted(path.stem for path in SHIPPED.glob("*.toml"))
    if named not in shipped and not named.lower().endswith(".toml"):
        raise UsageError(f"there is no pack {named!r}; name {', '.join(shipped)} or a manifest's .toml file")
    path = SHIPPED / f"{named}.toml" if named in shipped else Path(named).absolute()
    values = read_toml(path, "manifest")
    try:
        refuse_unknown(values, Pack, "key")
        defaults = {} if "detector" in values else {"detector": load_pack().detector}
        return Pack.model_validate(values | defaults | {"folder": path.parent})
    except UsageError as error:
        raise UsageError(f"the manifest {path}: {error}") from None
    except ValidationError as error:
        faults = "; ".join(map(_describe_fault, error.errors()))
        raise UsageError(f"the manifest {path}: {faults}") from None


def _describe_fault(fault: Mapping[str, Any]) -> str:
    key = ".".join(map(str, fault["loc"]))
    return f"{key}: {fault['msg']}" if key else str(fault["msg"])
