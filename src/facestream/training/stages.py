"""A training from end to end: align the photos, take the steps, and make the pack."""

from pathlib import Path

import onnx

from facestream.errors import UsageError
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import labelled_photos_in
from facestream.settings import Settings
from facestream.training import resnet
from facestream.training.finishing import finish
from facestream.training.graphs import read_graph
from facestream.training.job import Job
from facestream.training.machines import this_machine
from facestream.training.options import Options
from facestream.training.packing import MANIFEST
from facestream.training.preparing import Photos, prepare
from facestream.training.report import REPORT
from facestream.training.result import TrainingResult
from facestream.training.starting_pack import starting_pack
from facestream.training.team import check_team, run_team
from facestream.training.workspace import delete_idle_workspaces, workspace_in


def run_stages(
    folder: Path, out: Path, options: Options, workers: int, settings: Settings, progress: Progress
) -> TrainingResult | None:
    """Do the work of `facestream.train`. Whatever can be refused is refused before the photos are read."""
    machine = this_machine()
    check_team(workers, machine)
    _refuse_to_overwrite(out)
    photos = Photos(folder, sorted(labelled_photos_in(folder), key=lambda photo: (photo.parent, photo.name)))
    start = starting_pack(settings)
    model = start.recipe.pack.embedder if options.is_fine_tuning else resnet.MODEL
    graph = read_graph(start.paths.embedder, model) if options.is_fine_tuning else resnet.resnet50(options.seed)
    job = Job(machine=machine.number, model=model, options=options, workers=workers)

    with workspace_in(out, machine.number, progress) as workspace:
        # Another training may have ended while the photos were listed.
        _refuse_to_overwrite(out)
        onnx.save(graph, workspace.first_graph)
        prepare(workspace, photos, start, options, settings.workers, progress)
        # After the last step the other machines leave, so a chief that starts again must not wait for them.
        if not workspace.steps_done.exists():
            run_team(job, workspace, machine, progress)
        if not machine.is_chief:
            return None
        workspace.steps_done.touch()
        result = finish(job, workspace, photos, start, settings, progress)
    delete_idle_workspaces(out)
    return result


def _refuse_to_overwrite(out: Path) -> None:
    """A site may be counting with the pack that is there."""
    if (out / MANIFEST).exists():
        delete_idle_workspaces(out)
        raise UsageError(
            f"{out} holds a pack already, which is never overwritten. Name another folder, "
            f"and add --pack {out / MANIFEST} to train that one further"
        )
    if (out / REPORT).exists() and not any(out.glob("unfinished-*")):
        raise UsageError(f"{out / REPORT} would be overwritten; name another folder")
