"""What a kiosk asks a person to do, and whether they did it."""

from collections.abc import Sequence
from enum import StrEnum

from facestream.recognition.liveness.evidence import Evidence


class Prompt(StrEnum):
    """Left and right are the person's own, in frames that are not mirrored."""

    LEFT = "left"
    RIGHT = "right"
    CLOSER = "closer"


def follows(prompt: Prompt, evidence: Sequence[Evidence]) -> bool:
    """Say whether a face went from facing the camera to what was asked."""
    if len(evidence) < 3 or not all(own.continues for own in evidence) or abs(evidence[0].turn) > 0.3:
        return False
    first = evidence[0]
    if prompt is Prompt.CLOSER:
        return sum(own.size >= first.size * 1.15 for own in evidence) >= 2
    side = 1 if prompt is Prompt.LEFT else -1
    return sum(side * (own.turn - first.turn) >= 0.25 for own in evidence) >= 2
