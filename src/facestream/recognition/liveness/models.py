"""Finding the two MiniFASNet files: in a folder that the user names, or at their publisher."""

import hashlib
from pathlib import Path
from typing import NamedTuple, TypeAlias

import platformdirs

from facestream.saving import save_privately
from facestream.vision.models import ModelsMissingError, digest_of

PUBLISHER = (
    "https://raw.githubusercontent.com/minivision-ai/Silent-Face-Anti-Spoofing"
    "/b6d5f04ad78778917853b25c778acef6d5626d15/resources/anti_spoof_models"
)
_TIMEOUT_SECONDS = 20


class LivenessModel(NamedTuple):
    """One network's file, and how many times a face's box is widened to give the picture that it is shown."""

    path: Path
    sha256: str
    widening: float


LivenessModels: TypeAlias = tuple[LivenessModel, ...]

_PUBLISHED = (
    LivenessModel(
        Path("2.7_80x80_MiniFASNetV2.pth"), "a5eb02e1843f19b5386b953cc4c9f011c3f985d0ee2bb9819eea9a142099bec0", 2.7
    ),
    LivenessModel(
        Path("4_0_0_80x80_MiniFASNetV1SE.pth"), "84ee1d37d96894d5e82de5a57df044ef80a58be2b218b5ed7cdfd875ec2f5990", 4
    ),
)


class LivenessModelsMissingError(ModelsMissingError):
    """A file cannot be had, or is not the publisher's."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.code = "no_liveness_models"


def locate_liveness_models(folder: Path | None) -> LivenessModels:
    """Find both files in `folder`. With no `folder`, download them once into the user's cache.

    Raises `ModelsMissingError`, which says how to get them, if one cannot be had or has the wrong digest.
    """
    # Whoever names a folder does not want the network used.
    return tuple(_in_folder(model, folder) if folder else _from_publisher(model) for model in _PUBLISHED)


def _in_folder(model: LivenessModel, folder: Path) -> LivenessModel:
    path = folder / model.path
    if not path.is_file():
        raise _missing(f"the models folder {folder} lacks {model.path}")
    if digest_of(path) != model.sha256:
        raise _missing(f"{path} is damaged or another model: its SHA-256 is not {model.sha256}")
    return model._replace(path=path)


def _from_publisher(model: LivenessModel) -> LivenessModel:
    path = platformdirs.user_cache_path("facestream") / "liveness" / model.path
    if not path.is_file() or digest_of(path) != model.sha256:
        content = _download(model)
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        save_privately(content, path, kind="model", overwrite=True)
    return model._replace(path=path)


def _download(model: LivenessModel) -> bytes:
    import httpx2

    try:
        response = httpx2.get(f"{PUBLISHER}/{model.path}", follow_redirects=True, timeout=_TIMEOUT_SECONDS)
        response.raise_for_status()
    except httpx2.HTTPError as error:
        raise _missing(f"cannot download {model.path} from its publisher") from error
    if hashlib.sha256(response.content).hexdigest() != model.sha256:
        raise _missing(f"the downloaded {model.path} is damaged: its SHA-256 is not {model.sha256}")
    return response.content


def _missing(cause: str) -> ModelsMissingError:
    addresses = "".join(f"\n  {PUBLISHER}/{model.path}" for model in _PUBLISHED)
    return LivenessModelsMissingError(
        f"{cause}. Liveness needs these two files beside the pack's, in the folder that --models names:{addresses}"
    )
