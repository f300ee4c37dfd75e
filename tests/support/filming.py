"""Small recordings of real faces, and the command line that counts them."""

import fcntl
import hashlib
import inspect
import json
import shutil
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import av
import cv2
from forking import run_command

from facestream.demo.film import Walk, frames_of, write_video

HALL_VISITS = [6, 3, 1]
BUSY_VISITS = 7 * 8
FILMS = Path(__file__).parents[2] / ".cache/films"


def frames(walks, seconds):
    """`walks` are (photo, lane, start, end)."""
    return frames_of([Walk(*walk) for walk in walks], seconds)


def film(path, walks, seconds=None):
    """The same walks give the same file, so it is filmed once for all tests and suites, and then copied."""
    seconds = seconds or max(walk[3] for walk in walks) + 0.5
    kept = FILMS / f"{_digest_of(walks, seconds)}{path.suffix}"
    FILMS.mkdir(parents=True, exist_ok=True)
    with kept.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            unfinished = kept.with_stem(f"{kept.stem}-unfinished")
            write_video(unfinished, frames(walks, seconds))
            unfinished.rename(kept)
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(kept, path)


def _digest_of(walks, seconds):
    """Of all that a film depends on."""
    digest = hashlib.sha256(Path(inspect.getfile(write_video)).read_bytes())
    digest.update(repr((av.__version__, cv2.__version__, seconds)).encode())
    for photo, *course in walks:
        digest.update(repr((photo.shape, course)).encode() + photo.tobytes())
    return digest.hexdigest()[:32]


def visits(site, **choices):
    return [row.visits for row in site.report(**choices).people]


def command_line(*arguments):
    return [sys.executable, "-m", "facestream", *map(str, arguments)]


class Shell:
    def __init__(self, data, models, config=None):
        self.site = ["--data", data, "--models", models, *(["--config", config] if config else [])]

    def __call__(self, *arguments, status=0, typed=""):
        done = run_command([str(argument) for argument in (*arguments, *self.site)], typed)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stderr
        return done

    def start(self, *arguments):
        # A shell's background job ignores Ctrl-C, and its children inherit that.
        heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        command = command_line(*arguments, *self.site)
        return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c)

    def report(self, *arguments):
        return json.loads(self("report", "--format", "json", *arguments).stdout)

    def visits(self, *arguments):
        return [row["visits"] for row in self.report(*arguments)]

    def export(self):
        return [json.loads(line) for line in self("export").stdout.splitlines()]
