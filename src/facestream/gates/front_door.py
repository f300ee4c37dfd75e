"""The library's gates, as `Site.gates`."""

import os
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path
from typing import Literal

from facestream.errors import UnreadableError, UsageError
from facestream.gates import deciding, importing, reading
from facestream.gates.checks import Check
from facestream.gates.deciding import NearbyFace
from facestream.gates.importing import GateTally, ImportResult
from facestream.gates.lookup import GateRecordView
from facestream.gates.passages import LogLine
from facestream.gates.reading import Dossier, GateView
from facestream.gates.records import TieOutcome
from facestream.session.layout import remember_layout
from facestream.session.opening import OpenSite
from facestream.sources.dates import DateOrder
from facestream.sources.discovery import printable
from facestream.sources.reading.files import read_file, status_of
from facestream.texts import choice

_LARGEST_SHEET = 100_000_000


class Gates:
    """The passport gates' records. A record is given by its id, and a gate by its name.

    Importing, adding, setting and matching save the settings' cameras and rules in the store, as a count does.
    """

    def __init__(self, swept: Callable[[], OpenSite]) -> None:
        self._swept = swept

    def import_log(
        self, sheet: str | os.PathLike[str], *, encoding: str = "utf-8", dates: DateOrder | str | None = None
    ) -> ImportResult:
        """Store and tie the lines of a CSV or xlsx file. Those that are stored already add nothing.

        A row that will not do is listed in the result's `refused`. Raises UnreadableError if the file will not do,
        and UsageError if its times have no offset while the site has no zone.
        """
        path = Path(sheet)
        order = None if dates is None else choice(DateOrder, dates, "the order of dates")
        try:
            if status_of(path).st_size > _LARGEST_SHEET:
                raise UnreadableError(f"it is over {_LARGEST_SHEET // 10**6} MB; import it in parts", "too_large")
            content = read_file(path)
        except UnreadableError as error:
            raise UnreadableError(f"{printable(path)}: {error}", error.code) from None
        site = self._swept()
        log = importing.log_in(site.session, content, printable(path), encoding, order)
        remember_layout(site.session)
        return importing.import_log(site.session, site.client.request, log)

    def add(self, lines: LogLine | Iterable[LogLine], *, wait: bool = True) -> ImportResult:
        """The same for lines from a program. Without `wait`, they are only stored, and a later sweep ties them."""
        site = self._swept()
        log = importing.log_of(site.session, [lines] if isinstance(lines, LogLine) else lines)
        remember_layout(site.session)
        return importing.import_log(site.session, site.client.request, log, wait=wait)

    def all(self) -> list[GateView]:
        """Return every gate that a camera or a log names, with its offset."""
        return reading.list_gates(self._swept().session)

    def set(
        self, gate: str, *, offset: float | Literal["auto"] | None = None, risk: float | None = None
    ) -> list[GateTally]:
        """Say how many seconds a gate's clock is ahead, or what share of its ties may be to passers-by.

        Its records are matched again. Raises UsageError for an unknown gate, or a value that is out of range.
        """
        site = self._swept()
        remember_layout(site.session)
        return importing.set_gate(site.session, site.client.request, gate, offset, risk)

    def match(self) -> list[GateTally]:
        """Compare every record with the faces again, as is needed after a camera's `gate` has changed."""
        site = self._swept()
        remember_layout(site.session)
        return importing.match_again(site.session, site.client.request)

    def records(
        self, gate: str, day: date | str | None = None, outcome: TieOutcome | str | None = None
    ) -> list[GateRecordView]:
        """Return one gate's records, of one day or of all, the earliest first."""
        try:
            day = date.fromisoformat(day) if isinstance(day, str) else day
        except ValueError:
            raise UsageError(f"{day!r} is not a day; write it like 2025-03-03") from None
        wanted = None if outcome is None else choice(TieOutcome, outcome, "an outcome")
        return reading.gate_day(self._swept().session, gate, day, wanted).records

    def find(self, document: str) -> Dossier:
        """Return a document's records, each with its person if it is tied, and what there is to check."""
        return reading.find_document(self._swept().session, document)

    def of(self, person: str) -> Dossier:
        """Return the records that are tied to a person, and what there is to check."""
        return reading.dossier_of(self._swept().session, person)

    def checks(self) -> list[Check]:
        """Return every face with two documents and every document with two faces, the latest first."""
        return reading.page_of_checks(self._swept().session).checks

    def faces_near(self, record: str) -> list[NearbyFace]:
        """Return the faces at a record's gate within a minute of it."""
        return deciding.faces_near(self._swept().session, record)

    def tie(self, record: str, person: str, visit: str | None = None, *, version: int | None = None) -> GateRecordView:
        """Tie a record to a person's visit: without one, to their nearest crossing.

        Raises RefusedError if it is tied to somebody else, or has changed since `version`.
        """
        site = self._swept()
        return deciding.tie_record(site.session, site.client, record, person, visit, version)

    def untie(self, record: str, *, version: int | None = None) -> GateRecordView:
        """Untie a record, until an officer ties it. Raises RefusedError if it has changed since `version`."""
        site = self._swept()
        return deciding.untie_record(site.session, site.client, record, version)

    def erase(self, document: str) -> int:
        """Delete a document's records for good, and return how many. Raises RefusedError if a hold covers one."""
        site = self._swept()
        return deciding.erase_document(site.session, site.client, document)
