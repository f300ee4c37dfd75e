"""Deciding whether footage may be counted now. Every way of counting asks here."""

import time
from collections.abc import Callable

from facestream.quotas.cameras import HELD_AFTER_CLAIM, claim_place
from facestream.quotas.limits import QuotaError, Quotas, read_quotas
from facestream.quotas.pauses import PauseLog
from facestream.quotas.storage import storage_full, storage_used
from facestream.records import Slice
from facestream.session.session import Session
from facestream.times import MINUTE, Time
from facestream.writer.cameras import Followed, note_states

LOOKING_SECONDS = 1
"""The quotas are read, and the storage measured, at most so often."""
# Where measuring is slow, it takes no more than a hundredth of the time.
_REST_FOR_EACH_SECOND = 100
_RENEWED_AFTER = HELD_AFTER_CLAIM // 6
_NOTED_EVERY = MINUTE


class QuotaGate:
    """Ask it for every slice, from one thread. At a site with no quota, that costs one small read a second.

    Once the storage is full, it stays so until the share `room_to_resume` of it is free, or the quota changes.
    """

    def __init__(
        self, session: Session, *, room_to_resume: float = 0, monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self._session = session
        self._room_to_resume = room_to_resume
        self._monotonic = monotonic
        self._quotas = Quotas()
        self._next_look = float("-inf")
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
                claim_place(self._session, camera, quota)
            except QuotaError as error:
                self._refused[camera] = error
                return error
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
        quotas = read_quotas(self._session.store)
        has_changed = quotas.storage != self._quotas.storage
        if quotas.storage is None:
            self._full = None
        elif has_changed or began >= self._next_measure:
            spare = self._room_to_resume if self._full and not has_changed else 0
            is_full = storage_used(self._session.store) >= quotas.storage * (1 - spare)
            self._full = storage_full(quotas.storage) if is_full else None
            self._next_measure = began + _REST_FOR_EACH_SECOND * (self._monotonic() - began)
        self._quotas = quotas
        self._refused.clear()
        self._next_look = began + LOOKING_SECONDS
