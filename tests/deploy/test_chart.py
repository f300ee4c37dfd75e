"""What the chart renders is what the product accepts, and values that could not work are refused."""

import json
import os
import tomllib
from contextlib import contextmanager
from unittest.mock import patch

import pytest
import typer
import yaml
from deploy_checks import CHART, DEPLOY, CheckError, output_of
from deploy_checks.manifests import files_of, pods_of, render, variables_of
from deploy_checks.programs import program

import facestream
from facestream.cli.main import make_app
from facestream.settings import load_settings
from facestream.training.machines import Machine, this_machine

pytestmark = pytest.mark.deploy

ON_SQLITE = ("--values", DEPLOY / "examples/one-machine.yaml")
ON_A_CLUSTER = ("--values", DEPLOY / "examples/on-a-cluster.yaml")
SECRETS = {
    "passwords": {"cameras.gate-a.password": "camera's\n", "web.sso.client_secret": "provider's"},
    "postgres": {"uri": "postgresql://jobs:word@db.invalid/jobs", "username": "jobs"},
}
NO_SIGN_ON = {"passwords": {"cameras.gate-a.password": "camera's\n"}}


@pytest.fixture(scope="module")
def on_sqlite():
    return render(*ON_SQLITE)


@pytest.fixture(scope="module")
def on_a_cluster():
    return render(*ON_A_CLUSTER, values={"monitoring": {"enabled": True}}, namespace="hall-b")


@contextmanager
def inside(objects, role, folder, secrets=SECRETS, index=0):
    """Has the variables of a role's container, whose files lie under `folder`."""
    spec = pods_of(objects)[role]["spec"]
    volumes = {volume["name"]: volume for volume in spec["volumes"]}
    container = spec["containers"][0]
    for mount in container["volumeMounts"]:
        place = folder / role / mount["mountPath"].lstrip("/")
        place.mkdir(parents=True, exist_ok=True)
        for name, text in files_of(volumes[mount["name"]], objects, secrets).items():
            (place / name).write_text(text)
    variables = variables_of(container, index)
    for name in variables.keys() & {"FACESTREAM_CONFIG", "FACESTREAM_SECRETS"}:
        variables[name] = f"{folder / role}{variables[name]}"
    with patch.dict(os.environ, variables):
        del os.environ["FACESTREAM_TIMEZONE"]
        yield


def settings_of(objects, role, folder, secrets=SECRETS):
    with inside(objects, role, folder, secrets):
        return load_settings()


def parse(arguments):
    """Gives a command line's values, as the real command reads them."""
    command = typer.main.get_command(make_app(arguments[0]))
    while hasattr(command, "commands"):
        command = command.commands[arguments[0]]
        arguments = arguments[1:]
    return command.make_context("facestream", arguments).params


def named(objects, kind, name):
    return next(own for own in objects if own["kind"] == kind and own["metadata"]["name"] == name)


def test_the_defaults_give_a_console_on_loopback(tmp_path):
    output_of(program("helm"), "lint", "--strict", CHART)
    objects = render()
    settings = settings_of(objects, "console", tmp_path)
    assert (settings.site, settings.web.host, settings.web.plain_http) == ("hall_a", "127.0.0.1", False)
    console = pods_of(objects)["console"]["spec"]["containers"][0]
    assert console["args"] == ["serve"]
    assert console["image"] == f"facestream:{facestream.__version__}"


def test_a_site_on_sqlite_counts_in_the_consoles_pod(on_sqlite, tmp_path):
    pods = pods_of(on_sqlite)
    assert pods.keys() == {"console", "backup"}
    assert pods["console"]["spec"]["containers"][0]["args"] == ["run", "--serve"]
    for role in pods:
        settings = settings_of(on_sqlite, role, tmp_path, NO_SIGN_ON)
        assert settings.cameras[0].password.get_secret_value() == "camera's"
        assert (settings.site, settings.timezone.key, settings.cluster) == ("hall_a", "Asia/Shanghai", None)


def test_on_a_cluster_the_workers_run_the_jobs_that_the_console_queues(on_a_cluster, tmp_path):
    console, feed, worker = (settings_of(on_a_cluster, role, tmp_path) for role in ("console", "feed", "workers"))
    assert (console.tasks.jobs_at_once, worker.tasks.jobs_at_once) == (0, 1)
    assert console.tasks.folder == worker.tasks.folder is not None
    assert worker.tasks.database.get_secret_value() == SECRETS["postgres"]["uri"]
    assert console.web.sso.client_secret.get_secret_value() == "provider's"
    assert console.pool.servers == ("facestream-pool.hall-b.svc:8001",)
    assert (console.workers, worker.workers) == (4, 2)
    assert feed.cluster.kafka.servers == ["kafka.example:9093"]
    assert pods_of(on_a_cluster)["console"]["spec"]["containers"][0]["args"] == ["serve"]


def test_every_file_that_the_settings_name_is_mounted(on_a_cluster, tmp_path):
    settings = settings_of(on_a_cluster, "console", tmp_path)
    mounts = pods_of(on_a_cluster)["console"]["spec"]["containers"][0]["volumeMounts"]
    files = [settings.web.certificate, settings.web.key, settings.pool.certificate, settings.pool.client_key]
    folders = {str(own) for own in (settings.models, settings.tasks.folder, *(file.parent for file in files))}
    assert folders <= {mount["mountPath"] for mount in mounts}


def test_every_command_line_is_accepted(on_sqlite, on_a_cluster, tmp_path):
    # The pool's options ask for files that exist.
    for name in ("tls.crt", "tls.key", "ca.crt"):
        (tmp_path / name).touch()
    lines = []
    for pod in (*pods_of(on_sqlite).values(), *pods_of(on_a_cluster).values()):
        for container in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]):
            probe = container.get("readinessProbe", {}).get("exec")
            lines += [probe["command"][1:]] if probe else []
            lines += [] if "command" in container else [container["args"]]
    moved = [[word.replace("/etc/facestream/pool-tls", str(tmp_path)) for word in line] for line in lines]
    parsed = {" ".join(line[:2]): parse(line) for line in moved}
    assert parsed.keys() == {
        *("site add", "run --serve", "serve", "feed", "task worker", "task jobs"),
        *("pool export", "pool serve", "train /training/photos"),
    }
    assert parsed["pool export"]["gpu"]
    assert parsed["pool serve"]["clients"]


def test_each_pod_of_the_training_has_its_place_and_its_name(on_a_cluster, tmp_path):
    job = next(own for own in on_a_cluster if own["kind"] == "Job")
    assert job["spec"]["completionMode"] == "Indexed"
    for index in range(2):
        with inside(on_a_cluster, "training", tmp_path, index=index):
            assert this_machine() == Machine(index, 2)
            address = json.loads(os.environ["TF_CONFIG"])["cluster"]["worker"][index]
        assert address == f"{job['metadata']['name']}-{index}.{job['spec']['template']['spec']['subdomain']}:2222"


def test_a_changed_training_is_another_job_and_an_unchanged_one_is_not(on_a_cluster):
    def job(objects):
        return next(own["metadata"]["name"] for own in objects if own["kind"] == "Job")

    assert job(render(*ON_A_CLUSTER, values={"image": {"tag": "2"}}, namespace="hall-b")) != job(on_a_cluster)
    assert job(render(*ON_A_CLUSTER, values={"quotas": {"jobs": 9}}, namespace="hall-b")) == job(on_a_cluster)


def test_the_pool_and_the_training_get_no_secret_and_no_store(on_a_cluster):
    for role in ("pool", "training"):
        volumes = json.dumps(pods_of(on_a_cluster)[role]["spec"]["volumes"])
        assert [
            word for word in ("passwords", "postgres", "facestream-data", "facestream-jobs") if word in volumes
        ] == []


def test_every_container_is_confined(on_sqlite, on_a_cluster):
    for pod in (*pods_of(on_sqlite).values(), *pods_of(on_a_cluster).values()):
        assert pod["spec"]["automountServiceAccountToken"] is pod["spec"]["enableServiceLinks"] is False
        for container in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"]):
            assert container["securityContext"]["readOnlyRootFilesystem"]


def test_only_what_is_listed_may_enter_a_pod(on_a_cluster):
    policies = [own["spec"] for own in on_a_cluster if own["kind"] == "NetworkPolicy"]
    closed = named(on_a_cluster, "NetworkPolicy", "facestream-deny")["spec"]
    assert (closed["podSelector"], closed["policyTypes"], closed.get("ingress")) == ({}, ["Ingress", "Egress"], None)

    def who(peer):
        if "namespaceSelector" in peer:
            return list(peer["namespaceSelector"]["matchLabels"].values())
        return peer["podSelector"]["matchExpressions"][0]["values"]

    ways = {
        (source, target, port["port"])
        for policy in policies
        for rule in policy.get("ingress", ())
        for port in rule["ports"]
        for peer in rule["from"]
        for source in who(peer)
        for target in who(policy)
    }
    assert ways == {
        ("ingress", "console", 8470),
        ("monitoring", "console", 8470),
        ("monitoring", "pool", 8002),
        ("console", "pool", 8001),
        ("workers", "pool", 8001),
        ("training", "training", 2222),
    }
    # A rule with no peer would let everything through.
    assert all(rule["to"] for policy in policies for rule in policy.get("egress", ()))


def test_prometheus_checks_the_consoles_certificate_by_its_public_name(on_a_cluster):
    console = named(on_a_cluster, "PodMonitor", "facestream")["spec"]["podMetricsEndpoints"][0]
    assert (console["scheme"], console["tlsConfig"]) == ("https", {"serverName": "hall-b.example"})


def test_settings_keep_their_text_and_their_whole_numbers():
    camera = {"name": '北门 "1": {{ x }}\\ = 2.0', "gate": 3, "region": [0.25, 0, 0.5, 1]}
    options = {"request_timeout_ms": 30000, "max_request_size": 16_777_216, "ssl_check_hostname": False}
    given = {
        "timezone": "UTC",
        "false_match_rate": 1e-7,
        "cameras": [camera],
        "cluster": {"kafka": {"options": options}},
    }
    objects = render(*ON_SQLITE, values={"settings": given, "quotas": {"listings": 2_000_000, "jobs": "none"}})
    read = tomllib.loads(named(objects, "ConfigMap", "facestream")["data"]["site.toml"])
    assert {name: read[name] for name in given} == given
    assert json.dumps(read["cluster"]["kafka"]["options"], sort_keys=True) == json.dumps(options, sort_keys=True)
    assert {"--listings=2000000", "--jobs=none"} <= set(
        pods_of(objects)["console"]["spec"]["initContainers"][0]["args"]
    )


def test_only_the_console_watches_folders(tmp_path):
    watch = {"settings": {"tasks": {"watch": [{"folder": "/uploads", "graph": "preview"}]}}}
    objects = render(*ON_A_CLUSTER, values=watch)
    assert [len(settings_of(objects, role, tmp_path).tasks.watch) for role in ("console", "workers")] == [1, 0]


def test_the_quota_is_what_the_release_needs_unless_more_is_given(on_a_cluster):
    hard = named(on_a_cluster, "ResourceQuota", "facestream")["spec"]["hard"]
    assert (hard["limits.cpu"], hard["requests.nvidia.com/gpu"]) == ("34000m", "5")
    more = render(values={"resourceQuota": {"cpu": 7.5, "memory": "1Ti", "gpus": 2}})
    hard = named(more, "ResourceQuota", "facestream")["spec"]["hard"]
    assert (hard["limits.cpu"], hard["limits.memory"], hard["requests.nvidia.com/gpu"]) == ("7.5", "1Ti", "2")


@pytest.mark.parametrize(
    ("example", "values", "complaint"),
    [
        ((), "consol: {}", "consol"),
        ((), "site: Hall-A", "site"),
        ((), "console: {replicas: 2}", "replicas"),
        ((), "backup: {keep: 0}", "keep"),
        ((), "resourceQuota: {cpu: 4900m}", "this release needs 5000m"),
        ((), "resourceQuota: {memory: 8Gi}", "this release needs 9216Mi"),
        ((), "settings: {cameras: [{name: a, password: hunter2}]}", "a value for password"),
        ((), "settings: {cameras: [{name: a, address: 'rtsp://me:hunter2@a.invalid'}]}", "address with a login"),
        ((), "settings: {cameras: [{name: a, address: 'http://a.invalid/v?pwd=hunter2'}]}", "address with a login"),
        ((), "settings: {doors: [{http: {headers: {X-Api-Key: hunter2}}}]}", "a value for X-Api-Key"),
        ((), "settings: {web: {sso: {client_secret: hunter2}}}", "a value for client_secret"),
        ((), "settings: {tasks: {database: 'postgresql://me:hunter2@a.invalid'}}", "a value for database"),
        ((), "settings: {web: {host: 0.0.0.0}}", "sets settings.web.host itself"),
        ((), "settings: {cameras: [{name: a}]}", "Set settings.timezone"),
        ((), "settings: {cluster: {}}", "networkPolicy.egress"),
        ((), "ingress: {host: a.example}", "unencrypted"),
        ((), "pool: {enabled: true}", "pool.tlsSecret"),
        ((), "training: {enabled: true}", "training.claim"),
        (ON_SQLITE, "workers: {enabled: true}", "workers need settings.cluster"),
        (ON_SQLITE, "count: {recordingsClaim: files}", "gate-a would not be followed"),
        (ON_SQLITE, "console: {trustedProxies: []}", "console.trustedProxies"),
        (ON_A_CLUSTER, "{monitoring: {enabled: true}, ingress: {host: ''}}", "tlsConfig.serverName"),
        (ON_A_CLUSTER, "workers: {database: {name: ''}}", "queue in Postgres"),
        (ON_A_CLUSTER, "count: {recordingsClaim: files}", "is for SQLite"),
        (ON_A_CLUSTER, "resourceQuota: {gpus: 4}", "this release needs 5"),
    ],
)
def test_values_that_could_not_work_are_refused(example, values, complaint):
    with pytest.raises(CheckError, match=complaint) as raised:
        render(*example, values=yaml.safe_load(values))
    assert "hunter2" not in str(raised.value)
