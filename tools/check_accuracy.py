"""Count the measuring data with default settings, through the command line, and fail if accuracy has slipped.

    python tools/check_accuracy.py SHARED MODELS [SCENE... | --hall]
    tools/sandbox -- python tools/check_accuracy.py SHARED MODELS --cluster [--hall]

SHARED holds data/ and tools/. Given other scenes, it judges their mean score instead. --hall scores the flags,
and the tying of gate records.
"""

import json
import os
import runpy
import subprocess
import sys
from collections import defaultdict
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import cv2
from check_gates import check_gates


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


def check_hall(shared: Path, models: Path, seed: int, *, cluster: bool) -> list[str]:
    """Photograph the hall, count it, and score the flags."""
    sys.path.insert(0, str(shared / "tools"))
    hall = runpy.run_path(str(shared / "tools/hall.py"))
    # On pictures so small, OpenCV's threads mostly spin.
    cv2.setNumThreads(1)
    with TemporaryDirectory() as data, TemporaryDirectory() as out:
        hall["film"](shared / "data/faces", Path(out), seed)
        truth = json.loads(Path(out, "truth.json").read_text())
        config = Path(out, "site.toml")
        if cluster:
            zone, _, cameras = config.read_text().partition("\n")
            config.write_text("\n".join([zone, Path(os.environ["FACESTREAM_CONFIG"]).read_text(), cameras]))
            facestream(data, models, "submit", "--config", config)
        facestream(data, models, *(["feed", "--wait"] if cluster else ["run"]), Path(out, "photos"), "--config", config)
        exported = [json.loads(line) for line in facestream(data, models, "export", "--config", config).splitlines()]
        report = json.loads(facestream(data, models, "report", "--format", "json", "--config", config))
        flagged = json.loads(facestream(data, models, "report", "--flagged", "--format", "json", "--config", config))
        of_gates = check_gates(partial(facestream, data, models), Path(out), config)
    scores = hall["score"](truth, exported, report)
    with_doubtful = [row | {"rules": row["rules"] + [own["rule"] for own in row["to_check"]]} for row in report]
    others = {
        "records_with_a_wrong_link": len(mixed_records(truth, exported)),
        "rules_to_check": sum(len(row["to_check"]) for row in report),
    }
    print(f"hall {seed}", json.dumps(scores | others))
    checks = {
        "false_flags": scores["false_flags"] == 0,
        "flags_found": scores["flags_found"] >= 0.85,
        "exact_entries": scores["exact_entries"] >= 0.97,
        "rules found, as flags or to check": hall["score"](truth, exported, with_doubtful)["flags_found"] >= 0.9,
        "the list of the flagged": flagged == [row for row in report if row["flagged"]],
    }
    missed = [name for name, holds in checks.items() if not holds] + of_gates
    return [f"hall {seed}: {name}" for name in missed]


def mixed_records(truth: list[dict], exported: list[dict]) -> set[str]:
    """The records that hold sightings of more than one traveller."""
    who = {(camera, time): row["person"] for row in truth for camera, time in row["passes"]}
    inside = defaultdict(set)
    for sighting in exported:
        time = round(datetime.fromisoformat(sighting["start"]).timestamp())
        inside[sighting["person"]].add(who[sighting["camera"], time])
    return {record for record, travellers in inside.items() if len(travellers) > 1}


def main() -> None:
    cluster = "--cluster" in sys.argv
    shared, models, *scenes = (Path(argument) for argument in sys.argv[1:] if not argument.startswith("--"))
    if "--hall" in sys.argv:
        seeds = [1] if cluster else [1, 2, 3]
        missed = [miss for seed in seeds for miss in check_hall(shared, models, seed, cluster=cluster)]
    else:
        missed = check_scenes(shared, models, scenes or [shared / "data/scene"], cluster=cluster)
    if missed:
        sys.exit(f"outside the limits: {', '.join(missed)}")


if __name__ == "__main__":
    main()
