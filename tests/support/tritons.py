"""Real Tritons on loopback, each started by the documented command."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
from cameras import free_port
from filming import command_line
from serving import eventually
from tritonclient.grpc import InferenceServerClient


def export(folder, models, *options):
    subprocess.run(
        command_line("pool", "export", folder, "--models", models, *options), check=True, capture_output=True
    )
    return folder


class Triton:
    """It starts at once, and is ready when its block is entered."""

    def __init__(self, repository, *options, host="127.0.0.1", port=None):
        self.repository = repository
        self.port = port or free_port()
        self.address = f"{host}:{self.port}"
        self._command = command_line("pool", "serve", repository, "--host", host, "--port", self.port, *options)
        self._log = Path(f"{repository}-{host}-{self.port}.log")
        self.start()

    def __enter__(self):
        try:
            return self.wait()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self._log.open("w") as log:
            self._process = psutil.Popen(self._command, stdout=log, stderr=log, start_new_session=True)
        return self

    def wait(self):
        eventually(lambda: "Started GRPC" in self.log or self._process.poll() is not None)
        assert self._process.poll() is None, self.log
        return self

    @property
    def log(self):
        return self._log.read_text()

    @property
    def processes(self):
        """Its own, and then those in which its models run."""
        return [self._process, *self._process.children(recursive=True)]

    @property
    def processor_seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in self.processes)

    def calls(self, model, version):
        """How many it has answered."""
        with InferenceServerClient(self.address) as client:
            answered = client.get_inference_statistics(model).model_stats
        return sum(own.inference_stats.success.count for own in answered if own.version == str(version))

    def versions(self, pack):
        with InferenceServerClient(self.address) as client:
            ready = [set(client.get_model_metadata(f"{pack}-{role}").versions) for role in ("detector", "embedder")]
        return set(map(int, set.intersection(*ready)))

    def regions(self):
        with InferenceServerClient(self.address) as client:
            return set(client.get_system_shared_memory_status().regions)

    def retire(self, version):
        for folder in self.repository.glob(f"*/{version}"):
            shutil.rmtree(folder)

    def signal(self, number):
        os.killpg(self._process.pid, number)

    def kill(self):
        if self._process.poll() is None:
            self.signal(signal.SIGKILL)
            self._process.wait()
