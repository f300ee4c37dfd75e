"""One door of a running server: its trigger, its line to the writer, and the last check before it opens."""

import base64
import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from facestream.doors.hours import lists_allowed
from facestream.doors.lists import DoorLists, Match
from facestream.doors.records import Attempt, Cause, new_attempt_id
from facestream.doors.requests import BeginAttempt, FinishAttempt, Leave
from facestream.doors.seeing import Seeing
from facestream.doors.triggers import make_trigger
from facestream.doors.triggers.contract import Opening, TriggerError
from facestream.errors import FacestreamError, NotFoundError, ServiceError, code_of
from facestream.records import FIRST_MODEL, Face, encoded
from facestream.session.audit import audited
from facestream.session.session import Actor
from facestream.session.sites import OpenSites
from facestream.settings.doors import DoorSettings
from facestream.times import SECOND, Clock, Time, wall_clock
from facestream.watchlists.listings import listings_at
from facestream.writer.requests import Request

log = logging.getLogger("facestream.doors")

_BY_HAND_SECONDS = 5
# A request that is not answered by then stands, so the attempt is recorded when the writer is back.
_WRITERS_SECONDS = 3


class Shared(NamedTuple):
    """What all of a server's doors use."""

    site: str
    server: str
    """An id that is new at each start."""
    sites: OpenSites
    lists: DoorLists
    seeing: Seeing
    clock: Clock


class Door:
    """Threads can share it. Close it."""

    def __init__(self, settings: DoorSettings, shared: Shared) -> None:
        self.settings = settings
        self.shared = shared
        self.store_problem: FacestreamError | None = ServiceError("the lists are being read", "door_starting")
        self.camera_problem: FacestreamError | None = None
        self._writer_problem: FacestreamError | None = None
        self._trigger = make_trigger(settings.trigger, shared.site, settings.name)
        # One thread, so that the writer hears of this door's attempts in order.
        self._asking = ThreadPoolExecutor(1, thread_name_prefix="door")

    def close(self) -> None:
        self._asking.shutdown()
        self._trigger.close()

    @property
    def problems(self) -> list[FacestreamError]:
        """All that is known to keep it from opening for somebody who may pass."""
        seeing = self.shared.seeing.problem_of(self.settings)
        found = [self.store_problem, seeing, self.camera_problem, self._writer_problem, self._trigger.problem]
        if not self.store_problem and (missing := self.shared.lists.missing(self.settings.lists)):
            found.append(NotFoundError(f"there is no list {missing[0]!r}", "door_list_missing"))
        return list(filter(None, found))

    def matches(self, faces: list[Face], rate: float) -> list[Match]:
        """The listings that a face matches as the store has them now. Raises FacestreamError if that is away."""
        with self.shared.sites.reading() as site:
            self.shared.lists.refresh(site)
        return self.shared.lists.matches(self.settings.lists, faces, rate, self.shared.clock())

    def is_same(self, face: Face, earlier: Face, match: Match | None = None) -> bool:
        """Whether a face is that of a moment ago. If that one has matched, their listing is a steadier guide."""
        if face.model != earlier.model:
            return False
        return self.shared.seeing.is_same_face(face, earlier) or bool(
            match and self.shared.lists.resembles(face, match)
        )

    def is_their_hour(self, match: Match) -> bool:
        with self.shared.sites.reading() as site:
            return match.watchlist in lists_allowed(self.settings, site.session.local(self.shared.clock()))

    def begin(self, id_: str, attempt: Attempt, face: Face | None) -> Future[Leave]:
        """Have an attempt stored, without waiting. The future raises FacestreamError if the writer does not answer."""
        request = BeginAttempt(
            id=id_,
            attempt=attempt,
            server=self.shared.server,
            crop=base64.b64encode(face.crop).decode() if face else None,
            feature=encoded(face.feature) if face else None,
            model=face.model if face else FIRST_MODEL,
        )
        return self._asking.submit(lambda: Leave.model_validate(self._ask(request)))

    def finish(self, id_: str, attempt: Attempt, *, proven: bool) -> None:
        self._asking.submit(self._ask, FinishAttempt(id=id_, attempt=attempt, proven=proven))

    def open_for(self, id_: str, attempt: Attempt, match: Match, leave: Future[Leave], last_seen: Time) -> Attempt:
        """Trigger for a face that has passed every test, unless anything forbids it by now. Returns how it ended."""
        # By the machine's clock, and from here on by one that nobody can set.
        age = abs(wall_clock() - last_seen) / SECOND
        deadline = time.monotonic() + self.settings.deadline_seconds - age
        if age >= self.settings.deadline_seconds:
            return attempt.shut(Cause.LATE)
        try:
            if refusal := leave.result(deadline - time.monotonic()).refusal:
                return attempt.shut(refusal)
        except TimeoutError:
            return attempt.shut(Cause.WRITER_AWAY)
        except FacestreamError as error:
            return attempt.shut(Cause.WRITER_AWAY if error.code == "writer_away" else Cause.STORE_AWAY)
        try:
            # The writer answered when the face was first seen, and an officer may have been quicker since.
            with self.shared.sites.reading() as site:
                listing = listings_at(site.session.store, [match.listing], self.shared.clock()).get(match.listing)
            if listing is None:
                return attempt.shut(Cause.REMOVED)
            if not self.is_their_hour(match):
                return attempt.shut(Cause.OUTSIDE_HOURS)
        except FacestreamError as error:
            return attempt.shut(Cause.STORE_AWAY, code_of(error))
        if time.monotonic() >= deadline:
            return attempt.shut(Cause.LATE)
        try:
            self._trigger.open(Opening(id_, listing.card, by_hand=False), deadline)
        except TriggerError as error:
            log.error("the door %s was not opened: %s", self.settings.name, error)
            return attempt.shut(Cause.TRIGGER, error.code)
        return attempt.opened()

    def open_by_hand(self, actor: Actor) -> None:
        """It needs no camera, model or writer, but is not done unless it can be logged. Raises TriggerError."""
        deadline = time.monotonic() + _BY_HAND_SECONDS
        attempt = Attempt(door=self.settings.name, at=self.shared.clock(), by=actor.name)
        id_ = new_attempt_id(attempt.at)
        with self.shared.sites.reading(actor) as site, audited(site.session, "open door", details=[attempt.door]):
            try:
                self._trigger.open(Opening(id_, None, by_hand=True), deadline)
            except TriggerError as error:
                self.begin(id_, attempt.shut(Cause.TRIGGER, error.code), None)
                raise
            self.begin(id_, attempt.opened(), None)

    def writer_has_answered(self) -> None:
        self._writer_problem = None

    def _ask(self, request: Request) -> Any:
        """With no count running, the server's own writer serves it, which is the one that officers use."""
        sites = self.shared.sites
        patience = max(_WRITERS_SECONDS, self.settings.deadline_seconds)
        try:
            with sites.reading() as site:
                answer = site.client.request(request, patience=patience, serve=sites.serve_requests)
        except FacestreamError as error:
            is_silent = error.code == "pending"
            self._writer_problem = ServiceError("the writer does not answer", "writer_away") if is_silent else error
            raise self._writer_problem from None
        self._writer_problem = None
        return answer
