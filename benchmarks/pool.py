"""`facestream run` through a Triton on this host, beside the same count in process: processor time, and bytes sent.

python benchmarks/pool.py MODELS VIDEOS...

Each of VIDEOS is a folder of MP4s or JPEGs. The ways take turns, three times each, and the medians are given.
"""

import socket
import socketserver
import sys
import threading
from contextlib import suppress
from math import prod
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import av
from measuring import measure
from PIL import Image

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from filming import command_line
from tritons import Triton, export

from facestream.settings import load_settings

TURNS = 3


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to a port, and counts the bytes that go there."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), None)
        self._port = port
        self.sent = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self._port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_copy, args=(server, client, []), daemon=True).start()
            _copy(client, server, self.sent)


def _copy(source, target, sizes):
    with suppress(OSError):
        while content := source.recv(1 << 20):
            sizes.append(len(content))
            target.sendall(content)


def count(videos, models, triton, environment):
    """Give the seconds, and the processor's seconds of the count and the server together."""
    with TemporaryDirectory() as data:
        before = triton.processor_seconds
        cost = measure(command_line("run", videos, "--sequential", "--data", data, "--models", models), environment)
        return cost.seconds, cost.processor_seconds + (triton.processor_seconds - before if environment else 0)


def raw_bytes(videos):
    """Of the frames that a count samples, at three bytes a pixel."""
    total = sum(prod(Image.open(path).size) * 3 for path in videos.rglob("*.jpg"))
    for path in videos.rglob("*.mp4"):
        with av.open(path) as video:
            picture = video.streams.video[0].codec_context
            frames = video.duration / av.time_base * load_settings().frames_per_second
            total += frames * picture.width * picture.height * 3
    return total


def in_messages(address):
    return {"FACESTREAM_POOL__SERVERS": address, "FACESTREAM_POOL__SHARED_MEMORY": "false"}


def compare(videos, models, triton):
    ways = {
        "in process": {},
        "pool": {"FACESTREAM_POOL": triton.address},
        "pool, no shared memory": in_messages(triton.address),
    }
    # This run also has the server compile its networks for these sizes.
    with Relay(triton.port) as relay:
        count(videos, models, triton, in_messages(f"127.0.0.1:{relay.server_address[1]}"))
    sent = sum(relay.sent)
    print(f"{videos}: {sent / 1e6:,.0f} MB sent, {sent / raw_bytes(videos):.3f} of the sampled frames")
    turns = [{name: count(videos, models, triton, way) for name, way in ways.items()} for _ in range(TURNS)]
    for name in ways:
        seconds, used = (median(turn[name][column] for turn in turns) for column in range(2))
        ratio = median(turn[name][1] / turn["in process"][1] for turn in turns)
        print(f"  {name}: {seconds:.1f} s, {used:.1f} s of processor time, {ratio:.2f} times that in process")


def main():
    models, *folders = map(Path, sys.argv[1:])
    with TemporaryDirectory() as scratch, Triton(export(Path(scratch, "repository"), models)) as triton:
        print(f"The server's start took {triton.processor_seconds:.1f} s of processor time, which is left out below.")
        for videos in folders:
            compare(videos, models, triton)


if __name__ == "__main__":
    main()
