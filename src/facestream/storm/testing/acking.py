"""Storm's acker: it follows each tuple that a spout gave an id through all that is anchored to it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

from facestream.storm.protocol import RefusedTupleError
from facestream.storm.testing.task import Task
from facestream.times import Time


@dataclass(eq=False)
class Tree:
    """A spout's tuple, and how many of those that came of it are not yet acked."""

    spout: Task
    life: int
    id: Any
    deadline: Time
    unsettled: int = 0
    has_failed: bool = False


class Acker:
    def __init__(self) -> None:
        self.pending: list[Tree] = []
        self._trees_of: dict[str, set[Tree]] = {}
        self._ids = count(1)

    def begin(self, spout: Task, id_: Any, deadline: Time) -> Tree:
        self.pending.append(Tree(spout, spout.life, id_, deadline))
        return self.pending[-1]

    def new_tuple(self, trees: set[Tree]) -> str:
        """Give the id of a tuple that is part of these trees."""
        id_ = str(next(self._ids))
        self._trees_of[id_] = trees
        for tree in trees:
            tree.unsettled += 1
        return id_

    def trees_of(self, anchors: Iterable[str]) -> set[Tree]:
        """Raises `RefusedTupleError` for an anchor that is settled, over which Storm would end the worker."""
        if any(anchor not in self._trees_of for anchor in anchors):
            raise RefusedTupleError("it emitted from a tuple that it had already acked or failed")
        return {tree for anchor in anchors for tree in self._trees_of[anchor]}

    def is_unsettled(self, id_: str) -> bool:
        return id_ in self._trees_of

    def settle(self, id_: str, *, failed: bool) -> None:
        """Raises `RefusedTupleError` the second time, when Storm would end the worker."""
        if id_ not in self._trees_of:
            raise RefusedTupleError("it acked or failed a tuple twice")
        for tree in self._trees_of.pop(id_):
            tree.unsettled -= 1
            tree.has_failed |= failed

    def take_ended(self, now: Time) -> list[Tree]:
        """Give the trees that are complete, have failed or have timed out, and stop following them."""
        for tree in self.pending:
            tree.has_failed |= bool(tree.unsettled) and now >= tree.deadline
        ended = [tree for tree in self.pending if tree.has_failed or not tree.unsettled]
        self.pending = [tree for tree in self.pending if tree not in ended]
        return ended
