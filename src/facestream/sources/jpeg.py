"""Pictures as JPEG, for Kafka and for the streams between bolts."""

import cv2
import numpy as np

from facestream.records import Image

_QUALITY = 90


def to_jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()


def from_jpeg(jpeg: bytes) -> Image | None:
    """Decode a JPEG and turn it upright. Returns None if it is damaged."""
    try:
        image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    except cv2.error:
        return None
    return None if image is None else np.asarray(image, np.uint8)
