"""A real door, store, writer and lock, shown made-up faces so that every score and time is known exactly."""

import secrets
from contextlib import ExitStack, closing

from door_hardware import http_lock
from synthetic import face

from facestream.doors.approaches import Approaches
from facestream.doors.door import Door, Shared
from facestream.doors.lists import DoorLists
from facestream.doors.seeing import Seeing
from facestream.features import FEATURES
from facestream.recognition.looks import Look
from facestream.records import Box
from facestream.session.sites import OpenSites
from facestream.settings.doors import DoorSettings
from facestream.times import SECOND, wall_clock

FRAME = SECOND // 10


class Doorway(ExitStack):
    """One run of a server's door. Its frames' times are its own, and each is taken to be fresh unless it is `late`."""

    def __init__(self, bench, recipe, monkeypatch, lock=None, **settings):
        super().__init__()
        self.bench = bench
        self.lock = lock or self.enter_context(http_lock())
        given = {"name": "side", "kiosk": True, "allow": {"lists": "staff"}, "liveness": False, "deadline_seconds": 30}
        door = DoorSettings(**given | {"http": self.lock.settings} | settings)
        clock = bench.opened.session.clock
        self.sites = self.enter_context(closing(OpenSites(bench.settings, clock, FEATURES)))
        seeing = self.enter_context(closing(Seeing(bench.settings.model_copy(update={"doors": [door]}))))
        seeing._recipe = recipe
        shared = Shared(bench.settings.site, secrets.token_hex(4), self.sites, DoorLists(door.lists), seeing, clock)
        self.door = self.enter_context(closing(Door(door, shared)))
        self.approaches = Approaches(self.door)
        self.time = wall_clock()
        self.late = 0
        monkeypatch.setattr("facestream.doors.door.wall_clock", lambda: self.time + self.late)

    def shows(self, who, seconds=1, *, size=100, rival=0, flaw=None):
        """`who` is None for an empty scene."""
        for _ in range(round(seconds * SECOND / FRAME)):
            self.time += FRAME
            self.bench.now += FRAME
            shown = None if who is None else face(who, self.time, flaw=flaw)
            self.approaches.see(self.time, shown and Look(self.time, Box(0, 0, size, size), rival, shown, None))
            self.settle()

    def passes(self, who, seconds=1, **details):
        self.shows(who, seconds, **details)
        self.shows(None, 11)

    def settle(self):
        """Wait until the writer has been told all."""
        self.door._asking.submit(int).result()

    @property
    def openings(self):
        return len(self.lock.openings)

    def story(self):
        """Each attempt's cause or outcome, the oldest first."""
        self.settle()
        return [own.cause or own.outcome for own in reversed(self.bench.doors.attempts(limit=500))]
