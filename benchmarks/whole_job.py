"""`facestream run` beside the plain OpenCV loop and beside decoding alone; its start, and its memory over time.

python benchmarks/whole_job.py SHARED MODELS [start] [scene] [day] [busy] [empty] [long]

With no part named, it runs them all. The busy scene is filmed once, into .cache.
"""

import compileall
import importlib.util
import json
import os
import runpy
import subprocess
import sys
import time
import timeit
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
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
# Every Python that starts runs this first. In a worker, it tells when the detector has first answered.
TELL_OF_FIRST_FRAME = """
import sys
if "inference.serving" in " ".join(sys.orig_argv):
    from facestream.vision import yunet
    read = yunet.read_candidates
    told = []
    def telling(*given):
        if not told:
            told.append(print("first frame", file=sys.stderr, flush=True))
        return read(*given)
    yunet.read_candidates = telling
"""
LIBRARIES = "import sys; sys.modules['openvino_telemetry'] = None; import av, cv2, openvino, pydantic_settings, typer"
IMPORT_LIBRARIES = [sys.executable, "-c", LIBRARIES]
STARTS = 5
NAME = "%Y%m%dT%H%M%SZ"
ONE_DAY = "20250309"
BUSY_SCENE = Path(__file__).parents[1] / ".cache/busy-scene"


def facestream(data: str, models: Path, *arguments: str | Path) -> list[str | Path]:
    return [sys.executable, "-m", "facestream", *arguments, "--data", data, "--models", models]


def count(videos: Path, models: Path) -> Cost:
    with TemporaryDirectory() as data:
        return measure(facestream(data, models, "run", videos))


def decode(videos: Path) -> Cost:
    return measure([sys.executable, "-c", DECODE, *sorted(videos.glob("*/*.mp4"))])


def film_empty_corridor(shared: Path, target: Path) -> None:
    """The scene's hall and grain with nobody in it, as long as the scene."""
    tool = runpy.run_path(str(shared / "tools/scene.py"))
    path = target / "first/20250303T120000Z.mp4"
    tool["draw"].__globals__["draw"] = lambda *_: None
    photo = str(next((shared / "data/faces").glob("*/*")))
    tool["film"](path, [tool["Passage"]("", photo, "", 0, 0, 0, 68)], 0, tool["QUIET"], 1)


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


def link_one_day(videos: Path, target: Path) -> None:
    for path in videos.glob(f"*/{ONE_DAY}*.mp4"):
        (target / path.parent.name).mkdir()
        (target / path.parent.name / path.name).symlink_to(path.absolute())


def show(name: str, cost: Cost) -> None:
    figures = f"{cost.seconds:8.1f} s{cost.processor_seconds:8.1f} s of processor{cost.peak_megabytes:8.0f} MB"
    print(f"{name:<34}{figures}", flush=True)


def beside_the_loop(name: str, videos: Path, shared: Path, models: Path) -> None:
    before = count(videos, models)
    baseline = measure([sys.executable, shared / "tools/baseline.py", videos, models], BASELINE_ENVIRONMENT)
    after = count(videos, models)
    show(name, before)
    show("  OpenCV loop", baseline)
    show("  facestream again", after)
    show("  decoding alone", decode(videos))
    print(f"  facestream is {2 * baseline.seconds / (before.seconds + after.seconds):.1f} times as fast as the loop")


def scene(shared: Path, models: Path) -> None:
    beside_the_loop("the scene", shared / "data/scene/video", shared, models)


def day(shared: Path, models: Path) -> None:
    with TemporaryDirectory() as videos:
        link_one_day(shared / "data/scene/video", Path(videos))
        beside_the_loop("one day of the scene", Path(videos), shared, models)


def busy_scene(shared: Path) -> Path:
    """The folder of its videos."""
    if not (BUSY_SCENE / "truth.json").exists():
        film = [sys.executable, shared / "tools/scene.py", shared / "data/faces", BUSY_SCENE, "--busy"]
        subprocess.run(film, check=True)
    return BUSY_SCENE / "video"


def busy(shared: Path, models: Path) -> None:
    videos = busy_scene(shared)
    with TemporaryDirectory() as data:
        before = decode(videos)
        counted = measure(facestream(data, models, "run", videos))
        after = decode(videos)
        exported = subprocess.check_output(facestream(data, models, "export")).splitlines()
    show("the busy scene", counted)
    show("  decoding alone", before)
    show("  decoding again", after)
    floor = (before.processor_seconds + after.processor_seconds) / 2
    print(f"  facestream takes {counted.processor_seconds / floor:.2f} times the processor time of decoding")
    score = runpy.run_path(str(shared / "tools/score.py"))["score"]
    print(" ", score(json.loads((BUSY_SCENE / "truth.json").read_text()), map(json.loads, exported)))


def start(shared: Path, models: Path) -> None:
    videos = shared / "data/scene/video"
    with TemporaryDirectory() as cache:
        unprepared = seconds_to_first_frame(videos, models, cache)
        usual = median(seconds_to_first_frame(videos, models, cache) for _ in range(STARTS))
    floor = median(timeit.repeat(lambda: subprocess.check_call(IMPORT_LIBRARIES), number=1, repeat=STARTS))
    print(f"{'to the first frame':<34}{usual:8.2f} s")
    print(f"{'  with no network compiled yet':<34}{unprepared:8.2f} s")
    print(f"{'  importing the libraries alone':<34}{floor:8.2f} s")


def seconds_to_first_frame(videos: Path, models: Path, cache: str) -> float:
    """Time a count into a new store, from its command to the detector's first answer."""
    with TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(TELL_OF_FIRST_FRAME)
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([folder, *sys.path]), "XDG_CACHE_HOME": cache}
        began = time.perf_counter()
        command = facestream(folder, models, "run", videos)
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as run:
            next(line for line in run.stderr if "first frame" in line)
            seconds = time.perf_counter() - began
            run.terminate()
            run.communicate()
        return seconds


def empty(shared: Path, models: Path) -> None:
    with TemporaryDirectory() as short, TemporaryDirectory() as videos:
        film_empty_corridor(shared, Path(short))
        repeat_footage(Path(short), Path(videos), 10)
        show("an empty corridor", count(Path(videos), models))
        show("  decoding alone", decode(Path(videos)))


def long(shared: Path, models: Path) -> None:
    with TemporaryDirectory() as videos:
        repeat_footage(shared / "data/scene/video", Path(videos), 10)
        show("10 times the scene", count(Path(videos), models))


def main(shared: Path, models: Path, wanted: list[str]) -> None:
    # Installing compiles the source. A checkout may be set never to.
    compileall.compile_dir(Path(importlib.util.find_spec("facestream").origin).parent, quiet=1)
    parts = {part.__name__: part for part in (start, scene, day, busy, empty, long)}
    for name in wanted or parts:
        parts[name](shared, models)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
