"""Converting a pack's YuNet for onnxruntime-web, which refuses OpenCV's quantised file as it is."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from facestream.records import Floats
from facestream.vision.pack import Model


def browser_detector(model: Model, path: Path) -> bytes:
    """Give the same network with plain weights, for pictures of any size.

    Its one input is `rgba`: a canvas's bytes as they are, 1 x height x width x 4.
    """
    saved = onnx.load(path)
    graph = saved.graph
    _dequantise(graph)
    _take_canvas(graph, model)
    for port in graph.output:
        port.type.tensor_type.ClearField("shape")
    del graph.value_info[:]
    return bytes(saved.SerializeToString())


def _dequantise(graph: onnx.GraphProto) -> None:
    """Replace each step that unpacks a weight by the weight that it gives."""
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    steps = []
    for node in graph.node:
        is_constant = all(name in weights for name in node.input)
        if is_constant and node.op_type == "DequantizeLinear":
            attributes = {attribute.name: attribute.i for attribute in node.attribute}
            weights[node.output[0]] = _plain_weight(attributes, *(weights[name] for name in node.input))
        elif is_constant and node.op_type == "Reshape":
            weights[node.output[0]] = weights[node.input[0]].reshape(weights[node.input[1]])
        else:
            steps.append(node)
    used = {name for node in steps for name in node.input}
    del graph.node[:]
    graph.node.extend(steps)
    del graph.initializer[:]
    graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in weights.items() if name in used)


def _plain_weight(attributes: dict[str, int], packed: Floats, scale: Floats, zero: Floats | None = None) -> Floats:
    """Do what ONNX's DequantizeLinear does."""
    axis = attributes.get("axis", 1)
    block = attributes.get("block_size", 0)

    def for_each_value(factors: Floats) -> Floats:
        if factors.size == 1:
            return factors.reshape(())
        if block:
            return np.take(factors, np.arange(packed.shape[axis]) // block, axis)
        shape = [1] * packed.ndim
        shape[axis] = -1
        return factors.reshape(shape)

    offset = 0 if zero is None else for_each_value(zero)
    return np.asarray((packed.astype(np.float32) - offset) * for_each_value(scale), np.float32)


def _take_canvas(graph: onnx.GraphProto, model: Model) -> None:
    """Put the manifest's preprocessing in front of the network, so that the page needs to know none of it."""
    weights = {tensor.name for tensor in graph.initializer}
    used = {name for node in graph.node for name in node.input}
    image = next(port.name for port in graph.input if port.name in used - weights)
    constants = {
        "canvas.order": np.array([2, 1, 0], np.int64),
        "canvas.mean": np.array(model.mean, np.float32).reshape(-1, 1, 1),
        "canvas.scale": np.array(model.scale, np.float32).reshape(-1, 1, 1),
    }
    steps = [
        helper.make_node("Transpose", ["rgba"], ["canvas.planes"], perm=[0, 3, 1, 2]),
        helper.make_node("Gather", ["canvas.planes", "canvas.order"], ["canvas.bgr"], axis=1),
        helper.make_node("Cast", ["canvas.bgr"], ["canvas.floats"], to=TensorProto.FLOAT),
        helper.make_node("Sub", ["canvas.floats", "canvas.mean"], ["canvas.centred"]),
        helper.make_node("Div", ["canvas.centred", "canvas.scale"], ["canvas.scaled"]),
        helper.make_node("Transpose", ["canvas.scaled"], [image], perm=["NCHW".index(axis) for axis in model.layout]),
    ]
    graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in constants.items())
    for step in reversed(steps):
        graph.node.insert(0, step)
    del graph.input[:]
    graph.input.append(helper.make_tensor_value_info("rgba", TensorProto.UINT8, [1, "height", "width", 4]))
