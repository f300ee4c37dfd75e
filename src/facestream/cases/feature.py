"""What cases register."""

from facestream.session.feature import Feature

CASES = Feature("cases")
