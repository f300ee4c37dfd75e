"""Storm's multilang protocol: JSON messages on a pair of pipes, each followed by a line that says `end`."""

import threading
from collections.abc import Mapping
from types import NoneType
from typing import IO, Any

from pydantic_core import from_json, to_json
from pystorm.exceptions import StormWentAwayError

FLAT_TYPES = (str, int, bool, NoneType)
"""What reaches another worker as it was sent."""
HEARTBEAT: dict[str, Any] = {"id": "-1", "comp": None, "stream": "__heartbeat", "task": -1, "tuple": []}
TICK_SECONDS = "topology.tick.tuple.freq.secs"
MESSAGE_TIMEOUT = "topology.message.timeout.secs"
SUBPROCESS_TIMEOUT = "topology.subprocess.timeout.secs"
MOST_PENDING = "topology.max.spout.pending"
BEFORE_THE_WRITER = "facestream.before.the.writer"
"""Our own option: the components through which a slice must pass to be counted."""

_END = b"end\n"


class RefusedTupleError(TypeError):
    """A component's own mistake: Storm would drop what it sent, or end the whole worker over it."""


class Pipes:
    """Takes the place of pystorm's serializer, which is slow with frames, and logs and drops what it cannot send.

    Both methods raise `StormWentAwayError` once the other side has closed its pipe.
    """

    def __init__(self, input_stream: IO[bytes], output_stream: IO[bytes]) -> None:
        self.input_stream = input_stream
        self.output_stream = output_stream
        self._sending = threading.Lock()

    def read_message(self) -> Any:
        """Wait for the next message. Call it from one thread."""
        lines = []
        while (line := self.input_stream.readline()) != _END:
            if not line:
                raise StormWentAwayError
            lines.append(line)
        return from_json(b"".join(lines), cache_strings=False)

    def send_message(self, message: object) -> None:
        """Send a message whole. Any thread may call it."""
        text = to_json(message)
        with self._sending:
            try:
                self.output_stream.writelines([text, b"\n", _END])
                self.output_stream.flush()
            except OSError:
                raise StormWentAwayError from None


def check_emit(message: Mapping[str, Any], context: Mapping[str, Any]) -> None:
    """Raise `RefusedTupleError` for an emit that Storm would lose or die of. `context` is the handshake's."""
    stream = message.get("stream") or "default"
    fields = context["stream->outputfields"].get(stream)
    values = message["tuple"]
    if fields is None:
        raise RefusedTupleError(f"the stream {stream!r} is not among the component's outputs")
    if len(values) != len(fields):
        raise RefusedTupleError(f"the stream {stream!r} has the fields {fields}, and not {len(values)} values")
    if "task" in message:
        raise RefusedTupleError("Storm cannot take a direct emit from Python; use a grouping")
    for name, value in zip(fields, values, strict=True):
        if type(value) not in FLAT_TYPES:
            kind = type(value).__name__
            raise RefusedTupleError(f"a tuple holds only str, int, bool and None, and {name} is {kind}; emit a Record")


def is_heartbeat(message: Mapping[str, Any]) -> bool:
    return bool(message.get("stream") == HEARTBEAT["stream"])
