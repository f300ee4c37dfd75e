"""One server of the pool: whether it answers, which versions of the pack it has ready, and calling it."""

import threading
import time
from typing import NamedTuple

import numpy as np

from facestream.errors import UsageError
from facestream.inference.remote.connection import Address, Connection, grpc, uses_tls
from facestream.inference.remote.load import Slowness
from facestream.inference.remote.tensors import Role, Tensors, from_pictures, model_name
from facestream.settings.pool import PoolSettings
from facestream.vision.pack import Pack

_MOST_ASKING_SECONDS = 3
# With these, the server or the way to it has failed, whatever was sent.
_AWAY = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)
_NO_SUCH_MODEL = "unknown model"


class ServerStatus(NamedTuple):
    """What was last learnt of a server."""

    server: str
    versions: tuple[int, ...] = ()
    """Those of the pack that are ready, the oldest first. Without any, the server is not used."""
    problem: str | None = None
    lacks_pack: bool = False
    """Whether it answers, but not with this pack."""
    encrypted: bool = False
    seconds: float | None = None
    """How long it last took to say which versions it has."""


class CallFailedError(Exception):
    """A server did not give what was asked for. `is_away` says that the call's content played no part."""

    def __init__(self, cause: str, *, is_away: bool, lacks_pack: bool = False) -> None:
        super().__init__(cause)
        self.is_away = is_away
        self.lacks_pack = lacks_pack


class Server:
    """Threads can share it."""

    def __init__(self, address: Address, settings: PoolSettings, pack: Pack, fingerprint: bytes) -> None:
        """Raises UsageError if a certificate cannot be read."""
        self._address = address
        self._settings = settings
        self._pack = pack
        self._fingerprint = fingerprint
        self._names = {role: model_name(pack, role) for role in Role}
        self._connection = Connection(address, settings)
        self._checking: threading.Thread | None = None
        self.slowness = {role: Slowness() for role in Role}
        self.status = self._status(problem="it has not answered yet")

    def call(self, role: Role, version: int, inputs: Tensors) -> Tensors:
        """Run a model. If that raises `CallFailedError`, the server is not used until it has passed a check."""
        began = time.monotonic()
        try:
            outputs = self._infer(role, version, inputs, may_share=True)
        except CallFailedError as failure:
            self._note(failure)
            raise
        now = time.monotonic()
        self.slowness[role].note(now - began, sum(values.nbytes for values in inputs.values()), now)
        return outputs

    def start_check(self) -> threading.Thread:
        """Bring `status` up to date in the background, and give the thread that does so."""
        if not (self._checking and self._checking.is_alive()):
            self._checking = threading.Thread(target=self._check, name="pool-check", daemon=True)
            self._checking.start()
        return self._checking

    def _check(self) -> None:
        try:
            began = time.monotonic()
            ready = self._ready_versions()
            seconds = (time.monotonic() - began) / len(Role)
            self.status = self._status(versions=self._of_the_pack(ready), seconds=seconds)
        except CallFailedError as failure:
            self._note(failure)

    def _ready_versions(self) -> set[int]:
        timeout = min(self._settings.timeout_seconds, _MOST_ASKING_SECONDS)
        try:
            detectors, embedders = (self._connection.ready_versions(name, timeout) for name in self._names.values())
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.NOT_FOUND or _NO_SUCH_MODEL in error.details():
                raise CallFailedError(f"it has no pack {self._pack.name}", is_away=True, lacks_pack=True) from None
            raise self._explained(error) from None
        return detectors & embedders

    def _of_the_pack(self, ready: set[int]) -> tuple[int, ...]:
        """Keep the versions that run, and give this pack's features. A server can answer while its models hang."""
        size = self._pack.embedder.size
        failure = CallFailedError("it has no version of both models ready", is_away=True)
        kept = ready.intersection(self.status.versions)
        for version in ready - kept:
            try:
                self._infer(Role.EMBEDDER, version, {"faces": np.zeros((1, size, size, 3), np.uint8)})
                self._infer(Role.DETECTOR, version, from_pictures([np.zeros((64, 64, 3), np.uint8)], sizes_recur=True))
                kept.add(version)
            except CallFailedError as error:
                failure = error
        if not kept:
            raise failure
        return tuple(sorted(kept))

    def _infer(self, role: Role, version: int, inputs: Tensors, *, may_share: bool = False) -> Tensors:
        try:
            outputs = self._connection.infer(self._names[role], version, inputs, may_share=may_share)
        except grpc.RpcError as error:
            raise self._explained(error) from None
        # At every answer, since another server can take this one's place between two calls.
        if role is Role.EMBEDDER and not self._is_of_the_pack(outputs):
            cause = f"its {self._names[role]} is another model than that of {self._pack.identity}"
            raise CallFailedError(cause, is_away=True, lacks_pack=True)
        return outputs

    def _is_of_the_pack(self, outputs: Tensors) -> bool:
        return {row.tobytes() for row in outputs.get("fingerprint", ())} == {self._fingerprint}

    def _explained(self, error: grpc.RpcError) -> CallFailedError:
        details = error.details()
        if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
            cause = "it did not answer in time"
        elif "Connection refused" in details:
            cause = "it refused the connection"
        elif "handshake" in details.lower() and self.status.encrypted:
            cause = (
                "TLS failed. Serve it with a certificate that pool.certificate trusts, "
                "or set pool.plain if something else encrypts"
            )
        else:
            cause = " ".join(details.split())[-300:].rstrip(".")
        return CallFailedError(cause, is_away=error.code() in _AWAY)

    def _note(self, failure: CallFailedError) -> None:
        self.status = self._status(problem=str(failure), lacks_pack=failure.lacks_pack)
        try:
            # A server that comes back knows nothing of the old connection's shared memory.
            self._connection = Connection(self._address, self._settings)
        except UsageError as error:
            self.status = self._status(problem=str(error))

    def _status(
        self,
        *,
        versions: tuple[int, ...] = (),
        problem: str | None = None,
        lacks_pack: bool = False,
        seconds: float | None = None,
    ) -> ServerStatus:
        encrypted = uses_tls(self._address, self._settings)
        return ServerStatus(str(self._address), versions, problem, lacks_pack, encrypted, seconds)
