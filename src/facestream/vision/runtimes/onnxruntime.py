"""ONNX Runtime, on CUDA where it is built for that and finds a card."""

import os
from pathlib import Path

from facestream.records import Floats, Image
from facestream.vision.pack import Model
from facestream.vision.runtimes import Network, Size, as_input, one_at_a_time

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnx
import onnxruntime

_PROVIDERS = ("CUDAExecutionProvider", "CPUExecutionProvider")
_FATAL_ONLY = 4


def load(model: Model, path: Path, size: Size, output: str | None) -> Network:
    """Do the work of `load_network` on this runtime."""
    return one_at_a_time(load_for_batches(model, path, output))


def load_for_batches(model: Model, path: Path, output: str | None) -> Network:
    """Do the work of `load_batch_network` on this runtime."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    providers = [name for name in _PROVIDERS if name in onnxruntime.get_available_providers()]
    session = onnxruntime.InferenceSession(_runnable(path), options, providers)
    image_input = model.input or session.get_inputs()[0].name
    names = [output] if output else [port.name for port in session.get_outputs()]

    def network(images: Image) -> dict[str, Floats]:
        return dict(zip(names, session.run(names, {image_input: as_input(images, model)}), strict=True))

    return network


def _runnable(path: Path) -> bytes:
    """The graph, for pictures of any size, and without what ONNX Runtime refuses in OpenCV's quantised files."""
    saved = onnx.load(path)
    graph = saved.graph
    weights = {tensor.name: tensor for tensor in saved.graph.initializer}
    needed = {name for node in graph.node for name in node.input} - weights.keys()
    for port in [port for port in graph.input if port.name not in needed]:
        graph.input.remove(port)
    for port in (*graph.input, *graph.output):
        port.type.tensor_type.ClearField("shape")
    del graph.value_info[:]
    for node in graph.node:
        if node.op_type == "DequantizeLinear" and node.input[1] in weights and weights[node.input[1]].dims == [1]:
            node.ClearField("attribute")
    return bytes(saved.SerializeToString())
