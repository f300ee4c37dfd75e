"""From the trained graph to a pack that is ready to count, with its report."""

import json
from contextlib import closing
from pathlib import Path
from statistics import median

from facestream.index.space import Space
from facestream.inference.pool import WorkerPool
from facestream.ingest.plan import Progress
from facestream.records import Floats
from facestream.settings import Settings
from facestream.training.comparing import Scores, compare, score_unseen
from facestream.training.faces import SavedFaces
from facestream.training.fitting import PackFit, fit_trained
from facestream.training.job import History, Job
from facestream.training.packing import MANIFEST, draft_pack, move_into_place, write_manifest
from facestream.training.preparing import Photos, read_prepared
from facestream.training.report import REPORT, write_report
from facestream.training.result import TrainingResult, verdict_of
from facestream.training.signs import PEOPLE_WANTED, carry_signs_over
from facestream.training.unseen import Unseen, read_unseen
from facestream.training.workspace import Workspace
from facestream.vision.models import Recipe


def finish(
    job: Job,
    photos: Photos,
    start: Recipe,
    start_fit: PackFit | None,
    settings: Settings,
    out: Path,
    progress: Progress,
) -> TrainingResult:
    """Try the job's trained graph on the unseen people, fit it, and put the pack and its report in `out`."""
    workspace = Workspace(job.workspace)
    prepared = read_prepared(workspace)
    split = prepared.split
    faces = SavedFaces(workspace, prepared.values)
    parent_fit = start_fit if job.options.is_fine_tuning else None
    trained = draft_pack(workspace, start, job.model)
    with closing(WorkerPool(settings.workers)) as pool:
        if job.options.is_fine_tuning:
            progress.training("Measuring how it answers for unreadable faces", 0, 0)
            crops = [faces.crop(person.first_row) for person in split.trained[:PEOPLE_WANTED]]
            mean = parent_fit.space.mean if parent_fit else None
            trained = _with_full_length(trained, pool.submit(carry_signs_over, start, trained, crops, mean).result())
        unseen = read_unseen(split.unseen, faces, photos, pool, trained, progress)

    progress.training("Fitting and comparing", 0, 0)
    fit, basis = fit_trained(unseen, settings.code_bits, parent_fit)
    before = _scores(unseen, unseen.before, start_fit)
    after = _scores(unseen, unseen.after, fit)
    comparison = compare(unseen, before, after)
    history = History(**json.loads(workspace.history.read_text()))
    result = TrainingResult(
        verdict=comparison.verdict,
        manifest=str(out / MANIFEST),
        report=str(out / REPORT),
        pack=trained.pack.name,
        starting_pack=start.pack.name,
        comparison=comparison,
        calibration=basis,
        steps=job.options.steps,
        faces_a_second=round(job.options.batch / median(history.seconds), 1) if history.seconds else None,
        trained_people=len(split.trained),
        trained_photos=sum(person.photos for person in split.trained),
        held_out=sorted(person.folder for person in split.held_out),
        one_photo=sorted(person.folder for person in split.single),
        unusable=prepared.unusable,
        look_alikes=prepared.look_alikes,
    )
    write_report(result, {result.starting_pack: before, result.pack: after}, history.losses, workspace.draft)
    write_manifest(trained.pack, fit, verdict_of(result))
    move_into_place(workspace.draft, out)
    return result


def _with_full_length(recipe: Recipe, full_length: float | None) -> Recipe:
    embedder = recipe.pack.embedder.model_copy(update={"full_length": full_length})
    return recipe._replace(pack=recipe.pack.model_copy(update={"embedder": embedder}))


def _scores(unseen: Unseen, features: Floats, fit: PackFit | None) -> Scores:
    """A pack with no space is judged in one that is fitted on these faces, without their labels."""
    space = fit.space if fit else Space.fit(features, bits=64)
    return score_unseen(unseen, space.vectors(features))
