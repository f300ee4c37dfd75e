"""Whether a document's portrait and a live picture show the same person, and whether a video shows a live one.

Nothing is stored, or logged.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from facestream.errors import UnreadableError
from facestream.inference.pool import WorkerPool
from facestream.inference.worker import document_portrait_of, main_face_of, named
from facestream.matching.fits import space_of
from facestream.recognition.comparing import check_rate, compare_vectors
from facestream.recognition.liveness.models import locate_liveness_models
from facestream.recognition.liveness.verdict import Verdict
from facestream.recognition.liveness.videos import Judged, judge_video
from facestream.records import Face
from facestream.session.inference import Inference
from facestream.session.pinned_pack import PinnedPack
from facestream.session.session import Session
from facestream.settings import Settings
from facestream.sources.photos import Photo
from facestream.vision.models import recipe_for
from facestream.vision.pack import DEFAULT_PACK, load_pack

NO_LIVENESS = "This does not test whether the live picture shows a live person: a photo, a screen or a mask can pass."
LIVENESS_LIMITS = "Liveness was tested only against simulated photos. A mask or a replayed video can pass."


@dataclass(frozen=True)
class Verification:
    """The verdict on two photos, with the crops that were compared."""

    match: bool
    """Where liveness was asked for, a face that is not live never matches."""
    score: float
    threshold: float
    false_match_rate: float
    """Of pairs of different people, at that threshold. The pack's floor can make it lower than was asked for."""
    live_faces: int
    """How many faces the live picture shows. Of a video, it is the most in any frame that was judged, up to 2."""
    document_crop: bytes
    live_crop: bytes
    liveness: Verdict | None = None
    """None unless it was asked for."""


def verify_photos(
    session: Session,
    pinned: PinnedPack,
    inference: Inference,
    document: Photo,
    live: Photo,
    false_match_rate: float,
    *,
    liveness: bool = False,
) -> Verification:
    """Compare the portrait on a document with the main face of a live picture.

    With `liveness`, `live` is a video, and the face is taken from the frames that were judged.
    `false_match_rate` is the share of pairs of different people that may be taken for a match. Raises UsageError if it
    is out of range, and UnreadableError if either input has no usable face.
    """
    check_rate(false_match_rate)
    fit = pinned.fit
    with _said_of("the document"), named(document):
        portrait = inference.in_worker(document_portrait_of, inference.recipe, document)
    with _said_of("the live picture"):
        if liveness:
            face, faces, verdict = _judged_face(session.settings, inference, live)
        else:
            face, faces = inference.in_worker(main_face_of, inference.recipe, live)
            verdict = None
        with named(live):
            face.require_good()
    space = space_of(session.store, fit.space)
    compared = compare_vectors(
        fit.calibration, space.vectors(portrait.feature), space.vectors(face.feature), false_match_rate
    )
    # So that a caller who reads only `match` is not fooled by a photo.
    figures = asdict(compared) | {"match": compared.match and (verdict is None or verdict.live)}
    return Verification(**figures, live_faces=faces, document_crop=portrait.crop, live_crop=face.crop, liveness=verdict)


def liveness_of(settings: Settings, video: Path) -> Verdict:
    """Judge the nearest face in a video, with no store. Raises UnreadableError for a bad file."""
    pack = load_pack(settings.pack or DEFAULT_PACK)
    recipe = recipe_for(pack, settings)._replace(cameras=())
    models = locate_liveness_models(settings.models)
    with closing(WorkerPool(1)) as pool:
        return pool.submit(judge_video, recipe, models, video).result().verdict


def judged_in(inference: Inference, settings: Settings, video: Photo) -> Judged:
    """Do as `liveness_of` does in an open site's worker, and give the face too."""
    return inference.in_worker(judge_video, inference.recipe, locate_liveness_models(settings.models), video)


def _judged_face(settings: Settings, inference: Inference, video: Photo) -> tuple[Face, int, Verdict]:
    judged = judged_in(inference, settings, video)
    if judged.face is None:
        raise UnreadableError(f"{video}: no face found", "no_face")
    return judged.face, 2 if judged.has_rival else 1, judged.verdict


@contextmanager
def _said_of(picture: str) -> Iterator[None]:
    """Add to an error which of the two it is about, since phones give every photo one name. The console reads it."""
    try:
        yield
    except UnreadableError as error:
        raise UnreadableError(f"{error} ({picture})", error.code) from None
