import shutil

import pytest
from tritons import Triton, export


@pytest.fixture(scope="session")
def exported(tmp_path_factory, models):
    return export(tmp_path_factory.mktemp("pool") / "repository", models, "--instances", 1)


@pytest.fixture(scope="session")
def triton(exported):
    """For tests that leave it as it is."""
    with Triton(exported) as server:
        yield server


@pytest.fixture
def repository(exported, tmp_path):
    return shutil.copytree(exported, tmp_path / "repository")


@pytest.fixture
def own_triton(repository):
    with Triton(repository) as server:
        yield server
