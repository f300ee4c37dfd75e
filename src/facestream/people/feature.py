"""What marks, holds, merges, splits and erasure register."""

from facestream.people.corrector import Corrector
from facestream.people.upgrade import to_format_4
from facestream.session.feature import Feature

PEOPLE = Feature(
    "people",
    part=Corrector,
    routes=["facestream.web.api.corrections:router"],
    commands=[f"facestream.cli.corrections:{name}" for name in ("merge", "split", "undo", "erase")],
    upgrades={4: to_format_4},
)
