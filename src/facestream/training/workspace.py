"""The folder in which an unfinished training keeps its crops and its checkpoint."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facestream.errors import FacestreamError
from facestream.ingest.plan import Progress
from facestream.store.sqlite.locks import try_lock


class Workspace:
    """Names the files. Each machine has a folder of its own, so they need not share a disk, and may."""

    def __init__(self, out: Path, machine: int) -> None:
        folder = out / f"unfinished-{machine}"
        self.out = out
        self.folder = folder
        self.lock = folder / "lock"
        self.crops = folder / "crops"
        self.faces = folder / "faces"
        self.people = folder / "people.json"
        self.first_graph = folder / "first.onnx"
        self.checkpoint = folder / "checkpoint.npz"
        self.last_graph = folder / "last.onnx"
        self.history = folder / "history.json"
        self.steps_done = folder / "steps-done"
        self.workers_log = folder / "workers.log"
        self.draft = folder / "pack"


@contextmanager
def workspace_in(out: Path, machine: int, progress: Progress) -> Iterator[Workspace]:
    """Lend a machine's workspace to one training. Raises `FacestreamError` if another has it.

    It holds faces, so only its owner can read it, and it is deleted unless there is work to go on from.
    """
    workspace = Workspace(out, machine)
    workspace.folder.mkdir(0o700, parents=True, exist_ok=True)
    with try_lock(workspace.lock) as held:
        if not held:
            raise FacestreamError(f"another training is using {out}; wait for it, or name another folder")
        try:
            yield workspace
        except BaseException:
            if workspace.people.exists():
                progress.notice(f"{workspace.folder} keeps the faces, to go on from. Delete it if you give up.")
            else:
                shutil.rmtree(workspace.folder)
            raise
        shutil.rmtree(workspace.folder)


def delete_idle_workspaces(out: Path) -> None:
    """Once there is a pack, its folder gets copied about, and no faces of a killed machine may go with it."""
    for lock in out.glob("unfinished-*/lock"):
        # Its own machine may be deleting it too.
        with suppress(FileNotFoundError), try_lock(lock) as held:
            if held:
                shutil.rmtree(lock.parent)
