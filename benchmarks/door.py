"""From a face's first frame to the lock, at a camera's door: alone, and with a long list and a count beside it.

python benchmarks/door.py SHARED MODELS

Five people are enrolled from one frame each, and their other real clips are played by an MJPEG camera on loopback.
The other listings are synthetic. The count is of the scene's files, so it keeps every processor busy.
"""

import csv
import json
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from furnishing import fill_list

from facestream import Site
from facestream.watchlists.listings import ListKind

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from door_hardware import http_lock
from door_site import Stage, pictures_of, save_portrait, with_liveness

LISTINGS = 100_000
ROUNDS = 2
COPIES_OF_THE_SCENE = 40
# Pictures of one approach, at 20 a second. A clip is played forwards and backwards to fill them.
APPROACH = 70


def enrol(site, shared, folder):
    """Returns the clips that nobody was enrolled from."""
    enrolled = set()
    others = []
    with (shared / "data/clips-truth.csv").open() as truth:
        for row in csv.DictReader(truth):
            clip = shared / "data/clips" / row["clip"]
            if row["person"] in enrolled:
                others.append(clip)
            else:
                assert site.watchlists.add("staff", row["person"], save_portrait(clip, folder / "a.png")).enrolled
                enrolled.add(row["person"])
    return others


def recordings(shared, folder):
    """Copies of the scene on other cameras. A few bytes more make each another file."""
    for copy in range(COPIES_OF_THE_SCENE):
        for video in (shared / "data/scene/video").glob("*/*"):
            path = folder / f"{video.parent.name}-{copy}" / video.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(video.read_bytes() + b"\0\0\0\x0cfree" + copy.to_bytes(4))
    return folder


def settings_file(folder, models, stage, lock, liveness):
    http = "\n".join(f"{name} = {json.dumps(value)}" for name, value in lock.settings.items())
    (folder / "site.toml").write_text(
        f'data = "data"\nmodels = "{models}"\n[[cameras]]\nname = "side"\naddress = "{stage.address()}"\n'
        f'[[doors]]\nname = "side"\ncamera = "side"\nallow = {{ lists = "staff" }}\n'
        f"liveness = {json.dumps(liveness)}\n[doors.http]\n{http}\n"
    )
    return folder / "site.toml"


def start(*arguments):
    command = [sys.executable, "-m", "facestream", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def approach(stage, lock, clip):
    """Seconds from the first frame to the opening, or None."""
    pictures = pictures_of(clip)
    before = len(lock.openings)
    began = stage.play(([*pictures, *pictures[::-1]] * 2)[:APPROACH])
    assert len(lock.openings) - before <= 1
    return lock.openings[-1].at - began if len(lock.openings) > before else None


def measure(shared, models, *, is_loaded, liveness=True):
    with TemporaryDirectory() as scratch, Stage() as stage, http_lock() as lock:
        folder = Path(scratch)
        config = settings_file(folder, with_liveness(models, shared, folder / "models"), stage, lock, liveness)
        with Site(config=config) as site:
            fill_list(site, "staff", LISTINGS if is_loaded else 0, ListKind.ACCESS)
            clips = enrol(site, shared, folder)
        processes = [start("serve", "--port", 0, "--config", config)]
        if is_loaded:
            processes.append(start("run", recordings(shared, folder / "hall"), "--config", config))
        try:
            time.sleep(30)
            seconds = [approach(stage, lock, clip) for clip in clips * ROUNDS]
            assert all(process.poll() is None for process in processes), "the count ended too soon"
        finally:
            for process in processes:
                process.send_signal(signal.SIGTERM)
                process.wait()
        with Site(config=config) as site:
            causes = Counter(str(own.cause) for own in site.doors.attempts(limit=1000) if own.cause)
    opened = [own for own in seconds if own is not None]
    median, p95 = np.percentile(opened, [50, 95])
    print(
        f"{f'{LISTINGS:,} listings, beside a count' if is_loaded else '5 listings, alone'}"
        f"{'' if liveness else ', without liveness'}: {len(opened)} of "
        f"{len(seconds)} approaches opened, after {median:.2f} s at the median and {p95:.2f} s at p95. "
        f"Attempts that did not open: {dict(causes)}. All: {' '.join(f'{own:.2f}' for own in sorted(opened))}"
    )
    return median


if __name__ == "__main__":
    given = [Path(path).absolute() for path in sys.argv[1:3]]
    alone = measure(*given, is_loaded=False)
    loaded = measure(*given, is_loaded=True)
    print(f"The median is {loaded / alone:.2f} times as long under that load.")
    # The floor: all but the wait for the face to move.
    measure(*given, is_loaded=True, liveness=False)
