"""What a user chooses about a training."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from facestream.errors import UsageError

MOST_STEPS = 10_000_000
MOST_IN_A_BATCH = 16_384
MOST_WORKERS = 64


class Start(StrEnum):
    """Where the weights come from."""

    PACK = "pack"
    RESNET50 = "resnet50"


class Method(NamedTuple):
    learning_rate: float
    scale: float
    """What ArcFace multiplies the cosines by. The higher, the more the hardest faces outweigh the others."""
    weight_decay: float | None


_METHODS = {
    # A trained model is soon spoiled. At five times this rate it learns the people, and no longer helps with others.
    Start.PACK: Method(learning_rate=6e-4, scale=16, weight_decay=None),
    Start.RESNET50: Method(learning_rate=1e-2, scale=32, weight_decay=0.05),
}


@dataclass(frozen=True)
class Options:
    """All that decides the weights, besides the photos and the starting pack. The number of workers does not."""

    steps: int
    batch: int = 32
    """The faces of one step, on all workers together."""
    start: Start = Start.PACK
    learning_rate: float | None = None
    """The share of its size by which a step changes a layer, at most."""
    seed: int = 0

    @property
    def is_fine_tuning(self) -> bool:
        return self.start is Start.PACK

    @property
    def method(self) -> Method:
        usual = _METHODS[self.start]
        return usual._replace(learning_rate=self.learning_rate or usual.learning_rate)

    def check(self, workers: int) -> None:
        """Raises UsageError for a choice that is out of range."""
        ranges = (
            ("steps", self.steps, 0, MOST_STEPS),
            ("batch", self.batch, 2, MOST_IN_A_BATCH),
            ("workers", workers, 1, min(MOST_WORKERS, self.batch)),
            ("seed", self.seed, 0, 2**32),
        )
        for name, value, least, most in ranges:
            if not isinstance(value, int) or not least <= value <= most:
                raise UsageError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise UsageError(f"the learning rate must be over 0 and at most 1, not {self.learning_rate}")
