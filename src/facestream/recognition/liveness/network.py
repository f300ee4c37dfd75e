"""MiniFASNet as an OpenVINO graph. The widths of its layers, and how many there are, follow from its weights."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from facestream.records import Floats
from facestream.vision.runtimes.openvino import openvino

ops = openvino.opset13
Node: TypeAlias = openvino.Node

SIDE = 80
# PyTorch's, which keeps batch normalisation from dividing by zero.
_EPSILON = 1e-5
# Each stage halves the picture with one block, and then refines it with a run of residual blocks.
_STAGES = (("conv_23", "conv_3"), ("conv_34", "conv_4"), ("conv_45", "conv_5"))


def build_network(weights: Mapping[str, Floats]) -> openvino.Model:
    """Give the graph from one BGR picture, 1 x 3 x 80 x 80 and 0 to 255, to the chances of its three classes."""
    layers = _Layers({name.removeprefix("module."): values for name, values in weights.items()})
    picture = ops.parameter([1, 3, SIDE, SIDE], np.float32)
    node = layers.unit(picture, "conv1", stride=2)
    node = layers.unit(node, "conv2_dw")
    for halving, refining in _STAGES:
        node = layers.block(node, halving, stride=2)
        for name in layers.blocks_in(refining):
            node = ops.add(node, layers.block(node, name))
    node = layers.unit(node, "conv_6_sep")
    node = layers.unit(node, "conv_6_dw", padded=False)
    return openvino.Model([layers.classifier(node)], [picture])


class _Layers:
    """Makes each kind of layer from the weights that bear its name."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._weights = weights

    def blocks_in(self, run: str) -> list[str]:
        names: list[str] = []
        while f"{run}.model.{len(names)}.project.conv.weight" in self._weights:
            names.append(f"{run}.model.{len(names)}")
        return names

    def block(self, node: Node, name: str, stride: int = 1) -> Node:
        """Mix the channels, filter each by itself, and mix them again. Some blocks then weigh their channels."""
        node = self.unit(node, f"{name}.conv")
        node = self.unit(node, f"{name}.conv_dw", stride)
        node = self.unit(node, f"{name}.project")
        if f"{name}.se_module.fc1.weight" not in self._weights:
            return node
        means = ops.reduce_mean(node, [2, 3], keep_dims=True)
        squeezed = ops.relu(self._convolution(means, f"{name}.se_module.fc1", f"{name}.se_module.bn1"))
        excited = ops.sigmoid(self._convolution(squeezed, f"{name}.se_module.fc2", f"{name}.se_module.bn2"))
        return ops.multiply(node, excited)

    def unit(self, node: Node, name: str, stride: int = 1, *, padded: bool = True) -> Node:
        """A normalised convolution, with a PReLU if it has slopes for one."""
        node = self._convolution(node, f"{name}.conv", f"{name}.bn", stride, padded=padded)
        slopes = self._weights.get(f"{name}.prelu.weight")
        return node if slopes is None else ops.prelu(node, slopes.reshape(1, -1, 1, 1))

    def classifier(self, node: Node) -> Node:
        gain, bias = self._normalisation("bn")
        flat = ops.reshape(node, [1, -1], special_zero=False)
        embedding = ops.add(ops.matmul(flat, self._weights["linear.weight"] * gain[:, None], False, True), bias)
        return ops.softmax(ops.matmul(embedding, self._weights["prob.weight"], False, True), axis=1)

    def _convolution(self, node: Node, name: str, normalisation: str, stride: int = 1, *, padded: bool = True) -> Node:
        gain, bias = self._normalisation(normalisation)
        kernels = self._weights[f"{name}.weight"] * gain.reshape(-1, 1, 1, 1)
        padding = [kernels.shape[-1] // 2 if padded else 0] * 2
        if kernels.shape[1] == 1:
            node = ops.group_convolution(node, kernels[:, None], [stride, stride], padding, padding, [1, 1])
        else:
            node = ops.convolution(node, kernels, [stride, stride], padding, padding, [1, 1])
        return ops.add(node, bias.reshape(1, -1, 1, 1))

    def _normalisation(self, name: str) -> tuple[Floats, Floats]:
        """Give the gain and bias of each channel that a trained batch normalisation comes to."""
        gain = self._weights[f"{name}.weight"] / np.sqrt(self._weights[f"{name}.running_var"] + _EPSILON)
        return gain, self._weights[f"{name}.bias"] - gain * self._weights[f"{name}.running_mean"]
