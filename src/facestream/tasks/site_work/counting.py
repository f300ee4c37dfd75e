"""The task `count`."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from facestream.errors import FacestreamError, UnreadableError
from facestream.ingest.count import RunResult, count_files
from facestream.ingest.naming import Namer
from facestream.ingest.placing import Choices
from facestream.ingest.plan import FileResult, Status, camera_name
from facestream.records import PersonId
from facestream.session.opening import OpenSite
from facestream.session.session import Session
from facestream.session.writer_client import AlreadyCountingError
from facestream.sources.capture_time import Basis
from facestream.sources.patterns import PathPattern
from facestream.store.contract import Presence
from facestream.tasks.contract import Result
from facestream.tasks.places import UPLOAD_FOLDER
from facestream.tasks.site_work.progress import ShareDone
from facestream.tasks.work import Work
from facestream.visits import visits_of
from facestream.words import Phrase, phrase

_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.5
# An upload's folders and modification time are the server's, and say nothing of the filming.
_LOST_BY_UPLOADING = (Basis.MODIFIED, Basis.FOLDERS, Basis.FOLDERS_ROUGHLY)


def count(work: Work, camera: str | None) -> Result:
    """Count the job's file, unless it has been counted, and write what it holds in numbers."""
    with work.site() as site:
        pattern = site.session.settings.pattern
        choices = Choices(camera and camera_name(camera), pattern=PathPattern(pattern) if pattern else None)
        with _turn_among_jobs(site):
            run = _count_when_free(site, work.original, choices, _PlanCheck(work, site.session, choices))
        if run.failed:
            failed = run.failed[0]
            raise UnreadableError(failed.note or "it could not be counted", failed.quota_code or "not_counted")
        numbers = _numbers(site.session, run.files)
        asked_for = choices.camera and Namer(site.session, None, None, []).as_listed(choices.camera)

    # Any others are the file's further video tracks.
    file = run.files[0]
    assert file.camera
    assert file.start
    report = {
        "camera": file.camera,
        "start": file.start.isoformat(),
        "time_from": file.time_from,
        "seconds": file.seconds,
        "already_counted": file.status is Status.ALREADY_COUNTED,
        **numbers,
    }
    work.output(".json").write_text(json.dumps(report, indent=1) + "\n")

    facts = [
        phrase("task.count.fact.placed", camera=file.camera, time=file.start.isoformat(" ", "seconds")),
        phrase("task.count.fact.numbers", people=numbers["people"], visits=numbers["visits"]),
    ]
    if file.status is Status.ALREADY_COUNTED:
        facts.append(phrase("task.count.fact.already"))
    return Result(facts=facts, warnings=list(_warnings(run, asked_for)))


@contextmanager
def _turn_among_jobs(site: OpenSite) -> Iterator[None]:
    """Wait however long the jobs before this one take. Unlike a count of live cameras, they end."""
    while True:
        with site.session.store.job_counter_role() as held:
            if held:
                yield
                return
        site.client.pause(_POLL_SECONDS)


def _count_when_free(site: OpenSite, path: Path, choices: Choices, progress: ShareDone) -> RunResult:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        with suppress(AlreadyCountingError):
            return count_files(site, [path], choices, progress)
        if time.monotonic() >= deadline:
            raise FacestreamError(
                f"'facestream run' or the topology is counting into {site.session.settings.place}, and only one can. "
                "Retry the job when that has ended, or give it the file: by its watched folder, or 'facestream feed'",
                "count_running",
            )
        site.client.pause(_POLL_SECONDS)


class _PlanCheck(ShareDone):
    """Stops the count of an upload, before anything is stored, if its camera or its time would be made up."""

    def __init__(self, work: Work, session: Session, choices: Choices) -> None:
        super().__init__(work)
        self._session = session
        self._choices = choices

    def planned(self, files: Sequence[FileResult]) -> None:
        file = files[0]
        if file.path.parent.name != UPLOAD_FOLDER or file.status is not Status.NEW:
            return
        if not self._choices.camera and file.camera != self._camera_by_name_alone(file.path):
            raise UnreadableError(
                "the upload's name gives no camera. Set this node's camera, or name the file like "
                "gate-1_20250303T091500Z.mp4",
                "upload_without_camera",
            )
        if file.time_from in _LOST_BY_UPLOADING:
            raise UnreadableError(
                "neither the upload's name nor its metadata say when it was filmed. Name the file like "
                "gate-1_20250303T091500Z.mp4",
                "upload_without_time",
            )

    def _camera_by_name_alone(self, path: Path) -> str | None:
        in_no_folder = Path(path.anchor, path.name)
        with suppress(UnreadableError):
            return Namer(self._session, None, self._choices.pattern, []).name(in_no_folder).camera
        return None


def _numbers(session: Session, tracks: Sequence[FileResult]) -> dict[str, int]:
    """What the store holds of the file. It is the same whichever run did the counting."""
    by_person: dict[PersonId, list[Presence]] = defaultdict(list)
    for track in tracks:
        assert track.source
        for seen in session.store.sightings_from(track.source):
            by_person[seen.person].append(Presence(seen.start, seen.end, seen.camera, seen.stored))
    return {
        "people": len(by_person),
        "visits": sum(len(visits_of(own, session.settings.visit_gap)) for own in by_person.values()),
        "sightings": sum(map(len, by_person.values())),
    }


def _warnings(run: RunResult, camera_asked_for: str | None) -> Iterator[Phrase]:
    file = run.files[0]
    if file.time_from == Basis.MODIFIED:
        yield phrase("task.count.warning.modified")
    elif Basis(file.time_from or "").is_guess:
        yield phrase("task.count.warning.guessed")
    if camera_asked_for and file.camera != camera_asked_for:
        yield phrase("task.count.warning.other_camera", camera=file.camera or "")
    elif file.warning:
        yield phrase("task.count.warning.placing", advice=file.warning)
    if any(track.damaged for track in run.files):
        yield phrase("task.count.warning.damaged")
    if turned_away := sum(faces for causes in run.turned_away.values() for faces in causes.values()):
        yield phrase("task.count.warning.turned_away", n=turned_away)
