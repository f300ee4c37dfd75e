"""Whether one frame looks like a live face or like a print or screen, by the two MiniFASNet models."""

import hashlib

import cv2
import numpy as np

from facestream.errors import FacestreamError
from facestream.recognition.liveness.checkpoint import read_checkpoint
from facestream.recognition.liveness.models import LivenessModel, LivenessModels
from facestream.recognition.liveness.network import SIDE, build_network
from facestream.records import Box, Pixels
from facestream.vision.runtimes.openvino import compile_exactly
from facestream.vision.turning import Turning

_LIVE_CLASS = 1


class Appearance:
    """The loaded networks. Use it from one thread at a time. Raises `FacestreamError` if a file has changed."""

    def __init__(self, models: LivenessModels) -> None:
        self._networks = [(compile_exactly(build_network(read_checkpoint(_read(own)))), own.widening) for own in models]

    def score(self, image: Pixels, face: Box, turn: int) -> float:
        """Give the mean of the networks' chances that a face is live. `turn` puts the image upright."""
        if turn:
            turning = Turning.of_whole(image, turn)
            image = turning.apply(image[:, :])
            face = turning.box_on_canvas(face)
        chances = []
        for network, widening in self._networks:
            left, top, width, height = _widened(face, widening, image)
            # Without averaging, as in the networks' training.
            picture = cv2.resize(image[top : top + height, left : left + width], (SIDE, SIDE))
            chances.append(network(picture.transpose(2, 0, 1)[None].astype(np.float32))[0][0, _LIVE_CLASS])
        return float(np.mean(chances))


def _read(model: LivenessModel) -> bytes:
    """Check the very bytes that will be unpickled, since the file may have changed after it was found."""
    try:
        content = model.path.read_bytes()
    except OSError as error:
        raise FacestreamError(f"cannot read {model.path}: {error.strerror}", "no_liveness_models") from None
    if hashlib.sha256(content).hexdigest() != model.sha256:
        raise FacestreamError(f"{model.path} has changed: its SHA-256 is not {model.sha256}", "no_liveness_models")
    return content


def _widened(face: Box, times: float, image: Pixels) -> Box:
    """Widen a box about its middle, as far as the image allows, and shift it to fit."""
    image_height, image_width = image.shape[:2]
    times = min(times, image_width / face.width, image_height / face.height)
    width = max(int(face.width * times), 1)
    height = max(int(face.height * times), 1)
    left = min(max(face.x + (face.width - width) // 2, 0), image_width - width)
    top = min(max(face.y + (face.height - height) // 2, 0), image_height - height)
    return Box(left, top, width, height)
