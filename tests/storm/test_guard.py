"""A bolt beyond the writer, as Storm sees it through its guard. The test plays Storm's part."""

import queue
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
import pytest
from pystorm.exceptions import StormWentAwayError
from serving import eventually

from facestream.settings import load_settings
from facestream.storm.protocol import HEARTBEAT, Pipes
from facestream.storm.submitted_settings import SETTINGS_FILE, dump_settings

BOLTS = """
import os, time
import streamparse
from facestream.storm import Bolt

def misbehave(self, tup):
    (order,) = tup.values
    if order == "raise":
        raise ValueError("its own mistake")
    if order == "crash":
        print("its last words")
        os.abort()
    if order == "hang":
        time.sleep(1000)
    if order == "garble":
        os.write(3, b"not JSON\\nend\\n")
    if order == "nest":
        self.emit([[1]])
    if order == "ask":
        order = str(self.emit(["asking"], need_task_ids=True))
    self.emit([order])

class Ours(Bolt):
    process = misbehave

class Plain(streamparse.Bolt):
    process = misbehave
"""


class Storm:
    def __init__(self, folder, bolt, timeout):
        (folder / SETTINGS_FILE).write_bytes(dump_settings(load_settings(cluster={})))
        (folder / "bolts.py").write_text(BOLTS)
        self.pids = folder / "pids"
        self.pids.mkdir()
        command = [sys.executable, "-c", "from facestream.storm.launch import main; main()", f"--apart bolts.{bolt}"]
        self.process = subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pipes = Pipes(self.process.stdout, self.process.stdin)
        context = {"taskid": 1, "componentid": "bolt", "stream->outputfields": {"default": ["order"]}}
        conf = {"topology.subprocess.timeout.secs": timeout}
        self.pipes.send_message({"pidDir": str(self.pids), "conf": conf, "context": context})
        assert self.pipes.read_message() == {"pid": self.process.pid}
        self.heard = []
        self._messages = queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with suppress(StormWentAwayError):
            while True:
                self._messages.put(self.pipes.read_message())

    def send(self, *orders):
        for order in orders:
            self.pipes.send_message({"id": order, "comp": "events", "stream": "default", "task": 2, "tuple": [order]})

    def wait_for(self, **wanted):
        while True:
            self.heard.append(self._messages.get(timeout=90))
            if wanted.items() <= self.heard[-1].items():
                return

    def all(self, command, key):
        return [message[key] for message in self.heard if message["command"] == command]


@pytest.fixture
def start(tmp_path):
    started = []

    def start(bolt, timeout=600):
        started.append(Storm(tmp_path, bolt, timeout))
        return started[0]

    yield start
    # Nothing outlives Storm.
    children = psutil.Process(started[0].process.pid).children()
    started[0].process.stdin.close()
    assert started[0].process.wait(30) == 0
    eventually(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))


@pytest.mark.parametrize("bolt", ["Ours", "Plain"])
def test_a_bolt_that_fails_misses_only_that_tuple(start, bolt, capfd):
    storm = start(bolt)
    orders = ["one", "raise", "two", "crash", "three", "nest", "four"]
    storm.send(*orders)
    storm.wait_for(tuple=["four"])
    emitted = [order for (order,) in storm.all("emit", "tuple") if order != "nest"]
    assert (emitted, storm.all("ack", "id"), storm.all("fail", "id")) == (["one", "two", "three", "four"], orders, [])
    assert not any(storm.all("emit", "anchors"))
    said = "".join(storm.all("error", "msg"))
    assert [text for text in ("its own mistake", "exit status -6", "only str, int") if text not in said] == []
    assert ("Tuple(" in said, "its last words" in capfd.readouterr().err) == (False, True)
    assert len(list(storm.pids.iterdir())) == 2


def test_a_bolt_that_garbles_its_messages_is_restarted_and_one_that_asks_is_answered(start):
    storm = start("Ours")
    storm.send("garble", "ask")
    storm.wait_for(tuple=["asking"])
    storm.pipes.send_message([7])
    storm.wait_for(tuple=["[7]"])


def test_a_bolt_that_hangs_holds_nothing_up_and_is_restarted(start):
    storm = start("Ours", timeout=10)
    storm.send("one", "hang")
    storm.wait_for(tuple=["one"])
    storm.send(*map(str, range(10_100)))
    storm.pipes.send_message(HEARTBEAT)
    storm.wait_for(command="sync")
    assert len(storm.all("ack", "id")) == 10_102
    storm.wait_for(tuple=["0"])
    said = "".join(storm.all("error", "msg"))
    assert [text for text in ("10,000 tuples behind", "not answered for 10 s") if text not in said] == []
