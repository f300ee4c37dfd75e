"""Making a pack of the trained graph: its files in a draft folder, and then in their place."""

import os
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import tomli_w

from facestream.records import decoded
from facestream.training.result import TRAINED
from facestream.training.starting_pack import PackFit, StartingPack
from facestream.training.workspace import Workspace
from facestream.vision.models import ModelPaths, Recipe, digest_of
from facestream.vision.pack import EmbedderModel, Pack, load_pack

MANIFEST = "pack.toml"


def draft_pack(workspace: Workspace, start: StartingPack, model: EmbedderModel) -> Recipe:
    """Put the trained graph in the draft folder, and give the recipe for it. `model` is what it was trained from."""
    shutil.rmtree(workspace.draft, ignore_errors=True)
    workspace.draft.mkdir()
    digest = digest_of(workspace.last_graph)
    # Files are looked for in the models folder first, and served by name, so no two trainings may share one.
    name = TRAINED + digest[:8]
    file = workspace.draft / f"{name}.onnx"
    shutil.copyfile(workspace.last_graph, file)
    embedder = EmbedderModel(
        file=file.name,
        sha256=digest,
        licence=model.licence,
        **model.model_dump(include={"mean", "scale", "colours", "same_face"}),
    )
    detector = start.recipe.pack.detector
    if detector != load_pack().detector:
        detector = detector.model_copy(update={"file": start.paths.detector.name})
        shutil.copyfile(start.paths.detector, workspace.draft / detector.file)
    pack = Pack(name=name, detector=detector, embedder=embedder, folder=workspace.draft)
    return start.recipe._replace(pack=pack, models=ModelPaths(start.paths.detector, file))


def write_manifest(pack: Pack, fit: PackFit | None, heading: str) -> None:
    """Write the manifest in the pack's folder, under a comment of one line, and its space if it has one."""
    # With no detector, a manifest has the default pack's.
    left_out = {"folder", "detector"} if pack.detector == load_pack().detector else {"folder"}
    values = pack.model_dump(mode="json", exclude=left_out, exclude_defaults=True)
    if fit:
        values["space"] = f"{pack.name}.npz"
        values["calibration"] = fit.calibration.model_dump(mode="json", exclude={"kinds"}, exclude_none=True)
        kinds = decoded(fit.calibration.kinds) if fit.calibration.kinds else np.empty(0, np.float32)
        np.savez(pack.folder / values["space"], **asdict(fit.space), kinds=kinds)
    comment = " ".join(heading.split())
    (pack.folder / MANIFEST).write_text(f"# {comment}\n{tomli_w.dumps(values)}", encoding="utf-8")


def move_into_place(draft: Path, out: Path) -> None:
    """The manifest comes last, so a folder that has one is whole."""
    for file in sorted(draft.iterdir(), key=lambda file: file.name == MANIFEST):
        with file.open("rb") as written:
            os.fsync(written.fileno())
        file.replace(out / file.name)
