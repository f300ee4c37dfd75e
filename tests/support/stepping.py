"""Graphs of the sample package's task, and what a test needs to steer and watch their jobs."""

from pathlib import Path

import psutil
import pytest
import tomli_w
from filming import film
from serving import eventually

from facestream.tasks import catalog

PACKAGE = Path(__file__).with_name("task_package")


class Steps:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()

    def graph(self, nodes, *edges):
        """A node is a step unless it names another task. An edge is 'FROM TO', or 'FROM TO WHEN'."""
        nodes = nodes if isinstance(nodes, dict) else {name: {} for name in nodes.split()}
        step = {"task": "step", "control": str(self.folder)}
        return {
            "nodes": {name: node if "task" in node else step | node for name, node in nodes.items()},
            "edges": [dict(zip(("from", "to", "when"), edge.split(), strict=False)) for edge in edges],
        }

    def file(self, nodes, *edges, name="graph"):
        path = self.folder / f"{name}.toml"
        path.write_text(tomli_w.dumps(self.graph(nodes, *edges)))
        return path

    def tell(self, order, *nodes):
        for node in nodes:
            (self.folder / f"{node}.{order}").touch()

    def free(self, *nodes):
        for node in nodes:
            for order in ("hold", "fail"):
                (self.folder / f"{node}.{order}").unlink(missing_ok=True)

    def processes(self, node):
        """Their ids, one for each time that the node has started."""
        runs = self.folder / f"{node}.runs"
        return [int(line) for line in runs.read_text().split()] if runs.exists() else []

    def runs(self, nodes):
        return [len(self.processes(node)) for node in nodes.split()]

    def started(self, node, times=1):
        return eventually(lambda: self.processes(node)[times - 1 :])[0]


def has_ended(process_id):
    try:
        return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def statuses(job):
    return {name: state.status for name, state in job.nodes.items()}


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())


@pytest.fixture
def steps(tmp_path, monkeypatch):
    """The sample package is installed, for this process and those that it starts."""
    monkeypatch.syspath_prepend(PACKAGE)
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE))
    catalog._of_packages.cache_clear()
    steps = Steps(tmp_path / "control")
    yield steps
    for hold in steps.folder.glob("*.hold"):
        hold.unlink()
    catalog._of_packages.cache_clear()


@pytest.fixture(scope="session")
def silent_clip(tmp_path_factory, faces):
    return film(tmp_path_factory.mktemp("clip") / "clip.mp4", [(faces["s5"][0], 0, 0, 1.5)])
