"""The stretches of live footage that a quota kept from being counted. A day's list names them as outages."""

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import OF_THE_SITE, Term, after
from facestream.documents.retention import SiteClock
from facestream.records import SLICE_LENGTH
from facestream.session.session import Session
from facestream.times import MINUTE, Time


class Pause(BaseModel, frozen=True):
    camera: str
    start: Time
    end: Time
    stored: Time


PAUSES = Collection("pause at a quota", Pause, owners=OF_THE_SITE, expiry=after(Term.RETENTION, "stored"))


class PauseLog:
    """Joins the frames that are refused into pauses, and stores each as it grows."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._latest: dict[str, Pause] = {}

    def note(self, camera: str, start: Time, end: Time) -> None:
        latest = self._latest.get(camera)
        if latest and latest.start <= start <= latest.end + MINUTE:
            # A write for every frame would be too many.
            if end - latest.end < SLICE_LENGTH:
                return
            start = latest.start
        stored = SiteClock(self._session.store, self._session.clock).stamp()
        pause = Pause(camera=camera, start=start, end=end, stored=stored)
        PAUSES.put(self._session.store, f"{start}/{camera}", pause)
        self._latest[camera] = pause


def pauses_within(session: Session, start: Time, end: Time) -> list[Pause]:
    """Those that touch this time, earliest first."""
    return [pause for pause in PAUSES.scan(session.store).values() if pause.start < end and pause.end > start]
