"""A pack's models as Triton's Python backend runs them. Only a repository's `model.py` imports this.

They use the runner that a worker would use in process, and so give the very same answers.
"""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from facestream.errors import FacestreamError, UnreadableError
from facestream.inference.local import LocalModelRunner
from facestream.inference.remote import tensors
from facestream.inference.remote.repository import DESCRIPTION, Description
from facestream.inference.remote.tensors import Tensors
from facestream.records import Image
from facestream.starting import lasting_objects
from facestream.vision.model_runner import Candidates
from facestream.vision.models import ModelPaths, Recipe, digest_of, locate_model

# A server sees the regions of many cameras, and each size has a network of its own.
_DETECTORS_KEPT = 200


def _hide_shared_memory() -> None:
    """Delete the file through which Triton hands this process its pictures. Both have it open by now.

    Any user could read the faces in it, and it would outlast a server that is killed.
    """
    for path in set(re.findall(r"/dev/shm/triton_python_backend\S+", Path("/proc/self/maps").read_text())):
        Path(path).unlink(missing_ok=True)


class _Served(ABC):
    """Triton calls `initialize` and `execute`. It runs each instance in a process of its own."""

    folder: Path

    def initialize(self, arguments: Mapping[str, str]) -> None:
        """Load the model. A version that raises here never becomes ready."""
        if arguments["model_instance_kind"] == "GPU":
            os.environ["CUDA_VISIBLE_DEVICES"] = arguments["model_instance_device_id"]
        _hide_shared_memory()
        description = Description.model_validate_json((self.folder / DESCRIPTION).read_bytes())
        self._for_gpu = description.for_gpu
        self._pack = description.pack.model_copy(update={"folder": self.folder})
        paths = ModelPaths(self.folder / self._pack.detector.file, self.folder / self._pack.embedder.file)
        self._runner = LocalModelRunner(Recipe(self._pack, paths, smallest_face=0), _DETECTORS_KEPT)
        with lasting_objects():
            self._load()

    def execute(self, requests: Sequence[Any]) -> list[Any]:
        # It exists only inside Triton.
        import triton_python_backend_utils as triton

        # By DLPack, since the other way between Triton and NumPy depends on NumPy's version.
        inputs = [{own.name(): np.from_dlpack(own) for own in request.inputs()} for request in requests]
        return [
            triton.InferenceResponse(
                [triton.Tensor.from_dlpack(name, values.__dlpack__()) for name, values in outputs.items()]
            )
            for outputs in self._answer(inputs)
        ]

    @abstractmethod
    def _load(self) -> None: ...

    @abstractmethod
    def _answer(self, calls: Sequence[Tensors]) -> list[Tensors]:
        """Give the outputs for each call's inputs."""


class ServedDetector(_Served):
    def _load(self) -> None:
        locate_model(self._pack.detector, [self.folder])
        self._detect(np.zeros((64, 64, 3), np.uint8), size_recurs=True)

    def _answer(self, calls: Sequence[Tensors]) -> list[Tensors]:
        return [
            tensors.from_candidates([self._detect(*picture) for picture in tensors.to_pictures(call)]) for call in calls
        ]

    def _detect(self, picture: Image, size_recurs: bool) -> Candidates | None:
        try:
            (found,) = self._runner.detect([picture], sizes_recur=size_recurs)
        except UnreadableError:
            return None
        return found


class ServedEmbedder(_Served):
    def _load(self) -> None:
        path = locate_model(self._pack.embedder, [self.folder])
        if path is None:
            raise FacestreamError(f"{self.folder} lacks {self._pack.embedder.file}")
        # Of the file that is loaded, and not of what a manifest says.
        self._fingerprint = np.frombuffer(tensors.fingerprint_of(self._pack, digest_of(path)), np.uint8)
        size = self._pack.embedder.size
        self._answer([{"faces": np.zeros((2, size, size, 3), np.uint8)}])

    def _answer(self, calls: Sequence[Tensors]) -> list[Tensors]:
        size = self._pack.embedder.size
        # A caller with another pack must learn that from the fingerprint, and not fail those who share its batch.
        batches = [
            call["faces"] if call["faces"].shape[1:3] == (size, size) else np.zeros((1, size, size, 3), np.uint8)
            for call in calls
        ]
        faces = [face for batch in batches for face in batch]
        features = np.stack(self._runner.embed_together(faces) if self._for_gpu else self._runner.embed(faces))
        return [
            {"features": own, "fingerprint": np.tile(self._fingerprint, (len(own), 1))}
            for own in np.split(features, np.cumsum([len(batch) for batch in batches])[:-1])
        ]
