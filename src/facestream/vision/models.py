"""Finding a pack's model files: in a folder that the user names, or on the Hugging Face hub."""

import hashlib
import logging
import os
from pathlib import Path
from typing import NamedTuple

from facestream.errors import FacestreamError
from facestream.vision.pack import ModelFile, Pack


class ModelsMissingError(FacestreamError):
    """The hub cannot be reached, or the named folder lacks a file."""


class ModelPaths(NamedTuple):
    detector: Path
    embedder: Path


def locate_models(pack: Pack, folder: Path | None) -> ModelPaths:
    wanted = (pack.detector, pack.embedder)
    if folder is None:
        return ModelPaths(*(_from_hub(model, pack) for model in wanted))
    if missing := [model.file for model in wanted if not (folder / model.file).is_file()]:
        raise ModelsMissingError(f"the models folder {folder} lacks {' and '.join(missing)}")
    for model in wanted:
        if not _is_intact(folder / model.file, model):
            raise FacestreamError(
                f"{folder / model.file} is damaged or another model: its SHA-256 is not {model.sha256}"
            )
    return ModelPaths(*(folder / model.file for model in wanted))


def _from_hub(model: ModelFile, pack: Pack) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import huggingface_hub

    # With the file in the cache, nothing is asked of the network.
    cached = huggingface_hub.try_to_load_from_cache(model.repository, model.file)
    if isinstance(cached, str) and _is_intact(Path(cached), model):
        return Path(cached)

    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.ERROR)
    try:
        # Unlike the download, this does not spend half a minute retrying a hub that is not there.
        huggingface_hub.get_hf_file_metadata(huggingface_hub.hf_hub_url(model.repository, model.file))
        path = Path(
            huggingface_hub.hf_hub_download(model.repository, model.file, force_download=isinstance(cached, str))
        )
    except Exception as error:  # the hub's client passes on those of whichever HTTP library it uses
        files = "".join(f"\n  {m.file} (huggingface.co/{m.repository})" for m in (pack.detector, pack.embedder))
        raise ModelsMissingError(
            "cannot download the models from Hugging Face. "
            f"Put these two files in a folder and pass --models DIR:{files}"
        ) from error
    finally:
        hub_log.setLevel(level)
    if not _is_intact(path, model):
        raise FacestreamError(f"the downloaded {model.file} is damaged: its SHA-256 is not {model.sha256}. Try again")
    return path


def _is_intact(path: Path, model: ModelFile) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == model.sha256
