"""Real RTSP cameras on loopback, and ways to follow a camera."""

import socket
import subprocess
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from facestream.sources.cameras.following import live_frames

PASSWORD = "p@ss:/#%21"
HALF_AN_HOUR = 30 * 60


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def camera(video, port, login="basic", pem=None):
    """Each client gets the video from its beginning, in real time."""
    if subprocess.run(["/usr/bin/python3", "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"]).returncode:
        pytest.skip("the RTSP server needs python3-gi, gir1.2-gst-rtsp-server-1.0 and gstreamer1.0-plugins-good")
    command = ["/usr/bin/python3", Path(__file__).with_name("rtsp_server.py"), video, str(port), "admin", PASSWORD]
    command += [login, pem] if pem else [login]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def logins_seen(process):
    """Ends the camera. Gives "right" or "wrong" for each password that it was sent."""
    process.kill()
    return process.stdout.read().split()


def first_outcome(address, *certificate):
    """Either "live", or why the first try failed."""
    stop = threading.Event()
    causes = []

    def lost(cause, _):
        causes.append(str(cause))
        stop.set()

    with closing(live_frames(address, 5, 40, stop, lost, *certificate)) as frames:
        return "live" if next(frames, None) else causes[0]


class HurriedStop:
    """A `stop` whose waits take no time. It is set when they add up to more than half an hour."""

    def __init__(self):
        self.waited = 0

    def wait(self, seconds):
        self.waited += seconds

    def is_set(self):
        return self.waited > HALF_AN_HOUR


def causes_in_half_an_hour(address):
    causes = []
    assert list(live_frames(address, 5, 40, HurriedStop(), lambda cause, _: causes.append(str(cause)))) == []
    return causes
