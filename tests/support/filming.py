"""Small recordings of real faces, and the command line that counts them."""

import json
import signal
import subprocess
import sys
from functools import partial

from facestream.demo.film import Walk, frames_of, write_video

HALL_VISITS = [6, 3, 1]
BUSY_VISITS = 7 * 8


def frames(walks, seconds):
    """`walks` are (photo, lane, start, end)."""
    return frames_of([Walk(*walk) for walk in walks], seconds)


def film(path, walks, seconds=None):
    write_video(path, frames(walks, seconds or max(walk[3] for walk in walks) + 0.5))
    return path


def visits(site, **choices):
    return [row.visits for row in site.report(**choices).people]


def command_line(*arguments):
    return [sys.executable, "-m", "facestream", *map(str, arguments)]


class Shell:
    def __init__(self, data, models, config=None):
        self.site = ["--data", data, "--models", models, *(["--config", config] if config else [])]

    def __call__(self, *arguments, status=0, typed=""):
        done = subprocess.run(command_line(*arguments, *self.site), input=typed, capture_output=True, text=True)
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
