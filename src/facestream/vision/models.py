"""Finding a pack's model files: in a folder that the user names, beside its manifest, or on the Hugging Face hub."""

import hashlib
import logging
import os
from pathlib import Path
from typing import NamedTuple

from facestream.errors import FacestreamError
from facestream.settings import Settings
from facestream.settings.cameras import Region
from facestream.settings.pool import PoolSettings
from facestream.vision.pack import Model, Pack


class ModelsMissingError(FacestreamError):
    """The hub cannot be reached, or the named folder lacks a file."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "no_models")


class ModelPaths(NamedTuple):
    """Where a pack's model files are on this machine."""

    detector: Path
    embedder: Path


class CameraView(NamedTuple):
    """Where one camera is watched, for faces of what size in pixels, and how far its picture must be turned."""

    camera: str
    region: Region | None
    smallest_face: int
    rotate: int = 0


class Remote(NamedTuple):
    """The pool in which a pack's models run, and the SHA-256 that the embedder there must have."""

    settings: PoolSettings
    digest: str


class Recipe(NamedTuple):
    """All that a worker needs to make an observer."""

    pack: Pack
    models: ModelPaths | Remote
    smallest_face: int
    cameras: tuple[CameraView, ...] = ()
    mirror: bool = True
    """Whether a face that is seen only once is embedded twice, the second time mirrored."""

    @property
    def digest(self) -> str:
        """The SHA-256 of the embedder, which a store pins."""
        if isinstance(self.models, Remote):
            return self.models.digest
        return self.pack.embedder.sha256 or digest_of(self.models.embedder)

    @property
    def embedder_file(self) -> Path:
        """What to call the embedder in a message."""
        return Path(self.pack.embedder.file) if isinstance(self.models, Remote) else self.models.embedder


def recipe_for(pack: Pack, settings: Settings, pinned_digest: str | None = None) -> Recipe:
    """Make the recipe for a pack under a site's settings. Raises as `locate_models` does.

    With a pool it needs no file, if the manifest gives the embedder's digest or a store has pinned one.
    """
    views = [
        CameraView(camera.name, camera.region, settings.smallest_face_on(camera.name), camera.rotate)
        for camera in settings.cameras
    ]
    models: ModelPaths | Remote
    if settings.pool:
        digest = pack.embedder.sha256 or pinned_digest or digest_of(locate_models(pack, settings.models).embedder)
        models = Remote(settings.pool, digest)
    else:
        models = locate_models(pack, settings.models)
    return Recipe(pack, models, settings.smallest_face, tuple(views))


def locate_models(pack: Pack, folder: Path | None) -> ModelPaths:
    """Find a pack's two files in `folder` or beside its manifest. With no `folder`, download what is missing.

    Raises `ModelsMissingError` if a file cannot be had, and `FacestreamError` if its digest is not the manifest's.
    """
    wanted = (pack.detector, pack.embedder)
    folders = [folder, pack.folder] if folder else [pack.folder]
    found = {model: locate_model(model, folders) for model in wanted}
    # Whoever names a folder does not want the network used.
    missing = " and ".join(model.file for model in wanted if not found[model] and (folder or not model.repository))
    if missing and folder:
        raise ModelsMissingError(f"the models folder {folder} lacks {missing}")
    if missing:
        raise ModelsMissingError(
            f"the pack {pack.name} needs {missing}, which is on no hub; pass its folder as --models DIR"
        )
    return ModelPaths(*(found[model] or _download(model, pack) for model in wanted))


def digest_of(path: Path) -> str:
    """Give a file's SHA-256. For a SavedModel, it is that of its graph's and weights' digests, in order of name."""
    if path.is_dir():
        parts = sorted([*path.glob("saved_model.pb"), *path.glob("variables/variables.*")])
        return hashlib.sha256("".join(map(digest_of, parts)).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locate_model(model: Model, folders: list[Path]) -> Path | None:
    """Give a model's file in the first folder that has it. Raises `FacestreamError` if its digest is another."""
    path = next((folder / model.file for folder in folders if (folder / model.file).exists()), None)
    if path and not _is_intact(path, model.sha256):
        raise FacestreamError(f"{path} is damaged or another model: its SHA-256 is not {model.sha256}")
    return path


def from_hub(repository: str, file: str, sha256: str | None, *, advice: str, revision: str | None = None) -> Path:
    """Give a file from the hub's cache, downloading it if it is not there whole.

    Raises `ModelsMissingError` with `advice` if it cannot be had, and `FacestreamError` if it comes damaged.
    """
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub

    # With the file in the cache, nothing is asked of the network.
    cached = huggingface_hub.try_to_load_from_cache(repository, file, revision=revision)
    if isinstance(cached, str) and _is_intact(Path(cached), sha256):
        return Path(cached)

    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.ERROR)
    try:
        # Unlike the download, this does not spend half a minute retrying a hub that is not there.
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(repository, file, revision=revision))
        is_damaged = isinstance(cached, str)
        path = Path(huggingface_hub.hf_hub_download(repository, file, revision=revision, force_download=is_damaged))
    except Exception as error:  # the hub's client passes on those of whichever HTTP library it uses
        raise ModelsMissingError(f"cannot download the models from Hugging Face. {advice}") from error
    finally:
        hub_log.setLevel(level)
    if not _is_intact(path, sha256):
        raise FacestreamError(f"the downloaded {file} is damaged: its SHA-256 is not {sha256}. Try again")
    return path


def _download(model: Model, pack: Pack) -> Path:
    assert model.repository
    files = "".join(f"\n  {_file_and_source(wanted)}" for wanted in (pack.detector, pack.embedder))
    advice = f"Put these two files in a folder and pass --models DIR:{files}"
    return from_hub(model.repository, model.file, model.sha256, advice=advice)


def _file_and_source(model: Model) -> str:
    return f"{model.file} (huggingface.co/{model.repository})" if model.repository else model.file


def _is_intact(path: Path, sha256: str | None) -> bool:
    return sha256 is None or digest_of(path) == sha256
