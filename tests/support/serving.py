"""A real server on a free port, and its clients."""

import json
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import Queue
from threading import Thread

import httpx2
import pytest

from facestream.accounts import accounts
from facestream.settings.web import WebSettings
from facestream.web.server import Server

PASSWORD = "correct horse 马"
NODE_MODULES = Path(__file__).parents[2] / ".cache/node/node_modules"


class Served(ExitStack):
    """Serves a site, with that site's clock."""

    def __init__(self, site, **web):
        super().__init__()
        self.opened = site._opened
        settings = site.settings.model_copy(update={"web": WebSettings(**{"port": 0} | web)})
        self.server = self.enter_context(Server(settings, self.opened.session.clock))
        self.url = self.server.url

    def client(self, **options):
        return self.enter_context(httpx2.Client(base_url=self.url, trust_env=False, timeout=60, **options))

    def account(self, role):
        if role not in [account.name for account in accounts.list_accounts(self.opened.session)]:
            accounts.add_account(self.opened.session, role, accounts.Role(role), PASSWORD)
        return role

    def token(self, role):
        return accounts.add_token(self.opened.session, self.account(role), "test")[1]

    def api(self, role):
        return self.client(headers={"Authorization": f"Bearer {self.token(role)}"})

    def logged_in(self, role):
        client = self.client()
        assert client.post("/login", data={"name": self.account(role), "password": PASSWORD}).status_code == 303
        return client


def read(client, path, **parameters):
    return client.get(path, params=parameters).raise_for_status().json()


def eventually(check, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            pytest.fail(f"not within {seconds} s")
        time.sleep(0.1)
    return result


class Listener:
    def __init__(self, lines):
        self._messages = Queue()
        Thread(target=lambda: [self._messages.put(json.loads(line)) for line in lines], daemon=True).start()

    def next(self, name, patient=False):
        while (message := self._messages.get(timeout=90))[0] != name:
            assert patient or message[0] != "connect_error", message
        return message[1]

    def events(self, count):
        events = []
        while len(events) < count:
            events += self.next("events")["events"]
        return events


@contextmanager
def listening(url, headers, after=None, transports=None):
    """The official socket.io-client, under Node.js."""
    if not (shutil.which("node") and NODE_MODULES.exists()):
        pytest.skip("this needs Node.js, and the socket.io-client that 'make test' fetches")
    options = json.dumps({"url": url, "headers": headers, "after": after, "transports": transports})
    command = [shutil.which("node"), Path(__file__).with_name("listen.js"), options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={"NODE_PATH": NODE_MODULES}) as process:
        try:
            yield Listener(process.stdout)
        finally:
            process.kill()
