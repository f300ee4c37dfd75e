"""Taking files' sightings back, so that they can be counted afresh."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from facestream.chunks import in_weighed_chunks
from facestream.errors import UnreadableError
from facestream.inference.worker import main_face_of
from facestream.people.holds import held_crop, held_from
from facestream.records import Recording, SightingId, encoded
from facestream.session.inference import Inference
from facestream.session.session import Session
from facestream.session.writer_client import WriterClient
from facestream.sources.photos import Upload
from facestream.times import HOUR
from facestream.writer.requests import Withdraw

# One commit takes back so much. Each commit reads all of the people whom it touches, so a request for each file would
# read someone who is in every file again and again.
_MOST_FILES = 2000
_MOST_FOOTAGE = 2 * HOUR


def withdraw(session: Session, client: WriterClient, inference: Inference, recordings: Sequence[Recording]) -> None:
    """`recordings` have the files' new times and cameras."""
    for group in _in_groups(recordings):
        model = session.store.model
        features = _held_features(session, inference, {recording.source for recording in group})
        client.request(Withdraw(recordings=group, crop_features=features, model=model))


def _in_groups(recordings: Sequence[Recording]) -> Iterator[list[Recording]]:
    """Yield as many at a time as one commit should take."""
    return in_weighed_chunks(recordings, lambda own: own.duration, most_items=_MOST_FILES, most_weight=_MOST_FOOTAGE)


def _held_features(session: Session, inference: Inference, sources: set[str]) -> dict[SightingId, str]:
    """By sighting. Evidence that is held past retention has only its crop by which to know its person again."""
    held = [evidence.id for evidence in held_from(session.store, sources)]
    features = {}
    for id_ in set(held) - session.store.owners(held).keys():
        if crop := held_crop(session.store, id_, session.clock()):
            with suppress(UnreadableError):
                face, _ = inference.in_worker(main_face_of, inference.recipe, Upload("a held crop", crop))
                features[id_] = encoded(face.feature)
    return features
