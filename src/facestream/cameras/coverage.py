"""The site's footage over a stretch of time, as arrays that can be compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from facestream.session.session import Session
from facestream.store.contract import Store
from facestream.store.tallies import QUARTER
from facestream.times import DAY, END_OF_TIME, HOUR, MINUTE, Time
from facestream.writer.footage import DayOfFootage, footage_between

Flags: TypeAlias = NDArray[np.bool_]
Counts: TypeAlias = NDArray[np.int64]

MINUTES_A_QUARTER = QUARTER // MINUTE
QUARTERS_AN_HOUR = HOUR // QUARTER
QUARTERS_A_DAY = DAY // QUARTER
MINUTES_A_DAY = DAY // MINUTE


@dataclass(frozen=True)
class Footage:
    """One camera's. `filmed` and `lit` have a place for each minute, and `faces` for each quarter of an hour."""

    filmed: Flags
    lit: Flags
    faces: Counts

    @staticmethod
    def none(quarters: int) -> "Footage":
        minutes = quarters * MINUTES_A_QUARTER
        return Footage(np.zeros(minutes, bool), np.zeros(minutes, bool), np.zeros(quarters, np.int64))

    @cached_property
    def extent(self) -> tuple[int, int] | None:
        """Its first minute, and the one after its last. None if it has none."""
        if not self.filmed.any():
            return None
        return int(self.filmed.argmax()), len(self.filmed) - int(self.filmed[::-1].argmax())

    @cached_property
    def filmed_quarters(self) -> Flags:
        return np.asarray(self.filmed.reshape(-1, MINUTES_A_QUARTER).any(axis=1))

    @cached_property
    def faces_before(self) -> list[int]:
        """The faces that came before each quarter of an hour, and then all of them."""
        return [0, *self.faces.cumsum().tolist()]

    @cached_property
    def lit_minutes(self) -> Counts:
        """In each quarter of an hour."""
        minutes: Counts = self.lit.reshape(-1, MINUTES_A_QUARTER).sum(axis=1)
        return minutes


@dataclass(frozen=True)
class Coverage:
    """Every camera's footage over the same whole UTC days. Minutes and quarters are numbered from `start`."""

    start: Time
    time_of_day: Counts
    """For each quarter of an hour, its number within the site's day, by the clock on the wall."""
    cameras: dict[str, Footage]

    def of(self, camera: str) -> Footage:
        return self.cameras.get(camera) or Footage.none(len(self.time_of_day))

    def minute_of(self, moment: Time) -> int:
        """The minute that holds a moment, or the nearer edge of the arrays if none does."""
        return min(max((moment - self.start) // MINUTE, 0), len(self.time_of_day) * MINUTES_A_QUARTER)

    def quarter_of(self, moment: Time) -> int:
        return self.minute_of(moment) // MINUTES_A_QUARTER

    def time_of(self, minute: int) -> Time:
        return self.start + minute * MINUTE

    @cached_property
    def extent(self) -> tuple[int, int] | None:
        """The first minute that any camera filmed, and the one after the last."""
        extents = [footage.extent for footage in self.cameras.values() if footage.extent]
        return (min(first for first, _ in extents), max(end for _, end in extents)) if extents else None


def read_coverage(session: Session, start: Time, end: Time) -> Coverage:
    """Read the UTC days that the time from `start` up to `end` touches, without the hours that have expired."""
    first_day = start // DAY
    days = (end - 1) // DAY + 1 - first_day
    by_camera: dict[str, dict[int, DayOfFootage]] = {}
    for camera, day, footage in footage_between(session.store, start, end):
        by_camera.setdefault(camera, {})[day - first_day] = footage
    horizon = session.store.horizon()
    cameras = {camera: _as_arrays(own, days, horizon) for camera, own in by_camera.items()}
    cameras = {camera: footage for camera, footage in cameras.items() if footage.extent}
    return Coverage(first_day * DAY, _times_of_day(session, first_day, days), cameras)


def first_filmed(store: Store) -> dict[str, Time]:
    """Give, for every camera with footage that has not expired, the start of its first minute."""
    first: dict[str, Time] = {}
    for camera, hour, minutes in _filmed_hours(store):
        if camera not in first:
            lowest_bit = minutes & -minutes
            first[camera] = hour + (lowest_bit.bit_length() - 1) * MINUTE
    return first


def last_filmed(store: Store) -> dict[str, Time]:
    """Give, for every camera with footage that has not expired, the end of its last minute."""
    return {camera: hour + minutes.bit_length() * MINUTE for camera, hour, minutes in _filmed_hours(store)}


def _filmed_hours(store: Store) -> Iterator[tuple[str, Time, int]]:
    """Yield each camera's hours that have not expired, in order: the camera, the start, and a bit for each minute."""
    horizon = store.horizon()
    for camera, day, footage in footage_between(store, -END_OF_TIME, END_OF_TIME):
        for hour, minutes in enumerate(footage.filmed):
            if minutes and (footage.hours_stored[hour] + 1) * HOUR > horizon:
                yield camera, day * DAY + hour * HOUR, minutes


def _as_arrays(by_day: dict[int, DayOfFootage], days: int, horizon: Time) -> Footage:
    empty = DayOfFootage()
    in_order = [by_day.get(day, empty) for day in range(days)]
    is_kept = (np.array([day.hours_stored for day in in_order]).ravel() + 1) * HOUR > horizon
    return Footage(
        filmed=_minutes([day.filmed for day in in_order], is_kept),
        lit=_minutes([day.lit for day in in_order], is_kept),
        faces=np.array([day.faces for day in in_order], np.int64).ravel() * is_kept.repeat(QUARTERS_AN_HOUR),
    )


def _minutes(bits_by_day: list[list[int]], is_kept: Flags) -> Flags:
    """Unpack one number for each hour into one flag for each minute."""
    hours = (np.array(bits_by_day, "<i8").ravel() * is_kept).astype("<i8")
    bits = np.unpackbits(hours.view(np.uint8), bitorder="little").reshape(len(hours), -1)
    return bits[:, : HOUR // MINUTE].astype(bool).ravel()


def _times_of_day(session: Session, first_day: int, days: int) -> Counts:
    def on_the_wall(moment: Time) -> int:
        local = session.local(moment)
        return local.hour * QUARTERS_AN_HOUR + local.minute // MINUTES_A_QUARTER

    times = []
    for day in range(first_day, first_day + days):
        first = on_the_wall(day * DAY)
        if first == on_the_wall((day + 1) * DAY):
            times.append((first + np.arange(QUARTERS_A_DAY)) % QUARTERS_A_DAY)
        else:
            # The clocks change on this day.
            times.append(np.array([on_the_wall(moment) for moment in range(day * DAY, (day + 1) * DAY, QUARTER)]))
    return np.concatenate(times)
