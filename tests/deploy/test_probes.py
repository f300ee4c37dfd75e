"""The image's health check and the chart's probes, against a real console."""

import os
import sys

import pytest
from deploy_checks import DEPLOY, attempt
from deploy_checks.manifests import pods_of, render
from serving import Served

from facestream import Site
from facestream.errors import ServiceError
from facestream.store.sqlite.store import SqliteStore

pytestmark = pytest.mark.deploy


def test_a_store_that_is_away_or_a_changed_secret_restarts_no_console(tmp_path, monkeypatch):
    console = pods_of(render())["console"]["spec"]["containers"][0]
    (secrets := tmp_path / "secrets").mkdir()
    (secrets / "cameras.of-the-next-upgrade.password").write_text("word")

    def is_healthy(*arguments, **variables):
        return attempt(sys.executable, DEPLOY / "healthcheck", *arguments, env=os.environ | variables).returncode == 0

    def passes(probe):
        name, url = console[probe]["exec"]["command"]
        assert name == "healthcheck"
        return is_healthy(url.replace(":8470", f":{port}"), FACESTREAM_SECRETS=str(secrets))

    def away(store):
        raise ServiceError("the store is away")

    with Site(tmp_path / "data") as site, Served(site) as served, monkeypatch.context() as patch:
        port = served.url.rpartition(":")[2]
        assert is_healthy(FACESTREAM_WEB__PORT=port)
        assert (passes("readinessProbe"), passes("livenessProbe")) == (True, True)
        for call in ("position", "catch_up"):
            patch.setattr(SqliteStore, call, away)
        assert (passes("readinessProbe"), passes("livenessProbe")) == (False, True)
    assert not passes("livenessProbe")
