"""Getting the models, against a hub on loopback."""

import hashlib
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from filming import Shell, command_line

from facestream.vision.pack import load_pack

PACK = load_pack()
FILES = [PACK.detector.file, PACK.embedder.file]


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path)
        self.send_response(403 if content is None else 200)
        self.send_header("Content-Length", str(len(content or b"")))
        if content:
            self.send_header("X-Repo-Commit", "1" * 40)
            self.send_header("ETag", f'"{hashlib.sha256(self.path.encode()).hexdigest()}"')
        self.end_headers()
        return content or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, models, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        server.files = {
            f"/{m.repository}/resolve/main/{m.file}": (models / m.file).read_bytes()
            for m in (PACK.detector, PACK.embedder)
        }
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("FACESTREAM_DATA", str(tmp_path / "data"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def facestream(*arguments):
    done = subprocess.run(command_line(*arguments), capture_output=True, text=True)
    return done.returncode, done.stderr


def test_models_download_on_first_use_and_never_again(hub, hall):
    first, second, *_ = hall.glob("*/*")
    assert facestream("run", first)[0] == 0
    assert set(hub.requests) == hub.files.keys()
    hub.requests.clear()
    assert (facestream("run", second)[0], hub.requests) == (0, [])


def test_a_damaged_download_is_refused_and_fetched_again(hub, hall):
    intact, video = dict(hub.files), next(hall.glob("*/*"))
    hub.files = {path: content[:-1] for path, content in intact.items()}
    status, said = facestream("run", video)
    assert (status, "SHA-256" in said) == (1, True)
    hub.files = intact
    assert facestream("run", video)[0] == 0


@pytest.mark.parametrize("closed", [False, True])
def test_with_no_hub_one_short_message_names_the_files_and_the_option(hub, hall, closed):
    hub.files = {}
    if closed:
        hub.shutdown()
        hub.server_close()
    status, said = facestream("run", hall)
    assert (status, len(said.splitlines())) == (1, 3)
    assert [name for name in [*FILES, "--models DIR"] if name not in said] == []


def test_the_demos_failure_names_make_smoke(hub):
    hub.files = {}
    assert "make smoke" in facestream("demo")[1]


def test_a_models_folder_is_checked(tmp_path, models, hall):
    shell = Shell(tmp_path / "data", tmp_path)
    shutil.copy(models / FILES[0], tmp_path)
    assert f"lacks {FILES[1]}" in shell("run", hall, status=1).stderr
    shutil.copy(models / FILES[0], tmp_path / FILES[1])
    assert "SHA-256" in shell("run", hall, status=1).stderr


def test_loading_the_models_touches_no_socket_and_no_telemetry(models):
    program = f"""
import sys
watched = ("socket.connect", "socket.get", "os.fork", "subprocess")
sys.addaudithook(lambda event, _: event.startswith(watched) and print(event))
from pathlib import Path
from facestream.inference.worker import try_models
from facestream.vision.models import Recipe, locate_models
from facestream.vision.pack import load_pack
try_models(Recipe(load_pack(), locate_models(load_pack(), Path({str(models)!r})), 40))
print(sys.modules["openvino_telemetry"])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "None\n"
