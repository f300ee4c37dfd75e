"""Comparing the faces in a frame with the list whose people stay sharp."""

from collections.abc import Sequence
from dataclasses import dataclass

from facestream.index.space import Space
from facestream.matching.fits import space_of
from facestream.records import Frame, Image, Slice
from facestream.session.audit import audit
from facestream.session.opening import OpenSite
from facestream.tasks.blurring.finding import SAME_PLACE
from facestream.tasks.blurring.following import Track
from facestream.tasks.site_work.lists import list_in_force
from facestream.times import Time
from facestream.vision.model_runner import ModelRunner
from facestream.vision.models import Recipe
from facestream.vision.observer import Observer
from facestream.vision.tracking import Glimpse
from facestream.watchlists.list_index import ListIndex

# A face that has not matched lately is compared only so often. Between, it is hidden.
_STRANGER_SECONDS = 0.2


@dataclass(frozen=True)
class KeptList:
    """A watchlist in memory, so that the site need not stay open."""

    index: ListIndex
    space: Space
    now: Time

    @classmethod
    def read(cls, site: OpenSite, given: str) -> "KeptList":
        """Raises as `list_in_force` does."""
        session = site.session
        watchlist = list_in_force(site, given)
        audit(session, "blur", details=[watchlist.name])
        fit = site.pinned.fit
        space = space_of(session.store, fit.space)
        index = ListIndex(session.store, watchlist.id, space, fit.calibration, session.settings)
        return cls(index, space, session.clock())


class Comparer:
    def __init__(self, kept: KeptList, recipe: Recipe, models: ModelRunner) -> None:
        self._kept = kept
        # Several frames must agree, which evens out the model's errors as mirroring would.
        self._observer = Observer(recipe._replace(mirror=False), models)

    def compare(self, image: Image, tracks: Sequence[Track]) -> None:
        """Note which listing each track's latest face, which is in `image`, matches by the list's own threshold."""
        for track in filter(_is_due, tracks):
            seen = track.seen[-1]
            track.compared_at = seen.seconds
            path = [Glimpse(Frame(0, image), seen.detection)]
            for face in self._observer.embed(Slice("", "", 0, 1), [path], []).faces:
                # The close look can settle on a neighbour.
                is_in_place = face.box.distance(seen.box) < SAME_PLACE
                hits = self._kept.index.hits(self._kept.space.vectors(face.feature), self._kept.now)
                if hits and is_in_place:
                    seen.listing = hits[0].entry
                    seen.is_clear = face.flaw is None


def _is_due(track: Track) -> bool:
    latest = track.seen[-1]
    if not latest.is_likely:
        return False
    if track.compared_at is None or latest.seconds - track.compared_at >= _STRANGER_SECONDS:
        return True
    return any(seen.listing for seen in track.seen)
