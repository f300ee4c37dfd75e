"""The audit log's lines on one person, fit to leave the site: they tell nothing of anybody else."""

from dataclasses import dataclass
from datetime import datetime

from facestream.documents.draft import Draft
from facestream.documents.ownership import ids_of
from facestream.records import PersonId
from facestream.session.audit_reading import entries_naming
from facestream.session.session import Session
from facestream.words import Phrase, Words

# Any other detail, and the cause of a failure, can name a list, a filter or another person.
_DETAIL_IS_THEIRS = ("mark", "undo", "unhold", "case file")
_LOOKS = ("look", "list", "report")


@dataclass(frozen=True, slots=True)
class AuditLine:
    time: datetime
    account: str
    via: str
    action: str
    detail: str
    phrases: list[Phrase | str]
    """The parts of `detail`, for other languages."""
    succeeded: bool

    @property
    def is_look(self) -> bool:
        return self.action in _LOOKS


@dataclass(frozen=True, slots=True)
class Looks:
    """How often one account was shown the person."""

    account: str
    times: int
    first: datetime
    last: datetime


def audit_lines(session: Session, person: PersonId) -> list[AuditLine]:
    """The entries that name the person, or someone who was merged into them. The oldest comes first."""
    entries = entries_naming(session, ids_of(Draft(session.store), person))
    lines = [
        AuditLine(
            time=entry.time,
            account=entry.account,
            # Without the address of the officer's computer.
            via=entry.via.partition(" ")[0],
            action=entry.action,
            detail=entry.detail if entry.action in _DETAIL_IS_THEIRS else "",
            phrases=entry.phrases if entry.action in _DETAIL_IS_THEIRS else [],
            succeeded=entry.failure is None,
        )
        for entry in entries
    ]
    return lines[::-1]


def describe_line(line: AuditLine, words: Words) -> str:
    """Say what was done. An action that has no words, such as one of a site's own feature, is given as it is."""
    text = words.texts.get(f"action.{line.action}", line.action)
    if detail := words("detail.between").join(map(words.say, line.phrases)):
        text = words("report.labelled", label=text, text=detail)
    return text if line.succeeded else words("report.aside", text=text, aside=words("caseFile.audit.failed"))


def describe_account(line: AuditLine, words: Words) -> str:
    """Say who did it, and in which way."""
    # The console's words for its own ways want an address, which must not leave the site.
    way = words.texts.get(f"caseFile.via.{line.via}") or words.texts.get(f"via.{line.via}", line.via)
    return words("report.aside", text=line.account, aside=way)


def looks_by_account(lines: list[AuditLine]) -> list[Looks]:
    """Lists and looks can run to thousands, so paper has only their sums."""
    times: dict[str, list[datetime]] = {}
    for line in lines:
        if line.is_look:
            times.setdefault(line.account, []).append(line.time)
    return [Looks(account, len(own), own[0], own[-1]) for account, own in times.items()]
