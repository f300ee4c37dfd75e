"""Jobs, and their outputs."""

import mimetypes
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, StreamingResponse

from facestream.errors import NotFoundError, ServiceError, needs_extra
from facestream.session.audit import audit
from facestream.session.session import Session
from facestream.tasks import jobs
from facestream.tasks.checking import require_sound_graph
from facestream.tasks.folder import JobFolder
from facestream.tasks.reading import JobRecord, describe_job
from facestream.tasks.records import Job
from facestream.tasks.saved_graphs import NamedGraph, graph_named
from facestream.tasks.submitting import Upload, receiving, submit_upload
from facestream.tasks.usage import require_room
from facestream.web.api.access import Officer, Served
from facestream.web.downloads import saved_as
from facestream.web.screenings import MOST_VIDEO_BYTES
from facestream.web.service import Service

router = APIRouter(prefix="/api", tags=["tasks"])

_FILE: dict[str, Any] = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
_BYTES: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}
# What Python's table lacks, or gives to another kind of file.
_MEDIA_TYPES = {
    ".ts": "video/mp2t",
    ".m4s": "video/mp4",
    ".m4a": "audio/mp4",
    ".flac": "audio/flac",
    ".opus": "audio/ogg",
    ".webp": "image/webp",
    ".srt": "text/plain",
}
# A package's task can write a page or a script, which must never run as the console's own.
_SHOWN = (
    *("video/", "audio/", "application/vnd.apple.mpegurl", "application/json"),
    *("image/jpeg", "image/png", "image/gif", "image/webp", "text/plain", "text/vtt", "text/csv"),
)


class JobsPage(BaseModel):
    jobs: list[JobRecord]
    older: str | None


class Score(BaseModel):
    score: float | None = Field(description="SSIM against the node's input, up to 1. Null if its task has none.")


@router.post("/jobs", status_code=202, max_body_size=MOST_VIDEO_BYTES, openapi_extra=_FILE)
async def submit_job(
    service: Served,
    caller: Officer,
    request: Request,
    response: Response,
    graph: Annotated[str, Query(description="A saved graph's name, or else a ready one's.")],
    name: Annotated[str, Query(max_length=1024, description="The file's.")] = "video",
) -> JobRecord:
    """The body is the file. The answer is 200 if the same file and graph are under way already, or done."""

    def prepare() -> tuple[NamedGraph, JobFolder, int | None]:
        """Refuse what can be refused before the file is sent."""
        service.tasks.queue()
        with service.sites.reading() as site:
            named = graph_named(site.session, graph)
            require_sound_graph(named.graph)
            folder = JobFolder.of(site.session)
            return named, folder, require_room(site.session, folder)

    def submit(upload: Upload) -> JobRecord:
        with service.sites.reading(caller.actor) as site:
            job, is_started = submit_upload(site.session, named, upload, service.tasks.start)
            response.status_code = 202 if is_started else 200
            return describe_job(site.session, job)

    named, folder, room = await run_in_threadpool(prepare)
    try:
        with receiving(folder, name, room) as upload:
            async for piece in request.stream():
                await run_in_threadpool(upload.write, piece)
            return await run_in_threadpool(submit, upload)
    except OSError as error:
        raise ServiceError(f"the server cannot hold the file: {error.strerror}", "no_room") from None


@router.get("/jobs")
def list_jobs(
    service: Served,
    _: Officer,
    older: Annotated[str | None, Query(description="From the page before.", max_length=64)] = None,
    limit: Annotated[int, Query(ge=1, le=200)] = 25,
) -> JobsPage:
    """The newest first."""
    with service.sites.reading() as site:
        page = jobs.list_jobs(site.session, limit, older)
        return JobsPage(jobs=[describe_job(site.session, job) for job in page.jobs], older=page.older)


@router.get("/jobs/{job}")
def get_job(service: Served, _: Officer, job: str) -> JobRecord:
    with service.sites.reading() as site:
        return describe_job(site.session, jobs.find_job(site.session, job))


@router.post("/jobs/{job}/cancel")
def cancel_job(service: Served, caller: Officer, job: str) -> JobRecord:
    with service.sites.reading(caller.actor) as site:
        return describe_job(site.session, jobs.cancel_job(site.session, job))


@router.post("/jobs/{job}/retry")
def retry_job(service: Served, caller: Officer, job: str, afresh: bool = False) -> JobRecord:
    """Run the nodes that are not done; with `afresh`, all of them."""
    with service.sites.reading(caller.actor) as site:
        return describe_job(site.session, jobs.retry_job(site.session, job, service.tasks.start, afresh=afresh))


@router.delete("/jobs/{job}", status_code=204)
def delete_job(service: Served, caller: Officer, job: str) -> None:
    """Stop it, and delete it with its upload and outputs. Those in a folder that somebody chose stay."""
    with service.sites.reading(caller.actor) as site:
        jobs.delete_job(site.session, job)


@router.get("/jobs/{job}/outputs/{path:path}", response_class=Response, responses=_BYTES)
def get_output(service: Served, caller: Officer, job: str, path: str, download: bool = False) -> Response:
    with service.sites.reading(caller.actor) as site:
        found = jobs.find_job(site.session, job)
        file = jobs.output_files(site.session, found, [path])[path]
        _log_look(service, site.session, found, Path(path).parts[0].partition(".")[0], download=download)
    media_type = _MEDIA_TYPES.get(file.suffix) or mimetypes.guess_type(file.name)[0] or ""
    if download or not media_type.startswith(_SHOWN):
        return FileResponse(file, headers=saved_as(_name_for(found, path)), media_type="application/octet-stream")
    return FileResponse(file, media_type=media_type)


@router.get("/jobs/{job}/nodes/{node}/zip", response_class=Response, responses=_BYTES)
def download_outputs(service: Served, caller: Officer, job: str, node: str) -> Response:
    """All of a node's outputs."""
    with needs_extra("tasks"):
        from zipstream import ZipStream
    with service.sites.reading(caller.actor) as site:
        found = jobs.find_job(site.session, job)
        archive = ZipStream(sized=True)
        for path, file in _outputs_of(site.session, found, node).items():
            archive.add_path(file, path)
        _log_look(service, site.session, found, node, download=True)
    headers = saved_as(_name_for(found, f"{node}.zip")) | {"Content-Length": str(len(archive))}
    return StreamingResponse(archive, headers=headers, media_type="application/zip")


@router.get("/jobs/{job}/nodes/{node}/score")
def get_score(service: Served, _: Officer, job: str, node: str) -> Score:
    """How like its input a node's output looks. It is measured now, and takes a second or two."""
    with service.sites.reading() as site:
        found = jobs.find_job(site.session, job)
        files = list(_outputs_of(site.session, found, node).values())
    return Score(score=service.tasks.score(found, node, files))


def _outputs_of(session: Session, job: Job, node: str) -> dict[str, Path]:
    if node not in job.nodes or not job.nodes[node].outputs:
        raise NotFoundError("that job has no such node, or the node has no output", "no_output")
    return jobs.output_files(session, job, [output.path for output in job.nodes[node].outputs])


def _name_for(job: Job, path: str) -> str:
    return f"{Path(job.name).stem}-{path.replace('/', '-')}"


def _log_look(service: Service, session: Session, job: Job, node: str, *, download: bool) -> None:
    # A player asks for one video many times.
    if download or service.is_new_look(session.actor, ("job", job.id, node)):
        audit(session, "download output" if download else "view output", details=[job.id, node])
