"""Files and folders whose reading hangs or crawls, as on a mount whose server has gone."""

import fcntl
import signal
import sys
from contextlib import contextmanager
from importlib.util import find_spec

from patching import in_new_processes

# A reader whose calls under a folder named "mount" wait for as long as the file "stalled" lies beside that folder.
# The file holds the offset of the one block that waits; at 0, every call does.
# Under a folder "slow", each block crawls.
_READER = """
import io, os, pathlib, runpy, sys, time

def wait(path, offset=0):
    top, is_under, _ = os.fspath(path).partition("/mount")
    while is_under and os.access(flag := top + "/stalled", os.F_OK):
        if not 0 <= offset - int(open(flag).read() or 0) < 1 << 18:
            return
        time.sleep(0.02)

def stalling(call):
    return lambda path, *rest, **more: wait(path) or call(path, *rest, **more)

def pread(file, size, offset, call=os.pread):
    wait(os.readlink(f"/proc/self/fd/{file}"), offset)
    return call(file, size, offset)

class Crawling(io.FileIO):
    def read(self, size):
        if "/slow/" not in str(self.name):
            return super().read(size)
        time.sleep(0.05)
        return super().read(os.path.getsize(self.name) // 60)

os.stat, os.scandir, os.statvfs = map(stalling, (os.stat, os.scandir, os.statvfs))
os.pread, io.FileIO = pread, Crawling
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def with_patience(monkeypatch, folder, seconds):
    """Here and in the workers, readers get that patience, and the folders described above."""
    command = [sys.executable, "-I", "-S", "-c", _READER, find_spec("facestream.sources.reading.reader_process").origin]
    monkeypatch.setattr("facestream.sources.reading.readers.PATIENCE_SECONDS", seconds)
    monkeypatch.setattr("facestream.sources.reading.readers._SHARE_FOR_MOUNT", 1)
    monkeypatch.setattr("facestream.sources.reading.readers._COMMAND", command)
    monkeypatch.setattr("facestream.sources.reading.readers._idle", [])
    code = f"import facestream.sources.reading.readers as r; r.PATIENCE_SECONDS = {seconds}; r._COMMAND = {command!r}"
    in_new_processes(monkeypatch, folder / "patch", code)


@contextmanager
def unopenable(path):
    """Under a lease, the kernel has whoever opens the file wait. Yields a function that says if somebody does."""
    with path.open("rb") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        yield lambda: fcntl.fcntl(file, fcntl.F_GETLEASE) != fcntl.F_WRLCK
