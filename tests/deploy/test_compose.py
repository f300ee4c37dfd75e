"""The Compose file, as Compose itself reads it. No engine runs it here; tools/check_image runs its image."""

import json

import pytest
from deploy_checks import DEPLOY, output_of
from deploy_checks.programs import program

from facestream.settings import load_settings

pytestmark = pytest.mark.deploy


@pytest.fixture(scope="module")
def service():
    config = output_of(program("docker-compose"), "--file", DEPLOY / "compose.yaml", "config", "--format", "json")
    (only,) = json.loads(config)["services"].values()
    return only


def test_it_counts_and_serves_on_loopback_with_a_read_only_root(service):
    assert service["command"] == ["run", "--serve"]
    assert [(port["host_ip"], port["target"]) for port in service["ports"]] == [("127.0.0.1", 8470)]
    assert service["read_only"]
    assert {volume["target"] for volume in service["volumes"] if not volume.get("read_only")} == {"/var/lib/facestream"}


def test_its_settings_are_accepted(service, monkeypatch):
    folder = next(volume for volume in service["volumes"] if volume["type"] == "bind")
    for name, value in service["environment"].items():
        monkeypatch.setenv(name, value.replace(folder["target"], folder["source"]))
    settings = load_settings()
    assert (settings.web.host, settings.web.port, settings.web.plain_http) == ("0.0.0.0", 8470, True)
    assert settings.cameras[0].address
