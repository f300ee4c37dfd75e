"""What a worker process does with the models. Each function here can be handed to a `WorkerPool`."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Protocol, TypeVar

import numpy as np

from facestream.errors import UnreadableError, needs_extra
from facestream.inference.remote.streams import on_version
from facestream.inference.serving import loading
from facestream.records import Face, Floats, Frame, Image, Observation, Slice
from facestream.sources.photos import Photo, read_photo
from facestream.vision.models import Recipe, Remote

# The vision modules are imported where they are used, so that only workers pay for loading OpenCV.
if TYPE_CHECKING:
    from facestream.inference.remote.placement import Placement
    from facestream.vision.model_runner import ModelRunner
    from facestream.vision.observer import Observer

Result = TypeVar("Result")


class Observe(Protocol):
    """Takes one slice's decoded frames, and gives its faces. `still` says that the frame is a photo."""

    def __call__(self, slice_: Slice, frames: Sequence[Frame], /, *, still: bool = False) -> Observation: ...


def new_observer(recipe: Recipe, threads: int = 1) -> "Observer":
    """Make an observer whose models use so many threads, if they run in this process."""
    from facestream.vision.observer import Observer

    return Observer(recipe, new_runner(recipe, threads))


def new_runner(recipe: Recipe, threads: int = 1) -> "ModelRunner":
    """Make a runner for a recipe's models. This is the one place that chooses where they run."""
    if placement := placement_of(recipe):
        with needs_extra("pool"):
            from facestream.inference.remote.gathering import GatheringRunner
            from facestream.inference.remote.runner import RemoteModelRunner
        return GatheringRunner(RemoteModelRunner(placement))
    from facestream.inference.local import LocalModelRunner, ThreadedModelRunner

    return LocalModelRunner(recipe) if threads == 1 else ThreadedModelRunner(recipe, threads)


def placement_of(recipe: Recipe) -> "Placement | None":
    """Give this process's view of the recipe's pool, or None if its models run in process."""
    if not isinstance(recipe.models, Remote):
        return None
    with needs_extra("pool"):
        from facestream.inference.remote.placement import placement_for
    return placement_for(recipe.pack, recipe.models)


def as_one_stream(recipe: Recipe, function: Callable[..., Result], *arguments: object) -> Result:
    """Call a function that runs the models in this process, all on the version that is the newest now."""
    placement = placement_of(recipe)
    return on_version(placement.version_for(None) if placement else None, function, *arguments)


@cache
def observer_for(recipe: Recipe) -> "Observer":
    """Give this worker's observer for a recipe."""
    with loading():
        import cv2

        cv2.setNumThreads(1)
        return new_observer(recipe)


def with_observer(recipe: Recipe, job: Callable[[Observe], Result]) -> Result:
    """Call `job` with the function that observes a slice, and give its result. The job does its own decoding."""
    return job(_as_stage(recipe, observer_for(recipe).observe))


def with_observer_of_shots(recipe: Recipe, job: Callable[[Observe], Result]) -> Result:
    """Do as `with_observer` does for an edited programme, in which no face is followed across a cut."""
    return job(_as_stage(recipe, observer_for(recipe).observe_shots))


def _as_stage(recipe: Recipe, observe: Observe) -> Observe:
    if not isinstance(recipe.models, Remote):
        return observe
    from facestream.inference.remote.gathering import SideBySide

    return SideBySide(observe)


def try_models(recipe: Recipe) -> Floats:
    """Load and run both models, and give the feature of a picture of noise. Raises `FacestreamError` if one fails."""
    return observer_for(recipe).try_models()


@contextmanager
def named(photo: Photo) -> Iterator[None]:
    """Put the photo's name in front of any `UnreadableError` that the block raises."""
    try:
        yield
    except UnreadableError as error:
        raise UnreadableError(f"{photo}: {error}", error.code) from None


def main_face_of(recipe: Recipe, photo: Photo) -> tuple[Face, int]:
    """Give a photo's most prominent face, and how many faces it shows.

    Raises an `UnreadableError` that names the photo if it cannot be read or shows no face.
    """
    with named(photo):
        return observer_for(recipe).main_face(read_photo(photo))


def read_all_faces(observer: "Observer", pictures: Sequence[Photo | Image]) -> list[list[Face]]:
    """Give every face in each picture. Raises `UnreadableError` if any cannot be read, and names one that is alone."""
    first = pictures[0]
    with nullcontext() if len(pictures) > 1 or isinstance(first, np.ndarray) else named(first):
        return observer.faces_in_each([own if isinstance(own, np.ndarray) else read_photo(own) for own in pictures])


def all_faces_of(recipe: Recipe, pictures: Sequence[Photo | Image]) -> tuple[list[list[Face]], float]:
    """Do as `read_all_faces` does, with this worker's observer. Also gives the seconds that it took."""
    began = time.perf_counter()
    return read_all_faces(observer_for(recipe), pictures), time.perf_counter() - began


def only_face_of(recipe: Recipe, photo: Photo) -> Face:
    """Give the face in a photo of one person. Raises `UnreadableError` unless it shows exactly one good face."""
    from facestream.vision.portraits import only_face

    return only_face(observer_for(recipe), read_photo(photo))


def document_portrait_of(recipe: Recipe, photo: Photo) -> Face:
    """Give the portrait on an identity document. Raises `UnreadableError` if there is none, or it is too poor."""
    from facestream.vision.portraits import document_portrait

    return document_portrait(observer_for(recipe), read_photo(photo))
