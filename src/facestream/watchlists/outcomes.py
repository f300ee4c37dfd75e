"""What an enrolment tells of each person. Everything has a code and values, so that it can be shown in any language."""

from dataclasses import dataclass, field
from enum import StrEnum

from facestream.errors import FacestreamError

# Every code, with its English. None stands for the error's own message.
# The console has its own words for each, under `import.remark.CODE`.
WORDS: dict[str, str | None] = {
    # Why a photo is refused
    "no_face": None,
    "poor_face": None,
    "several_faces": None,
    "not_a_photo": None,
    "too_large": None,
    "unreadable": None,
    "other_person": "it does not look like the person in {other}",
    "full": "an entry has {most} photos at most",
    "dropped_before": "an officer has dropped it from this entry; 'watchlist add' puts it back",
    "missing_photo": "there is no photo {photo} beside the sheet",
    "unclear_photo": "it is unclear which file {photo} is",
    # Why a person is refused
    "no_name": None,
    "too_long": None,
    "bad_until": None,
    "bad_date": None,
    "unclear_date": None,
    "extra_cells": None,
    "no_photo": "it names no photo",
    "empty_folder": "the folder is empty",
    "too_deep": "it lies in {folder}, which has no photo of its own; import that folder, or move the photos up into it",
    "mixed": "these do not look like one person, and it is unclear who is meant: {photos}",
    "not_in_sheet": "no row of {sheet} names it",
    "listing_quota": "the site is at its quota of watchlist entries",
    # Why a folder's spreadsheet is refused
    "no_headings": None,
    "not_a_sheet": None,
    "bad_encoding": None,
    "several_sheets": "there are several lists of people: {sheets}; import one at a time",
    # Which terms are refused
    "reason_kept": "the entry keeps its reason {kept!r}, not {given!r}",
    "expiry_kept": "the entry keeps its last day {kept}, not {given}",
    "card_kept": "the entry keeps its card {kept}, not {given}",
    "card_not_added": "the entry has no card, and was not given {given}",
    "bad_card": None,
    "rounded_card": None,
    # Notes on a person
    "same_as_row": "the same person as row {row}",
    "same_as_worksheet_row": "the same person as row {row} of {worksheet}",
    "same_as_path": "the same person as {path}",
    "already_listed": "already on the list",
    "reason_replaced": "its reason was {former!r}, and is now {given!r}",
    "expiry_replaced": "its last day was {former}, and is now {given}",
    "card_replaced": "its card was {former}, and is now {given}",
    "card_added": "it had no card, and now has {given}",
    "namesake": "does not look like the entry of that name, and is a new one",
    "duplicate": "{name} is a likely duplicate of {other} ({entry}) on {watchlist}: they score {score}",
    # Notes on what was not read
    "unread_file": "{name} is no photo and no list of people, and was not read",
    "unread_columns": "these columns were not read: {columns}",
    "unread_worksheet": "the worksheet {worksheet!r} was not read: it is hidden, or lacks 'name' or 'photo'",
}


class LineOutcome(StrEnum):
    ADDED = "added"
    JOINED = "joined"
    """To an earlier row's entry, or to one that was on the list and has gained photos or terms."""
    UNCHANGED = "unchanged"
    REFUSED = "refused"


@dataclass(frozen=True)
class Remark:
    """A cause or a note. `text` says it in English, and `file` is the one that it is about, if any."""

    code: str
    values: dict[str, str]
    text: str
    file: str | None = None


def remark(code: str, file: str | None = None, **values: object) -> Remark:
    texts = {key: str(value) for key, value in values.items()}
    return Remark(code, texts, (WORDS[code] or "").format(**texts), file)


def remark_on(
    error: FacestreamError, file: str | None = None, *, otherwise: str = "unreadable", **values: str
) -> Remark:
    """Make a remark of an error. It gets the code `otherwise` if its own is not one of ours."""
    return Remark(error.code if error.code in WORDS else otherwise, values, str(error), file)


@dataclass(frozen=True)
class Place:
    """Where an import names somebody: a spreadsheet's row, or a path within the folder."""

    row: int | None = None
    worksheet: str | None = None
    """Only where several were read."""
    path: str | None = None

    def __str__(self) -> str:
        if self.row is None:
            return self.path or ""
        return f"{self.worksheet}, row {self.row}" if self.worksheet else f"row {self.row}"


@dataclass
class Line:
    """What became of one row, folder or loose photo."""

    name: str
    place: Place
    outcome: LineOutcome = LineOutcome.REFUSED
    entry: str | None = None
    photos_added: int = 0
    refusals: list[Remark] = field(default_factory=list)
    """Why they were refused, or which of their photos and terms were."""
    notes: list[Remark] = field(default_factory=list)


@dataclass(frozen=True)
class Lookalike:
    id: str
    name: str
    watchlist: str
    score: float


@dataclass(frozen=True)
class Enrolled:
    id: str
    name: str
    is_new: bool
    photos_added: int
    duplicates: list[Lookalike]
    """Other listings, on any list, that seem to show the same person."""
    namesakes: int
    """Listings of the same name on this list that do not."""


@dataclass(frozen=True)
class Refusal:
    source: str
    """A photo, a folder or a spreadsheet's row."""
    cause: str
    code: str


@dataclass
class EnrolmentResult:
    lines: list[Line] = field(default_factory=list)
    """One for each person, in the order given."""
    notes: list[Remark] = field(default_factory=list)
    """The files, worksheets and columns that were not read."""
    enrolled: list[Enrolled] = field(default_factory=list)
    refused: list[Refusal] = field(default_factory=list)
    """The refusals of all the lines."""
    ignored_columns: list[str] = field(default_factory=list)

    def add(self, line: Line) -> None:
        """Add a line, with its refusals."""
        self.lines.append(line)
        self._note_refusals(line, line.refusals)

    def refuse(self, line: Line, cause: Remark) -> None:
        """Refuse, after all, a line that has been added."""
        line.outcome = LineOutcome.REFUSED
        line.entry = None
        line.photos_added = 0
        line.notes.clear()
        line.refusals.append(cause)
        self._note_refusals(line, [cause])

    def _note_refusals(self, line: Line, causes: list[Remark]) -> None:
        where = line.place.path or line.name
        if line.place.row:
            where = f"{line.place} ({line.name})" if line.name else str(line.place)
        self.refused += (Refusal(cause.file or where, cause.text, cause.code) for cause in causes)
