"""The library's front door.

What a count of files does not need is imported by the method that does, so that every command starts sooner.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from facestream.admin.backup import Backup, back_up
from facestream.errors import UsageError, needs_extra
from facestream.features import FEATURES
from facestream.ingest.count import RunResult, count_files, count_frames, preview
from facestream.ingest.placing import Choices
from facestream.ingest.plan import Progress, camera_name
from facestream.people.corrections import (
    Corrected,
    erase_person,
    mark_person,
    merge_people,
    split_person,
    undo_correction,
)
from facestream.people.marks import MarkKind
from facestream.quotas import Quotas, Usage, measure_usage, set_quotas
from facestream.recognition.comparing import DEFAULT_RATE
from facestream.recognition.liveness.verdict import Verdict
from facestream.reports.day_list import DayChoice, DayList
from facestream.reports.person import PersonRecord, SightingRecord, all_sightings, crop_of, describe_person
from facestream.reports.report import Report
from facestream.screening.verification import Verification, judged_in, verify_photos
from facestream.session.audit import audit, audit_list
from facestream.session.layout import remember_layout
from facestream.session.opening import OpenSite, open_site
from facestream.session.windows import WindowDays, choose_window, read_day
from facestream.session.zone import remember_zone
from facestream.settings import Settings, load_settings
from facestream.sources.cameras.addresses import cameras_of, is_camera_address
from facestream.sources.discovery import PathLike, find_files, printable, shortest_name
from facestream.sources.patterns import PathPattern
from facestream.sources.watching import Watch
from facestream.texts import choice
from facestream.times import Clock, parse_time, wall_clock
from facestream.vision.pack import load_pack
from facestream.watchlists.alerts import AlertStatus
from facestream.watchlists.reviewing import AlertRecord, list_alerts
from facestream.words import Language, phrase

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from facestream.accuracy.fit import FitResult
    from facestream.accuracy.pairs import PairsResult
    from facestream.accuracy.stranger_pairs import StrangersResult
    from facestream.accuracy.stream import StreamResult
    from facestream.admin.doctor import Diagnosis
    from facestream.admin.retention import (
        AuditRetentionChange,
        RetentionChange,
    )
    from facestream.cameras.front_door import Cameras
    from facestream.cases.front_door import Cases
    from facestream.doors.front_door import Doors
    from facestream.gates.front_door import Gates
    from facestream.repacking.repack import RepackResult
    from facestream.reports.search import SearchResult
    from facestream.screening.screen import Screening
    from facestream.tasks.front_door import Tasks
    from facestream.watchlists.front_door import Watchlists


class Site:
    """One site's counts. Use it from one thread at a time, and close it.

    Keyword arguments beyond those named are settings. `clock` gives the wall clock in microseconds since 1970.
    With `create=False`, a site that does not exist is not made. A `scratch` site is empty, and goes when closed.
    """

    def __init__(
        self,
        data: PathLike | None = None,
        *,
        models: PathLike | None = None,
        config: PathLike | None = None,
        clock: Clock = wall_clock,
        create: bool = True,
        scratch: bool = False,
        **settings: Any,
    ) -> None:
        loaded = load_settings(config, data=data, models=models, **settings)
        self._stated_retention = loaded.retention_days if loaded.given("retention_days") else None
        self._opened = open_site(loaded, clock, FEATURES, create=create, scratch=scratch)

    @classmethod
    def _around(cls, opened: OpenSite) -> Self:
        """Give the front door of a site that is already open. Closing it closes that."""
        site = cls.__new__(cls)
        site._stated_retention = None
        site._opened = opened
        return site

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._opened.close()

    @property
    def settings(self) -> Settings:
        return self._opened.session.settings

    @property
    def watchlists(self) -> Watchlists:
        from facestream.watchlists.front_door import Watchlists

        return Watchlists(self._swept)

    @property
    def doors(self) -> Doors:
        from facestream.doors.front_door import Doors

        return Doors(self._swept)

    @property
    def cameras(self) -> Cameras:
        from facestream.cameras.front_door import Cameras

        return Cameras(self._swept)

    @property
    def gates(self) -> Gates:
        from facestream.gates.front_door import Gates

        return Gates(self._swept)

    @property
    def cases(self) -> Cases:
        from facestream.cases.front_door import Cases

        return Cases(self._swept)

    @property
    def tasks(self) -> Tasks:
        from facestream.tasks.front_door import Tasks

        return Tasks(self._swept)

    def run(
        self,
        sources: PathLike | Iterable[PathLike] | None = None,
        *,
        camera: str | None = None,
        start: datetime | str | None = None,
        sequential: bool = False,
        redo: bool = False,
        dry_run: bool = False,
        watch: bool = False,
        progress: Progress | None = None,
    ) -> RunResult:
        """Count videos, photos, folders and live cameras; with no source, the cameras in the settings.

        A file that cannot be read is listed in the result's `failed`. Cameras and `watch` go on until `stop`.
        """
        choices = self._choices(camera, start, sequential, redo)
        given = list(_listed(() if sources is None else sources))
        files = [source for source in given if not is_camera_address(source)]
        cameras = cameras_of(self.settings, None if sources is None else given, choices.camera)
        site = self._opened
        progress = progress or Progress()
        try:
            if not cameras and not watch:
                if dry_run:
                    return preview(site, files, choices, progress)
                return count_files(site, files, choices, progress)
            if start is not None or redo or dry_run:
                raise UsageError("--start, --redo and --dry-run are for a count that ends, not for cameras or --watch")
            from facestream.ingest.following import follow

            return follow(site, cameras, Watch(files) if watch else files, choices, progress)
        finally:
            site.stopping.clear()

    def stop(self) -> None:
        """From any thread: have `run` or `repack` finish what is in hand. One that is not done then raises."""
        self._opened.stopping.set()

    def add_frames(self, camera: str, frames: Iterable[tuple[datetime, ArrayLike]]) -> None:
        """Count one camera's frames, given as (capture time, RGB array) in order of time."""
        count_frames(self._opened, camera, frames)

    def feed(
        self,
        sources: PathLike | Iterable[PathLike],
        *,
        camera: str | None = None,
        start: datetime | str | None = None,
        sequential: bool = False,
        redo: bool = False,
        wait: bool = False,
        progress: Progress | None = None,
    ) -> RunResult:
        """Send files' frames to Kafka. With `wait`, return when the topology has stored them."""
        self.settings.require_cluster()
        with needs_extra("cluster"):
            from facestream.ingest.feed import feed_files
        choices = self._choices(camera, start, sequential, redo)
        remember_zone(self._opened.session)
        remember_layout(self._opened.session)
        return feed_files(self._caught_up(), _listed(sources), choices, progress or Progress(), wait=wait)

    def report(
        self,
        *,
        min_visits: int = 1,
        until: date | str | None = None,
        window: WindowDays = None,
        limit: int | None = None,
        flagged: bool = False,
        rule: str | None = None,
        to_check: bool = False,
    ) -> Report:
        """People by their visits in the window. With `flagged`, or a `rule`'s name, only those who are flagged.

        With `to_check`, only those who meet a rule through a doubtful link.
        """
        from facestream.reports.choosing import report_on

        site = self._swept()
        chosen = choose_window(site.session, until, window)
        report = report_on(site, chosen, min_visits, limit, flagged=flagged, rule=rule, to_check=to_check)
        audit_list(site.session, "report", [row.person for row in report.people], phrase("detail.counts"))
        return report

    def report_html(
        self,
        *,
        min_visits: int = 1,
        until: date | str | None = None,
        window: WindowDays = None,
        limit: int | None = None,
        flagged: bool = False,
        rule: str | None = None,
        to_check: bool = False,
        language: str = "en",
    ) -> str:
        """The report as a page that shows each visit's crop and source file. `language` is 'en' or 'zh'."""
        from facestream.reports.choosing import report_on
        from facestream.reports.page import render_page

        written_in = choice(Language, language, "a language")
        site = self._swept()
        chosen = choose_window(site.session, until, window)
        report = report_on(site, chosen, min_visits, limit, flagged=flagged, rule=rule, to_check=to_check)
        audit_list(site.session, "export", [row.person for row in report.people], phrase("detail.htmlReport"))
        return "".join(render_page(site.session, report, chosen, to_check=to_check, language=written_in))

    def day_list(
        self,
        day: date | str = "yesterday",
        *,
        flagged: bool = False,
        rule: str | None = None,
        min_visits: int = 1,
        window: WindowDays = None,
        limit: int | None = None,
    ) -> DayList:
        """Who crossed on a day, judged on the window up to it. Raises if the site has no footage of that day."""
        from facestream.reports.choosing import day_list_on

        site = self._swept()
        chosen = DayChoice(read_day(site.session, day), flagged, rule, window, min_visits)
        listed = day_list_on(site, chosen, limit)
        audit_list(site.session, "report", listed.shown, *chosen.details())
        return listed

    def day_list_html(self, listed: DayList, *, language: str = "en") -> str:
        """A day's list as a page that shows each person's best crop. `language` is 'en' or 'zh'."""
        from facestream.reports.page import render_day_page

        written_in = choice(Language, language, "a language")
        session = self._opened.session
        audit_list(session, "export", listed.shown, phrase("detail.htmlList", day=str(listed.day)))
        return render_day_page(session, listed, written_in)

    def alerts(self, status: str = "open") -> list[AlertRecord]:
        """The alerts of watchlists and of flagged people's returns, the newest first."""
        return list_alerts(self._swept().session, choice(AlertStatus, status, "a status"), with_returns=True)

    def person(self, person: str) -> PersonRecord:
        site = self._swept()
        record = describe_person(site.session, person, choose_window(site.session))
        audit(site.session, "look", record.person)
        return record

    def export(self) -> Iterator[SightingRecord]:
        """Every sighting, in order of capture."""
        audit(self._opened.session, "export", details=[phrase("detail.everySighting")], everyone=True)
        return all_sightings(self._swept().session)

    def crop(self, sighting: SightingRecord | str) -> bytes | None:
        """A JPEG, or None if the sighting is gone. Give the sighting, or its id."""
        id_ = getattr(sighting, "id", sighting)
        if not isinstance(id_, str):
            raise UsageError(f"a crop is of a sighting or its id, not of {type(sighting).__name__}")
        return crop_of(self._opened.session, id_)

    def search(self, photo: PathLike) -> SearchResult:
        """The people who match the most prominent face in a photo."""
        from facestream.reports.search import search_photo

        site = self._swept()
        return search_photo(site.session, site.searcher, site.inference, Path(photo))

    def merge(
        self, person: str, other: str, *, version: str | None = None, other_version: str | None = None
    ) -> Corrected:
        """Make two people one. The first keeps their id, unless only the second is marked."""
        site = self._swept()
        return merge_people(site.session, site.client, person, other, version=version, other_version=other_version)

    def split(self, person: str, visits: str | Iterable[str], *, version: str | None = None) -> Corrected:
        """Make some of a person's visits one new person. A visit is named by the id of any of its sightings."""
        site = self._swept()
        named = [visits] if isinstance(visits, str) else visits
        return split_person(site.session, site.client, person, named, version=version)

    def undo(
        self, person: str, *, other: str | None = None, version: str | None = None, release: bool = False
    ) -> Corrected:
        """Undo the person's last merge or split; with `other`, only if it was with them.

        If that deletes the only copy of held crops, it needs `release`.
        """
        site = self._swept()
        return undo_correction(site.session, site.client, person, other, release=release, version=version)

    def mark(
        self,
        person: str,
        kind: str | None,
        *,
        until: date | str | None = None,
        note: str | None = None,
        version: str | None = None,
        release: bool = False,
    ) -> None:
        """Mark a person as 'confirmed', 'dismissed', 'staff' or 'poster'. None clears the mark.

        With their record's `version`, it is refused if they have changed since. Clearing a hold needs `release`.
        """
        site = self._swept()
        chosen = None if kind is None else choice(MarkKind, kind, "a mark")
        mark_person(site.session, site.client, person, chosen, until, note, version=version, release=release)

    def erase(self, person: str, *, version: str | None = None) -> int:
        """Delete all that is kept of a person, and return the number of their sightings. `version` is as for `mark`."""
        site = self._swept()
        return erase_person(site.session, site.client, person, version=version)

    def screen(
        self, videos: PathLike | Iterable[PathLike], watchlist: str, *, progress: Progress | None = None
    ) -> Screening:
        """Where a list's people appear. A file that cannot be read is listed in the result's `failed`."""
        from facestream.screening.screen import ScreenedFile, screen_files

        found = find_files(_listed(videos))
        files = {path: printable(shortest_name(path)) for path in found.files}
        screening = screen_files(self._swept(), files, watchlist, progress or Progress())
        screening.files.extend(ScreenedFile(printable(shortest_name(path)), error=why) for path, why in found.problems)
        return screening

    def verify(
        self, document: PathLike, live: PathLike, *, false_match_rate: float = DEFAULT_RATE, liveness: bool = False
    ) -> Verification:
        """Whether two pictures show one person. With `liveness`, `live` is a video, and must show a live person."""
        site = self._caught_up()
        return verify_photos(
            site.session,
            site.pinned,
            site.inference,
            Path(document),
            Path(live),
            false_match_rate,
            liveness=liveness,
        )

    def liveness(self, video: PathLike) -> Verdict:
        """Whether the nearest face in a video is live, and why."""
        inference = self._caught_up().inference
        return judged_in(inference, self._opened.session.settings, Path(video)).verdict

    def fit(
        self, photos: PathLike | None = None, *, dry_run: bool = False, progress: Progress | None = None
    ) -> FitResult:
        """Refit the space and calibration on the stored sightings, or on a folder of portraits, and re-hash."""
        from facestream.accuracy.fit import fit_site

        return fit_site(
            self._swept(), None if photos is None else Path(photos), progress or Progress(), dry_run=dry_run
        )

    def repack(
        self,
        pack: PathLike,
        *,
        photos: PathLike | None = None,
        dry_run: bool = False,
        confirm: Callable[[RepackResult], bool] | None = None,
        progress: Progress | None = None,
    ) -> RepackResult:
        """Move the site to another pack, named or given by its manifest, while any count goes on.

        It embeds the stored crops again, and then switches, unless it is a `dry_run` or `confirm` says no to the
        preview. A later call goes on from there. With `photos`, the new pack is fitted on that folder of portraits.
        """
        from facestream.repacking.repack import repack_site

        def may_switch(preview: RepackResult) -> bool:
            return not dry_run and (confirm is None or confirm(preview))

        loaded = load_pack(os.fspath(pack))
        portraits = None if photos is None else Path(photos)
        try:
            return repack_site(self._swept(), loaded, portraits, may_switch, progress or Progress())
        finally:
            self._opened.stopping.clear()

    def abandon_repack(self, *, progress: Progress | None = None) -> str:
        """Give up a repack that has not switched, and delete its features. Returns the name of its pack."""
        from facestream.repacking.repack import abandon_repack

        try:
            return abandon_repack(self._swept(), progress or Progress())
        finally:
            self._opened.stopping.clear()

    def evaluate_pairs(
        self, photos: PathLike, pairs: PathLike, *, plot: PathLike | None = None, progress: Progress | None = None
    ) -> PairsResult:
        from facestream.accuracy.curves import Chart
        from facestream.accuracy.pairs import evaluate_pairs

        chart = None if plot is None else Chart(Path(plot))
        site = self._caught_up()
        result = evaluate_pairs(site.session, site.inference, Path(photos), Path(pairs), progress or Progress())
        if chart:
            chart.draw_pairs(result)
        return result

    def evaluate_strangers(self, photos: PathLike, *, progress: Progress | None = None) -> StrangersResult:
        """Measure how often this site's matching accepts two different people, in a folder for each person."""
        from facestream.accuracy.stranger_pairs import evaluate_strangers

        site = self._caught_up()
        return evaluate_strangers(site.session, site.inference, Path(photos), progress or Progress())

    def evaluate_stream(
        self,
        photos: PathLike,
        *,
        strangers: int = 0,
        seed: int = 1,
        plot: PathLike | None = None,
        progress: Progress | None = None,
    ) -> StreamResult:
        """It uses this site's settings and fit, and a scratch store."""
        from facestream.accuracy.curves import Chart
        from facestream.accuracy.stream import evaluate_stream

        chart = None if plot is None else Chart(Path(plot))
        site = self._caught_up()
        result = evaluate_stream(
            site.session,
            site.inference,
            Path(photos),
            strangers,
            seed,
            progress or Progress(),
            curve=bool(chart),
        )
        if chart:
            chart.draw_stream(result)
        return result

    def backup(self, folder: PathLike) -> Backup:
        """Copy the store, even while it is counted into. The folder can then be used as the data folder."""
        return back_up(self._swept().session, self._opened.features, Path(folder))

    def set_retention(self, days: float, *, dry_run: bool = False) -> RetentionChange:
        """Keep sightings for so many days from now on. The result says what expires; `dry_run` changes nothing."""
        from facestream.admin.retention import change_retention

        site = self._opened
        return change_retention(site.session, site.client, site.horizon, days, self._stated_retention, dry_run=dry_run)

    def set_audit_retention(self, days: float, *, dry_run: bool = False) -> AuditRetentionChange:
        """The same for the audit log's entries."""
        from facestream.admin.retention import change_audit_retention

        return change_audit_retention(self._opened.session, self._opened.client, days, dry_run=dry_run)

    def usage(self) -> Usage:
        """What the site uses of cameras, storage, listings and running jobs, with its quota of each."""
        site = self._swept()
        return measure_usage(site.session, site.features)

    def set_quotas(self, **changes: int | None) -> Quotas:
        """Set any of `cameras`, `storage` in bytes, `listings` and `jobs`, and return all four. None lifts one.

        A running count, server or worker goes by them within seconds. Lowering one deletes nothing.
        """
        quotas = set_quotas(self._opened.session, **changes)
        # The sweep of jobs passes them on to workers that do not have the store.
        self._swept()
        return quotas

    def doctor(self, *, thorough: bool = False) -> Diagnosis:
        """Check the site. A large one is judged by its summaries and by samples, unless `thorough`."""
        from facestream.admin.doctor import diagnose

        site = self._swept()
        return diagnose(site.session, site.features, site.pinned, site.inference, thorough=thorough)

    def _swept(self) -> OpenSite:
        self._opened.client.sweep()
        return self._opened

    def _caught_up(self) -> OpenSite:
        """Another process may have moved the site to another pack."""
        self._opened.session.store.catch_up()
        return self._opened

    def _choices(self, camera: str | None, start: datetime | str | None, sequential: bool, redo: bool) -> Choices:
        return Choices(
            camera=None if camera is None else camera_name(camera),
            start=None if start is None else parse_time(start, self.settings.timezone),
            sequential=sequential,
            redo=redo,
            pattern=PathPattern(self.settings.pattern) if self.settings.pattern else None,
        )


def _listed(sources: PathLike | Iterable[PathLike]) -> Iterable[PathLike]:
    return [sources] if isinstance(sources, str | os.PathLike) else sources
