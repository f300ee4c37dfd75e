"""How good a face is for recognition, and whether it is too poor to found a person."""

import cv2
import numpy as np

from facestream.records import Flaw, Floats, Image, Pixels
from facestream.vision.detection import Detection
from facestream.vision.embedder import SIDE, face_of

_SURE_SCORE = 0.8
_MOST_TURN = 0.9
_LEAST_SHARPNESS = 0.05
_FULL_SHARPNESS = 0.2
_LEAST_INSIDE = 0.75
# Photos of different people pass 0.7 once in 100,000 pairs.
_SAME_PATTERN = 0.8


def size(detection: Detection) -> float:
    """Give the side in pixels of a square as large as the face's box."""
    return float((detection.box.width * detection.box.height) ** 0.5)


def promise(detection: Detection) -> float:
    """Estimate a face's quality, from 0 to 1, by its size, score and pose, without looking at the pixels again."""
    return min(size(detection) / SIDE, 1.0) * detection.score**2 / (1 + _turn(detection) ** 2)


def assess(detection: Detection, frame: Pixels, crop: Image, smallest_face: int) -> tuple[float, Flaw | None]:
    """Give a face's quality, from 0.01 to 1, and its first flaw if it has any."""
    sharpness = _sharpness(crop)
    flaws = {
        Flaw.SMALL: size(detection) < smallest_face,
        Flaw.CUT_OFF: _is_cut_off(detection, frame),
        Flaw.UNCERTAIN: detection.score < _SURE_SCORE,
        Flaw.TURNED: _turn(detection) > _MOST_TURN,
        Flaw.BLURRED: sharpness < _LEAST_SHARPNESS,
    }
    quality = promise(detection) * min(sharpness / _FULL_SHARPNESS, 1.0) ** 0.5
    return max(quality, 0.01), next((flaw for flaw, present in flaws.items() if present), None)


def look_the_same(crop: Image, other: Image) -> bool:
    """Say whether two crops are so alike that embedding both would add nothing."""
    return float(_pattern(crop) @ _pattern(other)) >= _SAME_PATTERN


def _pattern(crop: Image) -> Floats:
    """The detail of a thumbnail, without its light and shade, at length one."""
    grey = cv2.cvtColor(face_of(crop)[16:, 16:96], cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, (20, 24), interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = (small - cv2.GaussianBlur(small, (0, 0), 1.5)).ravel()
    return np.asarray(detail / max(float(np.linalg.norm(detail)), 1e-6), np.float32)


def _turn(detection: Detection) -> float:
    """How far the nose lies to one side, in eye distances: 0 when facing the camera, about 1 in profile."""
    return abs(sideways(detection.landmarks))


def sideways(landmarks: Floats) -> float:
    """How far the nose lies to the person's own left, in eye distances. To their right, it is negative."""
    left_eye, right_eye, nose, left_lip, right_lip = landmarks
    across = right_eye - left_eye
    middle = (left_eye + right_eye + left_lip + right_lip) / 4
    return float((nose - middle) @ across / max(across @ across, 1e-6))


def _is_cut_off(detection: Detection, frame: Pixels) -> bool:
    height, width = frame.shape[:2]
    box = detection.box
    inside = box.shared_area(box._replace(x=0, y=0, width=width, height=height)) / max(box.width * box.height, 1)
    return inside < _LEAST_INSIDE or bool(((detection.landmarks < 0) | (detection.landmarks > (width, height))).any())


def _sharpness(crop: Image) -> float:
    """Fine detail as a share of contrast, so that a dim face is not called blurred."""
    grey = cv2.cvtColor(face_of(crop)[24:104, 20:92], cv2.COLOR_BGR2GRAY).astype(np.float32)
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.8)
    return float(cv2.Laplacian(smooth, -1).std() / max(smooth.std(), 1))
