"""What gates register."""

from facestream.session.feature import Feature

GATES = Feature("gates")
