"""The site's cameras and rules. The store keeps them, so that a command run without the settings file agrees."""

from dataclasses import replace

from pydantic import BaseModel

from facestream.documents.collection import SiteValue
from facestream.errors import UsageError
from facestream.session.audit import audit
from facestream.session.session import Session
from facestream.settings import Settings
from facestream.settings.cameras import CameraSettings
from facestream.settings.rules import RuleSettings

FLAG_NUMBERS = ("visit_gap_seconds", "crossing_gap_minutes", "flag_spacing_minutes", "flag_visits", "window_days")


class _Layout(BaseModel, frozen=True):
    cameras: list[CameraSettings] = []
    """Only their names, directions and gates."""
    rules: list[RuleSettings] = []
    numbers: dict[str, int | float] = {}
    """The other settings on which flags depend. A site with no direction and no rule of its own keeps none."""

    @staticmethod
    def of(settings: Settings) -> "_Layout":
        cameras = [CameraSettings(name=own.name, direction=own.direction, gate=own.gate) for own in settings.cameras]
        has_rules = settings.rules or any(camera.direction for camera in cameras)
        numbers = {name: getattr(settings, name) for name in FLAG_NUMBERS} if has_rules else {}
        return _Layout(cameras=cameras, rules=settings.rules, numbers=numbers)


_LAYOUT = SiteValue("layout", _Layout)


def with_remembered_layout(session: Session) -> Session:
    """Return the session with the store's cameras and rules, where its settings give none.

    Settings that list the cameras describe the whole site, so if those have no rules, the site has none of its own.
    """
    settings = session.settings
    if settings.given("cameras") or (layout := _LAYOUT.get(session.store)) is None:
        return session
    saved = {"cameras": layout.cameras, "rules": layout.rules, **layout.numbers}
    remembered = {name: value for name, value in saved.items() if not settings.given(name)}
    return replace(session, settings=settings.with_remembered(remembered))


def remember_layout(session: Session) -> None:
    """Save the session's cameras and rules in the store, if its settings name any. A change is audited."""
    settings = session.settings
    if not settings.given("cameras") and not settings.given("rules"):
        return
    layout = _Layout.of(settings)
    earlier = _LAYOUT.get(session.store)
    if earlier == layout:
        return
    if earlier:
        audit(session, "change layout", detail="; ".join(str(rule) for rule in session.rulebook.rules))
    _LAYOUT.put(session.store, layout)


def check_rules(session: Session) -> None:
    """Raise UsageError for a rule that nobody could ever meet, since no camera has its direction."""
    rulebook = session.rulebook
    for rule in rulebook.rules:
        needed = rule.counts.direction
        if needed and needed not in rulebook.directions.values():
            raise UsageError(f'the rule {rule.name!r} counts {rule.counts}, but no camera has direction = "{needed}"')
