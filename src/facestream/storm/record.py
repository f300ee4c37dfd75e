"""Typed tuples. Storm passes only flat values between workers, so a field with any structure travels as JSON text."""

from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Self, TypeAlias, Union, cast, get_args, get_origin, get_type_hints, is_typeddict

import streamparse
from pydantic import ConfigDict, PydanticSchemaGenerationError, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError

from facestream.storm.protocol import FLAT_TYPES, RefusedTupleError

_Adapters: TypeAlias = dict[str, TypeAdapter[Any] | None]
_ADAPTERS: dict[type, _Adapters] = {}
_LOSSLESS = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")


class RecordStream(streamparse.Stream):  # type: ignore[misc]
    """A stream that knows the type of its records."""

    def __init__(self, record: "type[Record]", name: str) -> None:
        super().__init__(record.field_names(), name)
        self.record = record


class Record:
    """The base of what bolts read and emit. For a stream of your own, subclass it as a frozen dataclass.

    Each field is one of Storm's tuple. A `str`, `int`, `bool` or None travels as it is, so a grouping can go by it.
    Any other type that pydantic knows travels as JSON: floats, bytes, times, lists and dataclasses, but not arrays.
    """

    @classmethod
    def stream(cls, name: str = "default") -> Any:
        """Declare a stream of these records, for a component's `outputs`."""
        return RecordStream(cls, name)

    @classmethod
    def of(cls, tup: Any) -> Self:
        """Read the tuple that `process` was given. Raises `TypeError`, without quoting it, if it is no such record."""
        values = {}
        for name, adapter in _adapters(cls).items():
            if name not in tup.values._fields:
                raise TypeError(f"a tuple from {tup.component} is no {cls.__name__}: it has no field {name!r}")
            value = getattr(tup.values, name)
            try:
                values[name] = adapter.validate_json(value) if adapter else value
            except ValidationError as error:
                fault = error.errors(include_input=False)[0]
                place = ".".join(map(str, (name, *fault["loc"])))
                raise TypeError(f"a tuple from {tup.component} is no {cls.__name__}: {place}: {fault['msg']}") from None
        return cls(**values)

    @classmethod
    def field_names(cls) -> list[str]:
        return list(_adapters(cls))

    def to_values(self) -> list[Any]:
        """Give the tuple's values. Raises `TypeError`, without quoting it, for one of the wrong type."""
        values = []
        for name, adapter in _adapters(type(self)).items():
            value = getattr(self, name)
            try:
                values.append(adapter.dump_json(value, by_alias=True, warnings="error").decode() if adapter else value)
            except PydanticSerializationError:
                raise RefusedTupleError(
                    f"the field {name!r} holds a value that is not of its declared type. "
                    "A list must be a list, and NumPy's numbers need int() or float()"
                ) from None
        return values


def _adapters(record: type[Record]) -> _Adapters:
    """Give what turns each of a record's fields into JSON and back, or None for one that is flat."""
    if record not in _ADAPTERS:
        kinds = get_type_hints(record, include_extras=True)
        if "__dataclass_fields__" not in vars(record):
            raise TypeError(f"{record.__name__} needs the decorator @dataclass(frozen=True)")
        names = [field.name for field in fields(cast(Any, record))]
        _ADAPTERS[record] = {name: _adapter_for(record, name, kinds[name]) for name in names}
    return _ADAPTERS[record]


def _adapter_for(record: type[Record], name: str, kind: Any) -> TypeAdapter[Any] | None:
    if _is_flat(kind):
        return None
    has_own_config = is_dataclass(kind) or is_typeddict(kind) or hasattr(kind, "model_config")
    try:
        return TypeAdapter(kind, config=None if has_own_config else _LOSSLESS)
    except PydanticSchemaGenerationError:
        raise TypeError(f"{record.__name__}.{name} cannot travel as JSON; make an array a list or bytes") from None


def _is_flat(annotation: Any) -> bool:
    is_union = get_origin(annotation) in (Union, UnionType)
    return all(kind in FLAT_TYPES for kind in (get_args(annotation) if is_union else [annotation or NoneType]))
