"""A site's space and calibration. The store keeps its own, so its codes stay valid whatever a later release ships."""

import base64
from typing import NamedTuple
from zipfile import BadZipFile

from pydantic import BaseModel

from facestream.documents.collection import Collection, SiteValue
from facestream.documents.declarations import NEVER, OF_THE_SITE
from facestream.errors import FacestreamError, RepackedError, ServiceError, UsageError
from facestream.index.space import Space
from facestream.matching.density import saved_kinds
from facestream.records import FIRST_MODEL, Calibration, ModelId
from facestream.store.contract import Store
from facestream.times import Time
from facestream.vision.pack import Pack


class Era(NamedTuple):
    """The time under an earlier pack. The links that were stored by `until` have scores on that pack's scale."""

    until: Time
    threshold: float
    """The usual one, at its end."""


class Fit(BaseModel, frozen=True):
    """What a site matches by: the space that makes its vectors and codes, and the calibration of their scores."""

    space: str
    """Its version."""
    calibration: Calibration
    embedder: str
    """The digest of the model whose features these suit."""
    fitted: Time | None = None
    """None for the pack's default."""
    tightened: Time | None = None
    """When the site last made the calibration stricter by itself."""
    replacing: str | None = None
    """The earlier space, for as long as codes of it are left. Nothing is searched meanwhile."""
    since: int = 0
    """The commit from which on every code is of this space."""
    model: ModelId = FIRST_MODEL
    """Changing it is what switches a site to another pack."""
    eras: tuple[Era, ...] = ()

    def suits(self, model: ModelId) -> bool:
        """Whether a feature of this model can be compared. Until a first repack, no other can have been loaded."""
        return self.model in (FIRST_MODEL, model)

    def require(self, model: ModelId) -> None:
        if not self.suits(model):
            raise RepackedError


FIT = SiteValue("fit", Fit)
SPACES = Collection("space", str, owners=OF_THE_SITE, expiry=NEVER)
"""By version, in base64."""


def default_fit(pack: Pack, bits: int) -> tuple[Fit, Space] | None:
    """Return the fit and space that a pack ships with, for codes of so many bits, or None if it has none.

    Raises UsageError if the space's file is missing or damaged.
    """
    if not (pack.space and pack.calibration and pack.embedder.sha256):
        return None
    try:
        saved = (pack.folder / pack.space).read_bytes()
        space = Space.from_bytes(saved).with_bits(bits)
        calibration = pack.calibration.model_copy(update={"kinds": saved_kinds(saved)})
    except (OSError, ValueError, KeyError, EOFError, BadZipFile):
        raise UsageError(f"the pack's space {pack.folder / pack.space} is missing or damaged") from None
    return Fit(space=space.version, calibration=calibration, embedder=pack.embedder.sha256), space


def read_fit(store: Store) -> Fit | None:
    """Return the store's fit, or None while its pack has no calibration.

    Raises RepackedError, once, if it is of another model than the features that the store has been giving.
    """
    fit = FIT.get(store)
    if fit and fit.model != store.model:
        raise store.overtaken()
    return fit


def fit_of(store: Store, pack: str = "in use", option: str = " --pack PACK") -> Fit:
    """Return the store's fit. Raises FacestreamError if there is none; `pack` and `option` go into its advice."""
    if (fit := read_fit(store)) is None:
        raise FacestreamError(
            f"the pack {pack} has no calibration; first run 'facestream fit PHOTOS{option}' on a folder of portraits"
        )
    return fit


def put_first_fit(store: Store, fit: Fit) -> None:
    """Write a store's first fit directly. Any later one must go through the writer."""
    FIT.put(store, fit)


def space_of(store: Store, version: str) -> Space:
    """Load a space by its version. Raises ServiceError if a new fit has removed it meanwhile."""
    if (saved := SPACES.get(store, version)) is None:
        raise ServiceError("a fit has just replaced the site's space; try again")
    return Space.from_bytes(base64.b64decode(saved))


def put_space(store: Store, space: Space) -> None:
    SPACES.put(store, space.version, as_text(space))


def as_text(space: Space) -> str:
    return base64.b64encode(space.to_bytes()).decode()
