"""Writing a pack as a model repository, in the layout that Triton reads.

Each model has a folder with its `config.pbtxt`, and in that a numbered folder for each version. A version holds the
pack's manifest, the network's file, and a `model.py` for Triton's Python backend.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pydantic import BaseModel

from facestream.errors import UsageError
from facestream.inference.remote.tensors import INPUTS, MOST_IN_A_BATCH, OUTPUTS, Declared, Role, model_name
from facestream.vision.models import ModelPaths
from facestream.vision.pack import Model, Pack

DESCRIPTION = "served.json"
PACKAGES_VARIABLE = "MODEL_PYTHONPATH"
_CONFIG = "config.pbtxt"
_MODEL_PY = '''\
"""Runs this version for Triton's Python backend, in a Python that has facestream installed."""

import os
import sys
from pathlib import Path

# Triton replaces PYTHONPATH, so another variable names the folders of a virtual environment.
sys.path[:0] = filter(None, os.environ.get("{variable}", "").split(os.pathsep))

from facestream.inference.remote.backend import Served{role}


class TritonPythonModel(Served{role}):
    folder = Path(__file__).parent
'''


class Description(BaseModel, frozen=True):
    """What a version's folder says of itself."""

    pack: Pack
    for_gpu: bool


class Exported(NamedTuple):
    models: list[str]
    version: int
    earlier: list[int]
    """The versions that the repository still has beside it."""


def export_pack(pack: Pack, paths: ModelPaths, folder: Path, *, instances: int, for_gpu: bool) -> Exported:
    """Add the next version of a pack to the repository in `folder`, or begin one. A server may be reading it.

    Each model runs `instances` times on the processors, or on each card. Raises UsageError for a folder of other files.
    """
    _refuse_other_files(folder)
    homes = {role: folder / model_name(pack, role) for role in Role}
    earlier = sorted({int(own.name) for home in homes.values() for own in home.glob("*") if own.name.isdecimal()})
    version = max(earlier, default=0) + 1
    description = Description(pack=_as_served(pack, for_gpu), for_gpu=for_gpu)
    folder.mkdir(parents=True, exist_ok=True)
    # Triton passes over a hidden folder, so it never loads a version that is half written.
    with TemporaryDirectory(dir=folder, prefix=".unfinished-") as unfinished:
        for role, network in zip(Role, paths, strict=True):
            draft = Path(unfinished, role)
            _write_version(draft / str(version), role, description, network)
            (draft / _CONFIG).write_text(_config(role, instances, for_gpu))
        for role, home in homes.items():
            _move_in(Path(unfinished, role), home, version)
    return Exported([home.name for home in homes.values()], version, earlier)


def is_repository(folder: Path) -> bool:
    return any(folder.glob(f"*/{_CONFIG}"))


def _refuse_other_files(folder: Path) -> None:
    """Triton would take each folder in there for a model, and refuse to start."""
    if any(own.is_dir() for own in folder.glob("[!.]*")) and not is_repository(folder):
        raise UsageError(f"{folder} holds other folders; name a new or empty one, or a model repository")


def _as_served(pack: Pack, for_gpu: bool) -> Pack:
    """Give the manifest for a server, which holds no path of this machine."""

    def served(model: Model) -> Model:
        # OpenVINO has no use for an NVIDIA card, and ONNX Runtime reads the same files.
        runtime = "onnxruntime" if for_gpu and model.runtime == "openvino" else model.runtime
        return model.model_copy(update={"file": Path(model.file).name, "runtime": runtime})

    return Pack.model_validate(
        {"name": pack.name, "detector": served(pack.detector), "embedder": served(pack.embedder), "folder": "."}
    )


def _write_version(folder: Path, role: Role, description: Description, network: Path) -> None:
    folder.mkdir(parents=True)
    (folder / "model.py").write_text(_MODEL_PY.format(role=role.title(), variable=PACKAGES_VARIABLE))
    (folder / DESCRIPTION).write_text(description.model_dump_json(indent=2))
    copy = shutil.copytree if network.is_dir() else shutil.copyfile
    copy(network, folder / network.name)


def _move_in(draft: Path, home: Path, version: int) -> None:
    if not home.exists():
        draft.rename(home)
        return
    # A configuration that is written again has Triton load every version again.
    if not (home / _CONFIG).exists() or (home / _CONFIG).read_bytes() != (draft / _CONFIG).read_bytes():
        (draft / _CONFIG).replace(home / _CONFIG)
    (draft / str(version)).rename(home / str(version))


def _config(role: Role, instances: int, for_gpu: bool) -> str:
    lines = [
        'backend: "python"',
        f"max_batch_size: {MOST_IN_A_BATCH}",
        "# Calls that are waiting go to the model together. None waits for company.",
        "dynamic_batching { }",
        "# A stream stays on its version for as long as that has a folder here.",
        "version_policy { all { } }",
        f"instance_group {{ count: {instances} kind: {'KIND_AUTO' if for_gpu else 'KIND_CPU'} }}",
        *(f"input {{ {_declared(tensor)} allow_ragged_batch: true }}" for tensor in INPUTS[role]),
        *(f"output {{ {_declared(tensor)} }}" for tensor in OUTPUTS[role]),
    ]
    return "\n".join(lines) + "\n"


def _declared(tensor: Declared) -> str:
    return f'name: "{tensor.name}" data_type: TYPE_{tensor.type} dims: {list(tensor.shape)}'
