"""Ask each server, in its own protocol, whether it is ready. An OSError means that it is not."""

import contextlib
import http.client
import socket
import struct
from typing import Any
from urllib.parse import urlsplit

from . import thrift

HOST = "127.0.0.1"
TIMEOUT_S = 10
HDFS_SUPERUSER = "hdfs"


def zookeeper() -> bool:
    return _first_line(2181, b"srvr").startswith(b"Zookeeper version")


def redis() -> bool:
    return _first_line(6379, b"PING\r\n").startswith(b"+PONG")


def nimbus() -> bool:
    """Only a leader accepts topologies."""
    nimbuses, is_leader = 4, 4
    return any(summary[is_leader] for summary in _storm_cluster().get(nimbuses, []))


def supervisor() -> bool:
    _connect(6628).close()
    supervisors = 1
    return bool(_storm_cluster().get(supervisors))


def kafka() -> bool:
    """The broker lists itself in a Metadata (version 4) reply only once the controller has let it in."""
    request = struct.pack(">hhihi?", 3, 4, 1, -1, 0, False)
    with _connect(9092) as connection, connection.makefile("rb") as stream:
        connection.sendall(struct.pack(">i", len(request)) + request)
        reply = stream.read(16)
    _connect(9094).close()
    brokers = int.from_bytes(reply[12:], "big")
    return brokers > 0


def namenode() -> bool:
    """Opening the root to all users, like /tmp, is a change, so it succeeds only outside safe mode."""
    return _http("PUT", _webhdfs("/", "SETPERMISSION&permission=1777")).status == 200


def datanode() -> bool:
    path = "/.sandbox-probe"
    location = _http("PUT", _webhdfs(path, "CREATE&overwrite=true")).getheader("Location")
    if location is None or _http("PUT", location, b"probe").status != 201:
        return False
    return _http("DELETE", _webhdfs(path, "DELETE")).status == 200


def hbase() -> bool:
    for port in (16000, 16020):
        _connect(port).close()
    return True


def thrift_gateway() -> bool:
    """One call that needs the master and one that needs the region server."""
    with _connect(9090) as connection:
        if thrift.call(connection, "getTableNames", framed=False) is None:
            return False
        return bool(thrift.call(connection, "getRow", b"hbase:namespace", b"default", framed=False))


def _connect(port: int) -> socket.socket:
    return socket.create_connection((HOST, port), TIMEOUT_S)


def _first_line(port: int, request: bytes) -> bytes:
    with _connect(port) as connection, connection.makefile("rb") as stream:
        connection.sendall(request)
        return stream.readline()


def _storm_cluster() -> dict[int, Any]:
    with _connect(6627) as connection:
        return thrift.call(connection, "getClusterInfo", framed=True) or {}


def _webhdfs(path: str, operation: str) -> str:
    return f"http://{HOST}:9870/webhdfs/v1{path}?user.name={HDFS_SUPERUSER}&op={operation}"


def _http(method: str, url: str, body: bytes = b"") -> http.client.HTTPResponse:
    # Not urllib, which would follow the caller's proxy settings.
    parts = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=TIMEOUT_S)) as connection:
        try:
            connection.request(method, f"{parts.path}?{parts.query}", body)
            response = connection.getresponse()
            response.read()
        except http.client.HTTPException as error:
            raise ConnectionError(repr(error)) from error
        return response
