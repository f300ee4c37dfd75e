"""What the site uses of its quotas."""

from fastapi import APIRouter

from facestream.quotas.usage import Usage, measure_usage
from facestream.web.api.access import Served, Viewer

router = APIRouter(prefix="/api", tags=["site"])


@router.get("/usage")
def get_usage(service: Served, _: Viewer) -> Usage:
    """The site's cameras, storage, listings and running jobs, and its quota of each. Null is no limit."""
    with service.sites.reading() as site:
        return measure_usage(site.session, site.features)
