"""Stand-ins for what a door triggers, on loopback.

Each gives `settings`, the table that reaches it, and `openings`, which grows as commands arrive.
"""

import base64
import hashlib
import secrets
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.request import parse_http_list, parse_keqv_list

USERNAME = "door"
PASSWORD = "s3cret: p@ss"


class Received(NamedTuple):
    at: float
    """By time.time()."""
    what: object
    """An HttpRequest, an MQTT message or a CardRead."""


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class HttpRequest(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


class HttpLock(ThreadingHTTPServer):
    """Opens for any request with the right login. `answer` is its status, headers and body."""

    def __init__(self, login, certificate):
        super().__init__(("127.0.0.1", 0), _LockHandler)
        self.login = login
        self.nonces = set()
        self.answer = (200, {}, b"OK")
        self.requests = []
        self.openings = []
        # Clear one of these to make it hang at that step.
        self.may_greet = threading.Event()
        self.may_challenge = threading.Event()
        self.may_answer = threading.Event()
        self.resume()
        self.tls = None
        if certificate:
            self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self.tls.load_cert_chain(certificate.with_key)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.settings = {"url": f"{self.url}/open"} | ({"username": USERNAME, "password": PASSWORD} if login else {})

    def resume(self):
        for step in (self.may_greet, self.may_challenge, self.may_answer):
            step.set()

    def finish_request(self, request, client_address):
        self.may_greet.wait()
        with suppress(OSError), self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
            super().finish_request(connection, client_address)


class _LockHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        lock = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = HttpRequest(self.command, self.path, dict(self.headers), body)
        lock.requests.append(request)
        if self._is_logged_in():
            lock.openings.append(Received(time.time(), request))
            lock.may_answer.wait()
            self._reply(*lock.answer)
        else:
            lock.may_challenge.wait()
            nonce = secrets.token_hex(8)
            lock.nonces.add(nonce)
            challenge = f'{lock.login} realm="lock", qop="auth", nonce="{nonce}"'
            self._reply(401, {"WWW-Authenticate": challenge}, b"")

    do_POST = do_PUT = do_GET

    def _is_logged_in(self):
        kind, _, given = self.headers.get("Authorization", "").partition(" ")
        if self.server.login is None or kind != self.server.login:
            return self.server.login is None
        if kind == "Basic":
            return base64.b64decode(given).decode() == f"{USERNAME}:{PASSWORD}"
        fields = parse_keqv_list(parse_http_list(given))
        if fields["nonce"] not in self.server.nonces:
            return False
        self.server.nonces.remove(fields["nonce"])
        account = _md5(USERNAME, "lock", PASSWORD)
        call = _md5(self.command, self.path)
        return fields["response"] == _md5(account, fields["nonce"], fields["nc"], fields["cnonce"], "auth", call)

    def _reply(self, status, headers, body):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


@contextmanager
def http_lock(login="Digest", certificate=None):
    """`login` is "Digest", "Basic" or None. With a `certificate` of certificates.py, it speaks TLS."""
    with HttpLock(login, certificate) as lock:
        # So that leaving waits for every request, and `openings` is then complete.
        lock.daemon_threads = False
        threading.Thread(target=lock.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield lock
        finally:
            lock.resume()
            lock.shutdown()
