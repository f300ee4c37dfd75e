"""Starting this machine's training workers, following them, and starting them again if one dies."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from facestream.errors import FacestreamError, UsageError
from facestream.ingest.plan import Progress
from facestream.training.job import Job, News
from facestream.training.machines import VARIABLE, Machine
from facestream.training.private_network import UNSHARE
from facestream.training.workspace import Workspace

_TRIES_FROM_ONE_CHECKPOINT = 3
_LOG_CHARACTERS_SHOWN = 600
_DEFAULTS = {
    "TF_CPP_MIN_LOG_LEVEL": "2",
    # Otherwise glibc hands each step's maps back to the system, and faults them in again for the next.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_TRIM_THRESHOLD_": str(64 << 30),
}
_FIXED = {"KERAS_BACKEND": "tensorflow", "TF_ENABLE_ONEDNN_OPTS": "1", "OPENBLAS_NUM_THREADS": "1"}


def check_team(workers: int, machine: Machine) -> None:
    """Raises UsageError if so many workers cannot be started here."""
    if workers == 1:
        return
    if machine.count > 1:
        raise UsageError(f"with {VARIABLE} each command is one worker, so leave out --workers")
    if not shutil.which(UNSHARE[0]) or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        raise UsageError(
            "several workers need a private network, and this system does not let 'unshare --user --net' make one. "
            "Leave out --workers: one worker uses every core and GPU"
        )


def run_team(job: Job, workspace: Workspace, machine: Machine, progress: Progress) -> None:
    """Have the workers take the job's steps. Raises `FacestreamError` if they cannot."""
    team = _Team(job, workspace, progress)
    if machine.count > 1:
        progress.notice(
            f"TensorFlow listens on every interface, at this worker's port in {VARIABLE}, with no login. "
            "Let only the other workers reach it."
        )
    while True:
        progress.training(
            "Waiting until every machine has aligned its photos" if machine.count > 1 else "Starting TensorFlow", 0, 0
        )
        if team.run():
            return
        if machine.count > 1:
            # TensorFlow cannot take a worker back, so all must start afresh, and this command cannot start the others.
            raise FacestreamError(
                "a worker here or on another machine has died. Start the command again on every machine, and it "
                f"goes on from the checkpoint. This one's last words: {team.last_words()}"
            )
        if team.tries >= _TRIES_FROM_ONE_CHECKPOINT:
            raise FacestreamError(
                f"a worker died {team.tries} times before the next checkpoint. If memory ran out, try a smaller "
                f"batch. Its last words: {team.last_words()}"
            )
        progress.notice("A worker has died, and all are started again.")


class _Team:
    def __init__(self, job: Job, workspace: Workspace, progress: Progress) -> None:
        self.tries = 0
        """Since the last checkpoint."""
        self._job = job
        self._progress = progress
        self._out = workspace.out
        self._log = workspace.workers_log

    def run(self) -> bool:
        """Start the workers, and say whether they came to the end."""
        self.tries += 1
        # They get this program's import path, as the workers of a count do.
        import_path = os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)
        environment = _DEFAULTS | dict(os.environ) | _FIXED | {"PYTHONPATH": import_path}
        pipe = subprocess.PIPE
        with (
            self._log.open("wb") as log,
            # In their own session, Ctrl-C reaches only this process, and all of them can be ended at once.
            subprocess.Popen(
                self._command(),
                stdin=pipe,
                stdout=pipe,
                stderr=log,
                cwd=self._out,
                env=environment,
                start_new_session=True,
            ) as process,
        ):
            try:
                assert process.stdout
                return self._follow(map(News.model_validate_json, process.stdout))
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def last_words(self) -> str:
        return " ".join(self._log.read_text(errors="replace").split())[-_LOG_CHARACTERS_SHOWN:] or "none"

    def _command(self) -> list[str]:
        module = [sys.executable, "-P", "-m"]
        worker = [*module, "facestream.training.worker", self._job.model_dump_json()]
        if self._job.workers == 1:
            return worker
        return [*UNSHARE, *module, "facestream.training.private_network", str(self._job.workers), *worker]

    def _follow(self, all_news: Iterable[News]) -> bool:
        steps = self._job.options.steps
        done = 0
        finished = 0
        # Every worker tells the same, so only the first to do so is heeded.
        for news in all_news:
            if news.error:
                raise FacestreamError(news.error)
            if news.resumed_at and not done:
                done = news.resumed_at
                self._progress.notice(f"Going on from the checkpoint at step {done:,} of {steps:,}.")
            if news.step and news.step > done:
                done = news.step
                self._progress.training("Training", done, steps)
            if news.is_saved:
                self.tries = 0
            finished += news.is_finished
        return finished == self._job.workers
