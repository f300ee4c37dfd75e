import pytest
from other_model import other  # noqa: F401 (a fixture)


@pytest.fixture(autouse=True)
def _local_models(models, monkeypatch):
    monkeypatch.setenv("FACESTREAM_MODELS", str(models))
