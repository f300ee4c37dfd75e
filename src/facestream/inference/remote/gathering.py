"""Looking at several slices side by side, so that their calls to the pool go together.

A slice's frames must be searched one after another, and each search is a call that costs more than its few small
pictures. Slices do not depend on each other. So each runs as a coroutine until it needs a model, and then one call
serves them all. An answer does not depend on its batch, so the faces are those that each slice would give alone.
"""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto
from functools import partial
from itertools import islice
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

from greenlet import getcurrent, greenlet

from facestream.records import Floats, Frame, Image, Observation, Slice
from facestream.vision.model_runner import Candidates, ModelRunner

if TYPE_CHECKING:
    from facestream.inference.worker import Observe

Piece = tuple[Slice, list[Frame]]

# Slices side by side keep all their frames in memory. This is six slices of 1080p, at the default rate.
_MOST_PIXELS = 125_000_000


class _Need(IntEnum):
    """In the order in which they are served. Embedding ends a slice, so it waits until the others have caught up."""

    DETECT = auto()
    DETECT_ODD_SIZES = auto()
    EMBED = auto()


class _Question(NamedTuple):
    need: _Need
    pictures: Sequence[Image]
    models: ModelRunner

    def answer(self) -> list[Any]:
        if self.need is _Need.EMBED:
            return self.models.embed(self.pictures)
        return self.models.detect(self.pictures, sizes_recur=self.need is _Need.DETECT)


class _Coroutine(greenlet):  # type: ignore[misc]
    """One slice of a `SideBySide`."""


class GatheringRunner:
    """A `ModelRunner` in front of another. Outside a `SideBySide` it passes each call straight on."""

    def __init__(self, models: ModelRunner) -> None:
        self._models = models

    def detect(self, pictures: Sequence[Image], *, sizes_recur: bool) -> list[Candidates]:
        return _ask(_Question(_Need.DETECT if sizes_recur else _Need.DETECT_ODD_SIZES, pictures, self._models))

    def embed(self, faces: Sequence[Image]) -> list[Floats]:
        return _ask(_Question(_Need.EMBED, faces, self._models))


class SideBySide:
    """An `Observe` that can also take many slices. The one that it is given must run on a `GatheringRunner`."""

    def __init__(self, observe: "Observe") -> None:
        self._observe = observe

    def __call__(self, slice_: Slice, frames: Sequence[Frame], /, *, still: bool = False) -> Observation:
        return self._observe(slice_, frames, still=still)

    def each(self, pieces: Iterable[Piece]) -> list[Observation]:
        """Give each slice's faces, in order. An error in any one ends them all."""
        return [observation for group in _in_groups(pieces) for observation in self._together(group)]

    def _together(self, pieces: Sequence[Piece]) -> list[Observation]:
        coroutines = [_Coroutine(partial(self._observe, *piece)) for piece in pieces]
        # Each one's next question, or its observation once it has ended.
        states = {coroutine: coroutine.switch() for coroutine in coroutines}
        while waiting := {coroutine: states[coroutine] for coroutine in coroutines if not coroutine.dead}:
            first = min(waiting.values(), key=lambda question: question.need)
            served = {coroutine: question for coroutine, question in waiting.items() if question.need is first.need}
            pictures = [picture for question in served.values() for picture in question.pictures]
            answers = iter(first._replace(pictures=pictures).answer())
            for coroutine, question in served.items():
                states[coroutine] = coroutine.switch(list(islice(answers, len(question.pictures))))
        return list(states.values())


def _ask(question: _Question) -> list[Any]:
    caller = getcurrent()
    if question.pictures and isinstance(caller, _Coroutine):
        return list(caller.parent.switch(question))
    return question.answer()


def _in_groups(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    group = []
    pixels = 0
    for slice_, frames in pieces:
        group.append((slice_, frames))
        pixels += sum(prod(frame.pixels.shape[:2]) for frame in frames)
        if pixels >= _MOST_PIXELS:
            yield group
            group = []
            pixels = 0
    yield group
