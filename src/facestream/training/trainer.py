"""One step of training, on every replica at once. A replica is one worker's processor, or one GPU."""

from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from facestream.training.arcface import ArcFace
from facestream.training.batches import Batches
from facestream.training.network import Network, Statistics, Tensor
from facestream.training.options import Options
from facestream.vision.embedder import SIDE

Strategy = Any
"""A `tf.distribute.Strategy`."""

_SHARE_OF_WARM_UP = 0.05
# Until the optimiser has seen some gradients, it takes noise for signal.
_FEWEST_WARM_UP_STEPS = 10
_BATCHES_AHEAD = 4


class Trainer:
    """Make it, like its network and its loss, within the strategy's scope."""

    def __init__(self, strategy: Strategy, network: Network, arcface: ArcFace, options: Options) -> None:
        self._strategy = strategy
        self._network = network
        self._arcface = arcface
        self._options = options
        self._trainable = [*network.trainable, arcface.centres]
        # LAMB sizes each layer's step by that layer's weights, so one rate suits any network, however it is scaled.
        self._optimizer = keras.optimizers.Lamb(_schedule(options), weight_decay=options.method.weight_decay)
        self._optimizer.build(self._trainable)
        self._step = tf.function(self._on_every_replica)

    @property
    def state(self) -> list[Tensor]:
        """Every variable that a checkpoint must hold, in a fixed order."""
        of_optimizer = [variable.value for variable in self._optimizer.variables]
        return [*self._network.variables.values(), self._arcface.mean, self._arcface.centres, *of_optimizer]

    @property
    def learning_rate(self) -> float:
        return float(self._optimizer.learning_rate)

    def steps(self, batches: Batches, first: int) -> Iterator[float]:
        """Take the steps from this number on, and yield the loss of each."""
        if first == self._options.steps:
            return
        shares = iter(
            self._strategy.distribute_datasets_from_function(lambda where: self._input(batches, first, where))
        )
        for _ in range(first, self._options.steps):
            yield float(self._step(next(shares)))

    def _input(self, batches: Batches, first: int, where: Any) -> Any:
        """This worker's shares of each step, one for each of its replicas in turn. They are made ahead, on threads."""
        replicas = where.num_replicas_in_sync
        own = replicas // where.num_input_pipelines

        def share(number: int) -> tuple[Tensor, Tensor]:
            step, replica = divmod(int(number), own)
            return batches.share(step, where.input_pipeline_id * own + replica, replicas)

        def shaped_share(number: Tensor) -> tuple[Tensor, Tensor]:
            faces, labels = tf.numpy_function(share, [number], (tf.uint8, tf.int64))
            return tf.ensure_shape(faces, (None, SIDE, SIDE, 3)), tf.ensure_shape(labels, (None,))

        numbers = tf.data.Dataset.range(first * own, self._options.steps * own)
        return numbers.map(shaped_share, num_parallel_calls=_BATCHES_AHEAD * own)

    def _on_every_replica(self, shares: Any) -> Tensor:
        losses, statistics = self._strategy.run(self._on_one_replica, shares)
        # They are the same on every replica.
        self._network.follow(self._strategy.experimental_local_results(statistics)[0])
        return self._strategy.reduce("SUM", losses, axis=None)

    def _on_one_replica(self, faces: Tensor, labels: Tensor) -> tuple[Tensor, Statistics]:
        statistics: Statistics = {}
        with tf.GradientTape() as tape:
            features = self._network(faces, statistics)
            # The optimiser adds up the replicas' gradients, which gives that of the mean over the whole batch.
            loss = tf.reduce_sum(self._arcface.losses(features, labels)) / self._options.batch
        self._optimizer.apply(tape.gradient(loss, self._trainable), self._trainable)
        return loss, statistics


def _schedule(options: Options) -> Any:
    """The learning rate rises to its peak, and then falls to nothing along a cosine."""
    peak = options.method.learning_rate
    warm_up = max(round(_SHARE_OF_WARM_UP * options.steps), _FEWEST_WARM_UP_STEPS)
    falling = max(options.steps - warm_up, 1)
    return keras.optimizers.schedules.CosineDecay(peak / warm_up, falling, warmup_target=peak, warmup_steps=warm_up)
