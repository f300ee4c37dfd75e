"""Which cameras hold the site's places, and giving a place to another."""

from pydantic import BaseModel

from facestream.documents.collection import SiteValue
from facestream.quotas.limits import CAMERA_QUOTA, QuotaError
from facestream.session.session import Session
from facestream.texts import counted
from facestream.times import DAY, HOUR, Time
from facestream.writer.cameras import HEARD

HELD_AFTER_FOOTAGE = 7 * DAY
"""A hall that closes for a holiday keeps its cameras, even if its quota has been lowered."""
HELD_AFTER_CLAIM = HOUR
"""From the claim to the first footage. A name that was mistyped, and gave none, loses its place after so long."""


class _Places(BaseModel, frozen=True):
    """What the cameras' footage does not show. Claims are made by compare-and-set on this one document."""

    claimed: dict[str, Time] = {}
    renamed: set[str] = set()
    """Old names, whose places have gone to the new ones."""


_PLACES = SiteValue("camera places", _Places)


def cameras_with_places(session: Session) -> list[str]:
    """Their names, in order."""
    with_footage = _with_footage(session)
    places = _without_lapsed(_PLACES.get(session.store) or _Places(), with_footage, session.clock())
    return sorted(_holders(places, with_footage))


def claim_place(session: Session, camera: str, quota: int) -> None:
    """Give a camera a place, or renew the one that it has. Raises QuotaError if others hold them all."""
    _PLACES.update(session.store, lambda saved: _with_claim(session, saved, camera, quota))


class TrialPlaces:
    """For a dry run: claims that count against each other, and are not stored."""

    def __init__(self) -> None:
        self._places: _Places | None = None

    def claim(self, session: Session, camera: str, quota: int) -> None:
        self._places = _with_claim(session, self._places or _PLACES.get(session.store), camera, quota)


def _with_claim(session: Session, saved: _Places | None, camera: str, quota: int) -> _Places:
    with_footage = _with_footage(session)
    now = session.clock()
    places = _without_lapsed(saved or _Places(), with_footage, now)
    holders = _holders(places, with_footage)
    aliases = {alias for listed in session.settings.cameras if listed.name == camera for alias in listed.aliases}
    old_names = set() if camera in holders else holders & aliases
    if camera not in holders and not old_names and len(holders) >= quota:
        raise QuotaError(
            f"the site is at its quota of {counted(quota, 'camera')}, so {camera} is not counted", CAMERA_QUOTA
        )
    kept = {name: at for name, at in places.claimed.items() if name not in old_names}
    return _Places(claimed=kept | {camera: now}, renamed=(places.renamed | old_names) - {camera})


def _with_footage(session: Session) -> set[str]:
    since = session.clock() - HELD_AFTER_FOOTAGE
    return {name for name, heard in HEARD.scan(session.store).items() if heard.stored > since}


def _without_lapsed(places: _Places, with_footage: set[str], now: Time) -> _Places:
    # A claim that was made under a clock which was ahead lapses too.
    claimed = {name: at for name, at in places.claimed.items() if abs(now - at) < HELD_AFTER_CLAIM}
    return _Places(claimed=claimed, renamed=places.renamed & with_footage)


def _holders(places: _Places, with_footage: set[str]) -> set[str]:
    return places.claimed.keys() | (with_footage - places.renamed)
