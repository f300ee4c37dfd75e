"""Making a job of a file and a graph. The same two, for the same folder, are always the same job."""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import BinaryIO, NamedTuple

from facestream.documents.retention import SiteClock
from facestream.errors import UnreadableError, UsageError
from facestream.quotas import QuotaError, size_text
from facestream.session.audit import audited
from facestream.session.session import Session
from facestream.sources.discovery import printable
from facestream.sources.reading.files import digest_of, status_of
from facestream.store.sqlite.crop_files import open_private
from facestream.tasks.checking import require_sound_graph
from facestream.tasks.folder import JobFolder
from facestream.tasks.outputs import are_whole, output_folder_name
from facestream.tasks.presence import locked
from facestream.tasks.records import Job, NodeState, Source, Status
from facestream.tasks.saved_graphs import NamedGraph
from facestream.tasks.transitions import Starter, begin_attempt
from facestream.tasks.usage import require_room, tell_workers
from facestream.texts import valid_text

_LONGEST_NAME_BYTES = 255


class Submitted(NamedTuple):
    job: Job
    is_started: bool
    """False if it was under way already, or done."""


class Upload:
    """A file on its way in. It is made by `receiving`."""

    def __init__(self, name: str, path: Path, file: BinaryIO, room: int | None) -> None:
        self.name = name
        self.path = path
        self.digest = hashlib.sha256()
        self._file = file
        self._room = room

    def write(self, piece: bytes) -> None:
        _require_fit(self._file.tell() + len(piece), self._room)
        self._file.write(piece)
        self.digest.update(piece)

    def finish(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())


def _require_fit(size: int, room: int | None) -> None:
    if room is not None and size > room:
        raise QuotaError(
            f"the file does not fit in the {size_text(room)} that are left of the site's storage quota",
            "upload_over_quota",
        )


@contextmanager
def receiving(folder: JobFolder, name: str, room: int | None = None) -> Iterator[Upload]:
    """A place for an upload of up to `room` bytes, which is deleted after the block unless it has become a job's."""
    # A browser on Windows can send a whole path. This parts it at either kind of slash.
    plain = PureWindowsPath(printable(valid_text(name))).name.strip()
    if not plain.strip(".") or "\0" in plain or len(plain.encode()) > _LONGEST_NAME_BYTES:
        raise UsageError(f"a file's name is 1 to {_LONGEST_NAME_BYTES} bytes long, and none is zero", "bad_file_name")
    folder.create()
    path = folder.incoming / secrets.token_hex(8)
    try:
        with open(path, "wb", opener=open_private) as file:
            yield Upload(plain, path, file, room)
    finally:
        path.unlink(missing_ok=True)


def submit_upload(session: Session, graph: NamedGraph, upload: Upload, start: Starter) -> Submitted:
    upload.finish()
    source = _source(Path(upload.name), upload.path.stat(), is_upload=True)
    # One at a time, so that two cannot both take the last room.
    with locked(JobFolder.of(session).locks / "uploads"):
        return _submit(session, graph, source, upload.digest.hexdigest(), None, start, upload=upload.path)


def submit_file(
    session: Session, graph: NamedGraph, path: Path, out: Path | None, start: Starter, *, afresh: bool = False
) -> Submitted:
    """The file is read where it lies. With no `out`, the outputs are kept with the job, and expire with it."""
    require_sound_graph(graph.graph)
    path = path.absolute()
    try:
        source = _source(path, status_of(path), is_upload=False)
        digest = digest_of(path)
    except UnreadableError as error:
        raise UnreadableError(f"{printable(str(path))}: {error}", error.code) from None
    if out:
        out = out.resolve()
        try:
            out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise UsageError(f"cannot put the outputs in {printable(str(out))}: {cause}") from None
    return _submit(session, graph, source, digest, out, start, afresh=afresh)


def _source(path: Path, status: os.stat_result, *, is_upload: bool) -> Source:
    return Source(path=path, bytes=status.st_size, modified=status.st_mtime_ns, is_upload=is_upload)


def _submit(
    session: Session,
    graph: NamedGraph,
    source: Source,
    digest: str,
    out: Path | None,
    start: Starter,
    *,
    afresh: bool = False,
    upload: Path | None = None,
) -> Submitted:
    """A job that failed, was cancelled or has lost outputs is tried again, with the file as it is given now."""
    folder = JobFolder.of(session)
    # With the home, so that two sites which choose one folder do not write into each other's outputs.
    identity = "\0".join([folder.home, digest, graph.graph.meaning(), str(out or "")])
    id_ = hashlib.sha256(os.fsencode(identity)).hexdigest()[:16]
    folder.create()
    with audited(session, "submit job", details=[id_, graph.name]), folder.lock(id_):
        job = folder.read(id_)
        if job and job.stored <= session.store.horizon():
            job = None
        if job and not _is_to_run_again(folder, job, afresh):
            return Submitted(job, is_started=False)
        room = require_room(session, folder, afresh=upload is not None)
        if upload:
            _require_fit(source.bytes, room)
        tell_workers(session, folder)
        if job is None:
            folder.remove(id_)
            job = Job(
                id=id_,
                source=source,
                graph_name=graph.name,
                graph_version=graph.version,
                graph=graph.graph,
                out=out and out / output_folder_name(source.path.name, id_),
                submitted_by=session.actor,
                stored=SiteClock(session.store, session.clock).stamp(),
                nodes={name: NodeState() for name in graph.graph.nodes},
            )
            folder.add(job)
        earlier = folder.source_of(job) if job.source.is_upload else None
        job.source = source
        begin_attempt(folder, job, start, afresh=afresh)
        if earlier and earlier != source.path:
            shutil.rmtree(earlier.parent, ignore_errors=True)
        if upload:
            folder.source_of(job).parent.mkdir(mode=0o700, exist_ok=True)
            upload.rename(folder.source_of(job))
        folder.save(job)
        return Submitted(job, is_started=True)


def _is_to_run_again(folder: JobFolder, job: Job, afresh: bool) -> bool:
    if not job.status.has_ended:
        try:
            folder.unchanged_source_of(job)
        except UnreadableError:
            # It was renamed or touched while it waited, and would fail.
            return True
        return folder.is_abandoned(job) and not job.is_queued
    is_whole = all(are_whole(folder.outputs_of(job), state) for state in job.nodes.values())
    return afresh or job.status is not Status.DONE or not is_whole
