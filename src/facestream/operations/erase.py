"""Erasing one person, whether or not a count is running."""

import time

from facestream.errors import FacestreamError
from facestream.identity.requests import collect_answer, request_erasure
from facestream.operations.context import POLL_SECONDS, Context
from facestream.operations.people import UnknownPersonError

_PATIENCE_SECONDS = 120


def erase_person(context: Context, person: str) -> int:
    """Returns the number of sightings erased."""
    person = person.strip().lower()
    if not context.store.sightings_of([person]):
        raise UnknownPersonError(person)
    request, deadline = request_erasure(context.store, person), time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with context.writer_if_free() as writer:
            if writer:
                writer.tend()
        erased = collect_answer(context.store, request)
        if erased == 0:
            raise FacestreamError(f"nothing was erased: {person} has just been joined to another person, or erased")
        if erased:
            return erased
        time.sleep(POLL_SECONDS)
    raise FacestreamError(f"the running count has not erased {person} yet; the request stands until it does")
