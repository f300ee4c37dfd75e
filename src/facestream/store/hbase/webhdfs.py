"""Files in HDFS, through WebHDFS. A fault is a ServiceError, and never passes for a missing file."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

import hdfs
import requests
import urllib3

# The client's own read, write and rename cannot pass on the parameters that are needed here.
from hdfs.client import _Request, _to_error

from facestream.errors import FacestreamError, ServiceError, UsageError
from facestream.settings.cluster import HdfsSettings

_TIMEOUT_SECONDS = 30
_ATTEMPTS = 4


class _MissingError(ServiceError):
    """HDFS itself has said that there is no such file."""


class WebHdfs:
    """The files under `root`, to which all paths are relative. What it makes is private to its user."""

    def __init__(self, settings: HdfsSettings, root: str) -> None:
        self._root = root
        self._client = _connect(settings)
        self._failed_datanodes = frozenset[str]()

    def length(self, path: str) -> int | None:
        """Return a file's size in bytes, or None if there is no such file."""
        with suppress(_MissingError), _as_service_errors():
            return int(self._client.status(self._absolute(path))["length"])
        return None

    def size(self, folder: str) -> int:
        """Return the bytes of everything under a folder, or 0 if there is no such folder."""
        with suppress(_MissingError), _as_service_errors():
            return int(self._client.content(self._absolute(folder))["length"])
        return 0

    def names_in(self, folder: str) -> list[str]:
        """List the names in a folder. One that does not exist counts as empty."""
        with suppress(_MissingError), _as_service_errors():
            return list(self._client.list(self._absolute(folder)))
        return []

    def read(self, path: str, offset: int, length: int) -> bytes | None:
        """Return exactly `length` bytes from `offset`, or None if there is no such file.

        Raises ServiceError if HDFS gives any other number of bytes.
        """
        try:
            _, content = self._transfer("GET", "OPEN", [path] * _ATTEMPTS, None, offset=offset, length=length)
        except _MissingError:
            return None
        if len(content) != length:
            raise ServiceError(f"HDFS gave {len(content):,} bytes of {self._absolute(path)}, not {length:,}")
        return content

    def write(self, path: str, content: bytes, drafts: str) -> None:
        """Make or replace a file in one step. It fails if the folder `drafts` is gone by then."""
        # A name for each attempt, since a DataNode that was given up on may yet write its own.
        names = [f"{drafts}/{uuid.uuid4().hex}" for _ in range(_ATTEMPTS)]
        draft, _ = self._transfer("PUT", "CREATE", names, content, permission="600", createparent="false")
        self._ask_namenode("PUT", "RENAME", draft, destination=self._absolute(path), renameoptions="OVERWRITE")

    def make_folder(self, folder: str) -> None:
        with _as_service_errors():
            self._client.makedirs(self._absolute(folder), permission="700")

    def delete(self, path: str) -> None:
        """Delete a file or a whole folder, if it exists. It does not go to the trash."""
        with _as_service_errors():
            self._client.delete(self._absolute(path), recursive=True, skip_trash=True)

    def delete_if_empty(self, folder: str) -> None:
        if not self.names_in(folder):
            with _as_service_errors():
                self._client.delete(self._absolute(folder))

    def _transfer(
        self, method: str, operation: str, paths: list[str], content: bytes | None, **parameters: object
    ) -> tuple[str, bytes]:
        """Send or fetch content, with one attempt for each of `paths`. Returns the path that worked, and the reply.

        The NameNode names a DataNode, and for ten minutes goes on naming one that has died unless told not to.
        """
        failure = ServiceError("HDFS: no DataNode answers")
        for path in paths:
            avoided = self._failed_datanodes
            try:
                # By host alone: the NameNode would take a port for that of block transfers.
                reply = self._ask_namenode(
                    method, operation, path, excludedatanodes=",".join(avoided) or None, **parameters
                )
            except ServiceError as error:
                if isinstance(error, _MissingError) or not avoided:
                    raise
                # Perhaps only those are left, and they may be back.
                self._failed_datanodes = frozenset()
                continue
            if not reply.is_redirect:
                # A gateway serves the file itself.
                return path, bytes(reply.content)
            address = reply.headers["location"]
            try:
                return path, self._send_to_datanode(method, address, content)
            except _MissingError:
                raise
            except ServiceError as error:
                failure = error
                self._failed_datanodes |= {urlsplit(address).hostname}
        raise failure

    def _ask_namenode(self, method: str, operation: str, path: str, **parameters: object) -> Any:
        request = _Request(method, allow_redirects=False).to_method(operation)
        with _as_service_errors():
            return request(self._client, self._absolute(path), **parameters)

    def _send_to_datanode(self, method: str, address: str, content: bytes | None) -> bytes:
        with _as_service_errors():
            reply = self._client._request(method=method, url=address, data=content)
            if not reply.ok:
                raise _to_error(reply)
            return bytes(reply.content)

    def _absolute(self, path: str) -> str:
        return f"{self._root}/{path}"


def _connect(settings: HdfsSettings) -> Any:
    session = requests.Session()
    options = {"url": settings.url, "timeout": _TIMEOUT_SECONDS, "session": session, **settings.options}
    # TLS is the session's business, not the client's.
    session.verify = options.pop("verify", True)
    session.cert = options.pop("cert", None)
    if settings.user:
        user_option = "user" if settings.client == "InsecureClient" else "proxy"
        options[user_option] = settings.user
    try:
        if settings.client == "KerberosClient":
            # Importing it registers the client under its name.
            import_module("hdfs.ext.kerberos")
        return hdfs.Client.from_options(options, settings.client)
    except ModuleNotFoundError:
        raise FacestreamError("Kerberos for HDFS needs a package: pip install 'hdfs[kerberos]'") from None
    except hdfs.HdfsError:
        raise UsageError(f"setting cluster.hdfs.options: {settings.client} does not take these") from None


@contextmanager
def _as_service_errors() -> Iterator[None]:
    """Turn the client's failures in the block into ServiceError, or _MissingError for a missing file."""
    try:
        yield
    except hdfs.HdfsError as error:
        kind = _MissingError if error.exception == "FileNotFoundException" else ServiceError
        cause = str(error).partition("\n")[0]
        raise kind(f"HDFS: {cause[:300]}") from None
    except KeyError:
        raise ServiceError("HDFS: the reply is not one of WebHDFS") from None
    except (OSError, urllib3.exceptions.HTTPError) as error:
        # Its text holds the address, and so perhaps a token.
        raise ServiceError(f"HDFS does not answer ({type(error).__name__})") from None
