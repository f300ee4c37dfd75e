"""A node's outputs: written in a hidden draft, and moved into the job's folder when they are whole."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from facestream.errors import FacestreamError
from facestream.tasks.records import NodeState, Output

_DRAFT = ".unfinished"


def output_folder_name(file: str, job: str) -> str:
    """The name of a job's folder within the chosen one. No file's name can make it more than one plain name."""
    stem = "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in Path(file).stem)
    return f"{stem[:48].strip('_-') or 'job'}-{job[:8]}"


def new_draft(outputs: Path, run: str, node: str) -> Path:
    """An empty folder, on the same disk as the outputs."""
    if outputs.is_symlink():
        raise FacestreamError(f"{outputs} is a link, which could lead out of the chosen folder", "file_failed")
    outputs.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = outputs / f"{_DRAFT}-{run}-{node}"
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(mode=0o700)
    return draft


def finished_outputs(draft: Path, node: str) -> list[Output]:
    """Flush a draft's files to the disk, and list them. Raises if one is not the node's own, or is a link."""
    outputs = []
    for path in sorted(draft.rglob("*")):
        relative = path.relative_to(draft)
        if path.is_symlink() or relative.parts[0].partition(".")[0] != node:
            raise FacestreamError(f"its task wrote {relative}, which is not one of the node's outputs", "bug")
        if path.is_file():
            with path.open("rb") as file:
                os.fsync(file.fileno())
            outputs.append(Output(path=str(relative), bytes=path.stat().st_size))
    return outputs


def publish(draft: Path) -> None:
    """Each file or folder appears by one rename. One that is there already is from an earlier run of the node."""
    _move_into(draft, draft.parent)
    # The job's record is about to say that they are there.
    folder = os.open(draft.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _move_into(source: Path, target: Path) -> None:
    for entry in list(source.iterdir()):
        place = target / entry.name
        if place.is_symlink():
            place.unlink()
        if entry.is_dir() and place.is_dir():
            # It is still there because a user has put files of their own in it.
            _move_into(entry, place)
        else:
            entry.replace(place)
    source.rmdir()


def are_whole(outputs: Path, state: NodeState) -> bool:
    return all((outputs / output.path).is_file() for output in state.outputs)


def remove_outputs(outputs: Path, state: NodeState) -> None:
    """Only those that the node made: a user may have put other files among them."""
    for output in state.outputs:
        (outputs / output.path).unlink(missing_ok=True)
    for folder in {(outputs / output.path).parent for output in state.outputs} - {outputs}:
        with suppress(OSError):
            folder.rmdir()


def remove_drafts(outputs: Path, run: str = "") -> None:
    """Those of one run, or all. The job's folder goes too if that leaves it empty."""
    for draft in outputs.glob(f"{_DRAFT}-{run}*"):
        shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        outputs.rmdir()
