"""Running an image with runc, which knows nothing of images: this hands it the image's user, variables and command."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from . import PATIENCE_S, attempt, output_of, require, wait_for


class Image(NamedTuple):
    root: Path
    config: dict[str, Any]

    @property
    def user(self) -> tuple[int, int]:
        user, group = self.config["User"].split(":")
        return int(user), int(group)


class Mount(NamedTuple):
    source: Path
    destination: str
    read_only: bool = False


class Container:
    """Starts at once, with a read-only root and no capability, on the network of this process."""

    def __init__(
        self, image: Image, folder: Path, command: list[str], mounts: list[Mount], variables: dict[str, str]
    ) -> None:
        bundle = Path(tempfile.mkdtemp(prefix="facestream-", dir=folder))
        self._name = bundle.name
        self._runc = ["runc", "--root", folder / "runc"]
        self._log = bundle / "log"
        output_of("runc", "spec", "--bundle", bundle)
        spec = json.loads((bundle / "config.json").read_text())
        user, group = image.user
        spec["root"] = {"path": str(image.root), "readonly": True}
        spec["process"] = {
            "args": command,
            "user": {"uid": user, "gid": group},
            "env": [*image.config["Env"], *(f"{name}={value}" for name, value in variables.items())],
            "cwd": image.config["WorkingDir"],
            "capabilities": {},
            "noNewPrivileges": True,
        }
        spec["linux"]["namespaces"].remove({"type": "network"})
        for mount in mounts:
            options = ["bind", "ro" if mount.read_only else "rw"]
            spec["mounts"].append({"source": str(mount.source), "destination": mount.destination, "options": options})
        (bundle / "config.json").write_text(json.dumps(spec))
        with self._log.open("w") as log:
            start = [*self._runc, "run", "--bundle", bundle, self._name]
            self._process = subprocess.Popen(start, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    @property
    def log(self) -> str:
        return self._log.read_text()

    def wait_to_print(self, text: str) -> None:
        wait_for(f"the container to print {text!r}", lambda: text in self.log or self._process.poll() is not None)
        require(text in self.log, f"the container ended without printing {text!r}:\n{self.log}")

    def attempt(self, *command: str) -> subprocess.CompletedProcess[str]:
        return attempt(*self._runc, "exec", self._name, *command, input="")

    def output_of(self, *command: str, given: str = "") -> str:
        """Run a command in the container, which must succeed."""
        return output_of(*self._runc, "exec", self._name, *command, input=given)

    def finish(self) -> None:
        """Wait for it to end, which it must with 0."""
        status = self._process.wait(PATIENCE_S)
        require(status == 0, f"the container ended with {status}:\n{self.log}")

    def stop(self) -> None:
        output_of(*self._runc, "kill", self._name, "TERM")
        self.finish()
