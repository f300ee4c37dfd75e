"""Carry `kill NAME` and `start NAME` from the command to the process that owns the servers.

A server restarted this way has its first environment, and holds none of the requester's pipes open.
"""

import os
import socket
import socketserver
import threading

from . import SandboxError
from .cluster import Cluster

# An abstract address belongs to the network namespace, so each sandbox has its own.
ADDRESS = "\0facestream-sandbox"
DONE = b"done"


def serve(cluster: Cluster) -> None:
    actions = {"kill": cluster.kill, "start": cluster.start}

    class Handler(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            action, name = self.rfile.readline().decode().split()
            try:
                actions[action](name)
            except SandboxError as error:
                self.wfile.write(str(error).encode())
            else:
                self.wfile.write(DONE)

    server = socketserver.ThreadingUnixStreamServer(ADDRESS, Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def request(action: str, name: str) -> None:
    if "SANDBOX_DIR" not in os.environ:
        raise SandboxError(f"`{action}` works only from a command that the sandbox is running")
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as stream:
        connection.connect(ADDRESS)
        connection.sendall(f"{action} {name}\n".encode())
        if (reply := stream.read()) != DONE:
            raise SandboxError(reply.decode() or f"no reply to `{action} {name}`")
