"""The site's cameras and rules. The store keeps them, so that a command run without the settings file agrees."""

import logging
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from facestream.crossings import Direction
from facestream.documents.collection import SiteValue
from facestream.errors import UsageError
from facestream.session.audit import audit
from facestream.session.session import Session
from facestream.settings import Settings
from facestream.settings.cameras import CameraSettings
from facestream.settings.rules import RuleSettings

log = logging.getLogger("facestream")

FLAG_NUMBERS = (
    "visit_gap_seconds",
    "crossing_gap_minutes",
    "flag_spacing_minutes",
    "flag_visits",
    "flag_confidence",
    "window_days",
)
_REMEMBERED_OF_CAMERA = {"name", "aliases", "pattern", "direction", "gate"}


class _Layout(BaseModel, frozen=True):
    cameras: list[CameraSettings] = []
    """Only their names, aliases, patterns, directions and gates."""
    directions: dict[str, Direction] = {}
    """Also of cameras that are no longer listed, since sightings and held evidence outlast a camera."""
    rules: list[RuleSettings] = []
    numbers: dict[str, int | float] = {}
    """The other settings on which flags depend. A site with no direction and no rule of its own keeps none."""

    @staticmethod
    def of(settings: Settings) -> "_Layout":
        cameras = [CameraSettings(**own.model_dump(include=_REMEMBERED_OF_CAMERA)) for own in settings.cameras]
        directions = settings.make_rulebook().directions
        numbers = {name: getattr(settings, name) for name in FLAG_NUMBERS} if settings.rules or directions else {}
        return _Layout(cameras=cameras, directions=directions, rules=settings.rules, numbers=numbers)


_LAYOUT = SiteValue("layout", _Layout)


def with_remembered_layout(session: Session) -> Session:
    """Return the session with the store's cameras and rules, where its settings give none."""
    settings = session.settings
    layout = _LAYOUT.get(session.store)
    if layout is None:
        return session
    saved: dict[str, Any] = {}
    # Settings that list the cameras describe the whole site, and so does any file at a site that lists none.
    if not settings.given("cameras") and (layout.cameras or not settings.has_file):
        saved = {"cameras": layout.cameras, "rules": layout.rules, **layout.numbers}
    remembered = {name: value for name, value in saved.items() if not settings.given(name)}
    has_no_camera = settings.given("cameras") and not settings.cameras
    return replace(session, settings=settings.with_remembered(remembered, {} if has_no_camera else layout.directions))


def remember_layout(session: Session) -> None:
    """Save the session's cameras and rules in the store. A change is audited, and one of flags logged as a warning."""
    session = with_remembered_layout(session)
    layout = _Layout.of(session.settings)
    earlier = _LAYOUT.get(session.store)
    if layout == (earlier or _Layout()):
        return
    if earlier:
        rules = "; ".join(map(str, session.rulebook.rules))
        audit(session, "change layout", details=[rule.as_phrase() for rule in session.rulebook.rules])
        turned = sorted(name for name, way in earlier.directions.items() if layout.directions.get(name) is not way)
        if turned:
            log.warning(f"These cameras' directions change, for what is stored too: {', '.join(turned)}.")
        if earlier.rules != layout.rules or bool(earlier.directions) != bool(layout.directions):
            log.warning(f"The site's rules change, for what is stored too, to: {rules}.")
    _LAYOUT.put(session.store, layout)


def check_rules(session: Session) -> None:
    """Raise UsageError for a rule that nobody could ever meet, since no camera has its direction."""
    rulebook = session.rulebook
    for rule in rulebook.rules:
        needed = rule.counts.direction
        if needed and needed not in rulebook.directions.values():
            raise UsageError(f'the rule {rule.name!r} counts {rule.counts}, but no camera has direction = "{needed}"')
