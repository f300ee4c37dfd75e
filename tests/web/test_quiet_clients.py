"""The server closes a connection whose client has gone quiet, and no other."""

import json
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import quote, urlsplit

import pytest
from certificates import make_certificate
from serving import PASSWORD, Served
from websockets.sync.client import connect

from facestream.web import patience

PATIENCE = 1
# Less than asyncio's own limits for TLS.
DEADLINE = 25
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: test\r\n\r\n"
LOGIN = b"POST /login HTTP/1.1\r\nHost: test\r\nContent-Type: application/x-www-form-urlencoded\r\n"


@pytest.fixture(autouse=True)
def _short_patience(monkeypatch):
    assert patience.PATIENCE_SECONDS <= DEADLINE
    monkeypatch.setattr(patience, "PATIENCE_SECONDS", PATIENCE)


def dial(served):
    return served.enter_context(socket.create_connection(("127.0.0.1", urlsplit(served.url).port), DEADLINE))


def read_until_closed(client):
    received = b""
    with suppress(ConnectionResetError):
        while more := client.recv(1 << 16):
            received += more
    return received


def test_silence_at_any_point_of_a_request(served, caplog):
    beginnings = [
        b"",
        HEALTH[:20],
        LOGIN + b"Content-Length: 100\r\n\r\nname=",
        LOGIN + b"Transfer-Encoding: chunked\r\n\r\n5\r\nname=\r\n",
        LOGIN + b"Content-Length: 100\r\nExpect: 100-continue\r\n\r\n",
        HEALTH + HEALTH[:20],
    ]
    clients = [dial(served) for _ in beginnings]
    for client, beginning in zip(clients, beginnings, strict=True):
        client.sendall(beginning)
    statuses = [read_until_closed(client)[9:12] for client in clients]
    assert statuses == [b"", b"", b"", b"", b"100", b"200"]
    served.close()
    assert caplog.text == ""


def test_a_head_that_trickles_for_ever(served):
    client = dial(served)
    client.sendall(b"GET /")
    with pytest.raises(ConnectionError):
        for _ in range(DEADLINE * 20):
            client.sendall(b"a")
            time.sleep(0.05)


def test_silence_before_a_tls_handshake_after_it_and_in_place_of_a_farewell(sqlite_bench, tmp_path):
    own = make_certificate(tmp_path / "console.pem", "/CN=test", "IP:127.0.0.1")
    with Served(sqlite_bench, certificate=own.with_key) as served:
        context = ssl.create_default_context(cafile=own.public)
        unbegun = dial(served)
        silent = served.enter_context(context.wrap_socket(dial(served), server_hostname="127.0.0.1"))
        answered = context.wrap_socket(dial(served), server_hostname="127.0.0.1")
        answered.sendall(HEALTH.replace(b"Host", b"Connection: close\r\nHost"))
        assert read_until_closed(answered).startswith(b"HTTP/1.1 200")
        with socket.socket(fileno=answered.detach()) as beneath_tls:
            beneath_tls.settimeout(DEADLINE)
            assert [read_until_closed(client) for client in (unbegun, silent, beneath_tls)] == [b""] * 3


def test_a_client_that_reads_nothing(served):
    client = dial(served)
    with pytest.raises(ConnectionError):
        while True:
            client.sendall(HEALTH.replace(b"/healthz", b"/login") * 100)


def test_a_slow_upload_a_slow_reply_and_a_websocket_outlast_the_patience(sqlite_bench, monkeypatch):
    monkeypatch.setattr(patience, "PATIENCE_SECONDS", 2)
    with Served(sqlite_bench) as served:
        headers = {"Authorization": f"Bearer {served.token('viewer')}"}
        url = f"{served.url.replace('http', 'ws')}/socket.io/?EIO=4&transport=websocket"
        events = served.enter_context(connect(url, additional_headers=headers, proxy=None))
        assert events.recv().startswith("0")

        # A poll is answered only when there is something to say.
        polling = served.client(headers=headers)
        poll = "/socket.io/?EIO=4&transport=polling"
        poll += "&sid=" + json.loads(polling.get(poll).text[1:])["sid"]
        reply = served.enter_context(ThreadPoolExecutor()).submit(polling.get, poll)

        def slowly():
            for letter in f"name=viewer&password={quote(PASSWORD)}":
                time.sleep(0.07)
                yield letter.encode()

        form = {"Content-Type": "application/x-www-form-urlencoded"}
        assert served.client().post("/login", content=slowly(), headers=form).status_code == 303
        polling.post(poll, content="40")
        assert reply.result().status_code == 200
        events.send("40")
        assert any(message.startswith("40") for message in events)
