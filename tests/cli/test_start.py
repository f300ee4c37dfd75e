"""A command imports only what it needs."""

import subprocess
import sys

from facestream.inference import pool

PROGRAM = """
import sys
from facestream.cli.main import make_app
make_app("run")
print(*{"av", "cv2", "openvino", "fastapi", "httpx2", "jinja2", "facestream.cli.report"} & sys.modules.keys())
"""


def test_run_leaves_the_heavy_libraries_to_its_workers():
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True).split() == []


def test_workers_that_were_started_early_and_not_used_are_ended():
    with pool.workers_started_early():
        started = list(pool._started_early)
    assert {worker.poll() is None for worker in started} == {False}
