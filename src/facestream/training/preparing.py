"""Aligning the photos once, and settling who is trained on. A training that is started again reuses this."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from facestream.errors import FacestreamError, UnreadableError
from facestream.inference.pool import WorkerPool
from facestream.inference.worker import try_models
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import main_faces
from facestream.records import Face
from facestream.saving import save_privately
from facestream.sources.discovery import NO_MEDIA, printable
from facestream.texts import counted
from facestream.training.faces import SavedFaces, write_faces
from facestream.training.options import Options
from facestream.training.people import LookAlikes, Person, Split, split_people, without_look_alikes
from facestream.training.starting_pack import StartingPack
from facestream.training.workspace import Workspace
from facestream.vision.models import Recipe

POOR_FACE = "poor_face"
"""The code of the error for a face that is turned away."""
_MOST_NAMED = 10


@dataclass(frozen=True)
class Prepared:
    digest: str
    """Of all that decides the weights."""
    values: int
    """In a feature of the starting pack."""
    split: Split
    unusable: list[str]
    """For each photo with no usable face, a message that names it."""
    turned_away: list[int]
    """The numbers of those which have a face, but too poor a one for the starting pack."""
    several_faces: list[str]
    look_alikes: list[LookAlikes]


_FORMAT = TypeAdapter(Prepared)


def read_prepared(workspace: Workspace) -> Prepared:
    return _FORMAT.validate_json(workspace.people.read_bytes())


@dataclass(frozen=True)
class Photos:
    """The folder that is trained on, and its photos, with each person's together."""

    folder: Path
    paths: Sequence[Path]

    def person_of(self, photo: Path) -> str:
        return printable(photo.parent.relative_to(self.folder))

    def empty_folders(self) -> list[Path]:
        """Those directly in it that have no photo."""
        filled = {photo.relative_to(self.folder).parts[0] for photo in self.paths}
        return sorted(own for own in self.folder.glob("[!.]*/") if own.name not in filled)


def prepare(
    workspace: Workspace, photos: Photos, start: StartingPack, options: Options, processes: int, progress: Progress
) -> Prepared:
    """Align the photos with the starting pack, unless that is done already. Whatever is left out is named.

    Raises `FacestreamError` if the people are too few, or if the workspace has a checkpoint of another training.
    """
    recipe = start.recipe
    digest = _digest(photos, recipe, options)
    if workspace.people.exists():
        if (earlier := read_prepared(workspace)).digest == digest:
            return earlier
        if workspace.checkpoint.exists():
            raise FacestreamError(
                f"{workspace.folder} holds an unfinished training with other photos or options. "
                "Give the same ones to go on with it, or delete that folder to begin again"
            )
        workspace.steps_done.unlink(missing_ok=True)
        workspace.people.unlink()

    unusable = [f"{printable(folder)}: {NO_MEDIA}" for folder in photos.empty_folders()]
    turned_away = list[int]()
    several_faces = list[str]()
    usable = Counter[str]()

    def usable_faces(pool: WorkerPool) -> Iterator[tuple[int, Face]]:
        for number, found in enumerate(main_faces(pool, recipe, photos.paths)):
            progress.training("Aligning", number, len(photos.paths))
            photo = photos.paths[number]
            if isinstance(found, UnreadableError):
                unusable.append(printable(str(found)))
                if found.code == POOR_FACE:
                    turned_away.append(number)
                continue
            if found.among > 1:
                several_faces.append(printable(photo))
            usable[photos.person_of(photo)] += 1
            yield number, found.face

    with closing(WorkerPool(processes)) as pool:
        values = len(pool.submit(try_models, recipe).result())
        write_faces(workspace, usable_faces(pool))
    _name(progress, "file", "with no usable face", unusable)
    _name(progress, "photo", "with several faces, of which the most prominent is taken", several_faces)

    first_rows = accumulate(usable.values(), initial=0)
    people = [Person(folder, row, count) for (folder, count), row in zip(usable.items(), first_rows, strict=False)]
    _name(
        progress, "folder", "with one usable photo, not trained on", [own.folder for own in people if own.photos == 1]
    )
    faces = SavedFaces(workspace, values)
    means = np.array([faces.mean_feature(person.rows) for person in people])
    people, look_alikes = without_look_alikes(people, means, start.fit)
    pairs = [f"{pair.left_out} looks like {pair.kept} ({pair.score:.2f})" for pair in look_alikes]
    _name(progress, "folder", "left out as the same person as another", pairs)

    prepared = Prepared(digest, values, split_people(people), unusable, turned_away, several_faces, look_alikes)
    save_privately(_FORMAT.dump_json(prepared), workspace.people, kind="people", overwrite=True)
    return prepared


def _digest(photos: Photos, recipe: Recipe, options: Options) -> str:
    """It is the same on every machine that has the same photos, wherever it keeps them."""
    digest = hashlib.sha256(repr((options, recipe.pack.model_id(recipe.digest), recipe.smallest_face)).encode())
    for photo in photos.paths:
        size = photo.stat().st_size if photo.exists() else None
        digest.update(ascii((str(photo.relative_to(photos.folder)), size)).encode())
    return digest.hexdigest()


def _name(progress: Progress, noun: str, what: str, names: Sequence[str]) -> None:
    if not names:
        return
    lines = [f"{counted(len(names), noun)} {what}:", *names[:_MOST_NAMED]]
    if len(names) > _MOST_NAMED:
        lines.append(f"and {len(names) - _MOST_NAMED:,} more, which the report will name")
    progress.notice("\n  ".join(lines))
