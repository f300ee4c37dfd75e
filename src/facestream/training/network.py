"""An ONNX graph, ported to TensorFlow so that it can be trained, and written back.

ONNX keeps a map's channels before its rows and columns. TensorFlow is fastest with them last, so weights are
rearranged once as they are read, and back as they are written.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from facestream.records import Floats
from facestream.training.graphs import Graph, Node, attributes_of, early_nodes, make_graph, weights_of
from facestream.vision.pack import EmbedderModel

Tensor = Any
Statistics = dict[str, Tensor]
"""A batch's means and variances, by the names of the weights that follow them."""

# The layers on larger maps find edges and textures. They would take half of the time, and gain next to nothing.
_LARGEST_MAP_TUNED = 14
_USUAL_EPSILON = 1e-5
# Of a running statistic, this share is replaced at each step.
_FORGETTING = 0.1


class Network:
    """Make it within the strategy's scope.

    To fine-tune, the early layers, the PReLUs' slopes and the batch normalisations' statistics stay as they are.
    Otherwise every weight is trained, and statistics are those of the whole batch, over all workers.
    """

    def __init__(self, graph: Graph, model: EmbedderModel, *, fine_tune: bool) -> None:
        self.variables: dict[str, Tensor] = {}
        """The weights that training changes, by their names in the graph."""
        self._model = model
        self._fine_tune = fine_tune
        self._nodes = list(graph.graph.node)
        self._input = graph.graph.input[0].name
        self._saved = weights_of(graph)
        self._axes: dict[str, tuple[int, ...]] = {}
        self._weights: dict[str, Tensor] = {}
        fixed = early_nodes(graph, _LARGEST_MAP_TUNED) if fine_tune else 0
        for number, node in enumerate(self._nodes):
            self._port_weights(node, is_fixed=number < fixed)
        self._folded = self._normalisations_to_fold() if fine_tune else {}

    @property
    def trainable(self) -> list[Tensor]:
        return [variable for variable in self.variables.values() if variable.trainable]

    def __call__(self, faces: Tensor, statistics: Statistics | None = None) -> Tensor:
        """Give the features of faces in BGR. In training, `statistics` is filled with those of this batch."""
        pixels = tf.cast(faces[..., ::-1] if self._model.colours == "RGB" else faces, tf.float32)
        mean = np.array(self._model.mean, np.float32)
        scale = np.array(self._model.scale, np.float32)
        values = self._weights | {self._input: (pixels - mean) / scale}
        for node in self._nodes:
            inputs = [values[name] for name in node.input]
            if node.op_type == "Conv":
                result = self._convolve(node, *inputs)
            elif node.op_type == "BatchNormalization":
                result = self._normalise(node, inputs[0], statistics)
            elif node.op_type == "Gemm":
                result = _multiply(node, *inputs)
            elif node.op_type == "MaxPool":
                result = _pool(node, *inputs)
            else:
                result = _PLAIN_OPERATIONS[node.op_type](*inputs)
            values[node.output[0]] = result
        return result

    def follow(self, statistics: Statistics) -> None:
        """Move the running means and variances, which the trained model uses, towards a batch's."""
        for name, value in statistics.items():
            self.variables[name].assign_add(_FORGETTING * (value - self.variables[name]))

    def graph(self) -> Graph:
        """Give the graph with the weights as they are now."""
        weights = dict(self._saved)
        for name, variable in self.variables.items():
            weights[name] = variable.numpy().transpose(np.argsort(self._axes[name]))
        return make_graph(self._nodes, weights, self._model.size)

    def _port_weights(self, node: Node, *, is_fixed: bool) -> None:
        for place, name in enumerate(node.input):
            if name not in self._saved or name in self._weights:
                continue
            self._axes[name] = _channels_last(node, self._saved[name])
            values = np.ascontiguousarray(self._saved[name].transpose(self._axes[name]))
            is_statistic = node.op_type == "BatchNormalization" and place >= 3
            is_learned = node.op_type in ("Conv", "Gemm", "BatchNormalization") and not is_fixed
            if is_learned and not (is_statistic and self._fine_tune):
                self.variables[name] = tf.Variable(values, trainable=not is_statistic)
                self._weights[name] = self.variables[name]
            else:
                self._weights[name] = values

    def _normalisations_to_fold(self) -> dict[str, Node]:
        """Find those that alone follow a convolution, by its output. A kernel is less work to scale than a map."""
        uses = Counter(name for node in self._nodes for name in node.input)
        convolved = {node.output[0] for node in self._nodes if node.op_type == "Conv" and uses[node.output[0]] == 1}
        normalisations = (node for node in self._nodes if node.op_type == "BatchNormalization")
        return {node.input[0]: node for node in normalisations if node.input[0] in convolved}

    def _convolve(self, node: Node, maps: Tensor, kernel: Tensor, bias: Tensor = None) -> Tensor:
        attributes = attributes_of(node)
        groups = attributes.get("group", 1)
        if normalisation := self._folded.get(node.output[0]):
            factor, shift = self._factor_and_shift(normalisation)
            kernel = kernel * factor
            bias = shift if bias is None else bias * factor + shift
        strides = [1, *attributes.get("strides", (1, 1)), 1]
        # TensorFlow's fast convolutions take no explicit padding.
        padding = _padding(attributes)
        keeps_size = strides == [1, 1, 1, 1] and padding[1:3] == [[side // 2] * 2 for side in kernel.shape[:2]]
        maps, padded = (maps, "SAME") if keeps_size else (tf.pad(maps, padding), "VALID")
        if groups == 1:
            result = tf.nn.conv2d(maps, kernel, strides, padded)
        else:
            by_channel = tf.reshape(kernel, (*kernel.shape[:2], groups, -1))
            result = tf.nn.depthwise_conv2d(maps, by_channel, strides, padded)
        return result if bias is None else tf.nn.bias_add(result, bias)

    def _normalise(self, node: Node, maps: Tensor, statistics: Statistics | None) -> Tensor:
        if node.input[0] in self._folded:
            return maps
        moments = None
        if statistics is not None and not self._fine_tune:
            moments = _moments_over_workers(maps)
            statistics.update(zip(node.input[3:], moments, strict=True))
        factor, shift = self._factor_and_shift(node, moments)
        return maps * factor + shift

    def _factor_and_shift(self, node: Node, moments: tuple[Tensor, Tensor] | None = None) -> tuple[Tensor, Tensor]:
        """What a batch normalisation comes to, with these moments or else with its running ones."""
        gain, shift, *running = (self._weights[name] for name in node.input[1:])
        mean, variance = moments or running
        factor = tf.math.rsqrt(variance + attributes_of(node).get("epsilon", _USUAL_EPSILON)) * gain
        return factor, -factor * mean + shift


def _channels_last(node: Node, weight: Floats) -> tuple[int, ...]:
    """The order in which TensorFlow wants a weight's axes."""
    if weight.ndim == 4:
        return (2, 3, 1, 0) if node.op_type == "Conv" else (0, 2, 3, 1)
    return (1, 2, 0) if weight.ndim == 3 else tuple(range(weight.ndim))


def _padding(attributes: dict[str, Any]) -> list[list[int]]:
    top, left, bottom, right = attributes.get("pads", (0, 0, 0, 0))
    return [[0, 0], [top, bottom], [left, right], [0, 0]]


def _pool(node: Node, maps: Tensor) -> Tensor:
    attributes = attributes_of(node)
    return tf.nn.max_pool2d(maps, attributes["kernel_shape"], attributes.get("strides", 1), _padding(attributes))


def _multiply(node: Node, rows: Tensor, matrix: Tensor, bias: Tensor = 0.0) -> Tensor:
    return tf.matmul(rows, matrix, transpose_b=bool(attributes_of(node).get("transB"))) + bias


def _flatten(maps: Tensor) -> Tensor:
    """In ONNX's order, channel by channel."""
    return tf.reshape(tf.transpose(maps, (0, 3, 1, 2)), (-1, int(np.prod(maps.shape[1:]))))


def _prelu(maps: Tensor, slope: Floats) -> Tensor:
    """Written so that its gradient takes four passes over the map, and no choosing."""
    return maps * slope + tf.nn.relu(maps) * (1 - slope)


def _moments_over_workers(maps: Tensor) -> tuple[Tensor, Tensor]:
    """Give each channel's mean and variance over the whole batch, so that the number of workers changes nothing."""
    rows = tf.reshape(maps, (-1, maps.shape[-1]))
    sums = tf.reduce_sum(rows, axis=0)
    count = tf.fill(sums.shape, tf.cast(tf.shape(rows)[0], tf.float32))
    own = tf.stack([count, sums, tf.reduce_sum(tf.square(rows), axis=0)])
    count, sums, squares = tf.unstack(tf.distribute.get_replica_context().all_reduce("SUM", own))
    mean = sums / count
    return mean, tf.maximum(squares / count - tf.square(mean), 0)


_PLAIN_OPERATIONS: dict[str, Callable[..., Tensor]] = {
    "Add": tf.add,
    "Flatten": _flatten,
    "Mul": tf.multiply,
    "PRelu": _prelu,
    "Relu": tf.nn.relu,
    "Sub": tf.subtract,
}
