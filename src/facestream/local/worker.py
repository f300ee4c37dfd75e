"""A worker process. It answers pickled requests on standard input, and ends when that closes."""

import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

from facestream.errors import FacestreamError, UnreadableError
from facestream.local.jobs import Job, Outcome
from facestream.records import Face, Floats, Observation
from facestream.sources.photos import Photo, read_photo
from facestream.vision.models import Recipe

if TYPE_CHECKING:
    from facestream.vision.observer import Observer


@cache
def observer_for(recipe: Recipe) -> "Observer":
    import cv2

    from facestream.vision.observer import Observer

    cv2.setNumThreads(1)
    return Observer(recipe)


def with_observer(recipe: Recipe, job: Job) -> Outcome[Observation]:
    return job(observer_for(recipe).observe)


def try_models(recipe: Recipe) -> Floats:
    return observer_for(recipe).try_models()


def with_observer_of_shots(recipe: Recipe, job: Job) -> Outcome[Observation]:
    return job(observer_for(recipe).observe_shots)


@contextmanager
def named(photo: Photo) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise UnreadableError(f"{photo}: {error}", error.code) from None


def main_face_of(recipe: Recipe, photo: Photo) -> tuple[Face, int]:
    with named(photo):
        return observer_for(recipe).main_face(read_photo(photo))


def only_face_of(recipe: Recipe, photo: Photo) -> Face:
    from facestream.vision.portraits import only_face

    return only_face(observer_for(recipe), read_photo(photo))


def document_portrait_of(recipe: Recipe, photo: Photo) -> Face:
    from facestream.vision.portraits import document_portrait

    return document_portrait(observer_for(recipe), read_photo(photo))


def serve() -> None:
    # Anything that a library prints must not land among the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError), replies:
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                reply = function(*arguments)
            except FacestreamError as error:
                reply = error
            del arguments
            pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
