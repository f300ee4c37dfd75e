"""What cameras register."""

from facestream.session.feature import Feature

CAMERAS = Feature("cameras")
