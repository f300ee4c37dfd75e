"""Reading, once for all the cameras, what they are judged on."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC
from statistics import median_high

import numpy as np

from facestream.cameras.clocks import ClockReading, read_clocks, read_streams_clocks
from facestream.cameras.coverage import Coverage, last_filmed, read_coverage
from facestream.cameras.states import Camera, camera_health
from facestream.cameras.turns import turns_found
from facestream.cameras.walks import Walks, sample_travellers
from facestream.session.session import Session
from facestream.session.windows import CLOCK_SLACK
from facestream.times import DAY, Time, parse_time
from facestream.writer.cameras import Followed, Heard, cameras_followed, cameras_heard
from facestream.writer.ledger import turned_away

UNSET_CLOCK = parse_time("2005-01-01", UTC)
"""A camera whose footage is dated before this has never had its clock set."""
_LONGEST_JUDGED = 31 * DAY


@dataclass(frozen=True)
class Survey:
    """The window is from `start` up to `end`. Mappings are by camera."""

    session: Session
    start: Time
    end: Time
    coverage: Coverage
    trusted: Coverage
    """Without the cameras whose clocks may be wrong, which would make the others' gaps look like outages."""
    last_filmed: Mapping[str, Time]
    heard: Mapping[str, Heard]
    followed: Mapping[str, Followed]
    states: Mapping[str, Camera]
    turned_away: Mapping[str, Counter[str]]
    walks: Walks
    clocks: Mapping[str, ClockReading]
    turns: Mapping[str, int]
    """The `rotate` of each camera that needs another than it has."""


def take_survey(session: Session) -> Survey:
    """Read the summaries of the window, and a bounded sample of its people."""
    store = session.store
    directions = session.rulebook.directions
    last = last_filmed(store)
    length = min(round(session.settings.window_days * DAY), _LONGEST_JUDGED)
    end = _end_of_window(last, session.clock(), length)
    start = end - length
    # A live camera's outage goes on until now, although its footage does not.
    coverage = read_coverage(session, start, min(max(end, session.clock()), end + DAY))
    nobody = np.zeros(len(coverage.time_of_day), np.int64)
    faces = sum((footage.faces for footage in coverage.cameras.values()), nobody)
    travellers = sample_travellers(store, coverage.start, faces)

    heard = cameras_heard(store)
    followed = cameras_followed(store)
    # The cameras that `run` follows are timed by this machine.
    streams = {name: own for name, own in heard.items() if own.live and name not in followed}
    clocks = read_clocks(travellers, coverage, directions)
    if by_storing := read_streams_clocks(streams):
        clocks = {name: own for name, own in clocks.items() if by_storing.keys().isdisjoint(own.others)} | by_storing
    wrong = {name for name, reading in clocks.items() if reading.is_wrong or reading.is_disputed}
    return Survey(
        session=session,
        start=start,
        end=end,
        coverage=coverage,
        trusted=replace(coverage, cameras={name: own for name, own in coverage.cameras.items() if name not in wrong}),
        last_filmed=last,
        heard=heard,
        followed=followed,
        states={camera.name: camera for camera in camera_health(session)},
        turned_away=turned_away(store, since=start),
        walks=Walks(([one for one in passes if one.camera not in wrong] for passes in travellers), directions),
        clocks=clocks,
        turns=turns_found(session, start, end),
    )


def is_misdated(moment: Time, now: Time) -> bool:
    return not UNSET_CLOCK <= moment <= now + CLOCK_SLACK


def _end_of_window(last: Mapping[str, Time], now: Time, length: Time) -> Time:
    """The end of the newest footage, unless that is of a camera whose date is far from most of the others'."""
    ends = [end for end in last.values() if not is_misdated(end, now)]
    if not ends:
        return now
    usual = median_high(ends)
    return max(end for end in ends if end < usual + length / 2)
