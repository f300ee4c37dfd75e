"""When things are deleted. Reads hide by the machine's clock; the sweep deletes only by the time that is believed."""

from typing import NamedTuple

from facestream.documents.collection import SiteValue
from facestream.records import Sighting
from facestream.store.clock_record import DOUBTED_FOR, ClockRecord
from facestream.store.contract import Store
from facestream.times import DAY, END_OF_TIME, HOUR, SECOND, Clock, Time

RETENTION_DAYS = SiteValue("retention_days", float)
AUDIT_RETENTION_DAYS = SiteValue("audit_retention_days", float)
CLOCK = SiteValue("clock", ClockRecord)
DEFAULT_AUDIT_DAYS = 3660
_NOTED_EVERY = 30 * SECOND
FAR_AHEAD = DAY
"""What was stored this long after the present was stored under a wrong clock."""


def put_retention_days(store: Store, days: float) -> None:
    RETENTION_DAYS.put(store, days)


def retention_of(store: Store) -> Time:
    """How long sightings are kept. Opening a site gives its store a retention."""
    days = RETENTION_DAYS.get(store)
    assert days is not None
    return round(days * DAY)


def audit_retention_of(store: Store) -> Time:
    """How long the audit log's entries are kept."""
    return round((AUDIT_RETENTION_DAYS.get(store) or DEFAULT_AUDIT_DAYS) * DAY)


def swept_to(store: Store) -> Time:
    """The horizon by the last reading that the store has noted. What lies after it is still stored, if hidden."""
    record = CLOCK.get(store)
    return record.surely_reached - retention_of(store) if record else -END_OF_TIME


class Cutoff(NamedTuple):
    """What may be deleted."""

    now: Time
    """This moment has surely come. Marks and listings end by it."""
    horizon: Time
    """Whatever was stored at or before it is due."""
    ceiling: Time
    """So is whatever was stored after it, under a clock far ahead: a whole retention has passed since."""

    def is_due(self, stored: Time) -> bool:
        return not self.horizon < stored <= self.ceiling

    def due_sightings(self, store: Store, limit: int) -> list[Sighting]:
        """Up to `limit` sightings that may be deleted."""
        with store.at_horizon(self.horizon):
            if expired := store.expired(limit):
                return expired
            if any(self.is_due(newest.stored) for newest in store.last_stored(1)):
                return [sighting for sighting in store.last_stored(limit) if self.is_due(sighting.stored)]
        return []


class SiteClock:
    """The machine's clock, checked against the readings that the store remembers."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store = store
        self._clock = clock
        self._record: ClockRecord | None = None

    def begin(self) -> None:
        """For a new store, which has nothing to lose by believing its first reading."""
        CLOCK.put(self._store, ClockRecord(last=self._clock()))

    def read(self) -> ClockRecord:
        """Add a reading to the store's record, and return that."""
        saved = CLOCK.get(self._store)
        earlier = saved or ClockRecord(last=self._last_stored())
        self._record = earlier.after(self._clock())
        if not saved or abs(self._record.last - earlier.last) >= _NOTED_EVERY:
            CLOCK.put(self._store, self._record)
        return self._record

    def cutoff(self, record: ClockRecord | None = None) -> Cutoff:
        """What may be deleted by a reading that has just been made, or else by a new one."""
        record = record or self.read()
        retention = retention_of(self._store)
        now = record.surely_reached
        # A clock that has gone back is doubted at first, and meanwhile `stamp` still gives the later time.
        has_outlasted = record.steady_for >= retention + DOUBTED_FOR
        return Cutoff(now, now - retention, record.last + FAR_AHEAD if has_outlasted else END_OF_TIME)

    def stamp(self) -> Time:
        """The time of storing. A clock that has just gone back must not make new sightings expire early."""
        now = self._clock()
        record = self._record if self._record and abs(now - self._record.last) < HOUR else self.read()
        return max(now, record.believed)

    def _last_stored(self) -> Time:
        """The only reading that a store without a record has."""
        with self._store.at_horizon(-END_OF_TIME):
            return max((sighting.stored for sighting in self._store.last_stored(1)), default=0)
