"""The tracks whose visits are still open, by camera and by person. A busy site has a thousand of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, KeysView
from dataclasses import dataclass, field

import numpy as np

from facestream.matching.gallery import Gallery
from facestream.matching.matcher import best_rows
from facestream.records import Floats, PersonId, Sighting
from facestream.store.journal import Track
from facestream.times import Time


@dataclass(eq=False, slots=True)
class OpenTrack:
    """One face followed across the slices of one camera, in a visit that has not ended."""

    sightings: list[Sighting]
    candidates: list[PersonId] = field(default_factory=list)
    """The people whom it resembled most when it was last decided."""
    crowding: float = 0
    """What its thresholds rise by, for resembling many."""
    settled: bool = False
    """Whether its person is final, so that it is not decided again as it grows."""
    filed_under: PersonId = ""
    """The person under whom `OpenTracks` lists it. That can be out of date until `changed` is called."""

    @property
    def last(self) -> Sighting:
        return self.sightings[-1]


class _Templates:
    """People's templates as the rows of one array."""

    def __init__(self) -> None:
        self._people: list[PersonId] = []
        self._rows: dict[PersonId, int] = {}
        self._array = np.empty((0, 0), np.float32)

    def put(self, person: PersonId, template: Floats | None) -> None:
        """Add or replace a person's template. None removes it."""
        if template is None:
            self._remove(person)
            return
        row = self._rows.setdefault(person, len(self._people))
        if row == len(self._people):
            self._people.append(person)
        if len(self._people) > len(self._array):
            self._array = np.resize(self._array, (2 * len(self._people), len(template)))
        self._array[row] = template

    def _remove(self, person: PersonId) -> None:
        row = self._rows.pop(person, None)
        if row is None:
            return
        # The last row fills the gap, so that the rows in use stay together.
        last = self._people.pop()
        if last != person:
            self._people[row] = last
            self._rows[last] = row
            self._array[row] = self._array[len(self._people)]

    def most_like(self, vector: Floats, count: int, floor: float) -> list[PersonId]:
        if not self._people:
            return []
        rows = best_rows(self._array[: len(self._people)], vector, count, floor)
        return [self._people[row] for row in rows]


class OpenTracks:
    """The open tracks, to be looked up by camera, by person or by likeness.

    Dictionaries stand in for ordered sets, so that a restarted writer meets everything in the same order.
    """

    def __init__(self, saved: Iterable[Track], gallery: Gallery) -> None:
        """Pick up the tracks that a commit saved. Sightings that are no longer retained are left out."""
        self._all: dict[OpenTrack, None] = {}
        self._on_camera: dict[str, dict[OpenTrack, None]] = defaultdict(dict)
        self._of_person: dict[PersonId, dict[OpenTrack, None]] = defaultdict(dict)
        self._ends: dict[PersonId, Time] = {}
        self._gallery = gallery
        self._templates = _Templates()
        self._stale = set[PersonId]()
        saved = list(saved)
        # One read of the store for all of them; the gallery keeps what it has read.
        gallery.sightings([id_ for track in saved for id_ in track.sightings])
        for track in saved:
            if sightings := gallery.sightings(track.sightings):
                self.add(OpenTrack(sightings, track.candidates, track.crowding, track.settled))

    def __len__(self) -> int:
        return len(self._all)

    @property
    def people(self) -> KeysView[PersonId]:
        """The people whose visits are open."""
        return self._ends.keys()

    def candidates(self) -> set[PersonId]:
        """Return everyone against whom an open track will be scored again."""
        return {person for track in self._all for person in track.candidates}

    def saved(self) -> list[Track]:
        """Return the tracks in the form that a commit keeps."""
        return [
            Track([sighting.id for sighting in track.sightings], track.candidates, track.crowding, track.settled)
            for track in self._all
        ]

    def on(self, camera: str) -> Iterable[OpenTrack]:
        return self._on_camera.get(camera, ())

    def of(self, person: PersonId) -> list[OpenTrack]:
        return list(self._of_person.get(person, ()))

    def visit_of(self, person: PersonId) -> list[Sighting]:
        """Return the sightings of the person's open visit, track by track. There are none if no visit is open."""
        return [sighting for track in self._of_person.get(person, ()) for sighting in track.sightings]

    def most_like(self, vector: Floats, count: int, floor: float) -> list[PersonId]:
        """Return the people in view who are most like a vector: the best `count`, and all who reach `floor`."""
        templates = self._gallery.templates_of(self._stale & self.people)
        for person in self._stale:
            self._templates.put(person, templates.get(person))
        self._stale.clear()
        return self._templates.most_like(vector, count, floor)

    def add(self, track: OpenTrack) -> None:
        self._all[track] = None
        self._on_camera[track.last.camera][track] = None
        self.changed(track)

    def changed(self, track: OpenTrack) -> None:
        """File a track again. Call it after the track has grown, or gone to another person."""
        before = track.filed_under
        track.filed_under = track.last.person
        self._of_person[before].pop(track, None)
        self._of_person[track.filed_under][track] = None
        for person in (before, track.filed_under):
            self._stale.add(person)
            if self._of_person[person]:
                self._ends[person] = max(other.last.end for other in self._of_person[person])
            else:
                del self._of_person[person]
                self._ends.pop(person, None)

    def ended(self, reached: Callable[[str], Time], gap: Time) -> list[PersonId]:
        """Return the people who have been out of sight of their cameras for longer than `gap`, the earliest first.

        `reached` gives the capture time that a camera has reached.
        """
        limits = {camera: reached(camera) - gap for camera in self._on_camera}
        latest = max(limits.values(), default=0)
        return [
            person
            for end, person in sorted((end, person) for person, end in self._ends.items() if end < latest)
            if all(end < limits[track.last.camera] for track in self._of_person[person])
        ]

    def close(self, person: PersonId) -> None:
        """Forget the tracks of a person whose visit has ended."""
        del self._ends[person]
        self._stale.add(person)
        for track in self._of_person.pop(person):
            del self._all[track]
            del self._on_camera[track.last.camera][track]
            if not self._on_camera[track.last.camera]:
                del self._on_camera[track.last.camera]
