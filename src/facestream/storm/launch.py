"""The command by which Storm starts a spout or bolt."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path

SETTINGS_FILE = "facestream-settings.json"


def main() -> None:
    # One stray print would corrupt the protocol, so it gets a copy of standard output that nothing else knows.
    protocol = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    resources = next(folder for folder in (Path.cwd(), Path.cwd() / "resources") if (folder / SETTINGS_FILE).is_file())
    # The submitter's settings hold for every component, whatever this supervisor's environment says.
    for name in [name for name in os.environ if name.startswith("FACESTREAM_")]:
        del os.environ[name]
    os.environ.update(json.loads((resources / SETTINGS_FILE).read_text(encoding="utf-8")))
    sys.path.append(str(resources))
    module, _, name = sys.argv[1].split()[-1].rpartition(".")
    getattr(import_module(module), name)(output_stream=protocol, rdb_signal=None).run()
