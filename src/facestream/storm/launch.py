"""The command by which Storm starts a spout or bolt."""

import os
import sys
from importlib import import_module
from pathlib import Path
from typing import IO

from facestream.errors import FacestreamError
from facestream.starting import collect_garbage_rarely

APART = "--apart"
"""Before a bolt's class, this has it run behind a guard."""

_AGAIN = "from facestream.storm.launch import main; main()"


def main() -> None:
    """Run the component whose class the argument names, with the submitter's settings, until Storm ends it."""
    # One stray print would corrupt the protocol, so it gets a copy of standard output that nothing else knows.
    protocol = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    # streamparse puts options of its own before the class, in the same argument.
    *options, class_name = sys.argv[1].split()
    if APART in options:
        _run_guard(class_name, protocol)
    else:
        _run_component(class_name, protocol)


# These import only now, since a library may print as it is imported.


def _run_guard(class_name: str, protocol: IO[bytes]) -> None:
    from facestream.storm.guard import Guard
    from facestream.storm.protocol import Pipes

    Guard(Pipes(sys.stdin.buffer, protocol), [sys.executable, "-P", "-c", _AGAIN, class_name]).run()


def _run_component(class_name: str, protocol: IO[bytes]) -> None:
    from facestream.storm.base import make_component
    from facestream.storm.cluster_host import ClusterHost
    from facestream.storm.submitted_settings import LAUNCHED_WITH, SETTINGS_FILE, read_settings

    # Storm starts a component in the folder of the jar's unpacked files, or in the one above.
    folders = (Path.cwd(), Path.cwd() / "resources")
    resources = next(folder for folder in folders if (folder / SETTINGS_FILE).is_file())
    try:
        settings = read_settings(resources / SETTINGS_FILE)
    except FacestreamError as error:
        sys.exit(f"facestream: {error}")
    LAUNCHED_WITH.set(settings)

    sys.path.append(str(resources))
    module_name, _, name = class_name.rpartition(".")
    component_class = getattr(import_module(module_name), name)
    collect_garbage_rarely()
    make_component(component_class, ClusterHost(settings), sys.stdin.buffer, protocol).run()
