"""A training from end to end: align the photos, take the steps, and make the pack."""

from pathlib import Path

import onnx

from facestream.errors import UsageError
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import labelled_photos_in
from facestream.matching.fits import default_fit
from facestream.settings import Settings
from facestream.training import resnet
from facestream.training.finishing import finish
from facestream.training.fitting import PackFit
from facestream.training.graphs import read_graph
from facestream.training.job import Job
from facestream.training.machines import this_machine
from facestream.training.options import Options
from facestream.training.packing import MANIFEST
from facestream.training.preparing import Photos, prepare
from facestream.training.report import REPORT
from facestream.training.result import TrainingResult
from facestream.training.team import check_team, run_team
from facestream.training.workspace import workspace_in
from facestream.vision.models import Recipe, locate_models
from facestream.vision.pack import DEFAULT_PACK, load_pack


def run_stages(
    folder: Path, out: Path, options: Options, workers: int, settings: Settings, progress: Progress
) -> TrainingResult | None:
    """Do the work of `facestream.train`. Whatever can be refused is refused before the photos are read."""
    machine = this_machine()
    check_team(workers, machine)
    _refuse_to_overwrite(out)
    photos = Photos(folder, sorted(labelled_photos_in(folder), key=lambda photo: (photo.parent, photo.name)))
    pack = load_pack(settings.pack or DEFAULT_PACK)
    shipped = default_fit(pack, settings.code_bits)
    start_fit = PackFit(shipped[1], shipped[0].calibration) if shipped else None
    # The weights are needed here, so a site's pool is not used.
    paths = locate_models(pack, settings.models)
    start = Recipe(pack, paths, settings.smallest_face)
    model = pack.embedder if options.is_fine_tuning else resnet.MODEL
    graph = read_graph(paths.embedder, model) if options.is_fine_tuning else resnet.resnet50(options.seed)

    with workspace_in(out, machine.number) as workspace:
        onnx.save(graph, workspace.first_graph)
        prepare(workspace, photos, start, options, settings.workers, progress)
        job = Job(workspace=workspace.folder, logs=out / "logs", model=model, options=options, workers=workers)
        run_team(job, machine, progress)
        return finish(job, photos, start, start_fit, settings, out, progress) if machine.is_chief else None


def _refuse_to_overwrite(out: Path) -> None:
    """A site may be counting with the pack that is there."""
    if (out / MANIFEST).exists():
        raise UsageError(
            f"{out} holds a pack already, which is never overwritten. Name another folder, "
            f"and add --pack {out / MANIFEST} to train that one further"
        )
    if (out / REPORT).exists() and not any(out.glob("unfinished-*")):
        raise UsageError(f"{out / REPORT} would be overwritten; name another folder")
