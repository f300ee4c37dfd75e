"""Sharing a run of pictures among worker processes, and giving their faces in order."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from itertools import islice
from typing import NamedTuple, TypeAlias

from facestream.errors import FacestreamError, UnreadableError
from facestream.inference.pool import WorkerPool
from facestream.inference.worker import all_faces_of
from facestream.records import Face, Image
from facestream.sources.photos import Photo
from facestream.vision.models import Recipe

Input: TypeAlias = Photo | Image | FacestreamError
"""A picture, or what was wrong with it before it could be sent."""

# Small pictures go to a worker several at a time, which is a fifth quicker. Large ones would leave the others idle.
_SECONDS_A_BATCH = 0.1
_LARGEST_BATCH = 8
_BATCHES_A_WORKER = 2


class _Batch(NamedTuple):
    inputs: Sequence[Input]
    answer: Future[tuple[list[list[Face]], float]] | None
    """For those of the inputs that are pictures, if any is."""


class BatchRun:
    """One pass over pictures. It reads only a few batches ahead, which bounds its memory."""

    def __init__(self, pool: WorkerPool, recipe: Recipe) -> None:
        self._pool = pool
        self._recipe = recipe
        self._size = 1

    def faces_of(self, inputs: Iterable[Input]) -> Iterator[list[Face] | FacestreamError]:
        """Yield each picture's faces, or why it cannot be read."""
        waiting = iter(inputs)
        begun = deque[_Batch]()
        while some := list(islice(waiting, self._size)):
            begun.append(self._begin(some))
            if len(begun) >= _BATCHES_A_WORKER * self._pool.size:
                yield from self._finish(begun.popleft())
        for batch in begun:
            yield from self._finish(batch)

    def _begin(self, inputs: Sequence[Input]) -> _Batch:
        pictures = [own for own in inputs if not isinstance(own, FacestreamError)]
        return _Batch(inputs, self._pool.submit(all_faces_of, self._recipe, pictures) if pictures else None)

    def _finish(self, batch: _Batch) -> list[list[Face] | FacestreamError]:
        try:
            found, seconds = batch.answer.result() if batch.answer else ([], 0)
        except UnreadableError as error:
            if len(batch.inputs) == 1:
                return [error]
            # One at a time, to find which is at fault.
            singles = [self._begin([own]) for own in batch.inputs]
            return [result for single in singles for result in self._finish(single)]
        if found:
            self._size = min(max(int(_SECONDS_A_BATCH * len(found) / seconds), 1), _LARGEST_BATCH)
        faces = iter(found)
        return [own if isinstance(own, FacestreamError) else next(faces) for own in batch.inputs]
