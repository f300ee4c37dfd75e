"""Screening a video, and comparing a face with a document."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response, UploadFile
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from facestream.errors import UNEXPLAINED, RefusedError, ServiceError, code_of
from facestream.recognition.comparing import DEFAULT_RATE
from facestream.recognition.liveness.verdict import Reason
from facestream.screening.results import ScreeningFormat, data_address, render_screening
from facestream.screening.screen import Sighted
from facestream.screening.verification import LIVENESS_LIMITS, NO_LIVENESS, verify_photos
from facestream.watchlists.editing import find_list
from facestream.web.api.access import Officer, Served, uploaded
from facestream.web.failures import MOST_UPLOADED, Failure
from facestream.web.screenings import MOST_VIDEO_BYTES, Job
from facestream.words import Language, Phrase

router = APIRouter(prefix="/api", tags=["screening"])

_VIDEO: dict[str, Any] = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
_MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "vtt": "text/vtt", "html": "text/html"}


class Appearance(BaseModel):
    entry: str
    name: str
    start: float
    end: float
    score: float
    thumbnail: str
    enrolled: str
    """Both are data: addresses."""
    track: Phrase | None
    """Which video track, unless it is the file's first."""

    @staticmethod
    def of(sighted: Sighted, track: Phrase | None) -> "Appearance":
        pictures = {name: data_address(getattr(sighted, name)) for name in ("thumbnail", "enrolled")}
        return Appearance(**vars(sighted) | pictures, track=track)


class ScreeningSummary(BaseModel):
    id: str
    name: str
    finished: bool
    share_done: float
    failure: Failure | None = None


class ScreeningState(ScreeningSummary):
    seconds: float = 0
    damaged: bool = False
    appearances: list[Appearance] = []

    @staticmethod
    def of(job: Job) -> "ScreeningState":
        state = ScreeningState(id=job.id, name=job.name, finished=job.finished is not None, share_done=job.share_done)
        if state.finished and job.result:
            # One for each of the video's tracks.
            tracks = job.result.files
            state.seconds = max(track.seconds for track in tracks)
            state.damaged = any(track.damaged for track in tracks)
            if failed := job.result.failed:
                state.failure = Failure(detail=failed[0].error or "", code="not_a_video")
            state.appearances = [Appearance.of(own, track.later_track) for track in tracks for own in track.appearances]
        elif state.finished:
            state.failure = Failure(
                detail=str(job.failure or "it failed"), code=code_of(job.failure) if job.failure else UNEXPLAINED
            )
        return state


class Verified(BaseModel):
    match: bool
    score: float
    threshold: float
    false_match_rate: float
    live_faces: int
    document_crop: str
    live_crop: str
    live: bool | None = None
    """Null unless liveness was asked for."""
    reasons: list[Reason] = []
    caution: str = NO_LIVENESS


@router.post("/screenings", status_code=202, max_body_size=MOST_VIDEO_BYTES, openapi_extra=_VIDEO)
async def start_screening(
    service: Served,
    caller: Officer,
    request: Request,
    watchlist: str,
    name: Annotated[str, Query(max_length=255, description="To show for the video.")] = "video",
) -> ScreeningState:
    """The body is the video. Ask for the state until it has finished."""

    def find() -> str:
        with service.sites.reading() as site:
            return find_list(site.session, watchlist).id

    job = service.screenings.open(caller.actor, await run_in_threadpool(find), name)
    try:
        async for piece in request.stream():
            await run_in_threadpool(job.video.write, piece)
    except BaseException as error:
        service.screenings.drop(job)
        if isinstance(error, OSError):
            raise ServiceError(f"the server cannot hold the video: {error.strerror}", "no_room") from None
        raise
    service.screenings.start(job)
    return ScreeningState.of(job)


@router.get("/screenings")
def list_screenings(service: Served, caller: Officer) -> list[ScreeningSummary]:
    """Your screenings that are under way, or ended within the hour, the newest first."""
    return [ScreeningSummary(**dict(ScreeningState.of(job))) for job in service.screenings.of(caller.account.name)]


@router.get("/screenings/{screening}")
def get_screening(service: Served, caller: Officer, screening: str) -> ScreeningState:
    return ScreeningState.of(service.screenings.find(screening, caller.account.name))


@router.get("/screenings/{screening}/report", response_class=Response)
def download_screening(
    service: Served, caller: Officer, screening: str, format: ScreeningFormat, language: Language = Language.EN
) -> Response:
    if (result := service.screenings.find(screening, caller.account.name).result) is None:
        raise RefusedError("that screening has no result")
    saved_as = {"Content-Disposition": f'attachment; filename="screening.{format}"'}
    content = render_screening(result, format, language=language)
    return Response(content, headers=saved_as, media_type=_MEDIA_TYPES[format])


@router.delete("/screenings/{screening}", status_code=204)
def drop_screening(service: Served, caller: Officer, screening: str) -> None:
    """Stop it, or forget its result."""
    service.screenings.drop(service.screenings.find(screening, caller.account.name))


@router.post("/verify", max_body_size=MOST_UPLOADED)
def verify(
    service: Served,
    caller: Officer,
    document: UploadFile,
    live: UploadFile,
    false_match_rate: Annotated[float, Form()] = DEFAULT_RATE,
    liveness: Annotated[bool, Form(description="`live` is a video, and matches only if its face is live.")] = False,
) -> Verified:
    """Whether both show the same person. It stores nothing. Only `liveness` tests that the person is live."""
    with service.sites.searching(caller.actor) as site:
        result = verify_photos(
            site.session,
            site.pinned,
            site.inference,
            uploaded(document),
            uploaded(live),
            false_match_rate,
            liveness=liveness,
        )
    crops = {name: data_address(getattr(result, name)) for name in ("document_crop", "live_crop")}
    judged = result.liveness._asdict() | {"caution": LIVENESS_LIMITS} if result.liveness else {}
    return Verified(**vars(result) | crops | judged)
