"""What recounts register."""

from typing import Any

from facestream.documents.converting import convert
from facestream.recounts.placeholders import PLACEHOLDERS
from facestream.recounts.recounter import Recounter
from facestream.session.feature import Feature
from facestream.session.session import Session
from facestream.watchlists.upgrade import alert_of_format_3


def _to_format_4(session: Session) -> None:
    convert(session.store, PLACEHOLDERS, _placeholder)


def _placeholder(key: str, body: dict[str, Any]) -> dict[str, Any]:
    return body | {"person": body["link"][0], "verdicts": list(map(alert_of_format_3, body["verdicts"]))}


RECOUNTS = Feature("recounts", part=Recounter, upgrades={4: _to_format_4})
