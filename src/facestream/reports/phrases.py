"""Wording that the terminal and the HTML page share."""

from datetime import datetime

from facestream.people.marks import MarkKind
from facestream.records import Reason
from facestream.reports.person import CorrectionRecord, MarkRecord, SightingRecord
from facestream.session.revisions import RevisionRecord
from facestream.texts import counted as counted

_GONE = "somebody no longer on record"


def percent(share: float) -> str:
    """Word a share as a percentage to two significant digits, such as '0.25%'."""
    rounded = float(f"{100 * share:.2g}")
    return f"{rounded:g}%"


def moment(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M:%S}"


def duration(seconds: float) -> str:
    """Word a length of time in whole seconds, such as '1:02:03'."""
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def timecode(seconds: float) -> str:
    """Word a place in a video, such as '01:02:03.450'."""
    whole, thousandths = divmod(round(seconds * 1000), 1000)
    return f"{duration(whole):0>8}.{thousandths:03}"


def mark(said: MarkRecord) -> str:
    """Word a mark with its date, if it has one, such as 'dismissed until 2026-03-01'."""
    if not said.until:
        return f"{said.kind}"
    held = ", evidence held" if said.kind is MarkKind.CONFIRMED else ""
    return f"{said.kind}{held} until {said.until:%Y-%m-%d}"


def correction(done: CorrectionRecord) -> str:
    """Say who made a merge or a split, when, and of whom."""
    person = done.person or _GONE
    other = done.other or _GONE
    what = f"merged {other} into" if done.kind == "merge" else f"split {other} from"
    return f"On {done.at:%Y-%m-%d %H:%M}, {done.by} {what} {person}"


def revision(change: RevisionRecord) -> str:
    """Word one change of a mark, a listing or a verdict, with its text."""
    values = "; ".join(f"{field}: {value or 'none'}" for field, value in change.values.items())
    return f"{change.at:%Y-%m-%d %H:%M}, {change.by}: {values}"


def link(sighting: SightingRecord) -> str:
    """Say why a sighting is its person's, with the score and the threshold where it was matched."""
    if sighting.reason == Reason.NEW:
        return "new person"
    if sighting.reason == Reason.SPLIT:
        return "split off"
    return f"{sighting.reason} {sighting.score:.2f} (needs {sighting.threshold:.2f})"
