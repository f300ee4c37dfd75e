"""A training worker: `python -m facestream.training.worker JOB`. `team.py` starts it, and reads its `News`."""

import json
import math
import os
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import cv2
import onnx
import tensorflow as tf

from facestream.errors import FacestreamError
from facestream.starting import usable_cores
from facestream.texts import counted
from facestream.training import resnet
from facestream.training.arcface import ArcFace, measured_centres, random_centres
from facestream.training.batches import Batches
from facestream.training.checkpoints import from_chief, restore_checkpoint, save_checkpoint
from facestream.training.faces import SavedFaces
from facestream.training.job import History, Job, News
from facestream.training.machines import Machine, this_machine
from facestream.training.network import Network
from facestream.training.preparing import Prepared, read_prepared
from facestream.training.trainer import Strategy, Trainer
from facestream.training.workspace import Workspace

_LOGS = "logs"
_LONGEST_CAUSE = 300
_SECONDS_BETWEEN_CHECKPOINTS = 10
# Where one takes long to save, they come more rarely.
_MOST_SHARE_FOR_CHECKPOINTS = 0.03


class _Worker:
    def __init__(self, job: Job, tell: Callable[[News], None]) -> None:
        self._job = job
        self._tell = tell
        self._workspace = Workspace(Path(), job.machine)
        self._machine = this_machine()
        self._strategy = _strategy(self._machine, job.workers)
        prepared = read_prepared(self._workspace)
        self._check_agreement(prepared)

        options = job.options
        faces = SavedFaces(self._workspace, prepared.values)
        people = prepared.split.trained
        self._batches = Batches(faces, people, options)
        if options.is_fine_tuning:
            mean, centres = measured_centres(faces, people)
        else:
            mean, centres = random_centres(len(people), resnet.VALUES, options.seed)
        with self._strategy.scope():
            self._network = Network(onnx.load(self._workspace.first_graph), job.model, fine_tune=options.is_fine_tuning)
            arcface = ArcFace(mean, centres, options.method.scale)
            self._trainer = Trainer(self._strategy, self._network, arcface, options)

    def run(self) -> None:
        """Take the steps that are left. The chief then writes the trained graph."""
        state = self._trainer.state
        history = restore_checkpoint(self._workspace.checkpoint, state) if self._machine.is_chief else History()
        first = int(from_chief(self._strategy, tf.constant(len(history.losses), tf.int64)))
        if first and self._machine.count > 1:
            for variable in state:
                variable.assign(from_chief(self._strategy, variable))
        self._tell(News(resumed_at=first))
        if self._machine.is_chief:
            self._lead(history)
        else:
            for step, _ in enumerate(self._trainer.steps(self._batches, first), first + 1):
                self._tell(News(step=step))
        # A worker that left while the chief still writes would be taken for dead, and bring the chief down.
        from_chief(self._strategy, 0)
        self._tell(News(is_finished=True))

    def _lead(self, history: History) -> None:
        first = len(history.losses)
        log = tf.summary.create_file_writer(_LOGS, flush_millis=5000)
        began = time.monotonic()
        next_save = began + _SECONDS_BETWEEN_CHECKPOINTS
        for step, loss in enumerate(self._trainer.steps(self._batches, first), first + 1):
            if not math.isfinite(loss):
                raise FacestreamError(f"the loss is no longer a number at step {step:,}; try a lower learning rate")
            ended = time.monotonic()
            history.losses.append(loss)
            history.seconds.append(ended - began)
            with log.as_default(step):
                tf.summary.scalar("loss", loss)
                tf.summary.scalar("learning rate", self._trainer.learning_rate)
                tf.summary.scalar("faces a second", self._job.options.batch / (ended - began))
            # The first shows at once whether the disk has room for one.
            is_due = ended >= next_save or step in (1, self._job.options.steps)
            if is_due:
                log.flush()
                save_checkpoint(self._workspace.checkpoint, self._trainer.state, history)
                cost = time.monotonic() - ended
                next_save = ended + max(_SECONDS_BETWEEN_CHECKPOINTS, cost / _MOST_SHARE_FOR_CHECKPOINTS)
            self._tell(News(step=step, is_saved=is_due))
            began = ended
        log.close()
        onnx.save(self._network.graph(), self._workspace.last_graph)
        self._workspace.history.write_text(json.dumps(asdict(history)))

    def _check_agreement(self, prepared: Prepared) -> None:
        """Every worker comes to the same verdict, so that none is left waiting for the others."""
        replicas = self._strategy.num_replicas_in_sync
        if replicas > self._job.options.batch:
            raise FacestreamError(f"a batch of {self._job.options.batch} cannot be shared among {replicas} replicas")
        people = prepared.split.trained
        own = tf.constant([int(prepared.digest[:15], 16), len(people)], tf.int64)
        differs = tf.cast(tf.reduce_any(from_chief(self._strategy, own) != own), tf.int64)
        each = self._strategy.experimental_distribute_values_from_function(lambda _: differs)
        if self._strategy.reduce("SUM", each, axis=None):
            raise FacestreamError("the machines do not all have the same photos, options and starting pack")


def _strategy(machine: Machine, sharing: int) -> Strategy:
    """Use this worker's share of the GPUs, or else of the cores. So many workers are `sharing` them."""
    cv2.setNumThreads(1)
    tf.config.threading.set_intra_op_parallelism_threads(max(usable_cores() // sharing, 1))
    gpus = tf.config.list_physical_devices("GPU")
    if len(gpus) % sharing:
        raise FacestreamError(f"{sharing} workers cannot share {counted(len(gpus), 'GPU')}; one worker uses them all")
    tf.config.set_visible_devices(gpus[machine.number % sharing :: sharing], "GPU")
    if machine.count > 1:
        return tf.distribute.MultiWorkerMirroredStrategy()
    return tf.distribute.MirroredStrategy()


def _end_when_orphaned() -> None:
    """The command holds the other end of standard input, and never writes to it."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    # Whatever a library prints must not land among the news.
    channel = os.dup(1)
    os.dup2(2, 1)

    def tell(news: News) -> None:
        """In one write, so that several workers' lines cannot mix."""
        os.write(channel, f"{news.model_dump_json()}\n".encode())

    threading.Thread(target=_end_when_orphaned, daemon=True).start()
    try:
        _Worker(Job.model_validate_json(sys.argv[1]), tell).run()
    except (FacestreamError, OSError) as error:
        tell(News(error=str(error)))
        sys.exit(1)
    except tf.errors.ResourceExhaustedError as error:
        cause = error.message.splitlines()[0][:_LONGEST_CAUSE]
        tell(News(error=f"the disk is full, or the batch too large for the memory: {cause}"))
        sys.exit(1)


if __name__ == "__main__":
    main()
