"""A user's topology file: loading it, and remembering which one a site was last given."""

import sys
import traceback
from contextvars import copy_context
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from streamparse import Topology

from facestream.documents.collection import SiteValue
from facestream.errors import FacestreamError, UsageError
from facestream.settings import Settings
from facestream.store.contract import Store
from facestream.storm.submitted_settings import LAUNCHED_WITH
from facestream.storm.topology import topology_of

# Only its path. Code that was read from the store would be run for whoever can write there.
_FILE = SiteValue("topology file", str)


def remember_file(store: Store, file: Path | None) -> None:
    """Note the file whose topology was submitted, or None for the stock one."""
    _FILE.put(store, str(file.absolute()) if file else None)


def remembered_file(store: Store) -> Path | None:
    """Give the file that was last submitted. Raises `UsageError` if it is not on this machine."""
    if (name := _FILE.get(store)) is None:
        return None
    if not Path(name).is_file():
        raise UsageError(
            f"the site's topology came from {name}, which is not here. "
            "Name its file, or give --stock to do without its bolts"
        )
    return Path(name)


def load_topology(file: Path, settings: Settings) -> Any:
    """Import a file, and give the one topology in it, made ready for these settings. Raises `UsageError` otherwise."""
    if not file.is_file() or file.suffix != ".py":
        raise UsageError(f"{file} is {'not a Python file' if file.exists() else 'not there'}")
    module = copy_context().run(_import, file.absolute(), settings)
    found = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, type(Topology)) and value is not Topology and not name.startswith("_")
    }
    if len(set(found.values())) != 1:
        holds = f"several topologies ({', '.join(found)})" if found else "no topology"
        raise UsageError(f"{file} holds {holds}. It needs one, as in: topology = counting_topology(...)")
    topology: Any = next(iter(found.values()))
    # It may be a plain streamparse class, which knows nothing of the launcher.
    return topology_of(*topology.specs, config=topology.config, settings=settings)


def _import(file: Path, settings: Settings) -> ModuleType:
    """Import it by its name, as each of its bolts will be."""
    LAUNCHED_WITH.set(settings)
    sys.path.append(str(file.parent))
    spec = None if "." in file.stem or " " in file.stem else find_spec(file.stem)
    if not spec or not spec.origin or not Path(spec.origin).is_file() or not file.samefile(spec.origin):
        raise UsageError(f"rename {file}: its name has a dot or a space, or is that of another module")
    try:
        return import_module(file.stem)
    except Exception as error:  # a user's file can raise anything
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == spec.origin]
        cause = error if isinstance(error, FacestreamError) else f"{type(error).__name__}: {error}"
        raise UsageError(f"{file}{f', line {lines[-1]}' if lines else ''}: {cause}") from None
