"""How long one site's frames take to be stored, alone and while another site is flooded. Both run on Storm.

tools/sandbox -- .venv/bin/python benchmarks/two_sites.py MODELS
"""

import statistics
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

import numpy as np

from facestream import Producer
from facestream.demo.faces import load_faces
from facestream.provisioning import remove_site
from facestream.settings import Settings, load_settings
from facestream.sources.jpeg import to_jpeg
from facestream.sources.kafka.topics import Topics
from facestream.storm.submit import submit

FLOOD_FRAMES = 30_000
FLOOD_CAMERAS = 8
WALKS = 15
FRAMES_A_WALK = 10
START = datetime(2025, 3, 3, tzinfo=UTC)
ONE_OF_EACH = {"storm": {"workers": 1, "detect": 1, "embed": 1, "shards": 1}}
_walks = count()


def walk(photo: np.ndarray) -> list[bytes]:
    """Two seconds of a face that crosses a picture of 640 by 360."""
    jpegs = []
    for step in range(FRAMES_A_WALK):
        picture = np.full((360, 640, 3), 120, np.uint8)
        height, width = photo.shape[:2]
        left = 100 + 20 * step
        picture[100 : 100 + height, left : left + width] = photo.reshape(height, width, -1)
        jpegs.append(to_jpeg(picture))
    return jpegs


def send_walk(producer: Producer, camera: str, jpegs: list[bytes]) -> None:
    start = START + timedelta(minutes=next(_walks))
    for step, jpeg in enumerate(jpegs):
        producer.send(camera, start + timedelta(seconds=step / 5), jpeg)


def topics_of(settings: Settings) -> Topics:
    return Topics(settings.require_cluster().kafka, settings.site)


def delays(settings: Settings, jpegs: list[bytes], walks: int) -> list[float]:
    """Seconds from sending each walk until Kafka's offsets show it stored."""
    offsets = topics_of(settings).finished_offsets()
    seconds = []
    with Producer(site=settings.site) as producer:
        for _ in range(walks):
            goal = sum(next(offsets).values()) + len(jpegs)
            began = time.monotonic()
            send_walk(producer, "gate", jpegs)
            producer.flush()
            while sum(next(offsets).values()) < goal:
                time.sleep(0.05)
            seconds.append(time.monotonic() - began)
    return seconds


def show(label: str, seconds: list[float]) -> None:
    print(f"{label}: median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s", flush=True)


def main(models: Path) -> None:
    jpegs = walk(load_faces(models.parent)["s5"][0])
    quiet, flooded = (load_settings(site=name, models=models, cluster=ONE_OF_EACH) for name in ("quiet", "flooded"))
    for settings in (quiet, flooded):
        submit(settings, force=False, replay=False)
    for settings in (quiet, flooded):
        delays(settings, jpegs, 2)
    show("beside an idle site", delays(quiet, jpegs, WALKS))
    with Producer(site=flooded.site) as producer:
        for number in range(FLOOD_FRAMES // FRAMES_A_WALK):
            send_walk(producer, f"camera {number % FLOOD_CAMERAS}", jpegs)
    waiting = topics_of(flooded).backlog()
    show("beside a flooded site", delays(quiet, jpegs, WALKS))
    print(f"the flooded site's backlog meanwhile: from {waiting:,} to {topics_of(flooded).backlog():,} frames")
    for settings in (quiet, flooded):
        remove_site(settings, settings.site, lambda plan: None)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
