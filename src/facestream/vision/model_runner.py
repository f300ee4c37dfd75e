"""The one interface between the vision pipeline and wherever a pack's two models run.

The pipeline decodes, scales, tracks, aligns and judges quality. A model runner only runs the networks on the pictures
that it is given, and keeps nothing of them.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from facestream.records import Floats, Image


class Candidates(NamedTuple):
    """What the detector saw in one picture, in that picture's pixels, with one row for each candidate.

    One face gives about ten candidates, which the pipeline merges. Those that score low are only hints.
    """

    centres: Floats
    """Of shape (n, 2): x and y."""
    sizes: Floats
    """Of shape (n, 2): width and height."""
    landmarks: Floats
    """Of shape (n, 5, 2): eyes, tip of the nose and corners of the mouth, left to right in the picture."""
    scores: Floats
    """Of shape (n,), up to 1."""


class ModelRunner(Protocol):
    """Runs a pack's detector and embedder.

    Each call takes a batch, which may be empty, and gives one answer for each picture, in order. An answer does not
    depend on the rest of its batch, and no later call changes it.

    An `UnreadableError` blames the pictures, and their slice is set aside. A runner that cannot reach or run its
    models raises any other `FacestreamError`.
    """

    def detect(self, pictures: Sequence[Image], *, sizes_recur: bool) -> list[Candidates]:
        """Run the detector on BGR pictures whose sides are multiples of 32. They may differ in size.

        `sizes_recur` says that more pictures of these sizes will come, so that it pays to compile a network for each.
        `facestream.vision.yunet.read_candidates` turns the network's outputs into an answer.
        """
        ...

    def embed(self, faces: Sequence[Image]) -> list[Floats]:
        """Run the embedder on faces that have the manifest's `size`, `framing` and `colours`.

        The runner applies the manifest's `mean`, `scale` and `layout`. It gives each feature as a flat array, at the
        length that the network gave it.
        """
        ...
