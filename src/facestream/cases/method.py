"""How a case was counted: the program, the models, the thresholds and the rules."""

from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

from facestream.matching.thresholds import threshold
from facestream.session.pinned_pack import PinnedPack
from facestream.session.session import Session
from facestream.times import MINUTE, SECOND
from facestream.words import Phrase


@dataclass(frozen=True, slots=True)
class Method:
    """As it stands when the file is made. Each link keeps the threshold of its own time."""

    version: str
    pack: str
    detector: str
    detector_sha256: str | None
    embedder: str
    embedder_sha256: str
    fitted: datetime | None
    """When the calibration was fitted on this site. None for the pack's own."""
    people_retained: int
    threshold: float
    false_match_rate: float
    """The share of strangers' visits that matching is set to link to somebody. It is a setting, not a measurement."""
    flag_confidence: float
    window_days: float
    visit_gap_seconds: float
    crossing_gap_minutes: float
    directions: dict[str, str]
    rules: dict[str, Phrase]
    """By name."""


def describe_method(session: Session, pinned: PinnedPack) -> Method:
    settings = session.settings
    rulebook = session.rulebook
    fit = pinned.fit
    people = session.store.count_people()
    return Method(
        version=version("facestream"),
        pack=pinned.pack.identity,
        detector=pinned.pack.detector.file,
        detector_sha256=pinned.pack.detector.sha256,
        embedder=pinned.pack.embedder.file,
        embedder_sha256=fit.embedder,
        fitted=None if fit.fitted is None else session.local(fit.fitted),
        people_retained=people,
        threshold=threshold(fit.calibration, people, settings.false_match_rate),
        false_match_rate=settings.false_match_rate,
        flag_confidence=settings.flag_confidence,
        window_days=settings.window_days,
        visit_gap_seconds=rulebook.visit_gap / SECOND,
        crossing_gap_minutes=rulebook.crossing_gap / MINUTE,
        directions={camera: str(direction) for camera, direction in rulebook.directions.items()},
        rules={rule.name: rule.as_phrase() for rule in rulebook.rules},
    )
