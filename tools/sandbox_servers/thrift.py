"""Enough of Thrift's binary protocol to ask Nimbus and HBase whether they are ready."""

import socket
import struct
from typing import Any, BinaryIO

CALL, REPLY = 0x80010001, 0x80010002
STRING, STRUCT, MAP, SET, LIST = 11, 12, 13, 14, 15
SCALARS = {2: "?", 3: "b", 4: "d", 6: "h", 8: "i", 10: "q"}


def call(connection: socket.socket, method: str, *arguments: bytes, framed: bool) -> Any:
    """Return the result, with structs as dicts by field number, or None if the server raised an exception."""
    message = struct.pack(">I", CALL) + _sized(method.encode()) + struct.pack(">i", 1)
    for number, argument in enumerate(arguments, 1):
        message += struct.pack(">bh", STRING, number) + _sized(argument)
    message += b"\0"
    connection.sendall(_sized(message) if framed else message)
    with connection.makefile("rb") as stream:
        if framed:
            _scalar(stream, "i")
        kind, _name, _sequence = _scalar(stream, "I"), _value(stream, STRING), _scalar(stream, "i")
        return _value(stream, STRUCT).get(0) if kind == REPLY else None


def _sized(data: bytes) -> bytes:
    return struct.pack(">i", len(data)) + data


def _scalar(stream: BinaryIO, code: str) -> Any:
    layout = struct.Struct(f">{code}")
    if len(data := stream.read(layout.size)) < layout.size:
        raise ConnectionError("the reply ended early")
    return layout.unpack(data)[0]


def _value(stream: BinaryIO, kind: int) -> Any:
    if kind == STRING:
        return stream.read(_scalar(stream, "i"))
    if kind == STRUCT:
        fields = {}
        while field_kind := _scalar(stream, "b"):
            number = _scalar(stream, "h")
            fields[number] = _value(stream, field_kind)
        return fields
    if kind == MAP:
        key, item = _scalar(stream, "b"), _scalar(stream, "b")
        return [(_value(stream, key), _value(stream, item)) for _ in range(_scalar(stream, "i"))]
    if kind in (SET, LIST):
        item = _scalar(stream, "b")
        return [_value(stream, item) for _ in range(_scalar(stream, "i"))]
    return _scalar(stream, SCALARS[kind])
