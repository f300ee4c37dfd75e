"""Showing HDR video as an ordinary screen would. Taken for ordinary video, it is grey and flat, and faces match badly.

The curves PQ and HLG are those of ITU-R BT.2100. Videos put white anywhere from 100 to 1,000 nits, so each picture is
mapped by its own brightest part. No other picture has a say, so it gives the same pixels whichever worker decodes it.
"""

import math
from functools import cache

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from facestream.records import Image

# A video states its curve, its primaries and its matrix by the numbers of ITU-T H.273.
_UNSTATED = 2
_PQ = 16
_HLG = 18
_BT2020 = 9
_DISPLAY_P3 = 12

# HLG's reference screen: the most nits that it shows, and the gamma that it adds.
_HLG_PEAK = 1000
_HLG_GAMMA = 1.2
# A picture with nothing as bright as this stays dark.
_LEAST_PEAK_NITS = 100
# Light above the knee is pressed together, so that a lamp or a window does not put the faces in the dark. This far
# above it, a difference counts for half.
_KNEE_NITS = 100
_SHOULDER_NITS = 150
# The peak is rounded up to a step, so that noise does not make a still picture flicker.
_STEPS_A_DOUBLING = 6
# The peak is looked for in every so many rows and columns, which no face is small enough to slip between.
_STRIDE = 8
_SCREEN_GAMMA = 2.4
_TOP = 65535

# From linear RGB in wider primaries to that of BT.709.
_FROM_BT2020 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_FROM_DISPLAY_P3 = np.array([[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]])
_TO_BT709 = {_BT2020: _FROM_BT2020, _UNSTATED: _FROM_BT2020, _DISPLAY_P3: _FROM_DISPLAY_P3}
# HLG's gamma is meant for a pixel's brightness. A table applies it to each colour, which deepens the colours, and
# mixing in this much grey undoes that.
_BT2020_GREY = np.array([0.2627, 0.6780, 0.0593])
_HLG_PALING = np.eye(3) / _HLG_GAMMA + _BT2020_GREY * (1 - 1 / _HLG_GAMMA)


def is_hdr(picture: av.VideoFrame) -> bool:
    return picture.color_trc in (_PQ, _HLG)


def tone_mapped(picture: av.VideoFrame, width: int, reformatter: VideoReformatter) -> Image:
    """Convert an HDR picture to ordinary BGR, `width` pixels wide."""
    if picture.colorspace == _UNSTATED:
        # FFmpeg would assume the matrix of standard-definition television.
        picture.colorspace = _BT2020
    signal = np.asarray(reformatter.reformat(picture, width=width, format="rgb48le", threads=1).to_ndarray(), np.uint16)
    brightest = _nits_by_signal(picture.color_trc)[signal[::_STRIDE, ::_STRIDE].max()]
    light = _light_by_signal(picture.color_trc, _peak_for(brightest)).take(signal)
    to_rgb = _TO_BT709.get(picture.color_primaries, np.eye(3))
    if picture.color_trc == _HLG:
        to_rgb = to_rgb @ _HLG_PALING
    to_bgr = to_rgb[::-1].copy()
    # This also clips the colours that an ordinary screen cannot show.
    return _pixel_by_light().take(np.asarray(cv2.transform(light, to_bgr), np.uint16))


def _peak_for(brightest: float) -> float:
    """Give the nits that will be shown as white."""
    doublings = math.log2(max(brightest / _LEAST_PEAK_NITS, 1))
    return _LEAST_PEAK_NITS * math.exp2(math.ceil(doublings * _STEPS_A_DOUBLING) / _STEPS_A_DOUBLING)


@cache
def _nits_by_signal(curve: int) -> NDArray[np.float64]:
    """A table from each 16-bit signal to the light that it stands for."""
    signal = np.linspace(0, 1, _TOP + 1)
    return _pq_nits(signal) if curve == _PQ else _hlg_nits(signal)


@cache
def _light_by_signal(curve: int, peak: float) -> NDArray[np.uint16]:
    """A table from each 16-bit signal to the light of an ordinary screen."""
    light = _pressed(_nits_by_signal(curve)) / _pressed(np.array(peak))
    return np.asarray(np.rint(np.minimum(light, 1) * _TOP), np.uint16)


def _pressed(nits: NDArray[np.float64]) -> NDArray[np.float64]:
    above_knee = np.maximum(nits - _KNEE_NITS, 0)
    return np.asarray(nits - above_knee + _SHOULDER_NITS * np.log1p(above_knee / _SHOULDER_NITS))


@cache
def _pixel_by_light() -> Image:
    """A table from each 16-bit amount of light to the 8-bit value that shows it."""
    return np.asarray(np.rint(255 * np.linspace(0, 1, _TOP + 1) ** (1 / _SCREEN_GAMMA)), np.uint8)


def _pq_nits(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    root = signal ** (1 / 78.84375)
    share = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
    return np.asarray(10_000 * share ** (1 / 0.1593017578125))


def _hlg_nits(signal: NDArray[np.float64]) -> NDArray[np.float64]:
    dark = signal**2 / 3
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.asarray(_HLG_PEAK * np.where(signal <= 0.5, dark, bright) ** _HLG_GAMMA)
