"""Attempts at a door, put straight to the writer."""

import base64

from synthetic import face

from facestream.doors.records import Attempt, Cause, new_attempt_id
from facestream.doors.requests import BeginAttempt
from facestream.records import encoded


def attempt_by(bench, who, listing=None, door="side", crop=None):
    """One that is left unfinished if it names a listing, and else is refused."""
    shown = face(who, 0)
    attempt = Attempt(door=door, at=bench.now, listing=listing)
    request = BeginAttempt(
        id=new_attempt_id(bench.now),
        attempt=attempt if listing else attempt.shut(Cause.UNKNOWN),
        server="test",
        crop=base64.b64encode(crop or shown.crop).decode(),
        feature=encoded(shown.feature),
    )
    bench.opened.client.request(request)
    return request.id
