"""Which cameras are mounted otherwise than their settings say, by the turns that their faces needed."""

from collections import Counter, defaultdict

from facestream.session.session import Session
from facestream.settings.cameras import degrees_apart
from facestream.times import Time
from facestream.writer.footage import DayOfFootage, footage_between

# The latest days that hold this many faces are judged, so a camera that was put straight is soon left in peace.
_FACES_JUDGED = 20
_FEWEST_TURNED = 3
# Of its faces. Heads lean under any camera.
_LEAST_SHARE = 0.5
# In degrees.
_SAME_TURN = 20


def turns_found(session: Session, start: Time, end: Time) -> dict[str, int]:
    """Give the `rotate` that each camera needs and does not have, by its footage from `start` up to `end`."""
    days_by_camera = defaultdict(list)
    for camera, _, footage in footage_between(session.store, start, end):
        days_by_camera[camera].append(footage)
    as_set = {camera.name: camera.rotate for camera in session.settings.cameras}
    found = {camera: _usual_turn(days) for camera, days in days_by_camera.items()}
    return {
        camera: turn
        for camera, turn in found.items()
        if turn is not None and degrees_apart(turn, as_set.get(camera, 0)) >= _SAME_TURN
    }


def _usual_turn(days: list[DayOfFootage]) -> int | None:
    """Give the turn that most of the latest faces needed, or None. The days are in order."""
    faces = 0
    turns = Counter[int]()
    for day in reversed(days):
        faces += sum(day.faces)
        turns.update(day.turns)
        if faces >= _FACES_JUDGED:
            break
    if not turns:
        return None
    # The median, on a circle.
    usual = min(turns, key=lambda turn: sum(count * degrees_apart(turn, other) for other, count in turns.items()))
    agreeing = sum(count for turn, count in turns.items() if degrees_apart(turn, usual) <= _SAME_TURN)
    return usual if agreeing >= max(_FEWEST_TURNED, _LEAST_SHARE * faces) else None
