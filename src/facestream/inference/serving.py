"""A worker process. It answers pickled requests on standard input, and ends when that closes.

It imports little itself, so that it can still report a library that fails to load.
"""

import os
import pickle
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from functools import partial
from importlib import import_module
from typing import BinaryIO

from facestream.errors import FacestreamError, WorkerDiedError
from facestream.inference.bugs import as_bug
from facestream.sources.reading.readers import while_reading
from facestream.starting import lasting_objects

_replies: BinaryIO | None = None


class Phase(Enum):
    """Sent ahead of a reply, so that the pool knows whether the input is to blame for a crash."""

    LOADING = auto()
    WORKING = auto()


@contextmanager
def loading() -> Iterator[None]:
    """Wrap what a worker does whatever its input, such as loading the models. A crash there blames no input."""
    _send(Phase.LOADING)
    yield
    _send(Phase.WORKING)


def serve(modules: Iterable[str]) -> None:
    """Import these modules, and answer the pool's requests until it closes the socket. This is a worker's main."""
    global _replies
    # Anything that a library prints must not land among the replies.
    _replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # OpenVINO's converter of other formats is not used, and would take most of the time of importing it.
    sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
    with lasting_objects():
        for module in modules:
            # The request that needs it will fail in the same way, and say why.
            with suppress(Exception):
                import_module(module)
    watching_parent = while_reading(partial(end_if_orphaned, os.getppid()))
    with suppress(EOFError, ConnectionError, pickle.UnpicklingError), _replies, watching_parent:
        while True:
            _answer_request()


def end_if_orphaned(parent: int) -> None:
    """Kill this worker and its readers if the parent is gone, rather than wait or work for nobody."""
    if os.getppid() != parent:
        os.killpg(os.getpid(), signal.SIGKILL)


def _answer_request() -> None:
    try:
        function, arguments = pickle.load(sys.stdin.buffer)
    except (EOFError, pickle.UnpicklingError):
        raise
    except Exception as error:
        _send(as_bug(error))
        # The rest of this request cannot be told from the next one.
        raise EOFError from None
    try:
        _send(Phase.WORKING)
        _send(function(*arguments))
    except FacestreamError as error:
        _send(error)
    except MemoryError:
        _send(WorkerDiedError("a worker ran out of memory on it"))
    except Exception as error:
        _send(as_bug(error))


def _send(message: object) -> None:
    if _replies:
        _replies.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        _replies.flush()
