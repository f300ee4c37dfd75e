"""A user's topology file on real Storm."""

import runpy
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from filming import frames
from manual import write_tutorial
from running import ClusterSite
from serving import eventually

from facestream import Producer
from facestream.admin.nimbus import components_of, nimbus_of
from facestream.demo.film import FRAME_RATE
from facestream.settings import load_settings
from facestream.storm.submit import remember
from facestream.storm.testing import LocalTopology

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("small_topology")]
NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)
STOCK = {"frames", "detect", "embed", "hash", "search", "writer", "events"}
TROUBLED = """
import os
from pathlib import Path

from facestream.storm import Event, Faces, Stage, counting_topology
from ignore_left import IgnoreLeft


class FailsOnce(Stage[Faces, Faces]):
    has_failed = False

    def handle(self, record):
        if not self.has_failed:
            self.has_failed = True
            raise ValueError("only this once")
        return record.with_fields(hall="东")


class Crashes(Stage[Event, None]):
    def handle(self, record):
        with Path(NOTES).open("a") as notes:
            print(record["fields"]["hall"] == "东", file=notes)
        os._exit(1)


troubled = counting_topology(after={"detect": IgnoreLeft, "embed": FailsOnce, "events": Crashes})
"""


def send_passes(receiver, faces, passes):
    """Each of these people passes on the right, while s10 is in the strip on the left."""
    for hour, who in passes.items():
        walks = [(faces["s10"][hour], 0, 0, 3), (faces[who][hour], 2, 0, 3)]
        for number, image in enumerate(frames(walks, 3)):
            receiver.send(
                f"gate-{hour % 2}", NOON + timedelta(hours=hour, seconds=number / FRAME_RATE), image[..., ::-1]
            )


def counts(site):
    """Who has which sightings. The ids of people are not the same from one store to another."""
    people = {}
    for sighting in site.export():
        people.setdefault(sighting.person, []).append((sighting.camera, sighting.start, sighting.end, sighting.box))
    return sorted(people.values()), [(row.visits, row.crossings, row.flagged) for row in site.report().people]


def running_components(site):
    with nimbus_of(load_settings(site.config)) as nimbus:
        return components_of(nimbus, f"facestream_{site.name}")


def workers():
    commands = {process.pid: " ".join(process.info["cmdline"] or []) for process in psutil.process_iter(["cmdline"])}
    return {pid for pid, command in commands.items() if "daemon.worker.Worker" in command}


def test_a_file_counts_alike_both_ways_is_remembered_and_survives_its_bolts_faults(tmp_path, models, faces):
    site = ClusterSite("library", tmp_path, models)
    tutorial = write_tutorial(tmp_path)
    passes = dict(enumerate(["s5", "s6", "s5", "s11", "s5", "s6"]))
    with LocalTopology(runpy.run_path(str(tutorial))["topology"], models=models) as local:
        send_passes(local, faces, passes)
        local.drain()
        expected = counts(local.site)
    assert [visits for visits, _, _ in expected[1]] == [3, 2, 1]

    # Before there is any topology, or topic.
    with Producer(config=site.config) as producer:
        send_passes(producer, faces, passes)
    site("submit", tutorial)
    try:
        site.drain()
        with site.open() as opened:
            assert counts(opened) == expected

        # As for somebody on another machine, and then for a topology whose file nobody noted.
        moved = tutorial.rename(tmp_path / "moved.py")
        assert f"came from {tutorial}, which is not here" in site("submit", "--force", status=2).stderr
        moved.rename(tutorial)
        remember(load_settings(site.config), None)
        assert "the running topology has IgnoreLeft" in site("submit", "--force", status=1).stderr
        assert running_components(site) == STOCK | {"IgnoreLeft"}

        notes = tmp_path / "notes"
        (tmp_path / "troubled.py").write_text(f"NOTES = {str(notes)!r}\n{TROUBLED}")
        remember(load_settings(site.config), tmp_path / "troubled.py")
        assert "that of" in site("submit", "--force").stderr
        with Producer(config=site.config) as producer:
            send_passes(producer, faces, {6: "s5"})
            eventually(notes.exists)
            before = workers()
            send_passes(producer, faces, {7: "s5"})
        site.drain()
        eventually(lambda: notes.read_text().split()[:3] == ["True"] * 3)
        assert (site.visits(), workers()) == ([5, 2, 1], before)

        site("submit", "--force", "--stock")
        assert running_components(site) == STOCK
        assert "that of" not in site("submit", status=1).stderr
    finally:
        site("submit", "--stop")
