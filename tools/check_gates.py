"""Tie a gate log that is made from a hall's truth, through the command line, and fail if a tie is wrong or too few.

    python tools/check_gates.py MODELS HALL...

Each HALL is a folder that `hall.py film` has made. It is counted once, and tried with the offsets either way round.
"""

import csv
import json
import random
import shutil
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zoneinfo import ZoneInfo

ZONE = ZoneInfo("Asia/Shanghai")
GATES = {"in-3": ("A", "入境", 20), "out-1": ("B", "出境", -20)}
"""By camera: its gate, the direction as the log has it, and the seconds by which the gate's clock is ahead."""
JITTER_SECONDS = 1
LEAST_TIED = 0.9

Command = Callable[..., str]
"""Runs facestream on one site with these arguments, and returns what it printed."""


def write_log(truth: list[dict[str, Any]], path: Path, sign: int) -> None:
    """Each traveller's document number is their name in the truth."""
    jitter = random.Random(sign)
    rows = []
    for traveller in truth:
        for camera, second in traveller["passes"]:
            if camera in GATES:
                gate, direction, ahead = GATES[camera]
                logged = round(second + sign * ahead + jitter.uniform(-JITTER_SECONDS, JITTER_SECONDS))
                time = f"{datetime.fromtimestamp(logged, ZONE):%Y-%m-%d %H:%M:%S}"
                rows.append((time, gate, direction, traveller["person"], traveller["role"]))
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([("通关时间", "闸机号", "方向", "证件号码", "姓名"), *sorted(rows)])


def with_gates(settings: str) -> str:
    """The text of a settings file, with a gate for each camera that stands at one."""
    for camera, (gate, _, _) in GATES.items():
        settings = settings.replace(f'name = "{camera}"\n', f'name = "{camera}"\ngate = "{gate}"\n')
    return settings


def check_gates(facestream: Command, hall: Path, settings: Path, sign: int = 1) -> list[str]:
    """Import a log into a site that has counted the hall and has no gate record. Returns the limits that it misses.

    `settings` is the file with which it was counted. A `sign` of -1 turns both gates' offsets round.
    """
    truth = json.loads((hall / "truth.json").read_text())
    with TemporaryDirectory() as folder:
        config = Path(folder, "site.toml")
        config.write_text(with_gates(settings.read_text()))
        log = Path(folder, "log.csv")
        write_log(truth, log, sign)

        def gates(*arguments: str | Path) -> Any:
            return json.loads(facestream("gates", *arguments, "--format", "json", "--config", config))

        imported = gates("import", log)
        records = [record for gate, _, _ in GATES.values() for record in gates("records", gate)]
        to_check = {record["person"] for check in gates("checks") for record in check["records"]}
        sightings = [json.loads(line) for line in facestream("export", "--config", config).splitlines()]

    scores = _score(truth, sightings, records, to_check)
    print(hall.name, "gates", json.dumps(scores | {own["gate"]: own["offset_seconds"] for own in imported["gates"]}))
    misses = {"wrong_ties": scores["wrong_ties"] > 0, "tied": scores["share_tied"] < LEAST_TIED}
    return [name for name, is_missed in misses.items() if is_missed]


def _score(
    truth: list[dict[str, Any]], sightings: list[dict[str, Any]], records: list[dict[str, Any]], to_check: set[str]
) -> dict[str, float]:
    """A tie is wrong if its face is another traveller's. A right one can still be on a face that was linked wrongly."""
    travellers = {(camera, second): row["person"] for row in truth for camera, second in row["passes"]}
    in_sighting = {}
    in_person: dict[str, Counter[str]] = defaultdict(Counter)
    for sighting in sightings:
        traveller = travellers[sighting["camera"], round(datetime.fromisoformat(sighting["start"]).timestamp())]
        in_sighting[sighting["id"]] = traveller
        in_person[sighting["person"]][traveller] += 1
    tied = [record for record in records if record["person"]]
    on_wrong_links = [own for own in tied if in_person[own["person"]].most_common(1)[0][0] != own["document"]]
    return {
        "records": len(records),
        **Counter(record["outcome"] for record in records),
        "share_tied": round(len(tied) / len(records), 4),
        "wrong_ties": sum(in_sighting[record["sighting"]] != record["document"] for record in tied),
        "on_wrong_links": len(on_wrong_links),
        "of_which_to_check": sum(record["person"] in to_check for record in on_wrong_links),
    }


def main() -> None:
    # Imported here, since that module imports this one.
    from check_accuracy import facestream

    models, *halls = map(Path, sys.argv[1:])
    missed = []
    for hall in halls:
        with TemporaryDirectory() as folder:
            facestream(f"{folder}/counted", models, "run", hall / "photos", "--config", hall / "site.toml")
            for sign in (1, -1):
                data = shutil.copytree(f"{folder}/counted", f"{folder}/sign {sign}")
                missed += check_gates(partial(facestream, data, models), hall, hall / "site.toml", sign)
    if missed:
        sys.exit(f"outside the limits: {', '.join(missed)}")


if __name__ == "__main__":
    main()
