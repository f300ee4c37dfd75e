"""What a route asks for: the server, a caller of some role, and the version that they saw."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request, UploadFile
from pydantic import Field
from starlette.formparsers import MultiPartParser

from facestream.accounts.accounts import Role
from facestream.sources.photos import Upload
from facestream.web.failures import MOST_UPLOADED, ForbiddenError
from facestream.web.guard import Caller
from facestream.web.parameters import refuse_unknown_parameters
from facestream.web.service import Service

# Otherwise a photo over 1 MB would pass through a temporary file.
MultiPartParser.spool_max_size = MOST_UPLOADED


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def _with_role(needed: Role, *, local_only: bool = False) -> Any:
    async def caller(request: Request) -> Caller:
        found: Caller = request.scope["caller"]
        if not found.account.role.covers(needed):
            whose = "this token's" if found.credential.is_token else "yours"
            raise ForbiddenError(f"this needs the role {needed}, and {whose} is {found.account.role}", "forbidden")
        if local_only and not found.account.is_local:
            raise ForbiddenError("this needs a local account, not a login by single sign-on", "local_only")
        # After the role, so that whoever may not use a route is told that first.
        refuse_unknown_parameters(request)
        return found

    return Depends(caller)


def uploaded(file: UploadFile) -> Upload:
    return Upload(file.filename or "the photo", file.file.read())


Served = Annotated[Service, Depends(_service)]
Viewer = Annotated[Caller, _with_role(Role.VIEWER)]
Reviewer = Annotated[Caller, _with_role(Role.REVIEWER)]
Officer = Annotated[Caller, _with_role(Role.OFFICER)]
Admin = Annotated[Caller, _with_role(Role.ADMIN)]
# For what would give access that lasts after the provider has withdrawn its user.
LocalViewer = Annotated[Caller, _with_role(Role.VIEWER, local_only=True)]
LocalAdmin = Annotated[Caller, _with_role(Role.ADMIN, local_only=True)]

SEEN = "The version that you saw. If it has changed since, the answer is 409 with the code 'stale'."
Version = Annotated[int | None, Query(ge=0, description=SEEN)]
VersionField = Annotated[int | None, Field(ge=0, description=SEEN)]
PersonVersion = Annotated[str | None, Query(description=SEEN)]
PersonVersionField = Annotated[str | None, Field(description=SEEN)]
