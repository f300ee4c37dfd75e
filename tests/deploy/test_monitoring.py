"""The alert rules and the dashboard, against the real promtool and the real /metrics."""

import json
import re
from pathlib import Path

import pytest
import yaml
from deploy_checks import DEPLOY, output_of
from prometheus_client.parser import text_string_to_metric_families
from serving import Served, eventually

from facestream import Site
from facestream.accuracy.self_fit import SELF_CHECK, SelfCheck

pytestmark = pytest.mark.deploy

CASES = Path(__file__).with_name("alert_cases.yaml")
RULES = yaml.safe_load((DEPLOY / "monitoring/alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((DEPLOY / "monitoring/dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
# It takes Kafka. tests/quotas reads it on a cluster.
OF_A_CLUSTER = {"facestream_frames_waiting"}


def test_each_alert_fires_for_its_fault_and_not_short_of_it():
    output_of("promtool", "test", "rules", CASES)
    assert [rule["alert"] for rule in RULES if rule["alert"] not in CASES.read_text()] == []


def test_the_dashboards_queries_are_valid_and_by_site(tmp_path):
    assert [query for query in QUERIES if '"$site"' not in query or "by (site" not in query] == []
    filled = [query.replace("$site", ".+").replace("$__rate_interval", "5m") for query in QUERIES]
    rules = [{"record": f"panel:{number}", "expr": query} for number, query in enumerate(filled)]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    output_of("promtool", "check", "rules", tmp_path / "rules.yaml")


def test_every_metric_that_is_named_is_given(served):
    session = served.opened.session
    SELF_CHECK.put(session.store, SelfCheck(at=session.clock(), excess=1.0))
    client = served.api("viewer")

    def scrape():
        """What takes a while to measure is left out of a scrape."""
        text = client.get("/metrics").raise_for_status().text
        return "facestream_usage" in text and "facestream_disk_free_bytes" in text and text

    families = text_string_to_metric_families(eventually(scrape))
    given = {f"{family.name}_total" if family.type == "counter" else family.name for family in families}
    named = set(re.findall(r"facestream_\w+", " ".join([*QUERIES, *(rule["expr"] for rule in RULES)])))
    assert named - given == OF_A_CLUSTER


def test_a_camera_that_has_never_answered_is_down(tmp_path):
    cameras = [{"name": "gate-a", "address": "rtsp://camera.invalid"}, {"name": "recorded"}]
    with Site(tmp_path, cameras=cameras) as listed, Served(listed) as served:
        text = served.api("viewer").get("/metrics").text
    assert re.findall("^facestream_camera_up.*", text, re.MULTILINE) == ['facestream_camera_up{camera="gate-a"} 0.0']
