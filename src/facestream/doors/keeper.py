"""The writer's side of doors: it keeps the attempts, and says whether each may go on."""

from collections.abc import Collection
from typing import Any

import numpy as np

from facestream.doors import pauses
from facestream.doors.records import (
    ATTEMPTED,
    ATTEMPTS,
    CROPS,
    DOOR_STATES,
    FEATURE_KEPT,
    FEATURES_BY_MODEL,
    PAUSED,
    TRIES,
    Attempt,
    Cause,
    DoorState,
    OfAttempt,
    Outcome,
    Tries,
)
from facestream.doors.requests import BeginAttempt, EraseAttempt, FinishAttempt, Leave
from facestream.matching.thresholds import threshold
from facestream.records import decoded
from facestream.times import SECOND, Time
from facestream.watchlists.listings import LISTINGS
from facestream.writer.parts import Actions, Erasure, Part

# One listing does not open one door twice within this, even if the camera lost sight of them meanwhile.
_ONE_APPROACH = 5 * SECOND
# A second server, or the same one after a restart, may be looking at an approach that has already triggered.
_HANDOVER = 10 * SECOND


class DoorKeeper(Part):
    def actions(self) -> Actions:
        return {BeginAttempt: self._begin, FinishAttempt: self._finish, EraseAttempt: self._erase}

    def erasing(self, erasure: Erasure) -> None:
        """The attempts that show their face go too. A door knows listings and not people, so the faces are compared."""
        sightings = [sighting for sighting in erasure.sightings.values() if sighting.feature.size]
        if not sightings:
            return
        matcher = self.tools.matcher
        scores: dict[str, float] = {}
        for page in FEATURES_BY_MODEL.of(self.store.model).pages(self.store):
            vectors = matcher.space.vectors(decoded([saved.content for saved in page.values()]))
            scores.update(zip(page, np.asarray(vectors @ self.gallery.template(sightings)).tolist(), strict=True))
        needed = threshold(matcher.calibration, len(scores), self.tools.settings.false_match_rate)
        if theirs := [id_ for id_, score in scores.items() if score >= needed]:
            self._drop(theirs)
            erasure.tallies["doorAttempts"] = len(theirs)

    def _begin(self, request: BeginAttempt) -> dict[str, Any]:
        attempt = request.attempt.model_copy(update={"stored": self.tools.site_clock.stamp()})
        if attempt.listing and not self._is_listed(attempt.listing):
            attempt = attempt.shut(Cause.REMOVED).model_copy(update={"listing": None})
        leave = self._judge(attempt, request.server)
        if leave.refusal and leave.refusal is not attempt.cause:
            attempt = attempt.shut(leave.refusal)
        if attempt.cause is Cause.UNKNOWN:
            attempt = attempt.model_copy(update={"paused_until": self._count_stranger(attempt)})
        elif attempt.outcome is Outcome.UNFINISHED:
            self._count_try(attempt, request.server)
        # Without a feature that can be compared, no erasure would find the crop.
        if self.tools.matcher.fit.suits(request.model):
            self._keep_face(request, attempt)
        self._put(request.id, attempt)
        return leave.model_dump(mode="json")

    def _keep_face(self, request: BeginAttempt, attempt: Attempt) -> None:
        for collection, content in ((CROPS, request.crop), (FEATURES_BY_MODEL.of(self.store.model), request.feature)):
            if content:
                saved = OfAttempt(content=content, listing=attempt.listing, stored=attempt.stored)
                collection.put(self.batch, request.id, saved)
        if request.feature:
            self.batch.notify(FEATURE_KEPT, request.id)

    def _judge(self, attempt: Attempt, server: str) -> Leave:
        if attempt.by:
            return Leave()
        now = attempt.at
        state = self._state_of(attempt)
        if until := pauses.door_paused_until(state.strangers, now):
            return Leave(refusal=Cause.PAUSED, paused_until=until)
        if attempt.cause:
            return Leave(refusal=attempt.cause)
        if state.server != server and abs(now - state.heard) < _HANDOVER:
            return Leave(refusal=Cause.OTHER_SERVER)
        tries = self._tries_of(attempt)
        if until := pauses.listing_paused_until(tries.unproven, now):
            return Leave(refusal=Cause.PAUSED, paused_until=until)
        if abs(now - tries.opened.get(attempt.door, 0)) < _ONE_APPROACH:
            return Leave(refusal=Cause.REPEATED)
        return Leave()

    def _finish(self, request: FinishAttempt) -> None:
        begun = ATTEMPTS.get(self.batch, request.id)
        # It has been erased, or was refused as it began.
        if begun is None or begun.outcome is not Outcome.UNFINISHED:
            return
        attempt = request.attempt.model_copy(update={"stored": begun.stored})
        tries = self._tries_of(attempt)
        if request.proven and self._is_listed(attempt.listing or ""):
            opened = {attempt.door: attempt.at} if attempt.outcome is Outcome.OPENED else {}
            self._put_tries(attempt, Tries(opened=tries.opened | opened))
        elif not request.proven:
            until = pauses.listing_paused_until(tries.unproven, attempt.at)
            attempt = attempt.model_copy(update={"paused_until": until})
        self._put(request.id, attempt)

    def _erase(self, request: EraseAttempt) -> None:
        self._drop([request.id])

    def _count_stranger(self, attempt: Attempt) -> Time | None:
        """Returns the end of the pause, if this is the stranger with whom the door begins to pause."""
        state = self._state_of(attempt)
        earlier = pauses.recent(state.strangers, pauses.STRANGERS_REMEMBERED, attempt.at)
        strangers = [*earlier, attempt.at]
        DOOR_STATES.put(self.batch, attempt.door, state.model_copy(update={"strangers": strangers}))
        was_pausing = earlier and pauses.door_paused_until(earlier, max(earlier))
        return None if was_pausing else pauses.door_paused_until(strangers, attempt.at)

    def _count_try(self, attempt: Attempt, server: str) -> None:
        state = self._state_of(attempt).model_copy(update={"server": server, "heard": attempt.at})
        DOOR_STATES.put(self.batch, attempt.door, state)
        tries = self._tries_of(attempt)
        unproven = [*pauses.recent(tries.unproven, pauses.TRIES_REMEMBERED, attempt.at), attempt.at]
        self._put_tries(attempt, tries.model_copy(update={"unproven": unproven}))

    def _is_listed(self, id_: str) -> bool:
        listing = LISTINGS.get(self.batch, id_)
        return listing is not None and listing.expires > self.tools.clock()

    def _state_of(self, attempt: Attempt) -> DoorState:
        return DOOR_STATES.get(self.batch, attempt.door) or DoorState()

    def _tries_of(self, attempt: Attempt) -> Tries:
        return TRIES.get(self.batch, attempt.listing or "") or Tries()

    def _put_tries(self, attempt: Attempt, tries: Tries) -> None:
        forgotten = self.tools.site_clock.stamp() + pauses.TRIES_REMEMBERED
        TRIES.put(self.batch, attempt.listing or "", tries.model_copy(update={"forgotten": forgotten}))

    def _put(self, id_: str, attempt: Attempt) -> None:
        ATTEMPTS.put(self.batch, id_, attempt)
        if attempt.outcome is not Outcome.UNFINISHED:
            self.batch.notify(ATTEMPTED, id_)
        if attempt.paused_until:
            self.batch.notify(PAUSED, id_)

    def _drop(self, ids: Collection[str]) -> None:
        kinds = (ATTEMPTS, CROPS, FEATURES_BY_MODEL.of(self.store.model))
        self.batch.drop([address for kind in kinds for address in kind.addresses(ids)])
        self.batch.drop(FEATURES_BY_MODEL.spare_addresses(self.batch, list(ids)))
