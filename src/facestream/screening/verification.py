"""Whether a document's portrait and a live picture show the same person. Nothing is stored, or logged."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from facestream.errors import UnreadableError
from facestream.inference.worker import document_portrait_of, main_face_of, named
from facestream.matching.fits import space_of
from facestream.recognition.comparing import check_rate, compare_vectors
from facestream.session.inference import Inference
from facestream.session.pinned_pack import PinnedPack
from facestream.session.session import Session
from facestream.sources.photos import Photo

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
    check_rate(false_match_rate)
    fit = pinned.fit
    with _said_of("the document"), named(document):
        portrait = inference.in_worker(document_portrait_of, inference.recipe, document)
    with _said_of("the live picture"):
        face, faces = inference.in_worker(main_face_of, inference.recipe, live)
        with named(live):
            face.require_good()
    space = space_of(session.store, fit.space)
    compared = compare_vectors(
        fit.calibration, space.vectors(portrait.feature), space.vectors(face.feature), false_match_rate
    )
    return Verification(**asdict(compared), live_faces=faces, document_crop=portrait.crop, live_crop=face.crop)


@contextmanager
def _said_of(picture: str) -> Iterator[None]:
    """Add to an error which of the two it is about, since phones give every photo one name. The console reads it."""
    try:
        yield
    except UnreadableError as error:
        raise UnreadableError(f"{error} ({picture})", error.code) from None
