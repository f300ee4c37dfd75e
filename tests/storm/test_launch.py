"""A component has the submitter's settings, whatever its supervisor's environment says."""

import json
import os
import subprocess
import sys

import pytest

from facestream.errors import UsageError
from facestream.session.layout import FLAG_NUMBERS
from facestream.settings import load_settings
from facestream.storm.submitted_settings import SETTINGS_FILE, dump_settings, read_settings

PASSWORD = "hunter2"
CLUSTER = {"kafka": {"options": {"sasl_plain_password": PASSWORD}}, "storm": {"shards": 3}}
SUPERVISOR = {
    "FACESTREAM_SITE": "other",
    "FACESTREAM_RETENTION_DAYS": "1",
    "FACESTREAM_PATTERN": "{camera}",
    "FACESTREAM_CLUSTER__KAFKA__OPTIONS__CLIENT_ID": "other",
    "FACESTREAM_CAMERAS": "not JSON",
    "FACESTREAM_CONFIG": "missing.toml",
    "FACESTREAM_SMALLEST_FAEC": "50",
}
# Each bolt's `run` reports what it has, in place of talking to Storm.
TOPOLOGY_FILE = """
import json, os, sys
import streamparse
from facestream.storm.topology import Bolt, counting_topology

class UsersBolt(Bolt):
    def __init__(self, *arguments, **options):
        self.site_name = self.settings.site
        super().__init__(*arguments, **options)

    def run(self):
        shards = Counting.thrift_bolts["search"].common.parallelism_hint
        found = [self.site_name, self.settings.retention_days, shards, os.environ.get("FACESTREAM_SITE")]
        self.serializer.send_message(found)

class PlainBolt(streamparse.Bolt):
    settings = "its own"

    def run(self):
        print(json.dumps(self.settings), file=self.serializer.output_stream, flush=True)

print("a stray line")
Counting = counting_topology(lambda specs: {"users": UsersBolt.spec(inputs=[specs["events"]])})
"""


@pytest.fixture
def submitted():
    cameras = [{"name": "入口", "address": f"rtsp://admin:{PASSWORD}@camera/live", "region": (0, 0, 0.5, 1)}]
    return load_settings(
        site="hall", models="/models", retention_days=30, code_bits=256, pack="sface", cameras=cameras, cluster=CLUSTER
    )


@pytest.fixture
def settings_file(tmp_path, submitted):
    path = tmp_path / "resources" / SETTINGS_FILE
    path.parent.mkdir()
    path.write_bytes(dump_settings(submitted))
    return path


def launch(settings_file, class_name, variables):
    settings_file.with_name("users_topology.py").write_text(TOPOLOGY_FILE)
    program = "from facestream.storm.launch import main; main()"
    command = [sys.executable, "-c", program, f"-s json users_topology.{class_name}"]
    environment = os.environ | variables
    return subprocess.run(command, cwd=settings_file.parents[1], env=environment, capture_output=True, text=True)


def test_the_settings_come_from_the_file_alone(submitted, settings_file, monkeypatch):
    for name, value in SUPERVISOR.items():
        monkeypatch.setenv(name, value)
    settings = read_settings(settings_file)
    given = settings.model_fields_set
    assert settings.model_dump(include=given) == submitted.model_dump(include=given)
    assert settings.pattern is None
    assert settings.cameras[0].address is None


def test_what_the_store_remembers_does_not_count_as_given(submitted, settings_file):
    settings = read_settings(settings_file)
    not_given = {name for name in type(submitted).model_fields if not settings.given(name)}
    unset = {name for name, value in submitted if value is None}
    assert not_given == {
        "data",
        "workers",
        "web",
        "doors",
        "tasks",
        "retention_days",
        "pack",
        "code_bits",
        "timezone",
        "rules",
    } | unset | set(FLAG_NUMBERS)


@pytest.mark.parametrize("variables", [{}, SUPERVISOR], ids=["a bare supervisor", "one with settings of its own"])
def test_a_users_bolt_and_topology_file_get_the_submitted_settings(settings_file, variables):
    done = launch(settings_file, "UsersBolt", variables)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.removesuffix("end\n")) == ["hall", 15, 3, variables.get("FACESTREAM_SITE")]


def test_a_plain_streamparse_bolt_is_left_as_it_is(settings_file):
    done = launch(settings_file, "PlainBolt", {})
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == "its own"


@pytest.mark.parametrize(
    "values",
    [{"FACESTREAM_CLUSTER": json.dumps(CLUSTER)}, {"cluster": {"redis": {"url": [PASSWORD]}}}],
    ids=["unknown", "of another type"],
)
def test_a_jar_of_another_version_is_refused_without_its_passwords(settings_file, values):
    settings_file.write_text(json.dumps(values))
    with pytest.raises(UsageError, match="the same version") as raised:
        read_settings(settings_file)
    assert PASSWORD not in str(raised.value)
    assert launch(settings_file, "UsersBolt", {}).stderr == f"facestream: {raised.value}\n"
