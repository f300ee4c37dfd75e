"""Real RTSP cameras on loopback."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "p@ss:/#%21"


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
