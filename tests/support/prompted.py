"""Stand-ins for a person who follows a kiosk's prompt, since no clip shows one. All are synthetic."""

import cv2
import numpy as np
from spoofing import HEIGHT, WIDTH, attack, jpeg_at

from facestream.doors.kiosk import FRAME_RATE, MOST_FRAMES
from facestream.recognition.liveness.prompts import Prompt, follows
from facestream.recognition.liveness.verdict import judge
from facestream.recognition.liveness.videos import frames_of
from facestream.recognition.looks import look_at
from facestream.records import Flaw, Frame
from facestream.times import SECOND


def turning_head(photo, degrees, *, seconds=2):
    """Yield the frames of a portrait that is moulded on a head with a nose, and turns to its own left.

    A negative turn is to the right.
    """
    picture = cv2.resize(photo, (HEIGHT, HEIGHT))
    down, across = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : HEIGHT * 1j]
    skull = 0.3 * np.exp(-((across / 0.42) ** 4 + (down / 0.6) ** 4)) * (1 - (across / 0.6) ** 2)
    nose = 0.2 * np.exp(-((across / 0.1) ** 2 + ((down - 0.1) / 0.14) ** 2))
    rows = np.float32((down + 1) * HEIGHT / 2)
    for number, share in enumerate(np.clip(np.linspace(-0.3, 1.2, seconds * FRAME_RATE), 0, 1)):
        angle = np.radians(degrees * share)
        moved = np.maximum.accumulate(across * np.cos(angle) + (skull + nose) * np.sin(angle), axis=1)
        columns = np.float32([np.interp(across[0], row, np.arange(HEIGHT)) for row in moved])
        turned = cv2.remap(picture, columns, rows, cv2.INTER_LINEAR)
        margin = (WIDTH - HEIGHT) // 2
        framed = cv2.copyMakeBorder(turned, 0, 0, margin, margin, cv2.BORDER_REPLICATE)
        yield Frame(number * SECOND // FRAME_RATE, jpeg_at(80)(framed))


def zoomed(picture, nose, zoom, angle=0):
    """Enlarge a picture about the nose, and put that near the middle of a frame."""
    matrix = cv2.getRotationMatrix2D(nose, angle, zoom)
    matrix[:, 2] += np.subtract((320, 200), nose)
    return cv2.warpAffine(picture, matrix, (WIDTH, HEIGHT), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def prompts_passed(recipe, models, frames):
    """Give the prompts for which a kiosk would take these frames as a live answer. It judges after each one."""
    evidence = []
    passed = set()
    for frame in frames:
        look = look_at(recipe, models, "", frame, evidence)
        if look and look.evidence and look.face.flaw in (None, Flaw.TURNED):
            evidence.append(look.evidence)
        if judge(evidence).live:
            passed |= {prompt for prompt in Prompt if follows(prompt, evidence)}
    return passed


def try_leaning_in(recipe, models, clip, first):
    """Zoom into a real clip, which is played forth and back from its frame `first`. A worker can run these three."""
    frames = list(frames_of(clip))
    nose = look_at(recipe, None, "", frames[0], []).face.landmarks[2].tolist()
    forth_and_back = frames + frames[::-1]

    def frame_at(number):
        picture = forth_and_back[(first + number) % len(forth_and_back)].image
        zoom = np.interp(number / FRAME_RATE, [0.5, 2], [1.2, 1.8])
        return Frame(number * SECOND // FRAME_RATE, jpeg_at(92)(zoomed(picture, nose, zoom)))

    return Prompt.CLOSER in prompts_passed(recipe, models, map(frame_at, range(MOST_FRAMES)))


def try_turning(recipe, models, path, degrees):
    return Prompt.LEFT in prompts_passed(recipe, models, turning_head(cv2.imread(str(path)), degrees))


def try_photo_at_kiosk(recipe, models, path, kind, seed):
    """Say whether it would pass whichever prompt suited it best."""
    return bool(prompts_passed(recipe, models, attack(cv2.imread(str(path)), kind, seed, rate=FRAME_RATE)))
