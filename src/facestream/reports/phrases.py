"""Wording that the terminal and the HTML page share."""

import math
from datetime import datetime

from facestream.crossings import Direction
from facestream.people.marks import MarkKind
from facestream.records import Reason
from facestream.reports.basis import Basis
from facestream.reports.flags import CheckRecord, FlagRecord
from facestream.reports.person_record import CorrectionRecord, MarkRecord, NoteRecord, PersonTotals
from facestream.reports.reconciled import ReconciledRecord
from facestream.session.revisions import RevisionRecord
from facestream.texts import counted as counted
from facestream.writer.reconciled import Change

TO_CHECK = "These are not flags: each meets a rule only if two faces are one person's. Compare the two pictures."
_ALMOST_CERTAIN = 0.99
_GONE = "somebody no longer on record"


def percent(share: float) -> str:
    """Word a share as a percentage to two significant digits, such as '0.25%'."""
    rounded = float(f"{100 * share:.2g}")
    return f"{rounded:g}%"


def chance(confidence: float) -> str:
    """Word a confidence as a percentage, such as '82%' or '99.7%'. It is never rounded up."""
    thousandths = math.floor(round(confidence * 1000, 6))
    if thousandths < 10:
        return "under 1%"
    return f"{thousandths / 10:g}%" if confidence >= _ALMOST_CERTAIN else f"{thousandths // 10}%"


def confidence(met: FlagRecord | CheckRecord) -> str:
    """Say how far an officer can rely on a rule that is met."""
    if met.confidence is None:
        return "Check the pictures first (too old to weigh)"
    if met.confidence == 1:
        return "No link left to check"
    if isinstance(met, FlagRecord) and met.confidence >= _ALMOST_CERTAIN:
        return f"Almost certainly one person ({chance(met.confidence)})"
    return f"Check the pictures first ({chance(met.confidence)} likely one person)"


def pair(check: CheckRecord) -> str:
    """Say which two sightings to compare."""
    earlier, later = (f"{id_} at {moment(when)}" for id_, when in zip(check.sightings, check.seen, strict=True))
    return f"{earlier} with {later}, which score {check.score:.2f}"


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


def note(written: NoteRecord) -> str:
    """Word a note with its time, its author and its outcome."""
    outcome = f" ({written.outcome})" if written.outcome else ""
    text = f": {written.text}" if written.text else ""
    return f"{written.at:%Y-%m-%d %H:%M}, {written.by}{outcome}{text}"


def crossing(direction: Direction | None) -> str:
    return {Direction.IN: "entry", Direction.OUT: "exit", None: "crossing"}[direction]


def crossings(number: int, entries: int, exits: int) -> str:
    """Word a number of crossings, such as '3 crossings (2 entries, 1 exit)'."""
    ways = f" ({counted(entries, 'entry', 'entries')}, {counted(exits, 'exit')})" if entries or exits else ""
    return counted(number, "crossing") + ways


def on_record(totals: PersonTotals) -> str:
    """Word all of a person's crossings, with their first and last days."""
    first = totals.first_seen.date()
    last = totals.last_seen.date()
    days = f"on {first}" if first == last else f"from {first} to {last}"
    return f"{crossings(totals.crossings, totals.entries, totals.exits)} {days}"


def basis(why: Basis) -> str:
    """Say why a visit is its person's, with the score and the threshold where it was compared."""
    officer = f"{why.by} on {why.at:%Y-%m-%d %H:%M}" if why.at else "an officer"
    scored = "" if why.score is None else f"{why.score:.2f} (needs {why.threshold:.2f})"
    if why.reason == Reason.NEW:
        return "new person"
    if why.reason == Reason.SPLIT:
        return f"split off by {officer}"
    if why.reason == Reason.MERGED:
        return f"merged by {officer}, {f'scoring {scored}' if scored else 'with no score'}"
    return f"{why.reason} {scored}" if scored else "followed from an earlier frame"


def reconciled(done: ReconciledRecord) -> str:
    """A sentence on what deciding again did with one visit."""
    what = {
        Change.JOINED: "was joined to this person",
        Change.TAKEN_OFF: f"was taken off, and is now {done.person}'s",
        Change.SET_APART: "was taken off another person",
    }[done.change]
    scores = f"{done.score:.2f} (needs {done.threshold:.2f})"
    return f"Decided again on {moment(done.at)}: the visit of {moment(done.seen)} {what}. It scored {scores}."
