"""Fine-tune briefly on the measuring photos, through the command line, and fail if the pack has lost anything.

python tools/check_training.py SHARED MODELS
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from check_accuracy import check_scenes, facestream

STEPS = "30"


def main(shared: Path, models: Path) -> None:
    with TemporaryDirectory() as data, TemporaryDirectory() as out:
        arguments = ("train", shared / "data/faces", "--out", out, "--steps", STEPS, "--format", "json")
        result = json.loads(facestream(data, models, *arguments))
        print(json.dumps(result["comparison"]), result["look_alikes"], Path(result["manifest"]).read_text(), sep="\n")
        missed = ["held-out people"] if result["verdict"] == "worse" else []
        os.environ["FACESTREAM_PACK"] = result["manifest"]
        missed += check_scenes(shared, models, [shared / "data/scene"], cluster=False)
        awkward = [sys.executable, Path(__file__).with_name("check_awkward.py"), shared, models]
        missed += ["awkward cameras"] if subprocess.run(awkward).returncode else []
    if missed:
        sys.exit(f"outside the limits: {', '.join(missed)}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
