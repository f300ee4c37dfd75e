"""What quotas register. `doctor` checks them itself, since that takes every feature's usage."""

from facestream.session.feature import Feature

QUOTAS = Feature("quotas", routes=["facestream.web.api.usage:router"])
