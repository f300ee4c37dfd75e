"""Count the measuring data with default settings, through the command line, and fail if accuracy has slipped.

    python tools/check_accuracy.py SHARED MODELS [SCENE...]
    tools/sandbox -- python tools/check_accuracy.py SHARED MODELS --cluster

SHARED holds data/scene, data/clips and tools/score.py. Given other scenes, it judges their mean score instead.
"""

import csv
import json
import runpy
import subprocess
import sys
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory


def facestream(data: str, models: Path, *arguments: str | Path) -> str:
    command = [sys.executable, "-m", "facestream", *map(str, arguments), "--data", data, "--models", str(models)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def check_scenes(shared: Path, models: Path, scenes: list[Path], *, cluster: bool) -> list[str]:
    scorer, scores = runpy.run_path(str(shared / "tools/score.py")), []
    for scene in scenes:
        with TemporaryDirectory() as data:
            if cluster:
                facestream(data, models, "submit")
            facestream(data, models, *(["feed", "--wait"] if cluster else ["run"]), scene / "video")
            exported = map(json.loads, facestream(data, models, "export").splitlines())
            report = json.loads(facestream(data, models, "report", "--format", "json"))
        scores.append(scorer["score"](json.loads((scene / "truth.json").read_text()), exported, report))
        print(scene.name, json.dumps(scores[-1]))
    mean = {name: round(fmean(score[name] for score in scores), 4) for name in scores[0]}
    if len(scenes) > 1:
        print("mean", json.dumps(mean))
    return list(scorer["misses"](mean))


def check_clips(shared: Path, models: Path) -> list[str]:
    with (shared / "data/clips-truth.csv").open() as file:
        truth = list(csv.DictReader(file))
    with TemporaryDirectory() as data, TemporaryDirectory() as clips:
        for hour, row in enumerate(truth):
            Path(clips, f"20250303T{hour:02}0000Z.mkv").symlink_to((shared / "data/clips" / row["clip"]).absolute())
        facestream(data, models, "run", clips)
        visits = [row["visits"] for row in json.loads(facestream(data, models, "report", "--format", "json"))]
        labels = defaultdict(set)
        for sighting in map(json.loads, facestream(data, models, "export").splitlines()):
            labels[sighting["person"]].add(
                truth[datetime.fromisoformat(sighting["start"]).astimezone(UTC).hour]["person"]
            )
    print("clips", visits)
    return [] if visits == [6, 5, 4, 3, 2] and all(len(own) == 1 for own in labels.values()) else ["clips"]


def main() -> None:
    cluster = "--cluster" in sys.argv
    shared, models, *scenes = (Path(argument) for argument in sys.argv[1:] if argument != "--cluster")
    missed = check_scenes(shared, models, scenes or [shared / "data/scene"], cluster=cluster)
    if missed := missed + ([] if scenes or cluster else check_clips(shared, models)):
        sys.exit(f"outside the limits: {', '.join(missed)}")


if __name__ == "__main__":
    main()
