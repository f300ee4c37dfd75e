"""What a kiosk asks a person to do, and whether they did it."""

from collections.abc import Sequence
from enum import StrEnum

from facestream.recognition.liveness.evidence import Evidence
from facestream.recognition.liveness.verdict import LEAST_RELIEF

# In eye distances by which the nose lies aside.
_MOST_TURN_AT_FIRST = 0.3
_LEAST_TURN = 0.15
_LEAST_GROWTH = 1.15
# The detector's points and boxes jitter, so one frame is not enough.
_FRAMES_NEEDED = 2


class Prompt(StrEnum):
    """Left and right are the person's own, in frames that are not mirrored."""

    LEFT = "left"
    RIGHT = "right"
    CLOSER = "closer"


def follows(prompt: Prompt, evidence: Sequence[Evidence]) -> bool:
    """Say whether a face went from facing the camera to what was asked."""
    if not evidence or any(own.after_cut for own in evidence):
        return False
    first = evidence[0]
    if abs(first.turn) > _MOST_TURN_AT_FIRST:
        return False
    if prompt is Prompt.CLOSER:
        return sum(own.size >= first.size * _LEAST_GROWTH for own in evidence) >= _FRAMES_NEEDED

    left = [own for own in evidence if own.turn - first.turn >= _LEAST_TURN]
    right = [own for own in evidence if first.turn - own.turn >= _LEAST_TURN]
    asked, opposite = (left, right) if prompt is Prompt.LEFT else (right, left)
    # A recording that turns both ways would answer either prompt.
    if len(asked) < _FRAMES_NEEDED or len(opposite) >= _FRAMES_NEEDED:
        return False
    # The detector can see a turn in a tilted photo, but that has no relief.
    return any(own.relief >= LEAST_RELIEF for own in asked)
