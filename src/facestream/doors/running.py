"""All the doors that one server runs."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress

from facestream.doors.camera import DoorCamera
from facestream.doors.door import Door, Shared, log
from facestream.doors.kiosk import Kiosk
from facestream.doors.lists import DoorLists
from facestream.doors.seeing import Seeing
from facestream.doors.status import DoorStatus, Problem
from facestream.doors.trial import MATCHED_AT
from facestream.errors import FacestreamError, NotFoundError, ServiceError, code_of
from facestream.records import ModelId
from facestream.session.sites import OpenSites
from facestream.settings import Settings
from facestream.times import Clock
from facestream.writer.requests import REQUESTS

_UPKEEP_SECONDS = 0.5
_LOADING_AGAIN_SECONDS = 60
_ENDING_SECONDS = 5
_WHILE_STARTING = ("door_starting", "camera_connecting")


class RunningDoors:
    """Runs the settings' doors on threads of their own, from when it is made until it is closed."""

    def __init__(self, settings: Settings, sites: OpenSites, clock: Clock) -> None:
        self._sites = sites
        self._lists = DoorLists(name for door in settings.doors for name in door.lists)
        self._model: ModelId | None = None
        """The site's, when the lists were last refreshed."""
        self._told: dict[str, set[str]] = {}
        self._doors: dict[str, Door] = {}
        self._kiosks: dict[str, Kiosk] = {}
        with ExitStack() as opening:
            self._seeing = opening.enter_context(closing(Seeing(settings)))
            shared = Shared(settings.site, secrets.token_hex(8), sites, self._lists, self._seeing, clock)
            self._doors = {own.name: opening.enter_context(closing(Door(own, shared))) for own in settings.doors}
            self._kiosks = {name: Kiosk(door) for name, door in self._doors.items() if door.settings.kiosk}
            tasks: list[Callable[[], None]] = [self._load_models, self._keep_up]
            for door in self._doors.values():
                if door.settings.camera:
                    camera = DoorCamera(door, settings, sites.stopping)
                    tasks += [camera.read, camera.watch]
            for task in tasks:
                thread = threading.Thread(target=task, daemon=True)
                thread.start()
                # A download, or a camera that hangs, must not hold up the end.
                opening.callback(thread.join, _ENDING_SECONDS)
            opening.callback(sites.stopping.set)
            self._resources = opening.pop_all()

    def close(self) -> None:
        self._resources.close()

    def door(self, name: str) -> Door:
        if name not in self._doors:
            raise NotFoundError(f"this server runs no such door as {name!r}", "no_door")
        return self._doors[name]

    def kiosk(self, name: str) -> Kiosk:
        if name not in self._kiosks:
            raise NotFoundError(f"this server runs no such door as {name!r}", "no_door")
        return self._kiosks[name]

    def statuses(self) -> list[DoorStatus]:
        return list(map(self._status_of, self._doors.values()))

    def _status_of(self, door: Door) -> DoorStatus:
        settings = door.settings
        problems = {code_of(error): str(error) for error in door.problems}
        return DoorStatus(
            name=settings.name,
            camera=settings.camera,
            kiosk=settings.kiosk,
            liveness=settings.liveness,
            lists=settings.lists,
            listings=self._lists.size(settings.lists),
            threshold=self._lists.threshold(settings.lists, settings.false_accept_rate / len(MATCHED_AT)),
            problems=[Problem(code, detail) for code, detail in problems.items()],
        )

    def _load_models(self) -> None:
        """After a repack, and again and again while any is missing, so that neither takes a restart."""
        loaded = None
        next_try = 0.0
        while not self._sites.stopping.is_set():
            has_problem = any(self._seeing.problem_of(door.settings) for door in self._doors.values())
            if (has_problem and time.monotonic() >= next_try) or self._model not in (None, loaded):
                with suppress(ServiceError), self._sites.reading() as site:
                    loaded = site.session.store.model
                    self._seeing.load(site)
                    next_try = time.monotonic() + _LOADING_AGAIN_SECONDS
            self._sites.stopping.wait(_UPKEEP_SECONDS)

    def _keep_up(self) -> None:
        """Keep the lists and this server's writer ready, so that the next face waits for neither."""
        ready_at = None
        while not self._sites.stopping.is_set():
            problem = None
            try:
                with self._sites.reading() as site:
                    self._lists.refresh(site)
                    self._model = site.session.store.model
                    position = site.session.store.position()
                    is_served = not REQUESTS.scan(site.session.store, limit=1)
                if position != ready_at or not is_served:
                    self._sites.serve_requests()
                    ready_at = position
            except Exception as error:
                code = code_of(error) if isinstance(error, FacestreamError) else "bug"
                # Officers who queue for the writer do not put the store out of order.
                problem = None if code == "busy" else ServiceError(f"the store: {error}", "store_away")
                is_served = False
            for door in self._doors.values():
                door.store_problem = problem
                if is_served:
                    door.writer_has_answered()
                self._tell_of_changes(door)
            for kiosk in self._kiosks.values():
                kiosk.end_if_abandoned()
            self._sites.stopping.wait(_UPKEEP_SECONDS)

    def _tell_of_changes(self, door: Door) -> None:
        name = door.settings.name
        problems = {str(error) for error in door.problems if error.code not in _WHILE_STARTING}
        for problem in sorted(problems - self._told.get(name, set())):
            log.error("the door %s cannot open: %s", name, problem)
        if self._told.get(name) and not problems:
            log.warning("the door %s works again", name)
        self._told[name] = problems
