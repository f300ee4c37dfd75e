"""Count how often each person passed a site's cameras."""

from facestream.errors import FacestreamError
from facestream.operations.plan import Progress
from facestream.site import Site

__all__ = ["FacestreamError", "Progress", "Site"]
__version__ = "0.1.0.dev0"
