"""An untrained ResNet-50 for faces (He and others, 2015), with the head of ArcFace (Deng and others, 2019)."""

from math import prod

import numpy as np
from onnx import helper

from facestream.records import Floats
from facestream.training.graphs import Graph, Node, make_graph
from facestream.vision.pack import EmbedderModel

VALUES = 512
MODEL = EmbedderModel(file="resnet50.onnx", licence="That of the photos it was trained on", mean=127.5, scale=127.5)
# The width within each stage's blocks, and their number.
_STAGES = ((64, 3), (128, 4), (256, 6), (512, 3))
_EXPANSION = 4
_LAST_SIDE = 4
# Each block begins as little more than its shortcut, which makes a deep network easy to start.
_FIRST_GAIN_OF_A_BLOCK = 0.1


def resnet50(seed: int) -> Graph:
    """Make the network with random weights."""
    builder = _Builder(seed)
    channels = 64
    value = builder.add("Relu", builder.convolution("faces", 3, channels, side=7, stride=2))
    value = builder.add("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, (width, blocks) in enumerate(_STAGES):
        for block in range(blocks):
            stride = 2 if stage > 0 and block == 0 else 1
            value = _bottleneck(builder, value, channels, width, stride)
            channels = width * _EXPANSION
    # A face is aligned, so where a pattern lies matters. The map is flattened, where a classifier would average it.
    value = builder.add("Flatten", builder.normalisation(value, channels))
    value = builder.add("Gemm", value, builder.random_weight(VALUES, channels * _LAST_SIDE**2), transB=1)
    builder.normalisation(value, VALUES)
    return make_graph(builder.nodes, builder.weights, MODEL.size)


def _bottleneck(builder: "_Builder", value: str, channels: int, width: int, stride: int) -> str:
    wide = width * _EXPANSION
    shortcut = value if channels == wide else builder.convolution(value, channels, wide, side=1, stride=stride)
    value = builder.add("Relu", builder.convolution(value, channels, width, side=1))
    value = builder.add("Relu", builder.convolution(value, width, width, side=3, stride=stride))
    value = builder.convolution(value, width, wide, side=1, gain=_FIRST_GAIN_OF_A_BLOCK)
    return builder.add("Relu", builder.add("Add", value, shortcut))


class _Builder:
    """Gathers nodes and weights. Each method returns the name of what it has made."""

    def __init__(self, seed: int) -> None:
        self.nodes: list[Node] = []
        self.weights: dict[str, Floats] = {}
        self._random = np.random.default_rng(seed)

    def add(self, operation: str, *inputs: str, **attributes: int | list[int]) -> str:
        name = f"{operation}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, inputs, [name], **attributes))
        return name

    def convolution(self, value: str, channels: int, filters: int, side: int, stride: int = 1, gain: float = 1) -> str:
        """A convolution, and its batch normalisation."""
        kernel = self.random_weight(filters, channels, side, side)
        value = self.add("Conv", value, kernel, strides=[stride] * 2, pads=[side // 2] * 4)
        return self.normalisation(value, filters, gain)

    def normalisation(self, value: str, channels: int, gain: float = 1) -> str:
        gain_shift_mean_variance = (self._weight(np.full(channels, first, np.float32)) for first in (gain, 0, 0, 1))
        return self.add("BatchNormalization", value, *gain_shift_mean_variance)

    def random_weight(self, *shape: int) -> str:
        """Its spread keeps that of the values the same from layer to layer."""
        spread = (2 / prod(shape[1:])) ** 0.5
        return self._weight(self._random.standard_normal(shape, np.float32) * np.float32(spread))

    def _weight(self, values: Floats) -> str:
        name = f"weight_{len(self.weights)}"
        self.weights[name] = values
        return name
