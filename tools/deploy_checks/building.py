"""Building the image with Buildah, where there is no registry to pull a base from."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sandbox_servers import CHECKOUT

from . import DEPLOY, attempt, output_of
from .container import Image

# They may vouch for a mirror of PyPI.
LOCAL_AUTHORITIES = Path("/usr/local/share/ca-certificates")
BASE_OPTIONS = (
    "--variant=apt",
    "--dpkgopt=force-unsafe-io",
    *(f"--dpkgopt=path-exclude=/usr/share/{part}/*" for part in ("doc", "locale", "man")),
)
# Without these, Buildah asks for more than a container that it runs in may give.
LIMITS = ("--isolation=chroot", "--ulimit=nofile=4096:4096", "--ulimit=nproc=4096:4096")


@contextmanager
def built_image(folder: Path) -> Iterator[Image]:
    """Build it on Debian 12's least system, in a storage of its own under `folder`, and mount it for the block."""
    buildah = ["buildah", "--root", folder / "storage", "--runroot", folder / "run"]
    try:
        base = output_of(*buildah, "from", "scratch").strip()
        root = Path(output_of(*buildah, "mount", base).strip())
        output_of("mmdebstrap", *BASE_OPTIONS, "bookworm", root)
        shutil.copytree(LOCAL_AUTHORITIES, root / LOCAL_AUTHORITIES.relative_to("/"))
        output_of(*buildah, "commit", "--rm", base, "localhost/base")

        options = ["--pull-never", "--format=docker", "--build-arg=BASE=localhost/base", "--tag=localhost/facestream"]
        output_of(*buildah, "build", *LIMITS, *options, "--file", DEPLOY / "Containerfile", CHECKOUT)
        config = json.loads(output_of(*buildah, "inspect", "--type=image", "localhost/facestream"))["Docker"]["config"]
        container = output_of(*buildah, "from", "--pull-never", "localhost/facestream").strip()
        yield Image(Path(output_of(*buildah, "mount", container).strip()), config)
    finally:
        attempt(*buildah, "rm", "--all")
