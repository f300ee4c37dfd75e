"""Where a watchlist's people appear in one programme. Whoever is not on the list is forgotten as their track ends."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from facestream.index.space import Space, unit
from facestream.matching.matcher import ANCHORING
from facestream.records import Calibration, Face, Floats, Observation
from facestream.times import SECOND, Time
from facestream.watchlists.list_index import ListIndex

_LONGEST_BREAK = SECOND
_LONGEST_STEP = 1.5
# A track is judged after this many faces and begins anew, which bounds the memory that a long speech takes.
_MOST_FACES = 30


@dataclass(frozen=True)
class Appearance:
    """A stretch of a programme in which a listed person is seen. `entry` is the listing's id."""

    entry: str
    start: Time
    end: Time
    score: float
    threshold: float
    crop: bytes


class _Seen(NamedTuple):
    face: Face
    vector: Floats


class Appearances:
    """Joins a programme's faces into tracks, and matches each against a watchlist when it ends.

    Call `add` for each slice in order, and then `finish`.
    """

    def __init__(self, index: ListIndex, space: Space, calibration: Calibration, frame_length: Time, now: Time) -> None:
        self._index = index
        self._space = space
        self._floor = calibration.floor
        self._now = now
        self._frame_length = frame_length
        self._longest_break = max(_LONGEST_BREAK, 3 * frame_length // 2)
        self._tracks: list[list[_Seen]] = []
        self._found: list[Appearance] = []

    def add(self, observation: Observation) -> None:
        """Add a slice's faces to the tracks that they continue, and judge the tracks that have ended or are full."""
        for face in sorted(observation.faces, key=lambda face: face.start):
            seen = _Seen(face, self._space.vectors(face.feature))
            options = []
            for number, track in enumerate(self._tracks):
                if score := self._continuation_score(track, seen):
                    options.append((score, number))
            if options:
                _, best = max(options)
                self._tracks[best].append(seen)
            else:
                self._tracks.append([seen])
        tracks = self._tracks
        self._tracks = []
        for track in tracks:
            if len(track) >= _MOST_FACES or observation.slice.end - track[-1].face.end > self._longest_break:
                self._judge(track)
            else:
                self._tracks.append(track)

    def finish(self) -> list[Appearance]:
        """Judge the tracks that are still open, and return every appearance in order of time.

        Appearances of one listing that overlap or nearly touch are joined, with the best score and its crop.
        """
        while self._tracks:
            self._judge(self._tracks.pop())
        joined: list[Appearance] = []
        for found in sorted(self._found, key=lambda appearance: (appearance.entry, appearance.start)):
            if joined and joined[-1].entry == found.entry and found.start - joined[-1].end < self._longest_break:
                earlier = joined.pop()
                best = max(earlier, found, key=lambda appearance: appearance.score)
                found = replace(best, start=earlier.start, end=max(earlier.end, found.end))
            joined.append(found)
        return sorted(joined, key=lambda appearance: (appearance.start, appearance.entry))

    def _continuation_score(self, track: list[_Seen], seen: _Seen) -> float:
        """Score a face against a track, or return 0 if it does not continue the track.

        Across a cut it has moved, and must look all the more alike.
        """
        last = track[-1].face
        if not 0 < seen.face.start - last.end <= self._longest_break:
            return 0
        is_near = last.last_box.distance(seen.face.first_box) <= _LONGEST_STEP
        score = float(_mean(track) @ seen.vector)
        needed = self._floor if is_near else (self._floor + 1) / 2
        return score if score >= needed else 0

    def _judge(self, track: list[_Seen]) -> None:
        """Match a finished track against the list, and note an appearance for each face that is like the best hit.

        A poor face can lengthen an appearance, but names nobody.
        """
        good = [seen for seen in track if not seen.face.flaw]
        if not good:
            return
        hits = self._index.hits(_mean(good), self._now)
        if not hits:
            return
        hit = hits[0]
        template = self._index.template(hit.entry)
        assert template is not None
        crop = max(good, key=lambda seen: seen.face.quality * float(seen.vector @ template)).face.crop
        for face, vector in track:
            if vector @ template >= ANCHORING * self._floor:
                end = face.end + self._frame_length
                self._found.append(Appearance(hit.entry, face.start, end, hit.score, hit.threshold, crop))


def _mean(track: list[_Seen]) -> Floats:
    """The mean of a track's vectors, weighted by quality and scaled to length one."""
    return unit(np.sum([seen.face.quality * seen.vector for seen in track], axis=0, dtype=np.float32))
