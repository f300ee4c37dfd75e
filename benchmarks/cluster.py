"""The topology beside `facestream run` on the same scene; the cost of each stage on a busy 1080p hall; and the delay.

    python benchmarks/cluster.py SHARED MODELS [ratio] [sizing] [delay]

With no part named, it runs them all. It starts itself again inside tools/sandbox.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import psutil
import redis
from whole_job import busy_scene, count, link_one_day

from facestream import Site
from facestream.inference import serving
from facestream.settings import Settings, load_settings
from facestream.sources.jpeg import to_jpeg
from facestream.sources.kafka.messages import FrameMessage
from facestream.sources.kafka.sender import FrameSender
from facestream.sources.kafka.topics import Topics
from facestream.sources.video import open_video
from facestream.storm import submit as storm
from facestream.times import Spans, wall_clock

RATE = 5
LIVE_CAMERAS = 10
LIVE_SECONDS = 60
WARM_UP_SECONDS = 10
# The reference hall at its peak.
PEAK = {"frame": 40 * RATE, "sighting": 139}
STAGES = {
    "spout": ["FrameSpout"],
    "detect": ["DetectBolt"],
    "Storm workers": ["daemon.worker.Worker"],
    "Kafka": ["kafka.Kafka"],
    "embed": ["EmbedBolt"],
    "hash and search": ["HashBolt", "SearchBolt"],
    "writer": ["WriterBolt"],
    "events": ["EventsBolt"],
    "HBase and Thrift": ["HMaster", "ThriftServer"],
    "HDFS": ["NameNode", "DataNode"],
}
BY_THE_FRAME = ("spout", "detect", "Storm workers", "Kafka")


class Drained(NamedTuple):
    frames: int
    sightings: int
    frames_a_second: float
    milliseconds_a_frame: dict[str, float]
    """Of processor time, by stage."""


def cpu_seconds() -> Counter[str]:
    used: Counter[str] = Counter()
    for process in psutil.process_iter(["cmdline", "cpu_times"]):
        command = " ".join(process.info["cmdline"] or [])
        if serving.__name__ in command:
            command = " ".join(process.parent().cmdline())
        for stage, names in STAGES.items():
            if any(name in command for name in names):
                used[stage] += sum(process.info["cpu_times"][:2])
    return used


@contextmanager
def topology(settings: Settings) -> Iterator[None]:
    storm.submit(settings, force=False, replay=False)
    try:
        yield
    finally:
        storm.stop(settings)


def drain_backlog(name: str, videos: Path) -> Drained:
    """Count frames that are already in Kafka, timed from the first that is stored."""
    settings = load_settings(site=name)
    topics = Topics(settings.require_cluster().kafka, name)
    with Site(site=name) as site:
        site.feed(videos)
        frames = topics.backlog()
        with closing(topics.finished_offsets()) as offsets, topology(settings):
            while not (before := sum(next(offsets).values())):
                time.sleep(0.2)
            began = time.perf_counter()
            used_before = cpu_seconds()
            while sum(next(offsets).values()) < frames:
                time.sleep(0.2)
            seconds = time.perf_counter() - began
            used = cpu_seconds() - used_before
        sightings = sum(1 for _ in site.export())
    timed = frames - before
    return Drained(frames, sightings, timed / seconds, {stage: 1000 * used[stage] / timed for stage in STAGES})


def live_delays(footage: list[list[bytes]]) -> list[tuple[float, float]]:
    """Play recordings as live cameras. Returns the seconds from each sighting's first and last frame to its event."""
    settings, delays, over = load_settings(site="live"), {}, threading.Event()

    def listen() -> None:
        client, last = redis.Redis.from_url(settings.require_cluster().redis.url), "0"
        while not over.is_set():
            for _, messages in client.xread({"facestream:live:events": last}, block=500):
                for last, body in messages:  # noqa: B007 (the next read starts from it)
                    event = json.loads(body[b"event"])
                    start, end = (datetime.fromisoformat(event[name]).timestamp() for name in ("start", "end"))
                    delays.setdefault(event["sighting"], (start, time.time() - start, time.time() - end))

    with topology(settings), closing(FrameSender(Topics(settings.require_cluster().kafka, "live"))) as sender:
        time.sleep(30)
        threading.Thread(target=listen).start()
        began = time.time()
        for n in range(LIVE_SECONDS * RATE):
            time.sleep(max(began + (n + 0.5) / RATE - time.time(), 0))
            for camera, jpegs in enumerate(footage):
                sender.send(FrameMessage(f"camera-{camera}", wall_clock(), jpegs[n % len(jpegs)]))
        time.sleep(15)
        over.set()
    return [(first, last) for start, first, last in delays.values() if start > began + WARM_UP_SECONDS]


def ratio(shared: Path, run_seconds: float) -> None:
    drained = drain_backlog("backlog", shared / "data/scene/video")
    alone = drained.frames / run_seconds
    print(f"{drained.frames} frames, {drained.sightings} sightings. Processor ms a frame:")
    for stage, milliseconds in drained.milliseconds_a_frame.items():
        print(f"  {stage:<18}{milliseconds:6.1f}")
    full = drained.frames_a_second
    print(f"run: {alone:.1f} frames a second. Topology: {full:.1f}, {full / alone:.2f} of it.")


def sizing(shared: Path, _: float) -> None:
    with TemporaryDirectory() as videos:
        link_one_day(busy_scene(shared), Path(videos))
        drained = drain_backlog("busy", Path(videos))
        size = np.mean([len(jpeg) for jpeg in jpegs_of(min(Path(videos).glob("*/*.mp4")))])
    print(f"The busy hall: {drained.frames} frames of {size / 1000:.0f} kB, {drained.sightings} sightings.")
    cores = 0
    for stage, milliseconds in drained.milliseconds_a_frame.items():
        unit = "frame" if stage in BY_THE_FRAME else "sighting"
        each = milliseconds if unit == "frame" else milliseconds * drained.frames / drained.sightings
        cores += each * PEAK[unit] / 1000
        print(f"  {stage:<18}{each:6.1f} ms a {unit:<10}{each * PEAK[unit] / 1000:5.1f} cores at the peak")
    print(f"  {cores:.1f} cores in all")


def jpegs_of(path: Path) -> list[bytes]:
    with open_video(path) as video:
        frames = islice(video.frames(0, RATE, 40, Spans(), None), LIVE_SECONDS * RATE)
        return [to_jpeg(frame.image) for frame in frames]


def delay(shared: Path, _: float) -> None:
    footage = [jpegs_of(path) for path in sorted((shared / "data/scene/video").glob("*/*.mp4"))]
    delays = live_delays([footage[n % len(footage)] for n in range(LIVE_CAMERAS)])
    print(f"{LIVE_CAMERAS} live cameras, {LIVE_CAMERAS * RATE} frames a second, {len(delays)} sightings. Seconds:")
    for name, (median, p95) in zip(("first", "last"), np.percentile(delays, [50, 95], axis=0).T, strict=True):
        print(f"  from a sighting's {name} frame to its event: median {median:.1f}, p95 {p95:.1f}")


def main(shared: str, models: str, *wanted: str) -> None:
    if run_seconds := os.environ.get("RUN_SECONDS"):
        sys.stdout.reconfigure(line_buffering=True)
        parts = {part.__name__: part for part in (ratio, sizing, delay)}
        for name in wanted or parts:
            parts[name](Path(shared), float(run_seconds))
        return
    # Before the servers are there to disturb it.
    seconds = count(Path(shared) / "data/scene/video", Path(models)).seconds
    command = [Path(__file__).parents[1] / "tools/sandbox", "--", sys.executable, __file__, shared, models, *wanted]
    environment = os.environ | {"FACESTREAM_MODELS": str(Path(models).absolute()), "RUN_SECONDS": str(seconds)}
    sys.exit(subprocess.run(command, env=environment).returncode)


if __name__ == "__main__":
    main(*sys.argv[1:])
