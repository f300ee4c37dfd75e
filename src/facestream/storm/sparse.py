"""The hook that lets `sparse submit` work from facestream's settings, with no Leiningen."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamparse.cli.submit
from streamparse.util import get_topology_definition, get_topology_from_file

from facestream.errors import FacestreamError
from facestream.settings import load_settings
from facestream.storm.jar import write_jar
from facestream.storm.submit import prepare, remember
from facestream.storm.topology import counting_topology

# The jar holds passwords. This folder is private, and goes when the process ends.
_scratch = TemporaryDirectory()


def pre_submit(name: str, environment: str, environment_config: dict[str, Any], options: dict[str, Any]) -> None:
    """Make the tables and topics, and take over the building of the jar. streamparse calls this before it submits."""
    try:
        settings = load_settings()
        prepare(settings)
    except FacestreamError as error:
        sys.exit(f"facestream: {error}")
    submit_to_nimbus = streamparse.cli.submit._submit_topology

    def topology_file() -> str:
        # streamparse sets this after the hooks have run.
        _, file = get_topology_definition(options["topology.original_name"])
        return str(file)

    def build_jar(simple_jar: bool) -> str:
        return str(write_jar(Path(_scratch.name, "topology.jar"), get_topology_from_file(topology_file()), settings))

    def submit_and_remember(*arguments: Any, **keywords: Any) -> None:
        submit_to_nimbus(*arguments, **keywords)
        # The stock topology needs no file, so it can still be replaced from any machine.
        is_stock = _classes_of(get_topology_from_file(topology_file())) == _classes_of(counting_topology())
        remember(settings, None if is_stock else Path(topology_file()))

    # streamparse has no setting for either; that is why its version is pinned.
    streamparse.cli.submit.jar_for_deploy = build_jar
    streamparse.cli.submit._submit_topology = submit_and_remember


def _classes_of(topology: Any) -> dict[str, type]:
    return {spec.name: spec.component_cls for spec in topology.specs}
