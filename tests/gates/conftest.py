import pytest
from gate_records import CAMERAS, film, line, queue
from synthetic import Bench


@pytest.fixture
def bench(open_bench):
    with open_bench(cameras=CAMERAS) as opened:
        yield opened


@pytest.fixture
def sqlite_bench(tmp_path):
    with Bench(tmp_path / "data", cameras=CAMERAS) as opened:
        yield opened


@pytest.fixture
def travellers(sqlite_bench):
    """Thirty, each filmed and tied."""
    queued = queue()
    film(sqlite_bench, queued)
    sqlite_bench.gates.add(map(line, queued))
    return queued
