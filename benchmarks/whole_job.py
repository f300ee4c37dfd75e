"""`facestream run` beside the plain OpenCV loop and beside decoding alone; its memory on ten times the footage.

python benchmarks/whole_job.py SHARED MODELS
"""

import runpy
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from measuring import Cost, measure

# NumPy's idle threads spin and take a core from OpenCV. The yardstick should not pay for that.
BASELINE_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
DECODE = """
import multiprocessing, sys, av
def decode(path):
    with av.open(path) as video:
        video.streams.video[0].codec_context.thread_count = 1
        for _ in video.decode(video=0):
            pass
multiprocessing.get_context("fork").Pool().map(decode, sys.argv[1:], 1)
"""
NAME = "%Y%m%dT%H%M%SZ"


def count(videos: Path, models: Path) -> Cost:
    with TemporaryDirectory() as data:
        return measure([sys.executable, "-m", "facestream", "run", videos, "--data", data, "--models", models])


def decode(videos: Path) -> Cost:
    return measure([sys.executable, "-c", DECODE, *sorted(videos.glob("*/*.mp4"))])


def film_empty_corridor(shared: Path, target: Path) -> None:
    """The scene's hall and grain with nobody in it, as long as the scene."""
    scene, path = runpy.run_path(str(shared / "tools/scene.py")), target / "first/20250303T120000Z.mp4"
    scene["draw"].__globals__["draw"] = lambda *_: None
    photo = str(next((shared / "data/faces").glob("*/*")))
    scene["film"](path, [scene["Passage"]("", photo, "", 0, 0, 0, 68)], 0, 1)


def repeat_footage(videos: Path, target: Path, times: int) -> None:
    """The same recordings again an hour apart, each with its own title so that none is a copy."""
    for path in videos.glob("*/*.mp4"):
        (target / path.parent.name).mkdir(exist_ok=True)
        for hour in range(times):
            start = datetime.strptime(path.stem, NAME).replace(tzinfo=UTC) + timedelta(hours=hour)
            with av.open(path) as source, av.open(target / path.parent.name / f"{start:{NAME}}.mp4", "w") as copy:
                copy.metadata["title"] = str(hour)
                stream = copy.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if packet.size:
                        packet.stream = stream
                        copy.mux(packet)


def show(name: str, cost: Cost) -> None:
    print(f"{name:<32}{cost.seconds:8.1f} s{cost.peak_megabytes:8.0f} MB", flush=True)


def main(shared: Path, models: Path) -> None:
    videos = shared / "data/scene/video"
    show("facestream", before := count(videos, models))
    show(
        "OpenCV loop",
        baseline := measure([sys.executable, shared / "tools/baseline.py", videos, models], BASELINE_ENVIRONMENT),
    )
    show("facestream again", after := count(videos, models))
    print(f"facestream is {2 * baseline.seconds / (before.seconds + after.seconds):.1f} times as fast")
    show("decoding alone", decode(videos))
    with TemporaryDirectory() as short, TemporaryDirectory() as empty:
        film_empty_corridor(shared, Path(short))
        repeat_footage(Path(short), Path(empty), 10)
        show("an empty corridor", count(Path(empty), models))
        show("decoding that alone", decode(Path(empty)))
    with TemporaryDirectory() as longer:
        repeat_footage(videos, Path(longer), 10)
        show("facestream, 10 times the footage", count(Path(longer), models))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
