"""What screening, verifying and liveness register. They store nothing."""

from facestream.session.feature import Feature

SCREENING = Feature(
    "screening",
    routes=["facestream.web.api.screening:router"],
    commands=["facestream.cli.screening:screen", "facestream.cli.screening:verify", "facestream.cli.liveness:liveness"],
)
