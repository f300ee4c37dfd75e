"""What lets a count go on through a repack."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Generic, TypeVar

from facestream.errors import StoppedError
from facestream.inference.crops import CropReading, read_crops
from facestream.inference.remote.errors import PoolAwayError, PoolOutage
from facestream.records import Flaw, Observation
from facestream.session.inference import Inference

Result = TypeVar("Result")
_RETRY_SECONDS = 1


class WithSitesRecipe(Generic[Result]):
    """A worker's function, to be given the site's recipe first. Making it raises if the models cannot be had.

    It reaches a worker with the recipe of that moment, so the first `embed_again` moves the whole count on.
    """

    def __init__(self, function: Callable[..., Result], inference: Inference) -> None:
        _ = inference.recipe
        self._function = function
        self._inference = inference

    def __call__(self, *arguments: object) -> Result:
        return self._function(self._inference.last_recipe, *arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial, (self._function, self._inference.last_recipe)


def embed_again(inference: Inference, stopping: threading.Event, observation: Observation) -> Observation:
    """Give a slice that the old model has seen the features that the site's present one makes of its crops."""
    recipe = inference.recipe
    model = recipe.pack.model_id(recipe.digest)
    readings = _read_patiently(inference, stopping, [face.crop for face in observation.faces])
    faces = tuple(
        replace(face, feature=feature, model=model)
        for face, (feature, is_readable) in zip(observation.faces, readings, strict=True)
        if feature is not None and is_readable
    )
    unreadable = (Flaw.UNREADABLE,) * (len(observation.faces) - len(faces))
    return replace(observation, faces=faces, turned_away=observation.turned_away + unreadable)


def _read_patiently(inference: Inference, stopping: threading.Event, crops: list[bytes]) -> list[CropReading]:
    """The slice is in the writer's hands, and cannot go back to wait for a pool that is away."""
    outage = PoolOutage("the count waits")
    while True:
        try:
            return inference.in_worker(read_crops, inference.recipe, crops)
        except PoolAwayError as error:
            outage.note_failure(error)
        if stopping.wait(_RETRY_SECONDS):
            raise StoppedError
