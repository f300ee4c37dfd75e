"""Made-up footage for the tests of cameras."""

from synthetic import at

from facestream.records import Observation, Slice


def footage(camera, start, end, brightness=120, source=None):
    """One slice with no face, of any length."""
    start, end = (at(time) if isinstance(time, str) else time for time in (start, end))
    return Observation(Slice(source or f"camera:{camera}", camera, start, end), brightness=brightness)
