"""The files with which a kiosk's browser finds faces. None of them ships with facestream."""

import threading
import time
from pathlib import Path

from facestream.doors.kiosks.runtime import RUNTIME
from facestream.errors import FacestreamError, needs_extra
from facestream.vision.models import locate_models
from facestream.vision.pack import Pack

DETECTOR = "detector.onnx"
_RETRY_SECONDS = 10


def load_files(pack: Pack, models: Path | None) -> dict[str, bytes]:
    """Give the runtime's files and the converted detector by name. Raises FacestreamError if one cannot be had."""
    with needs_extra("doors"):
        from facestream.doors.kiosks.detector import browser_detector
    return RUNTIME.load(models) | {DETECTOR: browser_detector(pack.detector, locate_models(pack, models).detector)}


class BrowserFiles:
    """Loads the files when they are first needed, and keeps them in memory. Threads can share it."""

    def __init__(self, models: Path | None) -> None:
        self._models = models
        self._files: dict[str, bytes] = {}
        self._failure: FacestreamError | None = None
        self._failed_at = 0.0
        self._lock = threading.Lock()

    def get(self, pack: Pack) -> dict[str, bytes]:
        """As `load_files`. After a failure it waits before it tries again, since tablets ask every few seconds."""
        with self._lock:
            if self._files:
                return self._files
            if self._failure and time.monotonic() - self._failed_at < _RETRY_SECONDS:
                raise self._failure.with_traceback(None)
            try:
                self._files = load_files(pack, self._models)
            except FacestreamError as error:
                self._failure = error
                self._failed_at = time.monotonic()
                raise
            return self._files
