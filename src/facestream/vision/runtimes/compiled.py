"""Compiled networks, kept in the user's cache folder so that a worker starts sooner. They hold nothing of any face.

It is only a cache. A file that is missing or damaged is compiled again, and a folder that cannot be written is let be.
"""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import platformdirs

from facestream.saving import save_privately

_DIGEST_BYTES = 32
_UNUSED_SECONDS = 30 * 86_400


class Kept(NamedTuple):
    """A network as its runtime exports it, and the names of its outputs."""

    network: bytes
    outputs: list[str]


def read_compiled(key: str) -> Kept | None:
    """Give the network that was kept under `key`, or None if there is none that is whole and this user's."""
    path = _path_for(key)
    with suppress(OSError), path.open("rb", buffering=0) as file:
        digest = file.read(_DIGEST_BYTES)
        outputs = file.readline()
        network = file.read()
        if os.fstat(file.fileno()).st_uid == os.getuid() and digest == _digest_of(key, outputs, network):
            with suppress(OSError):
                os.utime(path)
            return Kept(network, json.loads(outputs))
    return None


def keep_compiled(key: str, kept: Kept) -> None:
    """Keep a network under `key`, which must name all that it depends on. Those unused for a month are deleted."""
    path = _path_for(key)
    outputs = json.dumps(kept.outputs).encode() + b"\n"
    content = _digest_of(key, outputs, kept.network) + outputs + kept.network
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        save_privately(content, path, kind="network", overwrite=True)
        for other in path.parent.iterdir():
            if other.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                other.unlink()


def _path_for(key: str) -> Path:
    return platformdirs.user_cache_path("facestream") / "compiled" / hashlib.sha256(key.encode()).hexdigest()[:32]


def _digest_of(key: str, outputs: bytes, network: bytes) -> bytes:
    digest = hashlib.sha256(key.encode() + outputs)
    digest.update(network)
    return digest.digest()
