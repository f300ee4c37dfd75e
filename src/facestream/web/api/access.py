"""What a route asks for: the server, a caller of some role, and the version that they saw."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request, UploadFile
from pydantic import Field
from starlette.formparsers import MultiPartParser

from facestream.accounts.accounts import Role
from facestream.sources.photos import Upload
from facestream.web.failures import MOST_UPLOADED, ForbiddenError
from facestream.web.guard import Caller
from facestream.web.service import Service

# Otherwise a photo over 1 MB would pass through a temporary file.
MultiPartParser.spool_max_size = MOST_UPLOADED


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def _with_role(needed: Role) -> Any:
    async def caller(request: Request) -> Caller:
        found: Caller = request.scope["caller"]
        if not found.account.role.covers(needed):
            raise ForbiddenError(f"this needs the role {needed}, and yours is {found.account.role}", "forbidden")
        return found

    return Depends(caller)


def uploaded(file: UploadFile) -> Upload:
    return Upload(file.filename or "the photo", file.file.read())


Served = Annotated[Service, Depends(_service)]
Viewer = Annotated[Caller, _with_role(Role.VIEWER)]
Officer = Annotated[Caller, _with_role(Role.OFFICER)]
Admin = Annotated[Caller, _with_role(Role.ADMIN)]

SEEN = "The version that you saw. If it has changed since, the answer is 409 with the code 'stale'."
Version = Annotated[int | None, Query(ge=0, description=SEEN)]
VersionField = Annotated[int | None, Field(ge=0, description=SEEN)]
