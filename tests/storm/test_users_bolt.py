"""A user's bolt on a real Storm: what it reads from a stream, and the site that it opens."""

import json
import subprocess
from datetime import UTC, datetime

import pytest
from running import ROOT, ClusterSite, walking
from serving import eventually

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("small_topology")]
CAMERA = "入口 𠮷"
TOPOLOGY_FILE = """
import json
from pathlib import Path

import facestream
from facestream.storm.topology import Bolt, counting_topology

class NotingBolt(Bolt):
    def process(self, tup):
        with facestream.Site(**self.settings.model_dump(exclude_unset=True)) as site:
            place = site.settings.place
        Path(NOTES + ".new").write_text(json.dumps([json.loads(tup.values.slice)["camera"], place]))
        Path(NOTES + ".new").rename(NOTES)

Noting = counting_topology(lambda specs: {"noting": NotingBolt.spec(inputs=[specs["embed"]])})
"""


def test_a_users_bolt_reads_a_name_beyond_ascii_and_opens_the_site(tmp_path, models, faces):
    notes = tmp_path / "notes.json"
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/noting.py").write_text(f"NOTES = {str(notes)!r}\n{TOPOLOGY_FILE}")
    for name in ("config.json", "tasks.py"):
        (tmp_path / name).write_bytes((ROOT / "topologies" / name).read_bytes())
    site = ClusterSite("noting", tmp_path, models)
    command = ["sparse", "submit", "--override_name", "facestream_noting"]
    subprocess.run(command, cwd=tmp_path, env=site.environment | {"LEIN_ROOT": "1"}, check=True)
    try:
        site.send(walking(CAMERA, faces["s5"][0], datetime(2025, 3, 3, 12, tzinfo=UTC), seconds=1))
        eventually(notes.exists)
        site.drain()
    finally:
        site("submit", "--stop")
    assert json.loads(notes.read_text()) == [CAMERA, "site noting on HBase at 127.0.0.1"]
    assert {sighting["camera"] for sighting in site.export()} == {CAMERA}
