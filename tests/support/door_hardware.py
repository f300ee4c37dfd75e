"""Stand-ins for what a door triggers, on loopback.

Each gives `settings`, the table that reaches it, and `openings`, which grows as commands arrive.
"""

import base64
import getpass
import hashlib
import os
import secrets
import select
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import time
import tty
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.request import parse_http_list, parse_keqv_list

import osdp
from paho.mqtt import client as mqtt

from facestream.doors.triggers.contract import Opening, TriggerError

USERNAME = "door"
PASSWORD = "s3cret: p@ss"
KEY = "000102030405060708090a0b0c0d0e0f"
TOPIC = "lock/command"


class Received(NamedTuple):
    at: float
    """By time.time()."""
    what: object
    """An HttpRequest, paho's message, or a card's bits as a text of 0 and 1."""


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


class Broker:
    """Mosquitto. The account USERNAME may use any topic but those under read-only/."""

    def __init__(self, folder, certificate):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.certificate = certificate
        self.settings = {"host": "127.0.0.1", "port": self.port, "username": USERNAME, "password": PASSWORD}
        self.settings["topic"] = TOPIC
        self.openings = []
        subprocess.run(["mosquitto_passwd", "-c", "-b", folder / "passwords", USERNAME, PASSWORD], check=True)
        rights = "".join(f"topic readwrite {top}/#\n" for top in ("lock", "facestream", "homeassistant"))
        (folder / "rights").write_text(f"user {USERNAME}\ntopic read read-only/#\n{rights}")
        lines = [f"user {getpass.getuser()}", f"password_file {folder}/passwords", f"acl_file {folder}/rights"]
        lines += ["set_tcp_nodelay true", f"listener {self.port} 127.0.0.1"]
        if certificate:
            lines += [f"certfile {certificate.public}", f"keyfile {certificate.with_key}"]
            self.settings |= {"tls": True, "certificate": str(certificate.public)}
        self._config = folder / "mosquitto.conf"
        self._config.write_text("\n".join(lines) + "\n")

    def start(self):
        program = shutil.which("mosquitto") or "/usr/sbin/mosquitto"
        self.process = subprocess.Popen([program, "-c", self._config], stderr=subprocess.DEVNULL)
        wait_until(self._is_listening)

    def _is_listening(self):
        assert self.process.poll() is None, "Mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def subscriber(self, topic, received, session=None):
        """Give a client that adds the topic's messages to `received`. The broker keeps a named `session` for it."""
        client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, session or "", clean_session=not session)
        client.username_pw_set(USERNAME, PASSWORD)
        if self.certificate:
            client.tls_set(self.certificate.public)
        client.reconnect_delay_set(0.05, 0.05)
        client.subscribed = threading.Event()
        client.on_connect = lambda *_: client.subscribe(topic, qos=2)
        client.on_subscribe = lambda *_: client.subscribed.set()
        client.on_disconnect = lambda *_: client.subscribed.clear()
        client.on_message = lambda _client, _data, message: received.append(Received(time.time(), message))
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            wait_until(client.subscribed.is_set)
            yield client
        finally:
            client.disconnect()
            client.loop_stop()


@contextmanager
def mqtt_lock(certificate=None):
    """A broker, with a lock that listens on TOPIC as its `client`."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        broker = Broker(Path(folder), certificate)
        stack.callback(broker.stop)
        broker.start()
        broker.client = stack.enter_context(broker.subscriber(TOPIC, broker.openings))
        yield broker


class Panel(osdp.Channel):
    """libosdp's control panel, at the far end of a pseudo-terminal."""

    def __init__(self, key):
        self.end, self.readers_end = os.openpty()
        tty.setraw(self.readers_end)
        self.settings = {"port": os.ttyname(self.readers_end)} | ({"key": key} if key else {"secure": False})
        self.openings = []
        # A cut wire: what either side sends is lost.
        self.is_cut = False
        self.loses_cards = False
        self.cards_on_wire = 0
        self._key = key
        self.library = None

    def start(self):
        flags = [osdp.LibFlag.EnforceSecure] if self._key else []
        info = osdp.PDInfo(address=0, channel=self, scbk=self._key and bytes.fromhex(self._key), flags=flags)
        self.library = osdp.ControlPanel([info], osdp.LogLevel.Emergency, self._on_event)
        self.library.start()

    def stop(self):
        if self.library:
            self.library.teardown()
            self.library = None

    def _on_event(self, _address, event):
        if isinstance(event, osdp.events.CardRead):
            self.openings.append(Received(time.time(), "".join(f"{byte:08b}" for byte in event.data)[: event.bits]))
        return 0

    def read(self, max_bytes):
        data = os.read(self.end, max_bytes) if select.select([self.end], [], [], 0)[0] else b""
        reply = data.removeprefix(b"\xff")
        is_card = len(reply) > 7 and reply[7 if reply[4] & 8 else 5] == 0x50
        self.cards_on_wire += is_card
        return b"" if self.is_cut or (is_card and self.loses_cards) else data

    def write(self, buf):
        return len(buf) if self.is_cut else os.write(self.end, buf)

    def flush(self):
        pass


@contextmanager
def osdp_panel(key=KEY, started=True):
    """With no `key`, it has no secure channel."""
    panel = Panel(key)
    try:
        if started:
            panel.start()
        yield panel
    finally:
        panel.stop()
        os.close(panel.end)
        os.close(panel.readers_end)


def outcome(trigger, seconds=10, card=None, by_hand=False):
    """Try to open. Gives "opened", or the error's code."""
    try:
        trigger.open(Opening("attempt", card, by_hand), time.monotonic() + seconds)
    except TriggerError as error:
        assert PASSWORD not in str(error)
        return error.code
    return "opened"
