"""Choosing the face in a photo that is meant to show one person."""

import numpy as np

from facestream.errors import UnreadableError
from facestream.records import Face, Flaw, Image
from facestream.vision.observer import Observer

# Of the main face's size. Any poor face smaller than this is in the background.
_RIVAL = 0.75
# A card's ghost image is a copy of its portrait, so their features are far more alike than two relatives' are.
_GHOST = 0.6


def only_face(observer: Observer, photo: Image) -> Face:
    """Give the one face in a photo. Raises `UnreadableError` if there is none, it is poor, or it has a rival.

    This is for enrolment, where a guess at who is meant could put a bystander on a list. A card's ghost
    image is no rival.
    """
    main, *others = sorted(observer.faces_in(photo), key=_size, reverse=True)
    rivals = [face for face in others if _is_rival(face, main)]
    if rivals:
        raise UnreadableError(f"it shows {1 + len(rivals)} faces; crop it to one", "several_faces")
    return main.require_good()


def document_portrait(observer: Observer, photo: Image) -> Face:
    """Give a card's portrait, whichever way up it lies. Raises `UnreadableError` if there is none, or it is poor.

    It is the largest face, since a card's ghost image is small.
    """
    turns = [np.ascontiguousarray(np.rot90(photo, turn)) for turn in range(4)]
    upright = max(turns, key=observer.surest_face)
    return max(observer.faces_in(upright), key=_size).require_good()


def _is_rival(face: Face, main: Face) -> bool:
    is_small = _size(face) < _RIVAL * _size(main)
    if face.flaw:
        return face.flaw is not Flaw.CUT_OFF and not is_small
    is_ghost = is_small and face.feature @ main.feature >= _GHOST
    return not is_ghost


def _size(face: Face) -> float:
    return float((face.box.width * face.box.height) ** 0.5)
