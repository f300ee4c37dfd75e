"""Reading the weights in a PyTorch checkpoint of the old kind, without PyTorch and without running its code.

The file is five pickles (three of heading, the tensors, the order of their storages), and then each storage's numbers.
"""

import io
import math
import pickle
from collections import OrderedDict
from typing import Any, NamedTuple

import numpy as np

from facestream.errors import FacestreamError
from facestream.records import Floats

_HEADINGS = 3
_COUNT_BYTES = 8


class _Tensor(NamedTuple):
    """Where a tensor's numbers lie. The published files keep each one in a single run."""

    storage: str
    offset: int
    shape: tuple[int, ...]


def _tensor(storage: str, offset: int, shape: tuple[int, ...], *_: object) -> _Tensor:
    return _Tensor(storage, offset, shape)


# A pickle can call whatever it can name, so it can name only these.
_ALLOWED = {
    ("collections", "OrderedDict"): OrderedDict,
    ("torch._utils", "_rebuild_tensor_v2"): _tensor,
    ("torch", "FloatStorage"): "<f4",
    ("torch", "LongStorage"): "<i8",
}


class _RestrictedUnpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.number_types: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which weights do not need")
        return _ALLOWED[module, name]

    def persistent_load(self, reference: Any) -> str:
        _, number_type, storage, *_ = reference
        self.number_types[storage] = number_type
        return str(storage)


def read_checkpoint(content: bytes) -> dict[str, Floats]:
    """Give each tensor by its name. Raises `FacestreamError` if the file holds anything else, or is cut short."""
    try:
        return _read(io.BytesIO(content))
    except (pickle.UnpicklingError, EOFError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise FacestreamError(f"not a file of weights that facestream reads: {error}") from None


def _read(file: io.BytesIO) -> dict[str, Floats]:
    for _ in range(_HEADINGS):
        _RestrictedUnpickler(file).load()
    unpickler = _RestrictedUnpickler(file)
    tensors: dict[str, _Tensor] = unpickler.load()

    storages = {}
    for storage in _RestrictedUnpickler(file).load():
        number_type = np.dtype(unpickler.number_types[storage])
        count = int.from_bytes(file.read(_COUNT_BYTES), "little")
        storages[storage] = np.frombuffer(file.read(count * number_type.itemsize), number_type, count)

    return {
        name: storages[storage][offset : offset + math.prod(shape)].reshape(shape).astype(np.float32)
        for name, (storage, offset, shape) in tensors.items()
    }
