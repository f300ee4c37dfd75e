"""The checks of tools/check_image, in their order."""

import json
import multiprocessing
import os
import re
import secrets
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from sandbox_servers import CHECKOUT, SandboxError, namespaces

from facestream.demo.checkpoint import demo_folder
from facestream.demo.faces import load_faces

from . import passed, programs, require, wait_for
from .building import built_image
from .container import Container, Image, Mount
from .manifests import Object, files_of, pods_of, render, variables_of

MODELS = CHECKOUT / ".cache" / "models"
DATA = "/var/lib/facestream"
COMPILER = re.compile(r"(.*-)?(cc|cc1|cc1plus|c\+\+|g\+\+|gcc|clang|tcc|rustc|as|ld)(-\d+)?")
MODEL_SUFFIXES = (".onnx", ".pb", ".tflite", ".pt", ".safetensors", ".caffemodel", ".h5", ".keras")
VALUES = {
    "settings": {"timezone": "UTC", "cameras": [{"name": "way-in", "username": "viewer"}]},
    "secrets": [{"name": "passwords"}],
    "models": {"claim": "models"},
    "quotas": {"cameras": 3, "storage": "5GB"},
    "count": {"recordingsClaim": "recordings"},
    "console": {"resources": {"limits": {"cpu": 1}, "requests": {"cpu": 1}}},
}
SECRETS = {"passwords": {"cameras.way-in.password": "not in any log\n"}}


def main() -> int:
    try:
        require(os.geteuid() == 0, "this needs root, to build the base and to run as another user")
        require(MODELS.is_dir(), "run `make models` first")
        # There is no network where the containers run.
        load_faces(demo_folder())
        programs.fetch()
        with tempfile.TemporaryDirectory(prefix="facestream-image-") as scratch, built_image(Path(scratch)) as image:
            _check_contents(image)
            status = _in_a_child(partial(namespaces.run, partial(_check_running, image, Path(scratch)), lambda: None))
    except (SandboxError, OSError) as error:
        print(error)
        status = 1
    print("FAILED: see above." if status else "PASSED: the image counts the demo and serves it, as its own user.")
    return 1 if status else 0


def _in_a_child(function: Callable[[], int]) -> int:
    """A process that has entered the sandbox's namespaces could not unmount the image afterwards."""
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(function()))
    child.start()
    child.join()
    return child.exitcode or 0


def _check_contents(image: Image) -> None:
    files = [path for path in image.root.rglob("*") if not path.is_symlink() and path.is_file()]
    compilers = [path for path in files if COMPILER.fullmatch(path.name) and os.access(path, os.X_OK)]
    require(not compilers, f"the image has a compiler: {compilers}")
    models = [path for path in files if path.suffix in MODEL_SUFFIXES]
    require(not models, f"the image has a model: {models}")
    require(any(path.match("facestream/index/_hamming*.so") for path in files), "the search kernel was not built")
    size = sum(path.stat().st_size for path in files)
    passed(f"the image is built, with {size / 1e6:,.0f} MB of files: the search kernel, and no compiler or model")


def _check_running(image: Image, folder: Path, signals: Iterator[namespaces.Received]) -> int:
    namespaces.end_at_a_signal(signals)
    volumes = _Volumes(image, folder / "volumes")
    shutil.copytree(MODELS, volumes.of("models"), dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.pb"))
    _check_demo(image, folder, volumes)
    _check_chart(image, folder, volumes)
    return 0


class _Volumes:
    """Folders that belong to the image's user."""

    def __init__(self, image: Image, folder: Path) -> None:
        self._user = image.user
        self._folder = folder

    def of(self, name: str) -> Path:
        folder = self._folder
        for part in Path(name).parts:
            folder /= part
            folder.mkdir(parents=True, exist_ok=True)
            os.chown(folder, *self._user)
        return folder


def _check_demo(image: Image, folder: Path, volumes: _Volumes) -> None:
    for wheel in demo_folder().glob("*.whl"):
        shutil.copyfile(wheel, volumes.of("demo/.cache/facestream/demo") / wheel.name)
    mounts = [
        Mount(volumes.of("demo"), DATA),
        Mount(volumes.of("tmp"), "/tmp"),
        Mount(volumes.of("models"), "/models", True),
    ]
    variables = {"FACESTREAM_MODELS": "/models", "FACESTREAM_DATA": DATA}
    demo = Container(image, folder, [*image.config["Entrypoint"], "demo", "--serve"], mounts, variables)
    demo.wait_to_print("travellers were counted exactly")
    require("13 of 13 travellers" in demo.log, f"the demo counted wrongly:\n{demo.log}")
    user = int(demo.output_of("id", "-u"))
    require(user == image.user[0] != 0, f"it runs as the user {user}")
    require("Read-only" in demo.attempt("touch", "/var/tmp/file").stderr, "its root can be written")
    passed(f"as the user {user}, on a read-only root, it counts the demo's 13 travellers exactly")

    token = _add_viewer(demo)
    require(_get("/api/people")[0] == 401, "it serves people with no login")
    people = json.loads(_body("/api/people", token))["people"]
    require(len(people) == 13, f"it serves {len(people)} people")
    require(b"<script" in _body("/", token) and _body("/static/main.js", token), "it does not serve the console")
    passed("it serves the console and those 13 people, to a login")

    kind, *health_check = image.config["Healthcheck"]["Test"]
    require(kind == "CMD", "the health check is not a plain command")
    demo.output_of(*health_check)
    require(demo.attempt("env", "FACESTREAM_WEB__PORT=8471", *health_check).returncode == 1, "any port is healthy")
    demo.stop()
    passed("its health check passes, and fails where nothing listens; SIGTERM ends it with 0")


def _check_chart(image: Image, folder: Path, volumes: _Volumes) -> None:
    """Run the console's pod and the backup's as the chart describes them, on one of the demo's videos."""
    objects = render(values=VALUES)
    pods = pods_of(objects)

    def start(role: str, container: Object) -> Container:
        sources = {}
        for volume in pods[role]["spec"]["volumes"]:
            claim = volume.get("persistentVolumeClaim", {}).get("claimName")
            sources[volume["name"]] = source = volumes.of(claim or f"{role}/{volume['name']}")
            for name, text in files_of(volume, objects, SECRETS).items():
                (source / name).write_text(text)
        mounts = [Mount(sources[own["name"]], own["mountPath"], own["readOnly"]) for own in container["volumeMounts"]]
        command = [*container.get("command", image.config["Entrypoint"]), *container["args"]]
        return Container(image, folder, command, mounts, variables_of(container))

    video = max(volumes.of("demo").glob(".cache/facestream/demo/video/way-in/*.mp4"))
    shutil.copy2(video, volumes.of("recordings/way-in"))
    spec = pods["console"]["spec"]
    start("console", spec["initContainers"][0]).finish()
    console = start("console", spec["containers"][0])
    console.wait_to_print(video.name)
    console.output_of(*spec["containers"][0]["readinessProbe"]["exec"]["command"])
    token = _add_viewer(console)
    people = wait_for("people to be counted", lambda: json.loads(_body("/api/people", token))["people"])
    quota = b'facestream_quota{resource="cameras",site="hall_a"} 3.0'
    require(quota in _body("/metrics", token), "the init container did not set the quotas")
    passed(f"the chart's console sets its quotas, passes its probe, and counts {len(people)} people in a recording")

    for earlier in ("20200101T033000Z/hall_a", "20200102T033000Z/hall_a", "20200103T033000Z"):
        volumes.of(f"facestream-backups/{earlier}")
    backup = start("backup", pods["backup"]["spec"]["containers"][0])
    backup.finish()
    require(f"Copied {len(people)} people" in backup.log, f"the backup is not whole:\n{backup.log}")
    kept = sorted(volumes.of("facestream-backups").iterdir())
    require(len(kept) == 2 and kept[0].name == "20200102T033000Z", f"it kept the backups {kept}")
    console.stop()
    require("all that was in hand stored" in console.log, f"the count did not finish:\n{console.log}")
    require("not in any log" not in console.log + backup.log, "a secret is in a log")
    passed("the chart's backup runs beside that count and deletes the oldest; SIGTERM lets the count finish")


def _add_viewer(container: Container) -> str:
    """Return a token of a new account."""
    container.output_of("facestream", "user", "add", "viewer", given=secrets.token_hex(16))
    return container.output_of("facestream", "user", "token", "viewer").strip()


def _get(path: str, token: str | None = None) -> tuple[int, bytes]:
    with closing(HTTPConnection("127.0.0.1", 8470, timeout=120)) as connection:
        connection.request("GET", path, headers={"Authorization": f"Bearer {token}"} if token else {})
        reply = connection.getresponse()
        return reply.status, reply.read()


def _body(path: str, token: str) -> bytes:
    status, body = _get(path, token)
    require(status == 200, f"{path} gave {status}: {body!r}")
    return body


if __name__ == "__main__":
    sys.exit(main())
