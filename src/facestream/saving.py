"""Saving a private file whole, and measuring a folder."""

import os
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile


def save_privately(content: bytes, out: Path, *, kind: str, overwrite: bool) -> None:
    """The file appears whole or not at all, and only its owner can read it. `kind` goes into the draft's name.

    It is always a new file, since one that is there already would keep its owner and its readers.
    Raises FileExistsError if the name is taken, unless `overwrite`.
    """
    with NamedTemporaryFile(dir=out.parent, prefix=f"unfinished-{kind}-", delete=False) as unfinished:
        draft = Path(unfinished.name)
        try:
            unfinished.write(content)
            unfinished.flush()
            os.fsync(unfinished.fileno())
            _move(draft, out, overwrite)
        finally:
            draft.unlink(missing_ok=True)


def _move(draft: Path, out: Path, overwrite: bool) -> None:
    if not overwrite:
        # Claiming the name fails if it is taken. A hard link would do both at once, but memory sticks have none.
        out.touch(0o600, exist_ok=False)
    try:
        draft.replace(out)
    except BaseException:
        if not overwrite:
            out.unlink()
        raise


def size_of_files(folder: Path) -> int:
    """The bytes of all the files under a folder, or 0 if there is none. Files may come and go meanwhile."""
    size = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                size += os.lstat(os.path.join(parent, name)).st_size  # noqa: PTH118 (a Path for each is 3 times slower)
    return size
