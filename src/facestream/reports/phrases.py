"""Wording that the terminal and the HTML pages share. What takes `words` is in English without them."""

import math
from collections.abc import Iterable
from datetime import datetime

from facestream.crossings import Direction
from facestream.people.marks import MarkKind
from facestream.records import Reason
from facestream.reports.basis import NO_LINK_BETWEEN_VISITS, Basis
from facestream.reports.flags import CheckRecord, FlagRecord
from facestream.reports.person_record import CorrectionRecord, MarkRecord, NoteRecord, PersonTotals
from facestream.reports.reconciled import ReconciledRecord
from facestream.session.revisions import RevisionRecord
from facestream.texts import counted as counted
from facestream.texts import duration as duration
from facestream.texts import timecode as timecode
from facestream.words import Language, Words, words_in
from facestream.writer.reconciled import Change

ENGLISH = words_in(Language.EN)
_ALMOST_CERTAIN = 0.99
_GONE = ENGLISH("history.gone")
_COMMON_FAILURES = ("report.unreadable.changed", "report.unreadable.gone", "report.unreadable.forbidden")


def sentences(*parts: str, words: Words = ENGLISH) -> str:
    """Join those that are not empty. Chinese puts no space between sentences."""
    return words("report.between.sentences").join(filter(None, parts))


def clauses(*parts: str, words: Words = ENGLISH) -> str:
    return words("report.between.clauses").join(parts)


def items(names: Iterable[str], words: Words = ENGLISH) -> str:
    return words("report.between.items").join(names)


def failure(message: str, otherwise: str, words: Words) -> str:
    """Word why a file cannot be read, from an error's message, which is English.

    Another language has words for the common messages. For any other it has those of the code `otherwise`.
    """
    if words.language is Language.EN:
        return message
    return words(next((code for code in _COMMON_FAILURES if ENGLISH(code) == message), otherwise))


def percent(share: float) -> str:
    """Word a share as a percentage to two significant digits, such as '0.25%'."""
    rounded = float(f"{100 * share:.2g}")
    return f"{rounded:g}%"


def chance(confidence: float, words: Words = ENGLISH) -> str:
    """Word a confidence as a percentage, such as '82%' or '99.7%'. It is never rounded up."""
    thousandths = math.floor(round(confidence * 1000, 6))
    if thousandths < 10:
        return words("confidence.tiny")
    return f"{thousandths / 10:g}%" if confidence >= _ALMOST_CERTAIN else f"{thousandths // 10}%"


def confidence(met: FlagRecord | CheckRecord, words: Words = ENGLISH) -> str:
    """Say how far an officer can rely on a rule that is met."""
    if met.confidence is None:
        return words("confidence.unknown")
    if met.confidence == 1:
        return words("confidence.vouched")
    is_high = isinstance(met, FlagRecord) and met.confidence >= _ALMOST_CERTAIN
    return words("confidence.high" if is_high else "confidence.low", chance=chance(met.confidence, words))


def pair(check: CheckRecord, words: Words = ENGLISH) -> str:
    """Say which two sightings to compare."""
    return words(
        "report.pair",
        first=check.sightings[0],
        firstSeen=moment(check.seen[0]),
        second=check.sightings[1],
        secondSeen=moment(check.seen[1]),
        score=f"{check.score:.2f}",
    )


def moment(when: datetime) -> str:
    return f"{when:%Y-%m-%d %H:%M:%S}"


def mark_kind(kind: MarkKind, words: Words = ENGLISH) -> str:
    return words(f"state.{kind}").lower()


def mark(said: MarkRecord, words: Words = ENGLISH) -> str:
    """Word a mark with its date, if it has one, such as 'dismissed until 2026-03-01'."""
    kind = mark_kind(said.kind, words)
    if not said.until:
        return kind
    code = "report.mark.held" if said.kind is MarkKind.CONFIRMED else "report.mark.until"
    return words(code, mark=kind, day=said.until.date())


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


def crossing(direction: Direction | None, words: Words = ENGLISH) -> str:
    return words(f"crossing.{direction or 'any'}").lower()


def crossings(number: int, entries: int, exits: int, words: Words = ENGLISH) -> str:
    """Word a number of crossings, such as '3 crossings (2 entries, 1 exit)'."""
    in_all = words("crossings", n=number)
    if not (entries or exits):
        return in_all
    return words("count.mixed", crossings=in_all, entries=words("entries", n=entries), exits=words("exits", n=exits))


def on_record(totals: PersonTotals, words: Words = ENGLISH) -> str:
    """Word all of a person's crossings, with their first and last days."""
    first = totals.first_seen.date()
    last = totals.last_seen.date()
    count = crossings(totals.crossings, totals.entries, totals.exits, words)
    if first == last:
        return words("report.onDay", count=count, day=first)
    return words("report.fromTo", count=count, first=first, last=last)


def basis(why: Basis, words: Words = ENGLISH) -> str:
    """Say why a visit is its person's, with the score and the threshold where it was compared."""
    officer = words("report.link.officer")
    if why.at:
        officer = words("report.link.officerOn", by=why.by, time=f"{why.at:%Y-%m-%d %H:%M}")
    scored = ""
    if why.score is not None:
        scored = words("report.link.scored", score=f"{why.score:.2f}", threshold=f"{why.threshold:.2f}")

    if not scored and why.reason == Reason.MERGED:
        return words("report.link.mergedUnscored", officer=officer)
    if not scored and why.reason not in NO_LINK_BETWEEN_VISITS:
        return words("basis.continued").lower()
    return words(f"report.link.{why.reason}", officer=officer, scored=scored)


def reconciled(done: ReconciledRecord) -> str:
    """A sentence on what deciding again did with one visit."""
    what = {
        Change.JOINED: "was joined to this person",
        Change.TAKEN_OFF: f"was taken off, and is now {done.person}'s",
        Change.SET_APART: "was taken off another person",
    }[done.change]
    scores = f"{done.score:.2f} (needs {done.threshold:.2f})"
    return f"Decided again on {moment(done.at)}: the visit of {moment(done.seen)} {what}. It scored {scores}."
