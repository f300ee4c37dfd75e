"""Giving a fine-tuned pack its parent's signs of an unreadable face. Without them, junk gathers on records."""

import shutil
from collections.abc import Sequence

import numpy as np

from facestream.inference.local import LocalModelRunner
from facestream.records import Floats, Image
from facestream.training.junk import junk_centres
from facestream.vision.embedder import Embedder, as_aligned
from facestream.vision.legibility import junk_file_name, junk_file_of
from facestream.vision.models import Recipe

PEOPLE_WANTED = 40
# A mean over fewer would be too like their own faces.
_FEWEST_FOR_JUNK = 20


def carry_signs_over(parent: Recipe, tuned: Recipe, crops: Sequence[Image], mean: Floats | None) -> float | None:
    """Write the tuned pack's junk centres in its folder, and give its `full_length`.

    `crops` are of different people, and `mean` is that of the parent's space.
    """
    old_mean, old_length = _mean_answer(parent, crops)
    new_mean, new_length = _mean_answer(tuned, crops)
    if parents_junk := junk_file_of(parent.pack):
        file = tuned.pack.folder / junk_file_name(tuned.pack.embedder)
        if len(crops) < _FEWEST_FOR_JUNK:
            shutil.copyfile(parents_junk, file)
        else:
            mean, centres = junk_centres(tuned, crops, None if mean is None else mean + new_mean - old_mean)
            np.savez(file, mean=mean, centres=centres)
    full_length = parent.pack.embedder.full_length
    return round(full_length * new_length / old_length, 2) if full_length else None


def _mean_answer(recipe: Recipe, crops: Sequence[Image]) -> tuple[Floats, float]:
    """The mean feature, and the mean length that the network gave them."""
    embedder = Embedder(LocalModelRunner(recipe), recipe.pack.embedder, recipe.embedder_file)
    embeddings = embedder.embed([as_aligned(crop) for crop in crops])
    return np.mean([own.feature for own in embeddings], axis=0), float(np.mean([own.length for own in embeddings]))
