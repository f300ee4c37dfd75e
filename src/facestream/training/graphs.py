"""A network as an ONNX graph. Training starts from one and writes one, so the trained pack runs without TensorFlow."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from facestream.errors import UsageError
from facestream.records import Floats
from facestream.vision.pack import EmbedderModel

Graph = Any
"""An `onnx.ModelProto` with one input and one output, whose weights are plain arrays."""
Node = Any
"""One of its operations."""

# What `network.py` can port: these operations, with these attributes only at their defaults.
_OPERATIONS = {"Add", "BatchNormalization", "Conv", "Flatten", "Gemm", "MaxPool", "Mul", "PRelu", "Relu", "Sub"}
_DEFAULTS = {"alpha": 1, "auto_pad": b"NOTSET", "axis": 1, "beta": 1, "ceil_mode": 0, "dilations": [1, 1], "transA": 0}
_OPSET = 21


def read_graph(path: Path, model: EmbedderModel) -> Graph:
    """Read a pack's embedder. Raises UsageError if it is not of a kind that can be trained."""
    if path.suffix != ".onnx" or (model.layout, model.framing, model.size) != ("NCHW", "aligned", 112):
        raise UsageError(f"only an ONNX model of aligned faces of 112 px in NCHW can be fine-tuned, and not {path}")
    saved = onnx.load(path)
    opsets = {own.domain: own.version for own in saved.opset_import}
    weights = weights_of(saved)
    nodes = []
    for node in saved.graph.node:
        if all(name in weights for name in node.input):
            # Such as unpacking quantised weights, which is done once, here.
            results = ReferenceEvaluator(node, opsets=opsets).run(None, {name: weights[name] for name in node.input})
            weights.update(zip(node.output, results, strict=True))
        else:
            nodes.append(node)
    nodes = _without_dropout(nodes)
    if unknown := {name for node in nodes for name in _not_ported(node, weights)}:
        raise UsageError(f"{path} cannot be fine-tuned, since it uses {', '.join(sorted(unknown))}")
    return make_graph(nodes, weights, model.size)


def make_graph(nodes: list[Node], weights: Mapping[str, Floats], size: int) -> Graph:
    """Join nodes into a graph for any number of faces. The first takes the faces, and the last gives the features."""
    used = {name for node in nodes for name in node.input}
    image = next(name for name in nodes[0].input if name not in weights)
    graph = helper.make_graph(
        nodes,
        "embedder",
        inputs=[helper.make_tensor_value_info(image, onnx.TensorProto.FLOAT, ["faces", 3, size, size])],
        outputs=[helper.make_tensor_value_info(nodes[-1].output[0], onnx.TensorProto.FLOAT, ["faces", "values"])],
        initializer=[numpy_helper.from_array(values, name) for name, values in weights.items() if name in used],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", _OPSET)])


def weights_of(graph: Graph) -> dict[str, Floats]:
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.graph.initializer}


def attributes_of(node: Node) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def early_nodes(graph: Graph, side: int) -> int:
    """Count the nodes that come before the first whose map is no more than `side` cells across."""
    shapes = {
        own.name: own.type.tensor_type.shape.dim for own in onnx.shape_inference.infer_shapes(graph).graph.value_info
    }
    for number, node in enumerate(graph.graph.node):
        shape = shapes.get(node.output[0], ())
        if len(shape) != 4 or shape[-1].dim_value <= side:
            return number
    return 0


def _not_ported(node: Node, weights: Mapping[str, Floats]) -> Iterator[str]:
    if node.op_type not in _OPERATIONS:
        yield node.op_type
        return
    attributes = attributes_of(node)
    for name, default in _DEFAULTS.items():
        if attributes.get(name, default) != default:
            yield f"{node.op_type} with {name}"
    if attributes.get("group", 1) > 1 and weights[node.input[1]].shape[1] > 1:
        yield "Conv with groups of several channels"


def _without_dropout(nodes: list[Node]) -> list[Node]:
    """Outside training, a dropout passes its input on. Here it would make the result depend on who draws its lots."""
    passed_on = {node.output[0]: node.input[0] for node in nodes if node.op_type == "Dropout"}
    kept = [node for node in nodes if node.op_type != "Dropout"]
    for node in kept:
        node.input[:] = [passed_on.get(name, name) for name in node.input]
    return kept
