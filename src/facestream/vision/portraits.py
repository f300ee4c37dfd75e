"""Choosing the face in a photo that is meant to show one person."""

import numpy as np

from facestream.errors import UnreadableError
from facestream.records import Face, Flaw, Image
from facestream.vision.observer import Observer

# Of the main face's size. Any poor face smaller than this is in the background.
_RIVAL = 0.75


def only_face(observer: Observer, photo: Image) -> Face:
    """For enrolment, where a guess at who is meant could put a bystander on a list."""
    main, *others = sorted(observer.faces_in(photo), key=_size, reverse=True)
    rivals = [
        own for own in others if not own.flaw or (own.flaw is not Flaw.CUT_OFF and _size(own) >= _RIVAL * _size(main))
    ]
    if rivals:
        raise UnreadableError(f"it shows {1 + len(rivals)} faces; crop it to one", "several_faces")
    return main.require_good()


def document_portrait(observer: Observer, photo: Image) -> Face:
    """The largest face, since a card's ghost image is small, whichever way up the card lies."""
    turns = [np.ascontiguousarray(np.rot90(photo, turn)) for turn in range(4)]
    upright = max(turns, key=observer.surest_face)
    return max(observer.faces_in(upright), key=_size).require_good()


def _size(face: Face) -> float:
    return float((face.box.width * face.box.height) ** 0.5)
