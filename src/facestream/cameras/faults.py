"""What can be wrong with a camera, and how each fault is put in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from facestream.session.feature import Level
from facestream.texts import counted

_MOST_NAMED = 3
_LIES: dict[int | None, str] = {0: "upright", 90: "sideways", 180: "upside down", 270: "sideways"}


class Trouble(StrEnum):
    UNREACHABLE = "unreachable"
    OVER_QUOTA = "over quota"
    SILENT = "silent"
    STOPPED = "stopped"
    DARK = "dark"
    CLOCK = "clock"
    CLOCKS_DISAGREE = "clocks disagree"
    MISDATED = "misdated"
    MISNAMED = "misnamed"
    NOT_LISTED = "not listed"
    EMPTY_REGION = "empty region"
    NO_FACES = "no faces"
    FEW_FACES = "few faces"
    MISSES_TRAVELLERS = "misses travellers"
    OUTAGES = "outages"
    NOT_COUNTED = "not counted"
    TURNED = "turned"


CLOCK_TROUBLES = (Trouble.CLOCK, Trouble.CLOCKS_DISAGREE)


@dataclass(frozen=True)
class Fault:
    """One thing that is wrong with a camera. `text` says it in English, and the fields before it are what that says."""

    cause: Trouble
    level: Level
    since: datetime | None = None
    seconds: float | None = None
    """How long its outages were, or how far its clock is ahead. A clock that is behind has a negative number."""
    found: float | None = None
    """Its faces, or its share of its neighbours' travellers."""
    usual: float | None = None
    """What that used to be."""
    others: list[str] = field(default_factory=list)
    """The cameras that it was compared with, or the one whose name nearly matches."""
    reason: str | None = None
    """Why no picture came, or why its faces were turned away."""
    reason_code: str | None = None
    """Why no picture came, for other languages."""
    rotate: int | None = None
    """The setting that puts its picture upright."""
    text: str = ""


def describe(camera: str, fault: Fault) -> str:
    """Give the sentences for a fault: what was found, and what to do."""
    since = f"{fault.since:%Y-%m-%d %H:%M}" if fault.since else None
    length = length_in_words(abs(fault.seconds or 0))
    others = _listed(fault.others)
    way = "ahead of" if (fault.seconds or 0) > 0 else "behind"
    look = f"Look at 'facestream cameras snapshot {camera}'."
    match fault.cause:
        case Trouble.UNREACHABLE:
            return f"{camera} is unreachable: {fault.reason}. Check its power, network, address and password."
        case Trouble.OVER_QUOTA:
            return f"{camera} is over a quota: {fault.reason}. Ask whoever runs the servers to raise it."
        case Trouble.SILENT:
            why = fault.reason or "there is no footage of it in the window"
            return f"{camera} is silent: {why}. Check that it records, and that its footage is counted."
        case Trouble.STOPPED:
            advice = "Check it and its recorder" if fault.level is Level.PROBLEM else "It may only be out of use"
            return f"{camera} has stopped: it has no footage after {since}. {advice}."
        case Trouble.DARK:
            what = f"its picture has been black since {since}" if since else "all its footage is black"
            return f"{camera} is dark: {what}. Check its lens and the lights."
        case Trouble.CLOCK:
            speed = "fast" if (fault.seconds or 0) > 0 else "slow"
            return (
                f"{camera} has a clock that is {speed}: about {length} {way} {others or 'this machine'}. "
                "Set its clock and time zone, and count its files again with --redo."
            )
        case Trouble.CLOCKS_DISAGREE:
            doubt = "" if fault.level is Level.PROBLEM else ", unless people take that long from one to the other"
            return f"{camera} is about {length} {way} {others}. One of their clocks is wrong{doubt}."
        case Trouble.MISDATED:
            return f"{camera} has footage dated {since}, which cannot be right. Check its clock and time zone."
        case Trouble.MISNAMED:
            return (
                f"{camera} is in the settings, but the footage has {others}, which its settings do not reach. "
                "Give both the same name."
            )
        case Trouble.NOT_LISTED:
            hint = f"It may be {others}" if others else "List it under [[cameras]]"
            return f"{camera} is in the footage but not in the settings, so it has no direction or region. {hint}."
        case Trouble.EMPTY_REGION:
            return f"{camera} films, but no usable face has been found in its region{_turned_away(fault)}. {look}"
        case Trouble.NO_FACES:
            return f"{camera} films, but has given no usable face{_turned_away(fault)}. {look}"
        case Trouble.FEW_FACES:
            meanwhile = f", while {others} stayed busy" if others else ""
            return (
                f"{camera} gave {counted(fault.found or 0, 'face')} in the last day, against {fault.usual:,.0f} "
                f"on its usual day{meanwhile}. {look}"
            )
        case Trouble.MISSES_TRAVELLERS:
            before = f" in the last day, and {fault.usual:.0%} before" if fault.usual else ", who may have other ways"
            return f"{camera} saw {fault.found:.0%} of the travellers who passed {others}{before}. {look}"
        case Trouble.OUTAGES:
            return f"{camera} works now, but was out for {length} in all, the last time from {since}."
        case Trouble.NOT_COUNTED:
            when = f"has not been counted since {since}" if since else "has not been counted yet"
            return f"{camera} is a live camera, and {when}. No live camera is being counted: start 'facestream run'."
        case Trouble.TURNED:
            return (
                f"{camera} is turned otherwise than its settings say: it is {_LIES.get(fault.rotate, 'tilted')}. "
                "Its faces were put right and counted, which takes longer and misses some. "
                f'Under [[cameras]] with name = "{camera}", set rotate = {fault.rotate}.'
            )


def length_in_words(seconds: float) -> str:
    """Word a length of time roughly, such as '40 minutes', '7.5 hours' or '3 days'."""
    minutes = round(seconds / 60)
    if minutes < 55:
        return counted(minutes, "minute")
    if minutes < 48 * 60:
        return counted(round(minutes / 30) / 2, "hour")
    return counted(round(minutes / (24 * 60), 1), "day")


def _turned_away(fault: Fault) -> str:
    return f": those that it saw were mostly {fault.reason}" if fault.reason else ""


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
