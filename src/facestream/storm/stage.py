"""The simplest bolt to write: a function from one record to the next."""

from types import NoneType
from typing import Any, ClassVar, Generic, TypeVar, get_args, get_origin

from facestream.storm.base import Bolt
from facestream.storm.protocol import RefusedTupleError
from facestream.storm.record import Record
from facestream.storm.streams import SliceRecord

In = TypeVar("In", bound=Record)
Out = TypeVar("Out", bound=Record | None)


class Stage(Bolt, Generic[In, Out]):
    """A bolt that takes one record and gives one. Subclass `Stage[In, Out]`, and override `handle`.

    A `Stage[Paths, Paths]` stands between two stages, a `Stage[Frames, Paths]` can replace `detect`, and a
    `Stage[Event, None]` emits nothing. A `Stage[Event, Event | None]` is a filter. Its `outputs` follow from the types.
    """

    takes: ClassVar[type[Record] | None] = None
    gives: ClassVar[type[Record] | None] = None
    _may_give_none: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for base in vars(cls).get("__orig_bases__", ()):
            takes, gives, *_ = (*get_args(base), None, None)
            if isinstance(takes, type) and issubclass(get_origin(base), Stage):
                cls.takes = takes
                choices = get_args(gives) or (gives,)
                cls.gives = next((choice for choice in choices if choice not in (None, NoneType)), None)
                cls._may_give_none = NoneType in choices
                if "outputs" not in vars(cls):
                    cls.outputs = [cls.gives.stream()] if cls.gives else None

    def handle(self, record: In) -> Out:
        """Give the record to emit. The same slice can come again, so what else this does must be safe to repeat.

        Every slice must reach the writer: to drop its faces, give it with none.
        """
        raise NotImplementedError(f"{type(self).__name__} must override handle")

    def process(self, tup: Any) -> None:
        record: Any = self.takes and self.takes.of(tup)
        result = self.handle(record)
        if self.gives and not (result is None and self._may_give_none):
            self._check(record, result)
            assert result is not None
            self.emit(result)

    def _check(self, record: Record, result: object) -> None:
        """Refuse what would have the slice acked, and its frames forgotten, though it was never counted."""
        assert self.gives
        name = type(self).__name__
        if not isinstance(result, self.gives):
            raise RefusedTupleError(f"{name}.handle must return {self.gives.__name__}, not {type(result).__name__}")
        if isinstance(record, SliceRecord) and isinstance(result, SliceRecord) and _place(record) != _place(result):
            raise RefusedTupleError(f"{name}.handle must keep the key, and the slice's source and times")


def _place(record: SliceRecord) -> tuple[object, ...]:
    return record.key, record.slice.source, record.slice.start, record.slice.end, record.slice.previous
