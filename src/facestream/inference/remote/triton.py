"""Starting the Triton that NVIDIA's `nvidia-pytriton` wheel holds, which needs no card and no container."""

import ipaddress
import os
import secrets
import shutil
import socket
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple, NoReturn

import platformdirs

from facestream.errors import FacestreamError, UsageError
from facestream.inference.remote.repository import PACKAGES_VARIABLE, is_repository

# Its requirements are for a library of NVIDIA's that is not used, and they rule out NumPy 2.
INSTALL = "pip install --no-deps nvidia-pytriton==0.7.0"
_POLL_SECONDS = 1
_STUB = "triton_python_backend_stub"


class Tls(NamedTuple):
    certificate: Path
    key: Path
    clients: Path
    """The certificates that a client's must be, or be signed by."""


def become_triton(
    repository: Path, host: str, port: int, tls: Tls | None, *, plain: bool, metrics_port: int | None = None
) -> NoReturn:
    """Replace this process with a Triton that serves a repository, and follows the changes to it.

    Raises UsageError for an address beyond loopback with neither `tls` nor `plain`.
    """
    if not is_repository(repository):
        raise UsageError(f"{repository} is no model repository; 'facestream pool export' writes one")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        raise UsageError(f"--host takes an address, such as 127.0.0.1 or 0.0.0.0, and not {host!r}") from None
    if not (address.is_loopback or tls or plain):
        raise UsageError(
            "faces would cross the network unencrypted; give --certificate, --key and --clients, "
            "or --plain if something else encrypts and keeps strangers out"
        )
    if metrics_port == port:
        raise UsageError("--metrics-port must differ from --port")
    home = _installed()
    for wanted in filter(None, (port, metrics_port)):
        _require_free(host, wanted, socket.AF_INET6 if address.version == 6 else socket.AF_INET)
    # These let a caller run code, write files or map memory on the server.
    closed = ["model-repository", "trace", "logging", *([] if address.is_loopback else ["shared-memory"])]
    command = [
        str(home / "bin/tritonserver"),
        f"--model-repository={repository.absolute()}",
        f"--backend-directory={_backends(home)}",
        "--model-control-mode=poll",
        f"--repository-poll-secs={_POLL_SECONDS}",
        "--disable-auto-complete-config",
        f"--grpc-address={f'[{host}]' if address.version == 6 else host}",
        f"--grpc-port={port}",
        f"--grpc-restricted-protocol={','.join(closed)}:key={secrets.token_hex(16)}",
        "--allow-http=false",
        *(_metrics_options(address, metrics_port) if metrics_port else ["--allow-metrics=false"]),
        "--pinned-memory-pool-byte-size=0",
        *(_tls_options(tls) if tls else []),
    ]
    os.execve(command[0], command, os.environ | _environment(home))


def _require_free(host: str, port: int, family: socket.AddressFamily) -> None:
    """Triton would find out only after it has loaded every model, and say so in the middle of its log."""
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise FacestreamError(f"cannot listen on port {port} of {host}: {os.strerror(error.errno or 0)}") from None


def _installed() -> Path:
    spec = find_spec("pytriton")
    if spec is None or spec.origin is None:
        raise FacestreamError(f"Triton is missing; install it: {INSTALL}")
    return Path(spec.origin).with_name("tritonserver")


def _backends(home: Path) -> Path:
    """Give a folder of backends in which the Python one has the stub for this Python. The wheel keeps those apart."""
    version = sysconfig.get_python_version()
    stub = home / "python_backend_stubs" / version / _STUB
    if not stub.exists():
        offered = ", ".join(sorted(own.name for own in stub.parents[1].glob("3.1*")))
        raise FacestreamError(f"this Triton has no backend for Python {version}, only for {offered}")
    folder = platformdirs.user_cache_path("facestream", ensure_exists=True) / f"triton-{stub.stat().st_size}-{version}"
    if not folder.exists():
        draft = Path(mkdtemp(dir=folder.parent, prefix="unfinished-triton-"))
        shutil.copytree(home / "backends/python", draft / "python")
        shutil.copy(stub, draft / "python")
        (draft / "python" / _STUB).chmod(0o755)
        try:
            draft.rename(folder)
        except OSError:
            # Another server that started at the same moment has made it.
            shutil.rmtree(draft)
    return folder


def _environment(home: Path) -> dict[str, str]:
    """Have the backend's processes use this very Python, with its packages."""
    libraries = [str(home.parents[1] / "nvidia_pytriton.libs"), sysconfig.get_config_var("LIBDIR")]
    return {
        "LD_LIBRARY_PATH": os.pathsep.join([*libraries, *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]),
        "PYTHONHOME": sys.base_prefix,
        PACKAGES_VARIABLE: os.pathsep.join(sys.path),
        # Python would otherwise write into the repository, which Triton takes for a change.
        "PYTHONPYCACHEPREFIX": str(platformdirs.user_cache_path("facestream") / "bytecode"),
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


def _metrics_options(address: ipaddress.IPv4Address | ipaddress.IPv6Address, port: int) -> list[str]:
    return [
        f"--metrics-address={f'ipv6:{address}' if address.version == 6 else address}",
        f"--metrics-port={port}",
        # These need a service of NVIDIA's beside Triton.
        "--allow-gpu-metrics=false",
    ]


def _tls_options(tls: Tls) -> list[str]:
    return [
        "--grpc-use-ssl=true",
        "--grpc-use-ssl-mutual=true",
        f"--grpc-server-cert={tls.certificate}",
        f"--grpc-server-key={tls.key}",
        f"--grpc-root-cert={tls.clients}",
    ]
