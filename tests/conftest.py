import os
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import argon2
import cv2
import pytest
import servers
from browsing import chromium
from fetch_test_models import CACHE, fetch_models
from filming import film
from hypothesis import settings
from serving import Served
from synthetic import Bench

from facestream import Site
from facestream.demo.faces import load_faces
from facestream.session.session import Actor
from facestream.starting import lasting_objects
from facestream.vision.models import Recipe, locate_models
from facestream.vision.pack import load_pack

# As the pool's client does. Some tests import gRPC before that.
os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
# Tests run side by side, and on their small pictures OpenCV's threads mostly spin.
cv2.setNumThreads(1)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Otherwise each full collection of garbage goes through every module and test."""
    with lasting_objects():
        return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames and not item.get_closest_marker("doors"):
            item.add_marker("console")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cluster") and not servers.CONFIG:
        pytest.skip("the cluster tests run inside tools/sandbox, which needs Java 17, Maven and Redis")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("FORBID_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """No test may read or change the settings and counts of whoever runs it."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("FACESTREAM_")]:
            patch.delenv(name)
        # Commands must buffer their output, as they do for users.
        patch.delenv("PYTHONUNBUFFERED", raising=False)
        patch.setenv("FACESTREAM_DATA", str(tmp_path_factory.mktemp("default-data")))
        patch.setenv("FACESTREAM_TIMEZONE", "UTC")
        yield


@pytest.fixture(scope="session", autouse=True)
def _cheap_passwords():
    """The same Argon2, without the cost that is there to slow a guesser. Commands that tests start still pay it."""
    with pytest.MonkeyPatch.context() as patch:
        cheapest = argon2.PasswordHasher.from_parameters(argon2.profiles.CHEAPEST)
        patch.setattr("facestream.accounts.accounts._HASHER", cheapest)
        yield


@pytest.fixture(scope="session")
def models():
    return fetch_models()


@pytest.fixture(scope="session")
def shared():
    """The folder of real clips and liveness models, which users do not have."""
    folder = Path(os.environ.get("SHARED", "../shared")).absolute()
    if not (folder / "data/clips").is_dir():
        pytest.skip("this needs the shared data; name its folder as SHARED")
    return folder


@pytest.fixture(scope="session")
def faces():
    return load_faces(CACHE)


@pytest.fixture(scope="session")
def recipe(models):
    pack = load_pack()
    return Recipe(pack, locate_models(pack, models), 40)


@pytest.fixture
def site(tmp_path, models):
    with Site(tmp_path / "data", models=models, workers=1) as opened:
        yield opened


@pytest.fixture(params=["sqlite", pytest.param("hbase", marks=pytest.mark.cluster)])
def open_bench(request, tmp_path):
    """Opens, as often as asked, one site that begins empty. What uses it is the contract that both backends keep."""
    if request.param == "sqlite":
        return partial(Bench, tmp_path / "data")
    servers.empty_site("contract")
    return partial(Bench, None, config=servers.CONFIG, site="contract")


@pytest.fixture
def bench(open_bench):
    with open_bench() as opened:
        yield opened


@pytest.fixture
def officers(open_bench):
    """Two officers' handles on one site."""
    with open_bench() as wei, open_bench() as li:
        for bench, name in ((wei, "wei"), (li, "li")):
            bench._opened = bench.opened.acting_as(Actor(name, "local"))
        yield wei, li


@pytest.fixture
def sqlite_bench(tmp_path):
    with Bench(tmp_path / "data") as opened:
        yield opened


@pytest.fixture
def served(sqlite_bench):
    with Served(sqlite_bench) as opened:
        yield opened


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="session")
def hall(tmp_path_factory, faces):
    """Six recordings from two cameras: s5 passes in all, s6 in three and s10 in one, never in the same photo."""
    folder = tmp_path_factory.mktemp("hall")
    for n in range(6):
        passing = ["s5", *["s6"] * (n % 2), *["s10"] * (n == 4)]
        start = datetime(2025, 3, 3, 9, tzinfo=UTC) + timedelta(hours=13 * n)
        walks = [(faces[who][n], lane, 1 + 9 * lane, 5 + 9 * lane) for lane, who in enumerate(passing)]
        film(folder / f"gate-{'ab'[n % 2]}" / f"{start:%Y%m%dT%H%M%SZ}.mp4", walks, seconds=24)
    return folder


@pytest.fixture(scope="session")
def busy(tmp_path_factory, faces):
    """Two cameras at once, always with someone in view. One saves MP4, which workers seek in, and one TS."""
    folder = tmp_path_factory.mktemp("busy")
    for name, subjects in (("a/{}.mp4", ["s5", "s6", "s10", "s11"]), ("b/{}.ts", ["s12", "s16", "s18"])):
        walks = [
            (faces[who][n], lane, n * 16 + lane * 4, n * 16 + lane * 4 + 4.5)
            for lane, who in enumerate(subjects)
            for n in range(8)
        ]
        film(folder / name.format("20250303T120000.7Z"), walks)
    return folder


@pytest.fixture(scope="session")
def portraits(tmp_path_factory, faces):
    """A folder for each person, named as Labeled Faces in the Wild names them."""
    folder = tmp_path_factory.mktemp("portraits")
    for who, photos in faces.items():
        (folder / who).mkdir()
        for number, photo in enumerate(photos, 1):
            framed = cv2.copyMakeBorder(photo, 40, 40, 50, 50, cv2.BORDER_REPLICATE)
            cv2.imwrite(str(folder / who / f"{who}_{number:04}.png"), framed)
    return folder


@pytest.fixture
def small_fits(monkeypatch):
    """The tests have real faces of a few dozen people, where a fit asks for hundreds."""
    monkeypatch.setattr("facestream.accuracy.sampling.FEWEST_FACES", 100)
    monkeypatch.setattr("facestream.matching.calibrating.FEWEST_PEOPLE", 10)
    monkeypatch.setattr("facestream.matching.calibrating._FEWEST_BEYOND", 10)
    monkeypatch.setattr("facestream.index.rotations._NEIGHBOURS", 1)


@pytest.fixture
def small_topology(monkeypatch):
    for name in ("WORKERS", "DETECT", "EMBED", "SHARDS"):
        monkeypatch.setenv(f"FACESTREAM_CLUSTER__STORM__{name}", "1")
