"""Changes that go through the writer, whether or not a count is running."""

import time

from facestream.errors import FacestreamError
from facestream.identity.requests import Action, collect_answer, make_request
from facestream.operations.context import POLL_SECONDS, Context
from facestream.operations.people import UnknownPersonError
from facestream.operations.plan import Plan, Status

_PATIENCE_SECONDS = 120


def erase_person(context: Context, person: str) -> int:
    """Returns the number of sightings erased."""
    person = person.strip().lower()
    if not context.store.sightings_of([person]):
        raise UnknownPersonError(person)
    if erased := _request(context, Action.ERASE, person):
        return erased
    raise FacestreamError(f"nothing was erased: {person} has just been joined to another person, or erased")


def withdraw_redone(context: Context, plan: Plan) -> None:
    for placement, result in plan.work:
        if result.status is Status.REDONE:
            _request(context, Action.WITHDRAW, placement.recording.source)


def _request(context: Context, action: Action, subject: str) -> int:
    request, deadline = make_request(context.store, action, subject), time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with context.writer_if_free() as writer:
            if writer:
                writer.tend()
        if (sightings := collect_answer(context.store, request)) is not None:
            return sightings
        time.sleep(POLL_SECONDS)
    raise FacestreamError(f"the running count has yet to {action} {subject}; the request stands until it does")
