"""Storm's multilang protocol: JSON messages on a pair of pipes, each followed by a line that says `end`."""

import threading
from typing import IO, Any

from pydantic_core import from_json, to_json
from pystorm.exceptions import StormWentAwayError

_END = b"end\n"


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
