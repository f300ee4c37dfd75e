"""Download each server's jars with Maven, into one cached folder per pom."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import CONF, SandboxError, say

COPY_DEPENDENCIES = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"


def fetch() -> dict[str, Path]:
    """Return the folder of jars for each pom's name, downloading those that are missing."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "facestream" / "sandbox"
    folders = {}
    for pom in sorted((CONF / "poms").glob("*.xml")):
        folder = cache / f"{pom.stem}-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
        if not folder.is_dir():
            cache.mkdir(parents=True, exist_ok=True)
            # Maven's local repository is not safe for two writers.
            with (cache / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not folder.is_dir():
                    _download(pom, folder)
        folders[pom.stem] = folder
    return folders


def _download(pom: Path, folder: Path) -> None:
    if not shutil.which("mvn"):
        raise SandboxError("mvn is not on PATH; install Maven to fetch the servers")
    say(f"fetching the jars for {pom.stem}")
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix="partial-") as scratch:
        shutil.copy(pom, Path(scratch, "pom.xml"))
        maven = subprocess.run(
            ["mvn", "-B", "-q", COPY_DEPENDENCIES, "-DincludeScope=runtime", "-DoutputDirectory=jars"],
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if maven.returncode:
            raise SandboxError(f"Maven could not fetch {pom}:\n{maven.stdout}")
        Path(scratch, "jars").rename(folder)
