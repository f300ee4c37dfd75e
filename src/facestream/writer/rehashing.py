"""Giving every indexed visit its code in a new space. The codes left in the old one say how far this has come."""

from array import array

from facestream.matching.fits import FIT, Fit
from facestream.matching.gallery import Gallery
from facestream.store.contract import Store
from facestream.times import Time
from facestream.visits import visits_of
from facestream.writer.batch import Batch

_CODES_A_COMMIT = 2000


class Rehashing:
    """The codes that are still of an old space, to be replaced a commit at a time. Its length is how many are left."""

    def __init__(self, store: Store, old_space: str, visit_gap: Time) -> None:
        self._visit_gap = visit_gap
        self._left = array("q")
        for codes in store.codes(old_space):
            self._left.extend(codes.sightings)

    def __len__(self) -> int:
        return len(self._left)

    def step(self, batch: Batch, gallery: Gallery) -> None:
        """Put one commit's worth of new codes into `batch`. `gallery` must be of the new space."""
        to_recode = set(self._left[-_CODES_A_COMMIT:])
        del self._left[-_CODES_A_COMMIT:]
        # A code stands for a whole visit, so the rest of each person's sightings are needed too.
        people = gallery.owners(to_recode)
        gallery.load(people)
        for person in sorted(people):
            for visit in visits_of(gallery.sightings_of(person), self._visit_gap):
                for sighting in visit.sightings:
                    if sighting.id in to_recode:
                        # The code of a blank visit may be all that leads to its person.
                        is_blank = all(own.is_blank for own in visit.sightings)
                        shown = gallery.sightings_of(person) if is_blank else visit.sightings
                        batch.recode(sighting, gallery.mean_vector(shown))


def put_fit(batch: Batch, fit: Fit, replacing: str | None) -> None:
    """Put a fit in force with the batch's commit. The writer then re-hashes the codes of the space `replacing`."""
    FIT.put(batch, fit.model_copy(update={"replacing": replacing, "since": batch.pending.number}))
    batch.pending.refitted = True
