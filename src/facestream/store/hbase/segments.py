"""Crops in HDFS: one write-once file for each commit, in a folder for each UTC day of storing."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from importlib import import_module
from typing import Any, NamedTuple

import hdfs
import requests
import urllib3

from facestream.cluster_settings import HdfsSettings
from facestream.errors import FacestreamError, ServiceError, UsageError
from facestream.times import DAY, to_datetime

_TIMEOUT_SECONDS = 30
# A segment is rewritten under this suffix, and takes its own name again once the old one is gone.
_REWRITTEN = ".new"


class Location(NamedTuple):
    segment: str
    offset: int
    length: int


def new_segment(day: int) -> str:
    return f"{_folder_of(day)}/{uuid.uuid4().hex}"


class Segments:
    def __init__(self, settings: HdfsSettings, site: str) -> None:
        self._root = f"{settings.root.rstrip('/')}/{site}/crops"
        self._client = _connect(settings)
        self._folders: set[str] = set()

    def write(self, segment: str, content: bytes) -> None:
        with _explained():
            if (folder := segment.partition("/")[0]) not in self._folders:
                self._client.makedirs(self._path(folder), permission="700")
                self._folders.add(folder)
            self._client.write(self._path(segment), content, overwrite=True, permission="600")

    def read(self, location: Location) -> bytes | None:
        """None if the crop has just been wiped."""
        for name in (location.segment, location.segment + _REWRITTEN, location.segment):
            if (crop := self._read(name, offset=location.offset, length=location.length)) is not None:
                return crop if any(crop[:2]) else None
        return None

    def wipe(self, segment: str, locations: Sequence[Location]) -> None:
        """Zero these crops, leaving the others where they are. A file with none left goes."""
        with _explained():
            status = self._client.status(self._path(segment), strict=False)
            if not status and self._client.status(self._path(segment + _REWRITTEN), strict=False):
                # An earlier wipe was cut off just before its last step.
                self._client.rename(self._path(segment + _REWRITTEN), self._path(segment))
                status = self._client.status(self._path(segment))
        content = bytearray()
        if status and status["length"] > sum(location.length for location in locations):
            content += self._read(segment) or b""
        for _, offset, length in locations if content else ():
            content[offset : offset + length] = bytes(length)
        if content.count(0) == len(content):
            self.delete(segment + _REWRITTEN)
            self.delete(segment)
            return
        self.write(segment + _REWRITTEN, bytes(content))
        self.delete(segment)
        with _explained():
            self._client.rename(self._path(segment + _REWRITTEN), self._path(segment))

    def size(self) -> int:
        with _explained():
            return int((self._client.content(self._root, strict=False) or {}).get("length", 0))

    def delete(self, name: str) -> None:
        with _explained():
            self._client.delete(self._path(name), recursive=True, skip_trash=True)

    def drop_days_before(self, first: int) -> None:
        with _explained():
            folders = self._client.list(self._root) if self._client.status(self._root, strict=False) else []
        for folder in folders:
            if folder < _folder_of(first):
                self.delete(folder)

    def _read(self, name: str, **part: int) -> bytes | None:
        with _explained():
            try:
                with self._client.read(self._path(name), **part) as reader:
                    return bytes(reader.read())
            except hdfs.HdfsError as error:
                if error.exception == "FileNotFoundException":
                    return None
                raise

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}"


def _folder_of(day: int) -> str:
    return f"{to_datetime(day * DAY, UTC):%Y-%m-%d}"


def _connect(settings: HdfsSettings) -> Any:
    session = requests.Session()
    options = {"url": settings.url, "timeout": _TIMEOUT_SECONDS, "session": session, **settings.options}
    # TLS is the session's business, not the client's.
    session.verify, session.cert = options.pop("verify", True), options.pop("cert", None)
    if settings.user:
        options["user" if settings.client == "InsecureClient" else "proxy"] = settings.user
    try:
        if settings.client == "KerberosClient":
            import_module("hdfs.ext.kerberos")
        return hdfs.Client.from_options(options, settings.client)
    except ModuleNotFoundError:
        raise FacestreamError("Kerberos for HDFS needs a package: pip install 'hdfs[kerberos]'") from None
    except hdfs.HdfsError:
        raise UsageError(f"setting cluster.hdfs.options: {settings.client} does not take these") from None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except hdfs.HdfsError as error:
        raise ServiceError(f"HDFS: {str(error).splitlines()[0][:300]}") from None
    except (OSError, urllib3.exceptions.HTTPError) as error:
        # Its text holds the address, and so perhaps a token.
        raise ServiceError(f"HDFS does not answer ({type(error).__name__})") from None
