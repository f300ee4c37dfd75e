"""How bytes and arrays are written in a field's JSON. Bolts that read the JSON themselves rely on it."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import AfterValidator, GetPydanticSchema, PlainSerializer

from facestream.records import Codes, Floats, decoded, encoded

Value = TypeVar("Value")


def _travelling_as(kind: Any, encode: Callable[[Value], Any], decode: Callable[[Any], Value]) -> GetPydanticSchema:
    """Make the annotation for a type that is written as a value of another `kind`."""
    written = Annotated[kind, AfterValidator(decode), PlainSerializer(encode, return_type=kind)]
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(written))


def _encode_bytes(content: bytes) -> str:
    return b64encode(content).decode()


def _decode_floats(text: str) -> Floats:
    values: Floats = decoded([text])[0]
    return values


def _encode_code(code: Codes) -> str:
    return code.tobytes().hex()


def _decode_code(text: str) -> Codes:
    return np.frombuffer(bytes.fromhex(text), np.uint8)


def _encode_points(points: Floats) -> Any:
    return np.asarray(points, np.float32).tolist()


def _decode_points(points: list[list[float]]) -> Floats:
    return np.array(points, np.float32)


# The streams use base64's standard alphabet, whereas pydantic's `ser_json_bytes` is URL-safe.
Base64 = Annotated[bytes, _travelling_as(str, _encode_bytes, b64decode)]
Base64Floats = Annotated[Floats, _travelling_as(str, encoded, _decode_floats)]
HexCode = Annotated[Codes, _travelling_as(str, _encode_code, _decode_code)]
Points = Annotated[Floats, _travelling_as(list[list[float]], _encode_points, _decode_points)]
