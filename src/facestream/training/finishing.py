"""From the trained graph to a pack that is ready to count, with its report."""

import json
from contextlib import closing
from statistics import median

import numpy as np

from facestream.index.space import Space
from facestream.inference.pool import WorkerPool
from facestream.ingest.plan import Progress
from facestream.records import Floats
from facestream.settings import Settings
from facestream.training.comparing import PackComparison, Scores, at_own_thresholds, compare, score_unseen
from facestream.training.faces import SavedFaces
from facestream.training.fitting import Basis, fit_trained
from facestream.training.job import History, Job
from facestream.training.packing import MANIFEST, draft_pack, move_into_place, write_manifest
from facestream.training.preparing import Photos, read_prepared
from facestream.training.report import REPORT, write_report
from facestream.training.result import TrainingResult, verdict_of
from facestream.training.signs import PEOPLE_WANTED, carry_signs_over
from facestream.training.starting_pack import PackFit, StartingPack
from facestream.training.unseen import TurnedAway, Unseen, try_pack
from facestream.training.workspace import Workspace
from facestream.vision.models import Recipe


def finish(
    job: Job, workspace: Workspace, photos: Photos, start: StartingPack, settings: Settings, progress: Progress
) -> TrainingResult:
    """Try the job's trained graph on the unseen people, fit it, and put the pack and its report in their place."""
    out = workspace.out
    prepared = read_prepared(workspace)
    split = prepared.split
    faces = SavedFaces(workspace, prepared.values)
    parent_fit = start.fit if job.options.is_fine_tuning else None
    trained = draft_pack(workspace, start, job.model)
    with closing(WorkerPool(settings.workers)) as pool:
        if job.options.is_fine_tuning:
            progress.training("Measuring how it answers for unreadable faces", 0, 0)
            crops = [faces.crop(person.first_row) for person in split.trained[:PEOPLE_WANTED]]
            mean = parent_fit.space.mean if parent_fit else None
            full_length = pool.submit(carry_signs_over, start.recipe, trained, crops, mean).result()
            trained = _with_full_length(trained, full_length)
        unseen, turned_away = try_pack(trained, prepared, faces, photos, pool, progress)

    progress.training("Fitting and comparing", 0, 0)
    fit, basis = fit_trained(unseen, settings.code_bits, parent_fit)
    comparison, scores = _judge(unseen, turned_away, start.fit, fit, basis, settings.false_match_rate)
    history = History(**json.loads(workspace.history.read_text()))
    result = TrainingResult(
        verdict=comparison.verdict,
        manifest=str(out / MANIFEST),
        report=str(out / REPORT),
        pack=trained.pack.name,
        starting_pack=start.recipe.pack.name,
        comparison=comparison,
        calibration=basis,
        steps=job.options.steps,
        faces_a_second=round(job.options.batch / median(history.seconds), 1) if history.seconds else None,
        trained_people=len(split.trained),
        trained_photos=sum(person.photos for person in split.trained),
        held_out=sorted(person.folder for person in split.held_out),
        one_photo=sorted(person.folder for person in split.single),
        unusable=prepared.unusable,
        several_faces=prepared.several_faces,
        look_alikes=prepared.look_alikes,
    )
    write_report(result, scores, history.losses, workspace.draft)
    write_manifest(trained.pack, fit, verdict_of(result))
    move_into_place(workspace.draft, out)
    return result


def _judge(
    unseen: Unseen, turned_away: TurnedAway, old: PackFit | None, new: PackFit | None, basis: Basis, rate: float
) -> tuple[PackComparison, dict[str, Scores]]:
    """Also gives the scores to plot, by their labels. `rate` is the site's `false_match_rate`."""
    readable = unseen.readable()
    # A pack that reads next to nothing is judged on its blanks, which match nobody.
    if len(np.unique(readable.people[readable.returns])) > 1:
        unseen = readable
    before = _scores(unseen, unseen.before, old)
    after = _scores(unseen, unseen.after, new)
    scores = {"Before": before, "After": after}
    if old and basis is Basis.MEASURED:
        scores["Refitted"] = _scores(unseen, unseen.before, None)
    at_own = None
    if old and new and basis is Basis.INHERITED:
        rise = float(np.median(after.returns - before.returns))
        at_own = at_own_thresholds(old.calibration, new.calibration, rise, rate)
    return compare(unseen, before, after, turned_away, scores.get("Refitted"), at_own), scores


def _with_full_length(recipe: Recipe, full_length: float | None) -> Recipe:
    embedder = recipe.pack.embedder.model_copy(update={"full_length": full_length})
    return recipe._replace(pack=recipe.pack.model_copy(update={"embedder": embedder}))


def _scores(unseen: Unseen, features: Floats, fit: PackFit | None) -> Scores:
    """A pack with no space is judged in one that is fitted on these faces, without their labels."""
    space = fit.space if fit else Space.fit(features, bits=64)
    return score_unseen(unseen, space.vectors(features))
