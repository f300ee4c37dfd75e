import pytest
from stepping import silent_clip, steps  # noqa: F401


@pytest.fixture(autouse=True)
def _prompt_gates(monkeypatch):
    """A gate looks at the quotas for every slice, so that no test has to wait for it."""
    monkeypatch.setattr("facestream.quotas.gate.LOOKING_SECONDS", 0)
    monkeypatch.setattr("facestream.quotas.gate._REST_FOR_EACH_SECOND", 0)
