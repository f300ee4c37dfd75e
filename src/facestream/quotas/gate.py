"""Deciding whether footage may be counted now. Every way of counting asks here."""

import time
from collections.abc import Callable

from facestream.errors import ServiceError
from facestream.quotas.cameras import HELD_AFTER_CLAIM, TrialPlaces, claim_place
from facestream.quotas.limits import QuotaError, Quotas, read_quotas
from facestream.quotas.pauses import PauseLog
from facestream.quotas.storage import resuming_level, storage_full, storage_used
from facestream.records import Slice
from facestream.session.session import Session
from facestream.times import MINUTE, Time
from facestream.writer.cameras import Followed, note_states

LOOKING_SECONDS = 1
"""The quotas are read, and the storage measured, at most so often."""
# Where measuring is slow, it takes no more than a hundredth of the time.
_REST_FOR_EACH_SECOND = 100
_LONGEST_REST_SECONDS = 60
_NEVER_LOOKED = float("-inf")
_RENEWED_AFTER = HELD_AFTER_CLAIM // 6
_NOTED_EVERY = MINUTE


class QuotaGate:
    """Ask it for every slice, from one thread. At a site with no quota, that costs one small read a second.

    While the store is away, its last word holds, since sending frames to Kafka does not otherwise need it.
    """

    def __init__(
        self,
        session: Session,
        *,
        is_live: bool = False,
        dry_run: bool = False,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        """If `is_live`, full storage stays so until there is room to spare. With `dry_run`, no place is taken."""
        self._session = session
        self._is_live = is_live
        self._claim_place = TrialPlaces().claim if dry_run else claim_place
        self._monotonic = monotonic
        self._quotas = Quotas()
        self._next_look = _NEVER_LOOKED
        self._next_measure = float("-inf")
        self._full: QuotaError | None = None
        self._claimed: dict[str, Time] = {}
        self._refused: dict[str, QuotaError] = {}
        """The cameras that have found no place since the last look."""
        self._noted: dict[str, Time] = {}
        self._pauses = PauseLog(session)

    def refusal(self, camera: str) -> QuotaError | None:
        """Say why this camera's footage cannot be counted now. If it can, the camera holds a place from now on."""
        return self.storage_refusal() or self.camera_refusal(camera)

    def storage_refusal(self) -> QuotaError | None:
        self._look_if_due()
        return self._full

    def camera_refusal(self, camera: str) -> QuotaError | None:
        self._look_if_due()
        quota = self._quotas.cameras
        if quota is None or camera in self._refused:
            return self._refused.get(camera)
        now = self._session.clock()
        if camera not in self._claimed or abs(now - self._claimed[camera]) > _RENEWED_AFTER:
            try:
                self._claim_place(self._session, camera, quota)
            except QuotaError as error:
                self._refused[camera] = error
                return error
            except ServiceError:
                # A claim outlasts several renewals.
                if camera not in self._claimed:
                    raise
            self._claimed[camera] = now
        return None

    def slice_refusal(self, slice_: Slice) -> QuotaError | None:
        """The same as `refusal`, for a live slice, which cannot wait. One that is refused is named as an outage."""
        refusal = self.refusal(slice_.camera)
        if refusal:
            self._pauses.note(slice_.camera, slice_.start, slice_.end)
        return refusal

    def note_refused(self, camera: str, start: Time, end: Time, refusal: QuotaError) -> None:
        """For a topology: have refused footage named as an outage, and its camera shown as down, with the cause."""
        self._pauses.note(camera, start, end)
        now = self._session.clock()
        if camera not in self._noted or abs(now - self._noted[camera]) > _NOTED_EVERY:
            note_states(self._session.store, {camera: Followed(str(refusal), 0, now, refusal.code)})
            self._noted[camera] = now

    def _look_if_due(self) -> None:
        began = self._monotonic()
        if began < self._next_look:
            return
        try:
            self._look(began)
        except ServiceError:
            if self._next_look == _NEVER_LOOKED:
                raise
            self._next_look = self._monotonic() + max(self._rest_after(began), LOOKING_SECONDS)
        else:
            self._next_look = began + LOOKING_SECONDS

    def _look(self, began: float) -> None:
        quotas = read_quotas(self._session.store)
        has_changed = quotas.storage != self._quotas.storage
        if quotas.storage is None:
            self._full = None
        elif has_changed or began >= self._next_measure:
            is_paused = self._is_live and self._full is not None and not has_changed
            limit = resuming_level(quotas.storage) if is_paused else quotas.storage
            self._full = storage_full(quotas.storage) if storage_used(self._session.store) >= limit else None
            self._next_measure = began + self._rest_after(began)
        self._quotas = quotas
        self._refused.clear()

    def _rest_after(self, began: float) -> float:
        """The seconds to leave the store alone for, after a look that has taken until now."""
        return min(_REST_FOR_EACH_SECOND * (self._monotonic() - began), _LONGEST_REST_SECONDS)
