"""The event that says how a job ended. It goes through the journal, like every other, and so to the webhooks."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from facestream.documents.collection import Collection
from facestream.documents.declarations import OF_THE_SITE, Term, after
from facestream.session.feature import Event
from facestream.session.session import Session
from facestream.store.journal import Commit
from facestream.times import Time
from facestream.writer.parts import Actions, Part
from facestream.writer.requests import Request

JOB_ENDED = "job"


class Ending(BaseModel, frozen=True):
    job: str
    run: str
    stored: Time
    """The job's, so that this expires with it."""
    ended: Time
    attempt: int
    file: str
    graph: str
    status: str
    cause: str | None
    detail: str | None
    nodes: dict[str, str]
    """Their statuses."""
    answers: dict[str, str]


class AnnounceEnding(Request, frozen=True):
    action = "announce job"
    ending: Ending


ENDINGS = Collection("job ending", Ending, owners=OF_THE_SITE, expiry=after(Term.RETENTION, "stored"))
"""By the run."""


class EndingKeeper(Part):
    def actions(self) -> Actions:
        return {AnnounceEnding: self._announce}

    def _announce(self, request: AnnounceEnding) -> None:
        """Several processes may ask for the same one, and it makes one event."""
        if ENDINGS.get(self.batch, request.ending.run) is None:
            ENDINGS.put(self.batch, request.ending.run, request.ending)
            self.batch.notify(JOB_ENDED, request.ending.run, urgent=True)


def ending_events(session: Session, commits: Sequence[Commit]) -> Iterator[list[Event | None]]:
    runs = [commit.notices.get(JOB_ENDED, []) for commit in commits]
    endings = ENDINGS.get_many(session.store, {run for of_commit in runs for run in of_commit})
    for of_commit in runs:
        yield [_event(session, endings[run]) if run in endings else None for run in of_commit]


def _event(session: Session, ending: Ending) -> Event:
    return {
        "type": JOB_ENDED,
        "person": None,
        "time": session.local(ending.ended).isoformat(timespec="microseconds"),
        **ending.model_dump(exclude={"run", "stored", "ended"}),
    }
