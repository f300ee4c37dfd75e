"""Have an installed `facestream` follow a real RTSP camera over TLS, and read the count from its console.

PYTHONPATH=tests/support python tools/check_live.py COMMAND CACHE

COMMAND is the program to try. CACHE holds the tests' models and faces.
"""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from cameras import PASSWORD, camera, free_port
from certificates import make_certificate
from filming import film
from serving import eventually, read

from facestream.demo.faces import load_faces


def follow(program: str, config: Path) -> None:
    def command(*arguments: str) -> list[str]:
        return [program, *arguments, "--config", str(config)]

    subprocess.run(command("user", "add", "viewer"), input=b"a long password", check=True, capture_output=True)
    token = subprocess.run(command("user", "token", "viewer"), check=True, capture_output=True, text=True).stdout
    with subprocess.Popen(command("run", "--serve", "--port", "0"), stderr=subprocess.PIPE, text=True) as run:
        said = run.stderr.readline()
        try:
            url = re.search(r"http://\S+", said)[0]
            headers = {"Authorization": f"Bearer {token.strip()}"}
            with httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as console:
                console.get("/").raise_for_status()
                eventually(lambda: read(console, "/api/live")["arrivals"])
        finally:
            run.terminate()
            print(said + run.stderr.read(), end="")
    sys.exit(run.returncode)


def main() -> None:
    program = sys.argv[1]
    cache = Path(sys.argv[2]).absolute()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        video = film(folder / "live.mp4", [(load_faces(cache)["s5"][0], 1, 1, 8)], seconds=10)
        certificate = make_certificate(folder / "gate.pem", "/CN=camera")
        port = free_port()
        (folder / "site.toml").write_text(f"""
            data = "data"
            models = "{cache / "models"}"
            [[cameras]]
            name = "gate"
            address = "rtsps://admin:{PASSWORD}@127.0.0.1:{port}/live"
            certificate = "gate.pem"
        """)
        with camera(video, port, "digest", certificate.with_key):
            follow(program, folder / "site.toml")


if __name__ == "__main__":
    main()
