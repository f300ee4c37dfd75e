"""The library's watchlists, as `Site.watchlists`."""

import os
from collections.abc import Callable, Iterable
from datetime import date
from pathlib import Path

from facestream.errors import NotFoundError, RefusedError, UsageError
from facestream.ingest.plan import Progress
from facestream.ingest.portraits import photos_in
from facestream.session.opening import OpenSite
from facestream.sources.dates import DateOrder
from facestream.sources.discovery import PathLike
from facestream.sources.reading.files import is_folder
from facestream.texts import choice
from facestream.watchlists import editing as watchlists
from facestream.watchlists.alerts import AlertStatus
from facestream.watchlists.candidates import Candidate, Candidates, candidates_at
from facestream.watchlists.cards import optional_card
from facestream.watchlists.editing import EntryRecord, ListRecord
from facestream.watchlists.enrolment import enrol, with_defaults
from facestream.watchlists.listings import ListKind
from facestream.watchlists.outcomes import EnrolmentResult
from facestream.watchlists.reviewing import AlertRecord, list_alerts, review_alert

_KINDS = {
    ListKind.WATCH: "raises alerts",
    ListKind.EXEMPT: "is an exemption list",
    ListKind.ACCESS: "is an access list",
}


class Watchlists:
    """A site's watchlists and their alerts. A list is given by its name.

    Enrolling into a list that does not exist makes it; `exempt` or `access` then says its kind. Somebody who is on the
    list already keeps their reason, expiry and card, unless `replace_terms` is given.
    """

    def __init__(self, swept: Callable[[], OpenSite]) -> None:
        self._swept = swept

    def all(self) -> list[ListRecord]:
        """Return every list, with its kind, its number of entries and its threshold."""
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
        card: int | str | None = None,
        exempt: bool = False,
        access: bool = False,
        replace_terms: bool = False,
    ) -> EnrolmentResult:
        """Enrol one person from photos or folders of photos, or as `person`, the id of someone already seen.

        A photo that will not do is listed in the result's `refused`. Raises UsageError if neither is given, and
        RefusedError if `exempt` or `access` is asked of a list of another kind.
        """
        if isinstance(photos, str | os.PathLike):
            photos = [photos]
        given = [Path(photo) for photo in photos]
        if not given and not person:
            raise UsageError("give at least one photo, or the id of a person already seen")
        paths: list[Path] = []
        for path in given:
            paths += photos_in(path) if is_folder(path) else [path]
        candidates = Candidates([Candidate(name, paths, person=person, card=optional_card(card))])
        return self._enrol(watchlist, candidates, reason, expires, _kind_asked(exempt, access), replace_terms, None)

    def add_all(
        self,
        watchlist: str,
        source: PathLike,
        *,
        reason: str | None = None,
        expires: date | str | None = None,
        exempt: bool = False,
        access: bool = False,
        replace_terms: bool = False,
        encoding: str = "utf-8",
        dates: str | None = None,
        progress: Progress | None = None,
    ) -> EnrolmentResult:
        """Enrol many people, from a folder with a folder for each person or from a spreadsheet.

        `reason` and `expires` are for those who have none of their own. `encoding` is that of a CSV file, and `dates`
        says whether its dates have the day or the month first.
        """
        path = Path(source)
        date_order = choice(DateOrder, dates, "dates") if dates else None
        candidates = candidates_at(path, encoding, date_order)
        return self._enrol(watchlist, candidates, reason, expires, _kind_asked(exempt, access), replace_terms, progress)

    def change(
        self,
        watchlist: str,
        entry: str,
        *,
        name: str | None = None,
        reason: str | None = None,
        expires: date | str | None = None,
        card: int | str | None = None,
        clear_card: bool = False,
        version: int | None = None,
    ) -> EntryRecord:
        """Change whatever is given. With `version`, it is refused if the entry has changed since that."""
        site = self._swept()
        return watchlists.change_entry(
            site.session,
            site.client,
            watchlist,
            entry,
            reason,
            expires,
            version,
            name,
            card=card,
            clear_card=clear_card,
        )

    def drop_photo(self, watchlist: str, entry: str, photo: str, *, version: int | None = None) -> EntryRecord:
        """Delete one of an entry's `photos`, though not its last. `version` is as for `change`."""
        site = self._swept()
        return watchlists.drop_photo(site.session, site.client, watchlist, entry, photo, version)

    def remove(self, watchlist: str, entry: str, *, version: int | None = None) -> EntryRecord:
        """Take an entry, given by its name or id, off a list, and return it. `version` is as for `change`."""
        site = self._swept()
        return watchlists.remove_entry(site.session, site.client, watchlist, entry, version)

    def delete(self, watchlist: str) -> int:
        """Delete a whole list. Returns the number of entries that it had."""
        site = self._swept()
        return watchlists.delete_list(site.session, site.client, watchlist)

    def alerts(self, status: str = "open") -> list[AlertRecord]:
        """Return the lists' alerts of one status, the newest first. `Site.alerts` has flagged people's returns too."""
        return list_alerts(self._swept().session, choice(AlertStatus, status, "a status"), with_returns=False)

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
        kind: ListKind | None,
        replace_terms: bool,
        progress: Progress | None,
    ) -> EnrolmentResult:
        site = self._swept()
        candidates = with_defaults(site.session, candidates, reason, expires)
        try:
            watchlist = watchlists.find_list(site.session, name)
        except NotFoundError:
            watchlist = watchlists.create_list(site.session, site.client, name, kind or ListKind.WATCH)
        if kind and watchlist.kind is not kind:
            wanted = _KINDS[kind].removeprefix("is ")
            raise RefusedError(f"{watchlist.name} {_KINDS[watchlist.kind]}, and cannot become {wanted}; name another")
        return enrol(site, watchlist, candidates, progress or Progress(), replace_terms=replace_terms)


def _kind_asked(exempt: bool, access: bool) -> ListKind | None:
    if exempt and access:
        raise UsageError("a list is an exemption list or an access list, not both")
    if access:
        return ListKind.ACCESS
    return ListKind.EXEMPT if exempt else None
