"""What lets a count go on through a repack."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Generic, TypeVar

from facestream.inference.crops import read_crops
from facestream.records import Flaw, Observation
from facestream.session.inference import Inference

Result = TypeVar("Result")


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


def embed_again(inference: Inference, observation: Observation) -> Observation:
    """Give a slice that the old model has seen the features that the site's present one makes of its crops."""
    recipe = inference.recipe
    model = recipe.pack.model_id(recipe.digest)
    readings = inference.in_worker(read_crops, recipe, [face.crop for face in observation.faces])
    faces = tuple(
        replace(face, feature=feature, model=model)
        for face, (feature, is_readable) in zip(observation.faces, readings, strict=True)
        if feature is not None and is_readable
    )
    unreadable = (Flaw.UNREADABLE,) * (len(observation.faces) - len(faces))
    return replace(observation, faces=faces, turned_away=observation.turned_away + unreadable)
