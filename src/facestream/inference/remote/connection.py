"""A connection to one server, in the Open Inference Protocol. Each call raises `grpc.RpcError` if it fails."""

import ipaddress
import mmap
import os
import threading
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facestream.errors import UsageError
from facestream.inference.remote import shared_memory
from facestream.inference.remote.tensors import NUMPY_TYPES, Tensors
from facestream.settings.pool import PoolSettings

# Its log would repeat each failure that is raised here anyway.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
# Its handlers for a fork now and then abort the child, even one that only goes on to start another program.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
import grpc as grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

_TYPE_NAMES = {np.dtype(kind): name for name, kind in NUMPY_TYPES.items()}
_OPTIONS = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # Faces must not follow the machine's https_proxy.
    ("grpc.enable_http_proxy", 0),
    # So that a new connection does not inherit the last one's pause after a failure.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_retries", 0),
]
# Smaller tensors cost less in the message itself.
_LEAST_SHARED_BYTES = 4096
# A call is given a second more for each of these, so that a large photo is not taken for a hang.
_BYTES_A_SECOND = 3_000_000


class Address(NamedTuple):
    """One server: the name that the settings give, and one of that name's addresses."""

    name: str
    ip: str
    port: int

    @property
    def target(self) -> str:
        return f"[{self.ip}]:{self.port}" if ":" in self.ip else f"{self.ip}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        return ipaddress.ip_address(self.ip).is_loopback

    def __str__(self) -> str:
        return self.target if self.name == self.ip else f"{self.name} ({self.target})"


class Connection:
    """Threads can share it. It ends when nothing refers to it any more."""

    def __init__(self, address: Address, settings: PoolSettings) -> None:
        """Raises UsageError if a certificate cannot be read."""
        self._timeout = settings.timeout_seconds
        self._may_share = settings.shared_memory and address.is_loopback
        self._sharing = threading.Lock()
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(_channel_to(address, settings))

    def ready_versions(self, model: str, timeout: float) -> set[int]:
        answer = self._stub.ModelMetadata(service_pb2.ModelMetadataRequest(name=model), timeout=timeout)
        return {int(version) for version in answer.versions if version.isdecimal()}

    def infer(self, model: str, version: int, inputs: Tensors, *, may_share: bool) -> Tensors:
        """Run a model. Its first input is the large one, which goes through shared memory where it can."""
        size = next(iter(inputs.values())).nbytes
        fits = _LEAST_SHARED_BYTES <= size <= shared_memory.REGION_BYTES
        # There is one region, so a second thread sends its pixels in the message.
        if not (may_share and self._may_share and fits and self._sharing.acquire(blocking=False)):
            return self._infer(model, version, inputs, region=None)
        try:
            return self._infer(model, version, inputs, self._region)
        finally:
            self._sharing.release()

    def _infer(self, model: str, version: int, inputs: Tensors, region: tuple[str, mmap.mmap] | None) -> Tensors:
        request = service_pb2.ModelInferRequest(model_name=model, model_version=str(version))
        for place, (name, values) in enumerate(inputs.items()):
            tensor = request.inputs.add(name=name, datatype=_TYPE_NAMES[values.dtype], shape=values.shape)
            if region and place == 0:
                region_name, memory = region
                memory[: values.nbytes] = values.data.cast("B")
                tensor.parameters["shared_memory_region"].string_param = region_name
                tensor.parameters["shared_memory_byte_size"].int64_param = values.nbytes
            else:
                request.raw_input_contents.append(values.tobytes())
        size = sum(values.nbytes for values in inputs.values())
        answer = self._stub.ModelInfer(request, timeout=self._timeout + size / _BYTES_A_SECOND)
        return {
            tensor.name: np.frombuffer(bytearray(content), NUMPY_TYPES[tensor.datatype]).reshape(tensor.shape)
            for tensor, content in zip(answer.outputs, answer.raw_output_contents, strict=True)
        }

    @cached_property
    def _region(self) -> tuple[str, mmap.mmap] | None:
        """None if the server cannot share memory, as when it is in a container or is not Triton."""
        with suppress(grpc.RpcError, OSError), shared_memory.new_region() as (name, memory):
            self._free_abandoned_regions()
            request = service_pb2.SystemSharedMemoryRegisterRequest(name=name, key=f"/{name}", byte_size=len(memory))
            self._stub.SystemSharedMemoryRegister(request, timeout=self._timeout)
            return name, memory
        return None

    def _free_abandoned_regions(self) -> None:
        known = self._stub.SystemSharedMemoryStatus(
            service_pb2.SystemSharedMemoryStatusRequest(), timeout=self._timeout
        )
        for name in shared_memory.abandoned(known.regions):
            request = service_pb2.SystemSharedMemoryUnregisterRequest(name=name)
            self._stub.SystemSharedMemoryUnregister(request, timeout=self._timeout)


def uses_tls(address: Address, settings: PoolSettings) -> bool:
    return settings.has_certificates or not (address.is_loopback or settings.plain)


def _channel_to(address: Address, settings: PoolSettings) -> Any:
    if not uses_tls(address, settings):
        return grpc.insecure_channel(address.target, _OPTIONS)
    credentials = grpc.ssl_channel_credentials(
        root_certificates=_read(settings.certificate),
        private_key=_read(settings.client_key),
        certificate_chain=_read(settings.client_certificate),
    )
    # The certificate is for the name, whichever of its addresses this is.
    return grpc.secure_channel(
        address.target, credentials, [*_OPTIONS, ("grpc.ssl_target_name_override", address.name)]
    )


def _read(path: Path | None) -> bytes | None:
    try:
        return path.read_bytes() if path else None
    except OSError as error:
        raise UsageError(f"cannot read {path}, which the pool's settings name: {error.strerror}") from None
