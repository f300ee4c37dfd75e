"""Synthetic attacks on liveness: a photo held before a simulated camera.

    frames = attack(photo, Attack.SWUNG, seed=1)                     # to look at
    film_attack(tmp_path / "swung.mp4", photo, Attack.SWUNG, seed=1)   # or to play

`photo` is a BGR portrait with the face in its middle, about 0.4 of its width. The seed chooses the size, the motion,
the light, the focus, the noise and the compression.
"""

from enum import StrEnum
from functools import cache

import av
import cv2
import numpy as np

from facestream.recognition.liveness.videos import judge_frames
from facestream.records import Frame
from facestream.times import SECOND

WIDTH = 640
HEIGHT = 480
_FOCAL_LENGTH = 600
# Smooth things are worked out for every eighth pixel, and then enlarged.
_STEP = 8
_ROWS, _COLUMNS = (np.mgrid[: HEIGHT // _STEP, : WIDTH // _STEP] + 0.5) * _STEP


class Attack(StrEnum):
    SWUNG = "swung"
    SHIFTED = "shifted"
    BENT = "bent"
    SCREEN = "screen"
    STILL = "still"


# How far each moves at most: degrees of turn, degrees of roll, pixels of shift, and the share of its distance.
_REACH = {
    Attack.SWUNG: (40, 14, 50, 0.15),
    Attack.SHIFTED: (4, 3, 110, 0.25),
    Attack.BENT: (25, 8, 30, 0.1),
    Attack.SCREEN: (20, 8, 50, 0.15),
    Attack.STILL: (0, 0, 0, 0),
}


def attack(photo, kind, seed, *, seconds=3, rate=10, covered=False):
    """Yield the frames of one try. If `covered`, a finger or a pen is moved over the face, to feign speech."""
    scene = _Scene(photo, kind, np.random.default_rng(seed), covered)
    for number in range(round(seconds * rate)):
        yield Frame(round(number / rate * SECOND), scene.picture_at(number / rate))


def try_photo(recipe, models, path, kind, seed, seconds):
    """Judge one try with a photo's file. A worker can run this."""
    return judge_frames(recipe, models, attack(cv2.imread(str(path)), kind, seed, seconds=seconds))


def try_covered_photo(recipe, models, path, kind, seed):
    """The same with a finger over it, at a door's rate of frames, which gives it the most chances."""
    return judge_frames(recipe, models, attack(cv2.imread(str(path)), kind, seed, rate=15, covered=True))


def film_attack(path, photo, kind, seed, *, seconds=3, rate=15):
    return film_pictures(path, (frame.image for frame in attack(photo, kind, seed, seconds=seconds, rate=rate)), rate)


def film_pictures(path, pictures, rate=15):
    """Write 640x480 pictures as H.264, and give the path."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "22"}, width=WIDTH, height=HEIGHT)
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        container.mux(stream.encode())
    return path


class _Sway:
    """A hand's movement: a slow swing of up to `reach`, with a tremor on it."""

    def __init__(self, random, reach):
        self._sizes = reach * random.uniform(0.4, 1) * np.array([1, 0.04])
        self._hertz = random.uniform([0.25, 4], [1.1, 9])
        self._phases = random.uniform(0, 2 * np.pi, 2)

    def __call__(self, time):
        return float(self._sizes @ np.sin(2 * np.pi * self._hertz * time + self._phases))


class _Finger:
    """It comes from the side or from below, and its tip wanders over the eyes, nose and mouth."""

    def __init__(self, random):
        self._colour = [(120, 145, 200), (70, 95, 140), (30, 30, 30)][random.integers(3)]
        # In widths of the photo.
        self._thickness = random.uniform(0.024, 0.064)
        self._aim = random.uniform([-0.08, -0.06], [0.08, 0.14])
        angle = random.uniform(-0.3, np.pi + 0.3)
        self._towards_hand = np.array([np.cos(angle), np.sin(angle)])
        self._sways = [_Sway(random, 0.07) for _ in range(2)]

    def over(self, sheet, time):
        height, width = sheet.shape[:2]
        tip = np.array([width, height]) / 2 + width * (self._aim + [sway(time) for sway in self._sways])
        # In sixteenths of a pixel, so that it moves smoothly.
        ends = [(16 * point).round().astype(int).tolist() for point in (tip, tip + width * self._towards_hand)]
        return cv2.line(sheet.copy(), *ends, self._colour, round(width * self._thickness), cv2.LINE_AA, shift=4)


class _Scene:
    def __init__(self, photo, kind, random, covered):
        self._random = random
        # Some hands rest at first, which makes the camera seem calmer than it will be.
        self._held_for = random.choice([0, 0, 0, random.uniform(0.3, 1.2)])
        self._side = random.uniform(170, 520)
        turn, roll, shift, nearing = _REACH[kind]
        self._angles = [_Sway(random, np.radians(reach)) for reach in (turn / 2, turn, roll)]
        self._shifts = [_Sway(random, reach) for reach in (shift, shift / 2, nearing * _FOCAL_LENGTH)]

        # A bent print is curled about both axes, twisted and waved, and the hand flexes it all the while.
        bend = 1 if kind is Attack.BENT else 0
        self._curls = bend * random.uniform(-1, 1, 4) * (0.45, 0.15, 0.15, 0.04)
        self._flexes = [_Sway(random, bend * reach) for reach in (0.25, 0.1, 0.1, 0.03)]
        self._ripples = [_Sway(random, bend * 0.03) for _ in range(2)]
        self._ripple_lengths = random.uniform(1, 3, 2)

        self._sheet = _on_screen(photo, random) if kind is Attack.SCREEN else photo
        # With no edge in sight, the networks have the least to go by.
        self._wall = None if random.random() < 0.6 else _enlarged(random.uniform(40, 210, (3, 4, 3))).astype(np.uint8)
        self._glare = random.choice([0, random.uniform(20, 110)])
        # A spot or a streak, from the size of an eye to that of the face.
        self._glare_size = (
            np.exp(random.uniform(np.log(0.04), np.log(0.4))) * self._side * np.array([1, random.choice([1, 6])])
        )
        self._glare_place = [_Sway(random, self._side / 4) for _ in range(2)]
        self._exposure = _Sway(random, 0.15)
        self._bands = random.uniform(0, 0.06) if kind is Attack.SCREEN else 0
        self._defocus = _Sway(random, random.choice([0, 1.8]))
        self._shutter = random.choice([0, 1 / 100, 1 / 40])
        self._noise = random.choice([0, 2, 4, 8])
        self._compress = (
            jpeg_at(int(random.uniform(40, 95))) if random.random() < 0.5 else _h264(random.integers(20, 33))
        )
        self._finger = _Finger(random) if covered else None

    def picture_at(self, time):
        moved_for = max(time - self._held_for, 0)
        sheet = self._finger.over(self._sheet, time) if self._finger else self._sheet
        picture = self._seen(sheet, moved_for)
        picture = self._blurred(picture, moved_for)
        picture = self._lit(picture, time)
        top, left = self._random.integers(0, 64, 2)
        noise = _noise()[top : top + HEIGHT, left : left + WIDTH]
        picture = cv2.addWeighted(picture, 1, noise, self._noise / 32, -self._noise * 4)
        return self._compress(picture)

    def _seen(self, sheet, time):
        """Follow each pixel's ray to the sheet, which is nearly a plane, and give the colour there."""
        rotation, _ = cv2.Rodrigues(np.array([angle(time) for angle in self._angles]))
        camera = -(self._place(time) @ rotation)
        rays = np.dstack([_COLUMNS - WIDTH / 2, _ROWS - HEIGHT / 2, np.full_like(_ROWS, _FOCAL_LENGTH)]) @ rotation
        curl = self._curls + [flex(time) for flex in self._flexes]
        depth = 0
        for _ in range(5 if curl.any() else 1):
            reach = (depth - camera[2]) / np.maximum(rays[..., 2], 1)
            across, down = ((camera[axis] + reach * rays[..., axis]) / self._side * 2 for axis in (0, 1))
            x, y = np.clip([across, down], -1, 1)
            depth = self._side / 2 * (curl[0] * x**2 + curl[1] * y**2 + curl[2] * x * y + curl[3] * np.sin(np.pi * x))
        height, width = sheet.shape[:2]
        sideways, upwards = (
            ripple(time) * np.sin(2 * np.pi * along / length + 3 * time)
            for ripple, along, length in zip(self._ripples, (down, across), self._ripple_lengths, strict=True)
        )
        columns = _enlarged((across + sideways + 1) * width / 2)
        rows = _enlarged((down + upwards) * width / 2 + height / 2)
        if self._wall is None:
            return cv2.remap(sheet, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return cv2.remap(sheet, columns, rows, cv2.INTER_LINEAR, self._wall.copy(), cv2.BORDER_TRANSPARENT)

    def _place(self, time):
        return np.array([shift(time) for shift in self._shifts]) + np.array([0, 0, _FOCAL_LENGTH])

    def _blurred(self, picture, time):
        smear = np.round((self._place(time) - self._place(max(time - self._shutter, 0)))[:2] / 2).astype(int)
        if reach := int(np.abs(smear).max()):
            streak = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
            cv2.line(streak, (reach - smear).tolist(), (reach + smear).tolist(), 1)
            picture = cv2.filter2D(picture, -1, streak / streak.sum())
        return cv2.GaussianBlur(picture, (0, 0), 0.4 + abs(self._defocus(time)))

    def _lit(self, picture, time):
        """Add the camera's changing exposure, a screen's rolling bands, and a lamp's reflection."""
        gain = 1 + self._exposure(time) + self._bands * np.sin(np.arange(HEIGHT) / 9 + 37 * time)
        picture = cv2.multiply(picture, _in_colour(np.repeat(np.uint8(gain * 128)[:, None], WIDTH, 1)), scale=1 / 128)
        x, y = (place(time) for place in self._glare_place)
        distance = np.hypot(
            (_COLUMNS - WIDTH / 2 - x) / self._glare_size[0], (_ROWS - HEIGHT / 2 - y) / self._glare_size[1]
        )
        return cv2.add(picture, _in_colour(np.uint8(_enlarged(self._glare * np.exp(-(distance**2))))))


def jpeg_at(quality):
    def compress(picture):
        _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])
        return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)

    return compress


def _h264(rate_factor):
    """A video codec moves each block by itself, so its errors are more like a face's movements than JPEG's are."""
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width = WIDTH
    encoder.height = HEIGHT
    encoder.pix_fmt = "yuv420p"
    encoder.thread_count = 1
    encoder.options = {"preset": "superfast", "tune": "zerolatency", "crf": str(rate_factor)}
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1

    def compress(picture):
        planes = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
        (packet,) = encoder.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p"))
        (decoded,) = decoder.decode(packet)
        return cv2.cvtColor(decoded.to_ndarray(), cv2.COLOR_YUV2BGR_I420)

    return compress


def _on_screen(photo, random):
    """Give the photo a grid of pixels, which the camera turns into moiré, a bluish cast and a bezel."""
    pixels = cv2.resize(photo, None, fx=2, fy=2) * np.array([1.05, 1, 0.92])
    pitch = random.integers(2, 5)
    between = random.uniform(0.7, 0.95)
    pixels[::pitch] *= between
    pixels[:, ::pitch] *= between
    bezel = random.choice([0, 16])
    return cv2.copyMakeBorder(pixels.clip(0, 255).astype(np.uint8), *[bezel] * 4, cv2.BORDER_CONSTANT, value=(15,) * 3)


def _enlarged(coarse):
    return cv2.resize(coarse.astype(np.float32), (WIDTH, HEIGHT))


def _in_colour(grey):
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


@cache
def _noise():
    """A sensor's grain, about 128 with a deviation of 32. Each frame takes another part of it."""
    grain = np.random.default_rng(0).normal(128, 32, (HEIGHT + 64, WIDTH + 64))
    return _in_colour(grain.clip(0, 255).astype(np.uint8))
