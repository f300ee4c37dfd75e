"""Lay out the state folder: settings, data, logs and Storm's home."""

import fcntl
import json
import os
import secrets
import shutil
import tempfile
from pathlib import Path

from . import CHECKOUT, CONF, SandboxError

MARKER = ".sandbox"
PARTS = ("conf", "data", "logs", "storm", "tmp")


def claim(keep: Path | None) -> Path:
    """Return a folder with no servers' state in it, which no other sandbox is using."""
    if keep is None:
        return Path(tempfile.mkdtemp(prefix="facestream-sandbox-"))
    folder = keep.resolve()
    # The path goes unquoted into class paths, URLs, XML and Storm's worker options.
    if not all(character.isalnum() or character in "/._-+" for character in str(folder)):
        raise SandboxError(f"{folder}: use a path of letters, digits and / . _ - + only")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    earlier = [folder / part for part in PARTS if (folder / part).exists()]
    if earlier and not (folder / MARKER).exists():
        raise SandboxError(f"{earlier[0]} exists and is not a sandbox's; choose another folder")
    try:
        # Never closed: the lock lasts as long as the sandbox.
        fcntl.flock(os.open(folder / MARKER, os.O_CREAT | os.O_WRONLY, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise SandboxError(f"another sandbox is using {folder}") from None
    for part in earlier:
        shutil.rmtree(part)
    return folder


def prepare(folder: Path, libraries: dict[str, Path]) -> dict[str, str]:
    """Fill the folder, and return the environment for the servers and the command."""
    for part in PARTS:
        (folder / part).mkdir(mode=0o700)
    password = secrets.token_hex(16)
    conf = folder / "conf"
    for template in CONF.iterdir():
        if template.is_file():
            text = template.read_text().replace("@DIR@", str(folder)).replace("@KAFKA_PASSWORD@", password)
            (conf / template.name).write_text(text)

    settings = conf / "facestream.toml"
    if (models := CHECKOUT / ".cache" / "models").is_dir():
        settings.write_text(f"models = {json.dumps(str(models), ensure_ascii=False)}\n\n{settings.read_text()}")

    storm = folder / "storm"
    for name in ("lib", "lib-worker"):
        (storm / name).symlink_to(libraries["storm"])
    for name, part in (("storm.yaml", "conf"), ("worker.xml", "log4j2")):
        (storm / part).mkdir()
        (conf / name).rename(storm / part / name)

    # Hadoop's web server, which carries WebHDFS, will not start without these on its class path.
    for name in ("hdfs", "datanode", "static"):
        (conf / "webapps" / name).mkdir(parents=True)

    environment = os.environ | {
        "FACESTREAM_CONFIG": str(settings),
        "SANDBOX_DIR": str(folder),
        "SANDBOX_KAFKA_PASSWORD": password,
        "STORM_HOME": str(storm),
    }
    if (programs := CHECKOUT / ".venv" / "bin").is_dir():
        environment["PATH"] = f"{programs}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    return environment
