"""Running unattended: soaks through 45 simulated days, a hundred kills of the real command, and the delay of an alert.

python benchmarks/unattended.py SHARED MODELS [soak] [live] [kills] [alerts]
"""

import json
import random
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil
from filling import BOX, features_of

from facestream import Site
from facestream.demo.film import FRAME_RATE, Walk, frames_of, write_video
from facestream.matching.fits import space_of
from facestream.records import Face, Observation, Slice
from facestream.times import DAY, MINUTE, SECOND, to_datetime, wall_clock

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
import cameras
import serving

DAYS, VISITS_A_DAY, REGULARS, SECONDS_A_DAY = 45, 720, 300, 12
KILLS, PASSAGES = 100, 24


def portraits(shared, count):
    """Two photos of each of some people, cut to the head."""
    albums = [own for folder in sorted((shared / "data/faces").iterdir()) if len(own := sorted(folder.iterdir())) > 1]
    return [
        [cv2.resize(cv2.imread(str(path))[35:215, 50:200], (100, 120)) for path in own[:2]] for own in albums[:count]
    ]


def soak(data, shared, models):
    """One process counts and serves. Most faces are synthetic; each day, real frames pass through the workers too."""
    now, draw, people = [wall_clock()], np.random.default_rng(0), portraits(shared, DAYS)
    with Site(data, models=models, clock=lambda: now[0]) as site, serving.Served(site) as served:
        opened, client = site._opened, served.api("officer")
        space, box = space_of(opened.session.store, opened.pinned.fit.space), BOX
        for day in range(1, DAYS + 1):
            is_regular = draw.random(VISITS_A_DAY) < 0.2
            who = np.where(
                is_regular, draw.integers(0, REGULARS, VISITS_A_DAY), draw.integers(1 << 30, 1 << 40, VISITS_A_DAY)
            )
            with opened.client.writer() as writer:
                for number, feature in enumerate(features_of(space, who, draw)):
                    now[0] += DAY // VISITS_A_DAY
                    face = Face(now[0], now[0] + SECOND, box, box, box, 0.5, None, feature, bytes([255]) * 5000)
                    gate = f"gate-{number % 4}"
                    writer.add(
                        Observation(
                            Slice(f"camera:{gate}", gate, now[0] - 8 * MINUTE + 2 * SECOND, now[0] + 2 * SECOND),
                            (face,),
                        )
                    )
                    writer.run_housekeeping()
            frames = enumerate(frames_of([Walk(people[day - 1][0], 1, 0, 3)], 3))
            site.add_frames(
                "door", ((to_datetime(now[0] + n * SECOND // FRAME_RATE, UTC), f[..., ::-1]) for n, f in frames)
            )
            for path in ("/api/live", "/api/people?show=flagged", "/api/totals", "/metrics"):
                client.get(path).raise_for_status()
            if day % 5 == 0:
                print(f"day {day}: {opened.session.store.count_people():,} people, {resources(data)}")


def live(data, shared, models):
    """The same days, with the site's clock sped up, while it follows two cameras. One of them keeps breaking off."""
    began, people, sources = wall_clock(), portraits(shared, 4), data / "sources"
    write_video(sources / "brief.mp4", frames_of([Walk(own[0], lane, 0, 4) for lane, own in enumerate(people)], 4))
    videos = {"steady": min((shared / "data/scene/video").glob("*/*.mp4")), "breaking": sources / "brief.mp4"}

    def clock():
        return began + (wall_clock() - began) * (DAY // SECOND // SECONDS_A_DAY)

    with ExitStack() as stack:
        followed = []
        for name, video in videos.items():
            stack.enter_context(cameras.camera(video, port := cameras.free_port()))
            followed.append({"name": name, "address": f"rtsp://admin:{cameras.PASSWORD}@127.0.0.1:{port}/live"})
        site = stack.enter_context(Site(data / "counts", models=models, clock=clock, cameras=followed))
        client = stack.enter_context(serving.Served(site)).api("officer")
        (counting := threading.Thread(target=site.run)).start()
        stack.callback(counting.join)
        stack.callback(site.stop)
        for day in range(1, DAYS + 1):
            while clock() < began + day * DAY:
                time.sleep(1)
                client.get("/api/live").raise_for_status()
            if day % 5 == 0:
                assert counting.is_alive()
                visits = sum(own["visits"] for own in serving.read(client, "/api/totals")["days"])
                print(f"day {day}, with cameras: {visits} visits, {resources(data / 'counts')}")


def resources(data):
    # Workers and the readers of files, but not the cameras that the benchmark serves.
    children = [own for own in psutil.Process().children(recursive=True) if own.cmdline()[:1] == [sys.executable]]
    assert children
    processes = [psutil.Process(), *children]
    return (
        f"{sum(own.memory_info().rss for own in processes) / 1e6:.0f} MB of memory, "
        f"{sum(own.num_fds() for own in processes)} open files, "
        f"{sum(path.stat().st_size for path in data.rglob('*') if path.is_file()) / 1e6:.1f} MB on disk"
    )


def kills(data, shared, models):
    """Each kill falls within a moment of the run's first commit, so that the hundred are spread over the scene."""

    def command(name, site):
        sources = [shared / "data/scene/video"] if name == "run" else []
        return [sys.executable, "-m", "facestream", name, *sources, "--data", data / site, "--models", models]

    def export(site):
        subprocess.run(command("run", site), check=True, capture_output=True)
        return subprocess.run(command("export", site), check=True, capture_output=True).stdout

    unbroken, draw, done, rounds = export("unbroken"), random.Random(0), 0, 0
    while done < KILLS:
        rounds += 1
        with Site(data / str(rounds)) as site:
            while done < KILLS:
                position = site._opened.session.store.position()
                with subprocess.Popen(command("run", str(rounds)), stderr=subprocess.DEVNULL) as run:
                    if draw.random() < 0.7:
                        while run.poll() is None and site._opened.session.store.position() == position:
                            time.sleep(0.01)
                    time.sleep(draw.uniform(0, 1.2))
                    run.kill()
                if run.returncode != -9:
                    break
                done += 1
        print(
            f"After {done} kills, count {rounds} is {'the same' if export(str(rounds)) == unbroken else 'DIFFERENT'}."
        )


def alerts(data, shared, models):
    """From the first frame of a listed person on an RTSP camera, to the alert at the official Socket.IO client."""
    with Site(data, models=models) as site, ExitStack() as stack:
        walks = []
        for number, (enrolled, filmed) in enumerate(portraits(shared, PASSAGES)):
            cv2.imwrite(str(data / "photo.png"), cv2.copyMakeBorder(enrolled, *[40] * 4, cv2.BORDER_REPLICATE))
            site.watchlists.add("measured", str(number), data / "photo.png")
            walks.append(Walk(filmed, number % 4, 8 + 2.3 * number, 12 + 2.3 * number))
        write_video(data / "live.mp4", frames_of(walks, walks[-1].end + 20))
        stack.enter_context(cameras.camera(data / "live.mp4", port := cameras.free_port()))
        served = stack.enter_context(serving.Served(site))
        client = stack.enter_context(serving.listening(served.url, dict(served.api("viewer").headers)))
        client.next("connect")
        time.sleep(2)
        address = f"rtsp://admin:{cameras.PASSWORD}@127.0.0.1:{port}/live"
        (counting := threading.Thread(target=site.run, args=[address])).start()
        began, heard, first_seen = time.time(), {}, {}
        while time.time() - began < walks[-1].end + 6:
            for event in client.next("events")["events"]:
                if event["type"] == "alert":
                    heard[event["name"]] = event["person"], time.time()
        site.stop()
        counting.join()
        for sighting in site.export():
            first_seen.setdefault(sighting.person, sighting.start.timestamp())
        by_stamp = [at - first_seen[person] for person, at in heard.values() if person in first_seen]
        by_script = [at - began - walks[int(name)].start for name, (_, at) in heard.items()]
        print(
            f"{len(site.watchlists.alerts())} alerts for {len(heard)} of {site.watchlists.all()[0].entries} enrolled."
        )
        for name, delays in (("their first frame's time", by_stamp), ("their entrance in the script", by_script)):
            print(
                f"From {name}:",
                json.dumps(np.percentile(delays, [50, 95, 100]).round(2).tolist()),
                "s (median, p95, most)",
            )


if __name__ == "__main__":
    for part in sys.argv[3:] or ("soak", "live", "kills", "alerts"):
        with TemporaryDirectory() as folder:
            globals()[part](Path(folder), Path(sys.argv[1]).absolute(), sys.argv[2])
