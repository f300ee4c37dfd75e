"""Whether a document's portrait and a live picture show the same person. Nothing is stored, or logged."""

from dataclasses import dataclass

from facestream.errors import UsageError
from facestream.inference.worker import document_portrait_of, main_face_of, named
from facestream.matching.density import raised_for
from facestream.matching.fits import space_of
from facestream.matching.thresholds import pair_rate_at, threshold
from facestream.session.inference import Inference
from facestream.session.pinned_pack import PinnedPack
from facestream.session.session import Session
from facestream.sources.photos import Photo

DEFAULT_RATE = 1e-4
LOWEST_RATE = 1e-9
HIGHEST_RATE = 0.1
NO_LIVENESS = "This does not test whether the live picture shows a live person: a photo, a screen or a mask can pass."


@dataclass(frozen=True)
class Verification:
    """The verdict on two photos, with the crops that were compared. `live_faces` counts those in the live one."""

    match: bool
    score: float
    threshold: float
    false_match_rate: float
    """Of pairs of different people, at that threshold. The pack's floor can make it lower than was asked for."""
    live_faces: int
    document_crop: bytes
    live_crop: bytes


def verify_photos(
    session: Session, pinned: PinnedPack, inference: Inference, document: Photo, live: Photo, false_match_rate: float
) -> Verification:
    """Compare the portrait on a document with the main face of a live picture.

    `false_match_rate` is the share of pairs of different people that may be taken for a match. Raises UsageError if it
    is out of range, and UnreadableError if either photo has no usable face.
    """
    if not LOWEST_RATE <= false_match_rate <= HIGHEST_RATE:
        raise UsageError(f"the false-match rate lies from {LOWEST_RATE:g} to {HIGHEST_RATE}, not {false_match_rate}")
    fit = pinned.fit
    with named(document):
        portrait = inference.in_worker(document_portrait_of, inference.recipe, document)
    face, faces = inference.in_worker(main_face_of, inference.recipe, live)
    with named(live):
        face.require_good()
    space = space_of(session.store, fit.space)
    on_document = space.vectors(portrait.feature)
    in_person = space.vectors(face.feature)
    score = float(on_document @ in_person)
    raised_by = raised_for(fit.calibration, on_document, in_person)
    needed = threshold(fit.calibration, 1, false_match_rate, 1, raised_by)
    rate = float(f"{pair_rate_at(fit.calibration, needed - raised_by):.2g}")
    return Verification(score >= needed, score, needed, rate, faces, portrait.crop, face.crop)
