"""Taking a file's sightings back, so that it can be counted afresh."""

from contextlib import suppress

from facestream.errors import UnreadableError
from facestream.inference.worker import main_face_of
from facestream.people.holds import held_crop, held_from
from facestream.records import Recording, SightingId, encoded
from facestream.session.inference import Inference
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient
from facestream.sources.photos import Upload
from facestream.writer.requests import Withdraw


def withdraw(session: Session, client: WriterClient, inference: Inference, recording: Recording) -> None:
    """`recording` has the file's new time and camera."""
    client.request(Withdraw(recording=recording, crop_features=_held_features(session, inference, recording.source)))


def _held_features(session: Session, inference: Inference, source: str) -> dict[SightingId, str]:
    """By sighting. Evidence that is held past retention has only its crop by which to know its person again."""
    held = [evidence.id for evidence in held_from(session.store, source)]
    features = {}
    for id_ in set(held) - session.store.owners(held).keys():
        if crop := held_crop(session.store, id_, session.clock()):
            with suppress(UnreadableError):
                face, _ = inference.in_worker(main_face_of, inference.recipe, Upload("a held crop", crop))
                features[id_] = encoded(face.feature)
    return features
