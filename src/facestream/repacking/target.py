"""The pack that a site moves to, and its sightings as that pack sees them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from facestream.inference.worker import try_models
from facestream.records import ModelId, Sighting
from facestream.session.inference import Inference
from facestream.store.contract import Store
from facestream.vision.models import Recipe


class Target(NamedTuple):
    recipe: Recipe
    digest: str
    feature_length: int

    @staticmethod
    def tried(inference: Inference, recipe: Recipe) -> "Target":
        """Run the recipe's models once. Raises FacestreamError if they fail."""
        with inference.workers() as pool:
            feature = pool.submit(try_models, recipe).result()
        return Target(recipe, recipe.digest, len(feature))

    @property
    def model(self) -> ModelId:
        return self.recipe.pack.model_id(self.digest)

    def as_staged(self, store: Store, sightings: Sequence[Sighting]) -> list[Sighting]:
        """Give copies that have their new features. Those that have none yet are left out."""
        staged = store.staged_features(self.model, [sighting.id for sighting in sightings])
        return [replace(sighting, feature=staged[sighting.id]) for sighting in sightings if sighting.id in staged]
