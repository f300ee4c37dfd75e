"""What gates register."""

from facestream.session.feature import Feature

GATES = Feature("gates", routes=["facestream.web.api.gates:router"])
