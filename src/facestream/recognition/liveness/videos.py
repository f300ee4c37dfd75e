"""Judging a video's nearest face as a door would, frame after frame."""

from collections.abc import Iterable
from typing import NamedTuple

from facestream.inference.worker import named
from facestream.recognition.liveness.evidence import Evidence
from facestream.recognition.liveness.models import LivenessModels
from facestream.recognition.liveness.verdict import Verdict, judge
from facestream.recognition.looks import Look, look_at
from facestream.records import Face, Frame
from facestream.sources.photos import Photo
from facestream.times import SECOND, Spans, Time
from facestream.vision.models import Recipe

FRAMES_A_SECOND = 15
# As at a door. Evidence is not saved up for longer, or chance would add up.
_LONGEST_ATTEMPT = 3 * SECOND
_LONGEST_VIDEO = 10 * SECOND


class Judged(NamedTuple):
    """A verdict, and the face that it is about."""

    verdict: Verdict
    face: Face | None
    """The best view among the frames that were judged. None if no face could be read."""
    after: Time = 0
    """From the first sight of any face to the verdict."""
    has_rival: bool = False
    """Whether another face was in those frames."""


def judge_video(recipe: Recipe, models: LivenessModels, video: Photo) -> Judged:
    """Judge the first ten seconds of a video. Hand this to a `WorkerPool`. Raises `UnreadableError` for a bad file."""
    with named(video):
        return judge_frames(recipe, models, frames_of(video))


def frames_of(video: Photo) -> Iterable[Frame]:
    """Yield the frames that are judged."""
    # Here, so that only workers load FFmpeg and OpenCV.
    from facestream.sources.slicing import sample
    from facestream.sources.video import open_video

    with open_video(video) as opened:
        for time, picture in sample(opened.pictures((0, _LONGEST_VIDEO)), FRAMES_A_SECOND, Spans()):
            yield Frame(time, opened.converter.upright(picture))


def judge_frames(recipe: Recipe, models: LivenessModels, frames: Iterable[Frame]) -> Judged:
    """Stop at the first live verdict. If there is none, give that of the longest attempt."""
    longest = Judged(judge([]), None)
    most_frames = 0
    first_seen = None
    attempt: list[Look] = []
    for frame in frames:
        if attempt and frame.time - attempt[0].time >= _LONGEST_ATTEMPT:
            attempt = []
        look = look_at(recipe, models, "", frame, _evidence_of(attempt))
        if look and first_seen is None:
            first_seen = look.time
        if not look or not look.evidence:
            continue
        attempt = [look] if look.evidence.after_cut else [*attempt, look]
        judged = _judged(attempt, after=look.time - (first_seen or 0))
        if judged.verdict.live:
            return judged
        if len(attempt) > most_frames:
            longest = judged
            most_frames = len(attempt)
    return longest


def _evidence_of(looks: list[Look]) -> list[Evidence]:
    return [look.evidence for look in looks if look.evidence]


def _judged(looks: list[Look], after: Time) -> Judged:
    faces = [look.face for look in looks if look.face]
    best = max(faces, key=lambda face: (face.flaw is None, face.quality))
    return Judged(judge(_evidence_of(looks)), best, after, has_rival=any(look.rival for look in looks))
