"""A kiosk's routes. All lie under /kiosk, where the guard takes a kiosk's token and no other credential.

They tell a tablet only what the person in front of it may know: never who was matched, or why the door stayed shut.
"""

import math
import secrets
from pathlib import Path
from typing import Annotated, Literal

import jinja2
from fastapi import APIRouter, Depends, Form, Request, UploadFile
from pydantic import BaseModel
from starlette.responses import HTMLResponse, RedirectResponse, Response

from facestream import __version__
from facestream.doors.kiosks import pairing
from facestream.doors.kiosks.files import BrowserFiles
from facestream.doors.kiosks.guesses import Guesses, TooManyCodesError
from facestream.doors.kiosks.pairing import PairedKiosk
from facestream.errors import FacestreamError, NotFoundError, RefusedError, ServiceError
from facestream.session.session import Actor
from facestream.web.api.access import Served
from facestream.web.guard import KIOSK, PAIRING, address_of, kiosk_cookie, paired_kiosk
from facestream.web.service import Service
from facestream.words import Language, words_in

router = APIRouter(prefix=KIOSK, include_in_schema=False)

MOST_ANSWER_BYTES = 6_000_000
_LANGUAGE_COOKIE = "facestream-kiosk-language"
# The longest that browsers keep a cookie. A tablet that is in use has its own renewed.
_COOKIE_SECONDS = 400 * 86_400
_RETRY_SECONDS = 5
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("facestream.web"), autoescape=True, trim_blocks=True)
_TYPES = {".mjs": "text/javascript", ".wasm": "application/wasm", ".onnx": "application/octet-stream"}
# It lets WebAssembly be compiled, but no text be run as a script.
_PAGE_POLICY = (
    "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; img-src data:; connect-src 'self'; "
    "form-action 'none'; frame-ancestors 'none'; base-uri 'none'"
)


class Kiosks:
    """What a server keeps in memory for its kiosks."""

    def __init__(self, service: Service) -> None:
        self.guesses = Guesses()
        self._service = service
        self._files = BrowserFiles(service.settings.models)

    def files(self) -> dict[str, bytes]:
        """The browser's runtime and detector by name. Raises FacestreamError if they cannot be had."""
        with self._service.sites.reading() as site:
            pack = site.pinned.pack
        return self._files.get(pack)


class Status(BaseModel):
    release: str
    """The page loads itself again when this changes."""
    smallest_face: int


class Asked(BaseModel):
    """A challenge, or how long the door is paused."""

    challenge: str | None = None
    prompt: str | None = None
    wait_seconds: int = 0


class Told(BaseModel):
    outcome: Literal["opened", "refused", "fault", "more"]
    """The last asks for the answer's next frames."""
    wait_seconds: int = 0


async def _kiosks(request: Request) -> Kiosks:
    kiosks: Kiosks = request.app.state.kiosks
    return kiosks


async def _tablet(request: Request) -> PairedKiosk:
    tablet: PairedKiosk = request.scope["kiosk"]
    return tablet


ServedKiosks = Annotated[Kiosks, Depends(_kiosks)]
Tablet = Annotated[PairedKiosk, Depends(_tablet)]


@router.get("/pair")
def show_pairing(service: Served, request: Request) -> Response:
    try:
        tablet = paired_kiosk(service, request)
    except FacestreamError:
        return _store_away(request)
    if tablet:
        return RedirectResponse(KIOSK, 303)
    return _pairing_page(request, was_paired=kiosk_cookie(service) in request.cookies)


@router.post("/pair")
def pair_tablet(service: Served, kiosks: ServedKiosks, request: Request, code: Annotated[str, Form()] = "") -> Response:
    address = address_of(request)
    actor = Actor("facestream", f"kiosk from {address}")
    try:
        with kiosks.guesses.counted(address, service.clock()), service.sites.reading(actor) as site:
            token = pairing.pair(site.session, code)
    except RefusedError as error:
        return _pairing_page(request, 429 if isinstance(error, TooManyCodesError) else 401, problem=error.code)
    except FacestreamError:
        return _store_away(request)
    response = RedirectResponse(KIOSK, 303)
    _set_token(service, request, response, token)
    return response


@router.get("")
def show_kiosk(tablet: Tablet, request: Request) -> Response:
    """The page holds its words in both languages, so that it can say that the server is away."""
    words = {language: _page_words(language) for language in Language}
    page = _TEMPLATES.get_template("kiosk.html").render(
        door=tablet.door, language=_language_of(request), words=words, release=__version__
    )
    return HTMLResponse(page, headers={"Content-Security-Policy": _PAGE_POLICY})


@router.get("/files/{name}")
def get_file(service: Served, kiosks: ServedKiosks, _: Tablet, name: str) -> Response:
    files = _browser_files(service, kiosks)
    if name not in files:
        raise NotFoundError("a kiosk has no such file")
    # The runtime works in a worker, which has the policy of its own script.
    headers = {"Content-Security-Policy": _PAGE_POLICY}
    return Response(files[name], headers=headers, media_type=_TYPES[Path(name).suffix])


@router.get("/status")
def get_status(service: Served, kiosks: ServedKiosks, tablet: Tablet, request: Request, response: Response) -> Status:
    """The page asks every few seconds, and so learns that it is unpaired, cut off or out of order."""
    _browser_files(service, kiosks)
    door = service.doors.door(tablet.door)
    # A trigger that has failed does not count, since only another attempt can show that it works again.
    if not door.settings.kiosk or door.store_problem or door.shared.seeing.problem_of(door.settings):
        raise _out_of_order()
    _set_token(service, request, response, request.cookies[kiosk_cookie(service)])
    return Status(release=__version__, smallest_face=door.settings.smallest_face)


@router.post("/challenges")
def ask_for_challenge(service: Served, tablet: Tablet) -> Asked:
    # Imported here, so that a server with no door does not load what runs one.
    from facestream.doors.kiosk import DoorPausedError

    try:
        challenge = service.doors.kiosk(tablet.door).challenge()
    except DoorPausedError as pause:
        return Asked(wait_seconds=max(math.ceil(pause.seconds), 1))
    except FacestreamError:
        raise _out_of_order() from None
    return Asked(challenge=challenge.id, prompt=challenge.prompt)


@router.post("/challenges/{challenge}", max_body_size=MOST_ANSWER_BYTES)
def answer_challenge(
    service: Served, tablet: Tablet, request: Request, challenge: str, frames: list[UploadFile]
) -> Told:
    from facestream.doors.kiosks.uploads import check_frames

    jpegs = [frame.file.read() for frame in frames]
    check_frames(jpegs)
    # The guard looked before the upload, which a tablet can draw out.
    if not paired_kiosk(service, request):
        raise _out_of_order()
    try:
        decision = service.doors.kiosk(tablet.door).answer(challenge, jpegs)
    except RefusedError:
        # It has been answered, or another tablet at this door has asked since.
        return Told(outcome="refused")
    except FacestreamError:
        raise _out_of_order() from None
    if decision is None:
        return Told(outcome="more")
    if decision.opened:
        return Told(outcome="opened")
    return Told(outcome="fault" if decision.is_fault else "refused", wait_seconds=math.ceil(decision.wait_seconds))


def _browser_files(service: Service, kiosks: Kiosks) -> dict[str, bytes]:
    """The cause of a failure names folders, so it goes to the server's log and not to the tablet."""
    with service.troubles.surviving("serving a kiosk"):
        return kiosks.files()
    raise _out_of_order()


def _out_of_order() -> ServiceError:
    return ServiceError("the door is out of order; the console and the server's log say why", "out_of_order")


def _set_token(service: Service, request: Request, response: Response, token: str) -> None:
    # Not "strict", under which a link to the kiosk would find the tablet unpaired. The guard refuses other sites.
    is_secure = request.url.scheme == "https"
    response.set_cookie(
        kiosk_cookie(service), token, _COOKIE_SECONDS, path=KIOSK, httponly=True, samesite="lax", secure=is_secure
    )


def _page_words(language: Language) -> dict[str, str]:
    return {code: text for code, text in words_in(language).texts.items() if code.startswith(("kiosk.", "language."))}


def _language_of(request: Request) -> Language:
    wanted = (
        request.query_params.get("language")
        or request.cookies.get(_LANGUAGE_COOKIE)
        or request.headers.get("accept-language", "")
    )
    return Language.ZH if wanted.lower().startswith("zh") else Language.EN


def _store_away(request: Request) -> Response:
    """Say that the door is out of order, on a page that keeps trying."""
    response = _pairing_page(request, 503, is_away=True)
    response.headers["Refresh"] = f"{_RETRY_SECONDS}; url={PAIRING}"
    return response


def _pairing_page(request: Request, status: int = 200, **values: object) -> Response:
    """It is whole in itself, as no file is served without a token. A language that is asked for is remembered."""
    language = _language_of(request)
    nonce = secrets.token_urlsafe()
    page = _TEMPLATES.get_template("kiosk-pairing.html").render(words=words_in(language).texts, nonce=nonce, **values)
    policy = (
        f"default-src 'none'; style-src 'nonce-{nonce}'; img-src data:; form-action 'self'; frame-ancestors 'none'; "
        "base-uri 'none'"
    )
    response = HTMLResponse(page, status, {"Content-Security-Policy": policy})
    if "language" in request.query_params:
        response.set_cookie(_LANGUAGE_COOKIE, language, _COOKIE_SECONDS, path=KIOSK)
    return response
