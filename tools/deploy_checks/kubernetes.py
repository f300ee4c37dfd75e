"""The checks of tools/check_kubernetes, in their order."""

import copy
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sandbox_servers import SandboxError, namespaces

from . import CHART, DEPLOY, CheckError, attempt, passed, programs, require, wait_for
from .control_plane import ControlPlane

GPU = "nvidia.com/gpu"
ROLE = "app.kubernetes.io/component"
STRICTLY = ("apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "--filename=-")


class Site(NamedTuple):
    namespace: str
    values: Path
    pods: dict[str, int]
    """Of each role, with its scalers at their most and its Jobs running."""

    @property
    def release(self) -> list[str | Path]:
        return ["site", CHART, "--namespace", self.namespace, "--values", self.values]

    def path(self, kind: str, group: str = "/api/v1") -> str:
        return f"{group}/namespaces/{self.namespace}/{kind}"


ON_SQLITE = Site("hall-a", DEPLOY / "examples/one-machine.yaml", {"console": 1, "backup": 1})
ON_A_CLUSTER = Site(
    "hall-b", DEPLOY / "examples/on-a-cluster.yaml", {"console": 1, "feed": 1, "workers": 4, "pool": 3, "training": 2}
)
SITES = (ON_SQLITE, ON_A_CLUSTER)


def main() -> int:
    folder = Path(tempfile.mkdtemp(prefix="facestream-kubernetes-"))

    def clean_up() -> None:
        shutil.rmtree(folder, ignore_errors=True)

    try:
        programs.fetch()
        status = namespaces.run(lambda signals: _check(folder, signals), clean_up)
    except (SandboxError, OSError) as error:
        print(error)
        status = 1
    finally:
        clean_up()
    if status:
        print("FAILED: see above.")
        return 1
    print(
        "PASSED: two sites install under strict validation, their pods are admitted, a pod over quota is refused, "
        "and neither's service account can read the other's secrets. No pod was run."
    )
    return 0


def _check(folder: Path, signals: Iterator[namespaces.Received]) -> int:
    namespaces.end_at_a_signal(signals)
    plane = ControlPlane(folder)
    plane.start()
    passed(f"a control plane of Kubernetes {plane.do('GET', '/version')['gitVersion']} is ready")
    _add_nodes(plane)
    for site in SITES:
        _install(plane, site)
    _check_strictness(plane)
    _check_pods(plane)
    _check_pod_security(plane)
    _check_quotas(plane)
    _check_secrets(plane)
    _check_upgrade(plane)
    _check_uninstall(plane)
    return 0


def _add_nodes(plane: ControlPlane) -> None:
    """They are only records, for the scheduler to choose among."""
    for name, gpus in (("plain-1", 0), ("plain-2", 0), ("gpu", 8)):
        labels = {"kubernetes.io/hostname": name} | ({f"{GPU}.present": "true"} if gpus else {})
        room = {"cpu": "64", "memory": "256Gi", "pods": "110", GPU: str(gpus)}
        node = {"metadata": {"name": name, "labels": labels}, "status": {"capacity": room, "allocatable": room}}
        plane.do("POST", "/api/v1/nodes", node)
        # This also lifts the taint of a node that has not reported yet.
        taints = [{"key": GPU, "effect": "NoSchedule"}] if gpus else None
        plane.do("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": taints}})


def _install(plane: ControlPlane, site: Site) -> None:
    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    plane.do("POST", "/api/v1/namespaces", {"metadata": {"name": site.namespace, "labels": labels}})
    secret = {"metadata": {"name": "passwords"}, "stringData": {"cameras.gate-a.password": site.namespace}}
    plane.do("POST", site.path("secrets"), secret)
    for name in ("models", "training"):
        spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
        plane.do("POST", site.path("persistentvolumeclaims"), {"metadata": {"name": name}, "spec": spec})

    objects = plane.run("kubectl", *STRICTLY, input=plane.run("helm", "template", *site.release))
    plane.run("helm", "install", *site.release)
    _bind_claims(plane, site)
    passed(f"{site.namespace} installs {len(objects.splitlines())} objects under strict validation")


def _bind_claims(plane: ControlPlane, site: Site) -> None:
    """Do a provisioner's part, so that the pods can be scheduled."""
    for claim in plane.do("GET", site.path("persistentvolumeclaims"))["items"]:
        name = f"{site.namespace}-{claim['metadata']['name']}"
        spec = {
            "capacity": claim["spec"]["resources"]["requests"],
            "accessModes": claim["spec"]["accessModes"],
            "storageClassName": claim["spec"].get("storageClassName", ""),
            "claimRef": {key: claim["metadata"][key] for key in ("namespace", "name", "uid")},
            "csi": {"driver": "none.invalid", "volumeHandle": name},
        }
        plane.do("POST", "/api/v1/persistentvolumes", {"metadata": {"name": name}, "spec": spec})


def _check_strictness(plane: ControlPlane) -> None:
    misspelt = plane.run("helm", "template", *ON_SQLITE.release).replace("readinessProbe:", "readynessProbe:")
    done = attempt(programs.program("kubectl"), *STRICTLY, input=misspelt, env=plane.environment)
    require(done.returncode and "readynessProbe" in done.stderr, "strict validation let a misspelt field through")
    passed("that validation refuses a misspelt field")


def _check_pods(plane: ControlPlane) -> None:
    """Helm succeeds even if every pod is refused, so this looks at the pods."""
    plane.run("kubectl", "create", "job", "now", "--from=cronjob/facestream-backup", "--namespace", ON_SQLITE.namespace)
    for role in ("workers", "pool"):
        scaler = ON_A_CLUSTER.path(f"horizontalpodautoscalers/facestream-{role}", "/apis/autoscaling/v2")
        most = {"spec": {"replicas": plane.do("GET", scaler)["spec"]["maxReplicas"]}}
        plane.do("PATCH", ON_A_CLUSTER.path(f"deployments/facestream-{role}/scale", "/apis/apps/v1"), most)

    for site in SITES:
        try:
            wait_for(f"the pods of {site.namespace} to be scheduled", partial(_all_are_scheduled, plane, site))
        except CheckError:
            # Only now: a quota that is still being counted can refuse a pod for a moment.
            print(plane.run("kubectl", "events", "--types=Warning", "--namespace", site.namespace), flush=True)
            raise
        pods = ", ".join(f"{number} {role}" for role, number in site.pods.items())
        passed(f"the pods of {site.namespace} are admitted at the restricted level, and scheduled: {pods}")

    require(len({pod["spec"]["nodeName"] for pod in _pods(plane, ON_SQLITE)}) == 1, "the backup is on another node")
    on_gpus = {_role(pod) for pod in _pods(plane, ON_A_CLUSTER) if pod["spec"]["nodeName"] == "gpu"}
    require(on_gpus == {"pool", "training"}, f"the GPU node has {on_gpus}")
    passed("the backup is beside its console, and only the pool and the training are on the GPU node")


def _all_are_scheduled(plane: ControlPlane, site: Site) -> bool:
    return Counter(_role(pod) for pod in _pods(plane, site) if pod["spec"].get("nodeName")) == site.pods


def _check_pod_security(plane: ControlPlane) -> None:
    pod = _another_console(plane, ON_SQLITE, {"cpu": "1m", "memory": "1Mi"})
    pod["spec"]["securityContext"] |= {"runAsNonRoot": False, "runAsUser": 0}
    require(_refuses(plane, ON_SQLITE, pod, 'violates PodSecurity "restricted'), "a pod may run as root")
    passed("that level refuses the same pod as root")


def _check_quotas(plane: ControlPlane) -> None:
    """Each site is at its fullest by now, so the least pod is over its quota."""
    for site in SITES:
        pod = _another_console(plane, site, {"cpu": "1m", "memory": "1Mi", GPU: "1"})
        causes = ("exceeded quota", "limits.cpu=1m", "limits.memory=1Mi", f"requests.{GPU}=1")
        # The controller's count of a namespace can lag behind its newest pods.
        wait_for(
            f"a pod over the quota of {site.namespace} to be refused", partial(_refuses, plane, site, pod, *causes)
        )
    passed("a pod over quota is refused at each site, for its processors, memory and GPU")


def _another_console(plane: ControlPlane, site: Site, amounts: dict[str, str]) -> dict[str, Any]:
    console = plane.do("GET", site.path("statefulsets/facestream-console", "/apis/apps/v1"))
    spec = copy.deepcopy(console["spec"]["template"]["spec"])
    for container in (*spec["initContainers"], *spec["containers"]):
        container["resources"] = {"requests": amounts, "limits": amounts}
    return {"metadata": {"name": "another"}, "spec": spec}


def _refuses(plane: ControlPlane, site: Site, pod: dict[str, Any], *causes: str) -> bool:
    reply = plane.ask("POST", site.path("pods?dryRun=All"), pod)
    return reply.status == 403 and all(cause in reply.body["message"] for cause in causes)


def _check_secrets(plane: ControlPlane) -> None:
    for site, other in (SITES, reversed(SITES)):
        token = plane.do("POST", site.path("serviceaccounts/facestream/token"), {"spec": {}})["status"]["token"]
        # The secret is there, and the refusal names the account, so neither a wrong path nor a bad token passes.
        plane.do("GET", other.path("secrets/passwords"))
        for path in (other.path("secrets/passwords"), other.path("secrets"), "/api/v1/secrets"):
            reply = plane.ask("GET", path, token=token)
            account = f"system:serviceaccount:{site.namespace}:facestream"
            require(reply.status == 403 and account in reply.body["message"], f"{account} got {reply.status} at {path}")
    passed("neither site's service account can read or list the other's secrets")


def _check_upgrade(plane: ControlPlane) -> None:
    """With no kubelet, a pod that is told to stop stays until this check removes it: a count that is finishing."""
    for site, role in ((ON_SQLITE, "console"), (ON_A_CLUSTER, "feed")):
        plane.run("helm", "upgrade", *site.release, "--set", "settings.flag_visits=6")
        _check_replacement(plane, site, role)
    passed("in an upgrade, a count's new pod is made only when the old one has gone")


def _check_replacement(plane: ControlPlane, site: Site, role: str) -> None:
    def pods() -> list[dict[str, Any]]:
        return [pod["metadata"] for pod in _pods(plane, site) if _role(pod) == role]

    def has_been_acted_on() -> bool:
        owner = plane.do("GET", site.path(f"statefulsets/facestream-{role}", "/apis/apps/v1"))
        return owner["status"]["observedGeneration"] == owner["metadata"]["generation"]

    old = wait_for(f"the {role} to be stopped", lambda: [pod for pod in pods() if "deletionTimestamp" in pod])[0]
    wait_for("the upgrade to be acted on", has_been_acted_on)
    require(len(pods()) == 1, f"a second {role} was made while the first was stopping")
    plane.do("DELETE", site.path(f"pods/{old['name']}?gracePeriodSeconds=0"))
    new = wait_for(f"a new {role}", lambda: [pod for pod in pods() if pod["uid"] != old["uid"]])
    require(new[0]["annotations"] != old["annotations"], f"the new {role} has the old settings")


def _check_uninstall(plane: ControlPlane) -> None:
    plane.run("helm", "uninstall", "site", "--namespace", ON_SQLITE.namespace)
    for name in ("facestream-data", "facestream-backups"):
        claim = plane.do("GET", ON_SQLITE.path(f"persistentvolumeclaims/{name}"))
        require("deletionTimestamp" not in claim["metadata"], f"uninstalling deletes {name}")
    renamed = attempt(
        programs.program("helm"), "install", *ON_SQLITE.release, "--set=site=other", env=plane.environment
    )
    require(
        "has the site hall_a on SQLite" in renamed.stderr, "another site may take the place of the one that is kept"
    )
    passed("uninstalling keeps the store and its backups, and no other site may take their place")


def _pods(plane: ControlPlane, site: Site) -> list[dict[str, Any]]:
    return plane.do("GET", site.path("pods"))["items"]


def _role(pod: dict[str, Any]) -> str:
    return pod["metadata"]["labels"][ROLE]
