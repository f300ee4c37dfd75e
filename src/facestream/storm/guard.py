"""Running a bolt apart from Storm, so that nothing it does can hold up the count.

Storm ends a whole worker, writer and all, when one bolt's process exits, hangs or sends a wrong message, and a slow
bolt fills the queues before it. So Storm talks to this guard instead. The guard acks each tuple at once, which is safe
beyond the writer, where nothing is replayed. It queues them for the real bolt, and starts that again when it ends.
"""

import os
import queue
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pystorm.exceptions import StormWentAwayError

from facestream.storm.protocol import HEARTBEAT, SUBPROCESS_TIMEOUT, Pipes, RefusedTupleError, check_emit, is_heartbeat

_MOST_QUEUED = 10_000
_RESTART_SECONDS = 2
_COMPLAINT_SECONDS = 10
_POLL_SECONDS = 0.5


class Guard:
    """Stands between Storm and the bolt that `command` starts."""

    def __init__(self, storm: Pipes, command: Sequence[str]) -> None:
        self._storm = storm
        self._command = command
        self._handshake = storm.read_message()
        self._tuples = queue.Queue[Any](_MOST_QUEUED)
        self._answered = threading.Event()
        self._process: subprocess.Popen[bytes] | None = None
        self._bolt: Pipes | None = None
        self._dropped = 0
        self._complained = float("-inf")

    def run(self) -> None:
        """Answer Storm until it goes away."""
        Path(self._handshake["pidDir"], str(os.getpid())).touch()
        self._storm.send_message({"pid": os.getpid()})
        threading.Thread(target=self._keep_running, daemon=True).start()
        with suppress(StormWentAwayError):
            while True:
                self._take(self._storm.read_message())
        if self._process:
            self._process.kill()

    def _take(self, message: Any) -> None:
        if isinstance(message, list):
            # The tasks to which an emit went. The bolt is waiting to read them, unless it has died.
            with suppress(StormWentAwayError):
                assert self._bolt
                self._bolt.send_message(message)
        elif is_heartbeat(message):
            self._storm.send_message({"command": "sync"})
            if self._dropped and time.monotonic() - self._complained > _COMPLAINT_SECONDS:
                self._warn(f"the bolt is {_MOST_QUEUED:,} tuples behind, and has missed {self._dropped:,} more")
                self._dropped = 0
                self._complained = time.monotonic()
        else:
            self._storm.send_message({"command": "ack", "id": message["id"]})
            try:
                self._tuples.put_nowait(message)
            except queue.Full:
                self._dropped += 1

    def _keep_running(self) -> None:
        with suppress(StormWentAwayError):
            while True:
                status = self._run_once()
                self._warn(f"the bolt has ended with exit status {status}; starting it again")
                time.sleep(_RESTART_SECONDS)

    def _run_once(self) -> int:
        process = self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout
        bolt = self._bolt = Pipes(process.stdout, process.stdin)
        relay = threading.Thread(target=self._relay, args=(bolt,), daemon=True)
        relay.start()
        with suppress(StormWentAwayError):
            # One at a time, so that a crash loses only the tuple that caused it.
            is_well = self._hand_over(bolt, self._handshake, relay)
            while is_well and relay.is_alive():
                with suppress(queue.Empty):
                    is_well = self._hand_over(bolt, self._tuples.get(timeout=_POLL_SECONDS), relay)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        process.kill()
        with suppress(OSError):
            process.stdin.close()
        # The supervisor kills every process that is named here, and its number may by then be another's.
        Path(self._handshake["pidDir"], str(process.pid)).unlink(missing_ok=True)
        return process.wait()

    def _hand_over(self, bolt: Pipes, message: Any, relay: threading.Thread) -> bool:
        """Give the bolt a message, and wait until it is ready for the next. Returns False if it has hung."""
        self._answered.clear()
        bolt.send_message(message)
        bolt.send_message(HEARTBEAT)
        seconds = self._handshake["conf"][SUBPROCESS_TIMEOUT]
        deadline = time.monotonic() + seconds
        while not self._answered.wait(_POLL_SECONDS) and relay.is_alive():
            if time.monotonic() > deadline:
                self._warn(f"the bolt has not answered for {seconds} s")
                return False
        return relay.is_alive()

    def _relay(self, bolt: Pipes) -> None:
        """Pass on to Storm those of the bolt's messages that can do it no harm, until the bolt ends."""
        with suppress(StormWentAwayError, ValueError), bolt.input_stream:
            command = None
            while True:
                message = bolt.read_message()
                follows_error = command == "error"
                command = message.get("command")
                if command == "emit":
                    self._emit(message)
                elif command in ("log", "error"):
                    self._storm.send_message(message)
                elif command == "sync" and follows_error:
                    # pystorm sends one of its own as it dies of an exception, so ask again.
                    bolt.send_message(HEARTBEAT)
                elif command == "sync":
                    self._answered.set()

    def _emit(self, message: dict[str, Any]) -> None:
        try:
            check_emit(message, self._handshake["context"])
        except RefusedTupleError as error:
            self._warn(str(error))
        else:
            # What it came from is acked already.
            self._storm.send_message(message | {"anchors": []})

    def _warn(self, text: str) -> None:
        self._storm.send_message({"command": "error", "msg": text})
