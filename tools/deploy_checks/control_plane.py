"""A real control plane on loopback: etcd, the API server, the controllers and the scheduler."""

import json
import os
import secrets
import ssl
from contextlib import closing
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any, NamedTuple

from sandbox_servers.cluster import Cluster
from sandbox_servers.servers import Server

from . import output_of, require
from .programs import program

HOST = "127.0.0.1"
PORT = 6443
ETCD = f"http://{HOST}:2379"
# With no kubelet, the nodes' own controller would evict every pod.
CONTROLLERS = "*,-node-lifecycle-controller"


class Reply(NamedTuple):
    status: int
    body: Any


class ControlPlane:
    """Make it within the sandbox's namespaces, with which its servers end."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._token = secrets.token_hex(16)
        self._certificate = folder / "certificates" / "apiserver.crt"
        self._kubeconfig = folder / "kubeconfig"
        # Nothing of the user's own may point these programs at another cluster.
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "KUBECONFIG": str(self._kubeconfig)}

    def start(self) -> None:
        for part in ("data", "logs"):
            (self._folder / part).mkdir()
        (self._folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        output_of("openssl", "genrsa", "-out", self._folder / "accounts.key", "2048")
        cluster = {"server": f"https://{HOST}:{PORT}", "certificate-authority": str(self._certificate)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self._token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "admin"}}],
            "current-context": "sandbox",
        }
        self._kubeconfig.touch(mode=0o600)
        self._kubeconfig.write_text(json.dumps(kubeconfig))
        # Memory is plentiful, and processor time is not.
        Cluster(self._servers(), self._folder, self.environment | {"GOGC": "400"}).start_all()

    def _servers(self) -> dict[str, Server]:
        key = self._folder / "accounts.key"
        api_server = [
            program("kube-apiserver"),
            f"--etcd-servers={ETCD}",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={PORT}",
            f"--cert-dir={self._certificate.parent}",
            f"--token-auth-file={self._folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
        ]
        client = [f"--kubeconfig={self._kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        controllers = [f"--controllers={CONTROLLERS}", "--kube-api-qps=200", "--resource-quota-sync-period=10s"]
        # It would otherwise make a folder under /usr.
        controllers.append(f"--flex-volume-plugin-dir={self._folder / 'plugins'}")
        etcd = [program("etcd"), f"--listen-client-urls={ETCD}", f"--advertise-client-urls={ETCD}", "--unsafe-no-fsync"]
        return {
            "etcd": Server(etcd, answers=lambda: True, ready_line="ready to serve client requests"),
            "api": Server(api_server, answers=self._is_ready, after=("etcd",)),
            # Nothing waits for these two but the checks, which wait for what they do.
            "controllers": Server([program("kube-controller-manager"), *client, *controllers], lambda: True, ("api",)),
            "scheduler": Server([program("kube-scheduler"), *client], lambda: True, ("api",)),
        }

    def _is_ready(self) -> bool:
        return self.ask("GET", "/readyz").status == 200

    def ask(self, method: str, path: str, body: object = None, token: str | None = None) -> Reply:
        """Make a request, as the cluster's admin unless another's token is given."""
        content = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token or self._token}", "Content-Type": content}
        trust = ssl.create_default_context(cafile=self._certificate)
        with closing(HTTPSConnection(HOST, PORT, context=trust, timeout=120)) as connection:
            try:
                connection.request(method, path, None if body is None else json.dumps(body), headers)
                reply = connection.getresponse()
                text = reply.read().decode()
            except HTTPException as error:
                raise ConnectionError(repr(error)) from error
        return Reply(reply.status, json.loads(text) if "json" in reply.getheader("Content-Type", "") else text)

    def do(self, method: str, path: str, body: object = None) -> Any:
        """Make a request that must succeed, and give the reply's body."""
        reply = self.ask(method, path, body)
        require(reply.status < 300, f"{method} {path} was refused: {reply.body}")
        return reply.body

    def run(self, name: str, *arguments: str | Path, **options: Any) -> str:
        """Run kubectl or helm, which must succeed."""
        return output_of(program(name), *arguments, env=self.environment, **options)
