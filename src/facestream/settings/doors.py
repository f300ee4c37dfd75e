"""A door in the settings: where its faces come from, who may pass and when, and what it triggers."""

import re
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from facestream.settings.cameras import Name, RegionSetting
from facestream.settings.cluster import Section
from facestream.settings.triggers import HttpTrigger, MqttTrigger, OsdpTrigger

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
HOLIDAY = "holiday"
MINUTES_A_DAY = 24 * 60
# People type a hyphen, a dash or a tilde, in either width.
_TO = r"\s*[-\u2013\u2014~\uff5e]\s*"


def _listed(value: object) -> list[object]:
    """One value can stand for a list of it."""
    return list(value) if isinstance(value, list | tuple) else [value]


Several = BeforeValidator(_listed)


def _weekday(given: str) -> int:
    for number, name in enumerate(WEEKDAYS):
        if len(given) >= 3 and name.startswith(given):
            return number
    raise ValueError(f"{given!r} is no day; write mon to sun, a range such as mon-fri, or holiday")


def _days_in(given: object) -> list[str]:
    text = str(given).strip().lower()
    if text in (HOLIDAY, "holidays"):
        return [HOLIDAY]
    ends = re.split(_TO, text, maxsplit=1)
    first = _weekday(ends[0])
    last = _weekday(ends[-1])
    return [WEEKDAYS[(first + step) % 7] for step in range((last - first) % 7 + 1)]


def _minutes_in(given: object) -> tuple[int, int]:
    found = re.fullmatch(rf"(\d\d?):([0-5]\d){_TO}(\d\d?):([0-5]\d)", str(given).strip())
    if not found:
        raise ValueError(f"{given!r} is no span of hours; write it like 08:00-18:00, or 22:00-06:00 for a night")
    start = 60 * int(found[1]) + int(found[2])
    end = 60 * int(found[3]) + int(found[4])
    if start >= MINUTES_A_DAY or end > MINUTES_A_DAY or start == end:
        raise ValueError(f"{given!r} must lie within 00:00-24:00, and end at another time than it begins")
    return start, end if end > start else end + MINUTES_A_DAY


class Allowance(Section):
    """Some watchlists, and when their people may pass."""

    lists: Annotated[tuple[Name, ...], Several] = Field(min_length=1)
    days: frozenset[str] = Field(frozenset({*WEEKDAYS, HOLIDAY}), min_length=1)
    hours: tuple[tuple[int, int], ...] = Field(((0, MINUTES_A_DAY),), min_length=1)
    """In minutes from the day's midnight. A night ends past 24:00, since it belongs to the day on which it begins."""

    @field_validator("days", mode="before")
    @classmethod
    def _read_days(cls, days: object) -> set[str]:
        return {day for given in _listed(days) for day in _days_in(given)}

    @field_validator("hours", mode="before")
    @classmethod
    def _read_hours(cls, hours: object) -> list[tuple[int, int]]:
        return list(map(_minutes_in, _listed(hours)))


class DoorSettings(Section):
    # It is a part of addresses and topics.
    name: str = Field(pattern=r"^\w([\w .-]*\w)?$", max_length=64)
    camera: Name | None = None
    kiosk: bool = False
    region: RegionSetting = None
    """Without it, the camera's."""
    smallest_face: int = Field(60, ge=40, le=1000)
    allow: Annotated[tuple[Allowance, ...], Several] = Field(min_length=1)
    holidays: Annotated[frozenset[date], Several] = frozenset()
    false_accept_rate: float = Field(1e-4, ge=1e-9, le=0.01)
    """The chance that one attempt by a stranger matches somebody on the door's lists."""
    liveness: bool = True
    prompts: Annotated[tuple[Literal["left", "right", "closer"], ...], Several] = Field(
        ("left", "right", "closer"), min_length=1
    )
    deadline_seconds: float = Field(2, ge=0.5, le=30)
    """From the last frame that was judged until the trigger."""
    http: HttpTrigger | None = None
    mqtt: MqttTrigger | None = None
    osdp: OsdpTrigger | None = None

    @model_validator(mode="after")
    def _has_one_source_and_one_trigger(self) -> Self:
        if bool(self.camera) == self.kiosk:
            raise ValueError(f"the door {self.name!r} takes either a camera or kiosk = true")
        if len(self._triggers) != 1:
            raise ValueError(f"the door {self.name!r} takes one of [doors.http], [doors.mqtt] and [doors.osdp]")
        return self

    @property
    def _triggers(self) -> list[HttpTrigger | MqttTrigger | OsdpTrigger]:
        return [trigger for trigger in (self.http, self.mqtt, self.osdp) if trigger]

    @property
    def trigger(self) -> HttpTrigger | MqttTrigger | OsdpTrigger:
        return self._triggers[0]

    @property
    def lists(self) -> list[str]:
        """The names of all the lists that may pass at some time."""
        return list(dict.fromkeys(name for allowance in self.allow for name in allowance.lists))
