"""The figure on which the chart scales the pool."""

import re
from pathlib import Path

import httpx2
import pytest
from cameras import free_port
from serving import eventually
from tritons import Triton

pytestmark = pytest.mark.pool

ADAPTER = Path(__file__).parents[2] / "deploy/monitoring/adapter.yaml"


def test_a_metrics_port_gives_the_calls_that_wait_for_each_model(exported):
    name = re.search(r"nv_\w+", ADAPTER.read_text())[0]
    port = free_port()
    with Triton(exported, "--metrics-port", port) as server:
        eventually(lambda: "Started Metrics" in server.log)
        text = httpx2.get(f"http://127.0.0.1:{port}/metrics", trust_env=False, timeout=60).text
    assert sorted(re.findall(rf'{name}{{model="(.+?)".* 0\n', text)) == ["sface-detector", "sface-embedder"]
