"""The command by which Storm starts a spout or bolt."""

import os
import sys
from importlib import import_module
from pathlib import Path

from facestream.errors import FacestreamError
from facestream.starting import collect_garbage_rarely
from facestream.storm.submitted_settings import LAUNCHED_WITH, SETTINGS_FILE, read_settings


def main() -> None:
    """Run the component whose class the argument names, with the submitter's settings, until Storm ends it."""
    # One stray print would corrupt the protocol, so it gets a copy of standard output that nothing else knows.
    protocol = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # Only now, since a library may print as it is imported.
    from facestream.storm.base import Component

    resources = _find_resources()
    try:
        settings = read_settings(resources / SETTINGS_FILE)
    except FacestreamError as error:
        sys.exit(f"facestream: {error}")
    LAUNCHED_WITH.set(settings)

    sys.path.append(str(resources))
    # streamparse puts options of its own before the class, in the same argument.
    module_name, _, class_name = sys.argv[1].split()[-1].rpartition(".")
    component_class = getattr(import_module(module_name), class_name)
    # A user's bolt may be a plain streamparse one, which takes no settings.
    if issubclass(component_class, Component):
        # On the class, so that a user's `__init__` has them too. The process runs no other component.
        component_class.settings = settings
    collect_garbage_rarely()
    component_class(input_stream=sys.stdin.buffer, output_stream=protocol, rdb_signal=None).run()


def _find_resources() -> Path:
    """Find the jar's unpacked files. Storm starts a component in their folder, or in the one above."""
    folders = (Path.cwd(), Path.cwd() / "resources")
    return next(folder for folder in folders if (folder / SETTINGS_FILE).is_file())
