"""Ways to spoil a picture. Each takes the picture last, so that `partial` can fix the rest."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facestream.records import Image

Spoil = Callable[[Image], Image]


def as_pixels(values: NDArray[Any]) -> Image:
    return np.asarray(np.clip(values, 0, 255), np.uint8)


def mirrored(picture: Image) -> Image:
    return np.asarray(cv2.flip(picture, 1))


def grey(picture: Image) -> Image:
    return np.asarray(cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR))


def turned(degrees: float, picture: Image) -> Image:
    height, width = picture.shape[:2]
    motion = cv2.getRotationMatrix2D((width / 2, height * 0.55), degrees, 1)
    return np.asarray(cv2.warpAffine(picture, motion, (width, height)))


def blurred(sigma: float, picture: Image) -> Image:
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), sigma))


def smeared(length: int, degrees: float, picture: Image) -> Image:
    """As by moving so many pixels in one direction."""
    line = np.zeros((length, length), np.float32)
    line[length // 2] = 1
    turn = cv2.getRotationMatrix2D((length // 2, length // 2), degrees, 1)
    kernel = cv2.warpAffine(line, turn, (length, length))
    return np.asarray(cv2.filter2D(picture, -1, kernel / kernel.sum()))


def noisy(random: np.random.Generator, deviation: float, picture: Image, colours: int = 3) -> Image:
    return as_pixels(picture + random.normal(0, deviation, (*picture.shape[:2], colours)))


def speckled(random: np.random.Generator, share: float, picture: Image) -> Image:
    draws = random.random((*picture.shape[:2], 1))
    return as_pixels(np.where(draws < share, 255 * (draws < share / 2), picture))


def pixelated(block: int, picture: Image) -> Image:
    small = cv2.resize(picture, None, fx=1 / block, fy=1 / block, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(small, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST))


def compressed(quality: int, picture: Image) -> Image:
    _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def exposed(gain: float, offset: float, picture: Image) -> Image:
    return compressed(80, as_pixels(picture * gain + offset))


def stretched(across: float, down: float, picture: Image) -> Image:
    height, width = picture.shape[:2]
    motion = np.array([[across, 0, (1 - across) * width / 2], [0, down, (1 - down) * height / 2]])
    return np.asarray(cv2.warpAffine(picture, motion, (width, height)))


def covered(top: float, bottom: float, level: int, picture: Image) -> Image:
    """By a bar between two shares of its height."""
    height, width = picture.shape[:2]
    top_left = (round(0.2 * width), round(top * height))
    bottom_right = (round(0.8 * width), round(bottom * height))
    return np.asarray(cv2.rectangle(picture.copy(), top_left, bottom_right, (level,) * 3, cv2.FILLED))


def doubled(shift: int, picture: Image) -> Image:
    return np.roll(picture, shift, axis=1) // 2 + np.roll(picture, -shift, axis=1) // 2
