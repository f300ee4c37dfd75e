"""The application: routes, the console's and the kiosk's files and Socket.IO, all behind the guard."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import socketio
from fastapi import APIRouter, Depends, FastAPI
from fastapi.security import HTTPBearer
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from facestream import __version__
from facestream.delivery.webhooks import Sender
from facestream.features import FEATURES
from facestream.web import editor, kiosk, login, monitoring
from facestream.web.api import site
from facestream.web.failures import MOST_SENT, Failure, explain_failures
from facestream.web.guard import KIOSK, Guard
from facestream.web.push import Push
from facestream.web.service import Service
from facestream.words import Language, words_in

_STATIC = Path(__file__).with_name("static")
_FAILURES: dict[int | str, dict[str, Any]] = {"4XX": {"model": Failure, "description": "`detail` names the cause."}}


def make_app(service: Service, push: Push, senders: Sequence[Sender]) -> ASGIApp:
    app = FastAPI(
        title="facestream",
        version=__version__,
        # The pages that show the schema load their scripts from outside.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        max_body_size=MOST_SENT,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
    )
    app.state.service = service
    app.state.push = push
    app.state.senders = senders
    app.state.kiosks = kiosk.Kiosks(service)
    explain_failures(app, service.settings)
    api = APIRouter(responses=_FAILURES, dependencies=[Depends(HTTPBearer(auto_error=False))])
    registered = [resolve_name(router) for feature in FEATURES for router in feature.routes]
    for router in (site.router, *registered, monitoring.router):
        api.include_router(router)
    app.include_router(api)
    app.include_router(login.router)
    if service.sso:
        from facestream.web.sso_login import SsoLogin

        app.include_router(SsoLogin(service, service.sso).router)
    app.include_router(kiosk.router)
    app.include_router(editor.router)
    app.add_api_route("/", lambda: FileResponse(_STATIC / "console.html"), name="console", include_in_schema=False)
    app.add_api_route("/words/{language}", _words, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.mount(f"{KIOSK}/static", StaticFiles(directory=_STATIC / "kiosk"))
    app.mount("/socket.io", socketio.ASGIApp(push.server, socketio_path=None))
    return Guard(app, service)


def _words(language: Language) -> dict[str, str]:
    return words_in(language).texts
