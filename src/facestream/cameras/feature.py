"""What cameras register."""

from facestream.cameras.upgrade import to_format_4
from facestream.session.feature import Feature

CAMERAS = Feature(
    "cameras",
    routes=["facestream.web.api.cameras:router"],
    commands=["facestream.cli.cameras:cameras"],
    upgrades={4: to_format_4},
)
