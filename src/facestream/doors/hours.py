"""Whose hours it is at a door."""

from datetime import date, datetime, timedelta

from facestream.settings.doors import HOLIDAY, MINUTES_A_DAY, WEEKDAYS, Allowance, DoorSettings


def lists_allowed(door: DoorSettings, now: datetime) -> set[str]:
    """The names of the lists that may pass at this time of the site's own clock."""
    return {name for allowance in door.allow if _covers(door, allowance, now) for name in allowance.lists}


def _covers(door: DoorSettings, allowance: Allowance, now: datetime) -> bool:
    minute = 60 * now.hour + now.minute
    today = now.date()
    # A night that began yesterday goes by yesterday's kind of day.
    for day, since_midnight in ((today, minute), (today - timedelta(days=1), minute + MINUTES_A_DAY)):
        is_their_day = _kind_of(door, day) in allowance.days
        if is_their_day and any(start <= since_midnight < end for start, end in allowance.hours):
            return True
    return False


def _kind_of(door: DoorSettings, day: date) -> str:
    """A holiday is no weekday."""
    return HOLIDAY if day in door.holidays else WEEKDAYS[day.weekday()]
