"""The faces that stood at a gate, read from the store."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from facestream.crossings import Direction
from facestream.gates.records import ERASED_FACES, gate_key, time_key
from facestream.records import Box, PersonId, SightingId
from facestream.session.layout import with_remembered_layout
from facestream.session.session import Session
from facestream.settings import Settings
from facestream.settings.cameras import CameraSettings
from facestream.store.contract import Glimpse, Store
from facestream.times import MINUTE, Time
from facestream.visits import visits_of

_BLOCK = 5 * MINUTE
_BLOCKS_KEPT = 48
"""Four hours: more than a period of an import, and about 200,000 sightings at a site of 400,000 travellers a day."""
_NO_BOX = Box(0, 0, 0, 0)


class GateFace(NamedTuple):
    """One visit, as far as a gate's cameras saw it."""

    start: Time
    end: Time
    person: PersonId
    glimpses: Sequence[Glimpse]
    """Empty if the person has been erased."""

    @property
    def closest(self) -> Glimpse:
        """The one in which the face is largest."""
        return max(self.glimpses, key=lambda glimpse: glimpse.box.width)

    def has(self, sighting: SightingId | None) -> bool:
        return any(glimpse.id == sighting for glimpse in self.glimpses)


def nearest(glimpses: Iterable[Glimpse], moment: Time) -> Glimpse:
    return min(glimpses, key=lambda glimpse: (distance(glimpse.start, glimpse.end, moment), glimpse.id))


def distance(start: Time, end: Time, moment: Time) -> Time:
    """How long before the start, or after the end, a moment is."""
    return max(start - moment, moment - end, 0)


def remembered_gate_cameras(session: Session) -> list[CameraSettings]:
    """The cameras that stand at a gate by the store's layout, whatever the session's settings say."""
    unlisted = replace(session, settings=session.settings.with_remembered({"cameras": []}))
    return [camera for camera in with_remembered_layout(unlisted).settings.cameras if camera.gate]


def gate_settings(session: Session) -> Settings:
    """The settings to judge by. The store's gates come first, since a running count's or server's can be older."""
    cameras = remembered_gate_cameras(session)
    return session.settings.with_remembered({"cameras": cameras}) if cameras else session.settings


def cameras_at(settings: Settings, gate: str, direction: Direction | None = None) -> frozenset[str]:
    """The gate's cameras, less those that face the other way."""
    return frozenset(
        camera.name
        for camera in settings.cameras
        if camera.gate and gate_key(camera.gate) == gate_key(gate)
        if direction is None or camera.direction in (None, direction)
    )


class FaceReader:
    """It keeps what it has read, in blocks of time, since every gate asks for the same times."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._blocks: dict[int, dict[str, list[Glimpse]]] = {}

    @cached_property
    def cameras(self) -> frozenset[str]:
        """All that stand at a gate."""
        return frozenset(camera.name for camera in self._settings.cameras if camera.gate)

    def faces(self, cameras: Collection[str], moments: Iterable[Time], reach: Time) -> list[GateFace]:
        """Those within `reach` of any of the moments, and some more, in the order of their starts."""
        blocks_in_reach = -(-reach // _BLOCK)
        centres = {moment // _BLOCK for moment in moments}
        numbers = {centre + step for centre in centres for step in range(-blocks_in_reach, blocks_in_reach + 1)}
        by_person = defaultdict(list)
        for number in sorted(numbers):
            block = self._block(number)
            for camera in cameras:
                for glimpse in block.get(camera, ()):
                    by_person[glimpse.person].append(glimpse)

        erased = by_person.pop("", [])
        faces = [GateFace(glimpse.start, glimpse.end, "", []) for glimpse in erased]
        for person, glimpses in by_person.items():
            visits = visits_of(glimpses, self._settings.visit_gap)
            faces += (GateFace(visit.start, visit.end, person, visit.sightings) for visit in visits)
        return sorted(faces, key=lambda face: (face.start, face.person))

    def forget(self, start: Time, end: Time) -> None:
        """The sightings of this time have changed."""
        for number in range(start // _BLOCK, end // _BLOCK + 1):
            self._blocks.pop(number, None)

    def forget_all(self) -> None:
        self._blocks.clear()

    def _block(self, number: int) -> dict[str, list[Glimpse]]:
        # Put back at the end, so that the first is always the one that was used longest ago.
        block = self._blocks.pop(number) if number in self._blocks else self._read(number * _BLOCK)
        self._blocks[number] = block
        if len(self._blocks) > _BLOCKS_KEPT:
            del self._blocks[next(iter(self._blocks))]
        return block

    def _read(self, start: Time) -> dict[str, list[Glimpse]]:
        """By camera, the sightings that ended in one block. Those of the erased have no person."""
        end = start + _BLOCK
        by_camera = defaultdict(list)
        for glimpse in self._store.glimpses(self.cameras, start, end):
            by_camera[glimpse.camera].append(glimpse)
        for page in ERASED_FACES.pages(self._store, after=time_key(start), size=50):
            within = [face for face in page.values() if face.end < end]
            for face in within:
                by_camera[face.camera].append(Glimpse(0, "", face.camera, face.start, face.end, _NO_BOX))
            if len(within) < len(page):
                break
        return by_camera
