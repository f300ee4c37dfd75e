"""The library's watchlists, as `Site.watchlists`."""

import os
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path

from facestream.errors import NotFoundError, RefusedError, UsageError
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import photos_in
from facestream.session.audit import audit_list
from facestream.session.opening import OpenSite
from facestream.sources.dates import DateOrder
from facestream.sources.reading.files import is_folder
from facestream.texts import choice
from facestream.watchlists import editing as watchlists
from facestream.watchlists.alerts import AlertStatus
from facestream.watchlists.candidates import Candidate, Candidates, candidates_at
from facestream.watchlists.editing import EntryRecord, ListRecord
from facestream.watchlists.enrolment import EnrolmentResult, enrol, with_defaults
from facestream.watchlists.listings import ListKind
from facestream.watchlists.reviewing import AlertRecord, page_of_alerts, review_alert

PathLike = str | os.PathLike[str]


class Watchlists:
    """A list is given by its name. Enrolling into one that does not exist makes it; `exempt` then says its kind."""

    def __init__(self, swept: Callable[[], OpenSite]) -> None:
        self._swept = swept

    def all(self) -> list[ListRecord]:
        site = self._swept()
        return watchlists.list_watchlists(site.session, site.pinned)

    def entries(self, watchlist: str) -> list[EntryRecord]:
        return watchlists.page_of_listings(self._swept().session, watchlist).entries

    def add(
        self,
        watchlist: str,
        name: str,
        photos: PathLike | Iterable[PathLike] = (),
        *,
        person: str | None = None,
        reason: str | None = None,
        expires: date | str | None = None,
        exempt: bool = False,
    ) -> EnrolmentResult:
        """From photos, or from a person already seen. A photo that will not do is listed in the result's `refused`."""
        given = [Path(photo) for photo in ([photos] if isinstance(photos, str | os.PathLike) else photos)]
        if not given and not person:
            raise UsageError("give at least one photo, or the id of a person already seen")
        paths = [own for path in given for own in (photos_in(path) if is_folder(path) else [path])]
        return self._enrol(
            watchlist, Candidates([Candidate(name, paths, person=person)]), reason, expires, exempt, None
        )

    def add_all(
        self,
        watchlist: str,
        source: PathLike,
        *,
        reason: str | None = None,
        expires: date | str | None = None,
        exempt: bool = False,
        encoding: str = "utf-8",
        dates: str | None = None,
        progress: Progress | None = None,
    ) -> EnrolmentResult:
        """From a folder with a folder for each person, or a spreadsheet. `reason` and `expires` fill its gaps."""
        candidates = candidates_at(Path(source), encoding, choice(DateOrder, dates, "dates") if dates else None)
        return self._enrol(watchlist, candidates, reason, expires, exempt, progress)

    def change(
        self,
        watchlist: str,
        entry: str,
        *,
        reason: str | None = None,
        expires: date | str | None = None,
        version: int | None = None,
    ) -> EntryRecord:
        """Change the terms that are given. With `version`, it is refused if the entry has changed since that."""
        site = self._swept()
        return watchlists.change_entry(site.session, site.client, watchlist, entry, reason, expires, version)

    def remove(self, watchlist: str, entry: str, *, version: int | None = None) -> EntryRecord:
        """An entry, by its name or id."""
        site = self._swept()
        return watchlists.remove_entry(site.session, site.client, watchlist, entry, version)

    def delete(self, watchlist: str) -> int:
        """The whole list; returns the number of its entries."""
        site = self._swept()
        return watchlists.delete_list(site.session, site.client, watchlist)

    def alerts(self, status: str = "open") -> list[AlertRecord]:
        """The newest first."""
        session = self._swept().session
        alerts = page_of_alerts(session, choice(AlertStatus, status, "a status")).alerts
        audit_list(session, "list", [alert.person for alert in alerts], f"{status} alerts")
        return alerts

    def review(self, alert: str, status: str, *, version: int | None = None) -> AlertRecord:
        """Give a verdict. To overrule a colleague's, give the `version` of the alert that shows it."""
        site = self._swept()
        return review_alert(site.session, site.client, alert, choice(AlertStatus, status, "a status"), version)

    def _enrol(
        self,
        name: str,
        candidates: Candidates,
        reason: str | None,
        expires: date | str | None,
        exempt: bool,
        progress: Progress | None,
    ) -> EnrolmentResult:
        site = self._swept()
        candidates = with_defaults(site.session, candidates, reason, expires)
        try:
            watchlist = watchlists.find_list(site.session, name)
        except NotFoundError:
            watchlist = watchlists.create_list(
                site.session, site.client, name, ListKind.EXEMPT if exempt else ListKind.WATCH
            )
        if exempt and watchlist.kind is not ListKind.EXEMPT:
            raise RefusedError(f"{watchlist.name} raises alerts, and cannot become an exemption list; name another")
        return enrol(site, watchlist, candidates, progress or Progress())
