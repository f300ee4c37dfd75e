"""Serving the library with which the console's editor draws a graph."""

from fastapi import APIRouter
from starlette.responses import Response

from facestream.errors import NotFoundError
from facestream.tasks.editor_files import EDITOR_LIBRARY, EditorMissingError
from facestream.web.api.access import Officer, Served

router = APIRouter(include_in_schema=False)


@router.get("/editor/{name}")
def get_editor_file(service: Served, _: Officer, name: str) -> Response:
    if name not in EDITOR_LIBRARY.digests:
        raise NotFoundError("the editor has no such file")
    # The cause of a failure names folders, so it goes to the server's log and not to the browser.
    with service.troubles.surviving("serving the graph editor"):
        return Response(EDITOR_LIBRARY.load(service.settings.models)[name], media_type="text/javascript")
    raise EditorMissingError(f"the server lacks {EDITOR_LIBRARY}; its log says why")
