"""Whether each camera hurts the count."""

from fastapi import APIRouter

from facestream.cameras.health import CameraHealth, judge_cameras
from facestream.web.api.access import Served, Viewer

router = APIRouter(prefix="/api", tags=["cameras"])


@router.get("/cameras/health")
def list_cameras_health(service: Served, caller: Viewer) -> list[CameraHealth]:
    """Every camera of the settings and of the footage, with its faults and figures. No camera is connected to."""
    with service.sites.reading(caller.actor) as site:
        return judge_cameras(site.session)
