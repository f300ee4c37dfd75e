"""What travels with a topology: the settings, a serializer, and the files of users' own bolts and decoder.

The settings go in the jar rather than in Storm's configuration, which its UI and logs show, passwords and all.
"""

import sys
import zipfile
from importlib.resources import files
from pathlib import Path
from typing import Any

from facestream.settings import Settings
from facestream.sources.kafka.messages import load_decoder
from facestream.storm.submitted_settings import SETTINGS_FILE, dump_settings

SERIALIZER = "DiscreetSerializer"


def contents_of_jar(topology: Any, settings: Settings) -> dict[str, bytes]:
    """Give each file that travels with a topology, by its path in the jar."""
    contents = {f"resources/{name}": content for name, content in _resources_for(topology, settings).items()}
    contents[f"{SERIALIZER}.class"] = (files("facestream.storm") / f"{SERIALIZER}.class").read_bytes()
    return contents


def _resources_for(topology: Any, settings: Settings) -> dict[str, bytes]:
    # As with a user's bolt, a decoder's file may simply lie in the working directory.
    sys.path.append(str(Path.cwd()))
    decoder = settings.require_cluster().kafka.decoder
    modules = {spec.component_cls.__module__ for spec in topology.specs} | {load_decoder(decoder).__module__}
    # A module inside a package has to be installed on the supervisors.
    scripts = [Path(sys.modules[name].__file__ or "") for name in modules if not sys.modules[name].__package__]
    return {SETTINGS_FILE: dump_settings(settings), **{file.name: file.read_bytes() for file in scripts}}


def write_jar(path: Path, topology: Any, settings: Settings) -> Path:
    """Write a topology's jar at `path`, and give that path. The jar holds passwords."""
    with zipfile.ZipFile(path, "w") as jar:
        jar.mkdir("resources")
        for name, content in contents_of_jar(topology, settings).items():
            jar.writestr(name, content)
    return path
