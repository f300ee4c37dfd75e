"""Changes that go through the writer, whether or not a count is running."""

import time
from dataclasses import asdict

from facestream.errors import FacestreamError
from facestream.identity.fits import Fit, put_space, space_of
from facestream.identity.requests import Action, collect_answer, make_request
from facestream.index.space import Space
from facestream.operations.context import POLL_SECONDS, Context
from facestream.operations.people import UnknownPersonError
from facestream.operations.plan import Plan, Status

_PATIENCE_SECONDS = 120


def erase_person(context: Context, person: str) -> int:
    """Returns the number of sightings erased."""
    person = person.strip().lower()
    if not context.store.sightings_of([person]):
        raise UnknownPersonError(person)
    if not (erased := _request(context, Action.ERASE, person)):
        raise FacestreamError(f"nothing was erased: {person} has just been joined to another person, or erased")
    if context.store.owes_deletions():
        raise FacestreamError(f"{person} is erased, but HDFS has yet to wipe some crops; every sweep tries again")
    return erased


def withdraw_redone(context: Context, plan: Plan) -> None:
    for placement, result in plan.work:
        if result.status is Status.REDONE:
            _request(context, Action.WITHDRAW, asdict(placement.recording))


def replace_fit(context: Context, fit: Fit, space: Space) -> None:
    """Returns when every code is of the new space."""
    context.finish_rehashing()
    put_space(context.store, space)
    _request(context, Action.REFIT, fit.model_dump())
    context.finish_rehashing()


def keep_code_length(context: Context) -> None:
    """Before a count: re-hash a store whose codes are not as long as the settings now say."""
    fit = context.fit
    if context.settings.given("code_bits"):
        space = space_of(context.store, fit.space).with_bits(context.settings.code_bits)
        if space.version != fit.space:
            replace_fit(context, fit.model_copy(update={"space": space.version}), space)


def _request(context: Context, action: Action, subject: object) -> int:
    request, deadline = make_request(context.store, action, subject), time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with context.writer_if_free() as writer:
            if writer:
                writer.tend()
        if (sightings := collect_answer(context.store, request)) is not None:
            return sightings
        time.sleep(POLL_SECONDS)
    raise FacestreamError(f"the running count has yet to {action} it; the request stands until it does")
