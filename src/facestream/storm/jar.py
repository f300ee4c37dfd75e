"""What travels with a topology: the settings, a serializer, and the files of users' own bolts and decoder.

The settings go in the jar rather than in Storm's configuration, which its UI and logs show, passwords and all.
"""

import sys
import zipfile
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import Any

from facestream.errors import UsageError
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
    classes = [spec.component_cls for spec in topology.specs]
    for kind in classes:
        if kind.__module__ == "__main__" or getattr(sys.modules[kind.__module__], kind.__name__, None) is not kind:
            raise UsageError(f"a worker could not import {kind.__qualname__}; define it at the top level of its file")
    own = {kind.__module__ for kind in classes} | {load_decoder(decoder).__module__}
    # A module inside a package has to be installed on the supervisors.
    scripts = {name: file for name, module in list(sys.modules.items()) if (file := _script_of(module))}
    folders = {scripts[name].parent for name in own & scripts.keys()}
    # With those that it has imported from beside it.
    travelling = [file for name, file in scripts.items() if file.parent in folders and name != "__main__"]
    return {SETTINGS_FILE: dump_settings(settings), **{file.name: file.read_bytes() for file in travelling}}


def _script_of(module: ModuleType | None) -> Path | None:
    """Give a module's file, if it is Python's source and in no package."""
    attributes = vars(module) if isinstance(module, ModuleType) else {}
    file = Path(attributes.get("__file__") or "")
    return file if file.suffix == ".py" and attributes.get("__package__") == "" else None


def write_jar(path: Path, topology: Any, settings: Settings) -> Path:
    """Write a topology's jar at `path`, and give that path. The jar holds passwords."""
    with zipfile.ZipFile(path, "w") as jar:
        jar.mkdir("resources")
        for name, content in contents_of_jar(topology, settings).items():
            jar.writestr(name, content)
    return path
