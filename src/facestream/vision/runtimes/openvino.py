"""OpenVINO, on the CPU, in bfloat16 where the processor has it."""

import sys
from functools import cache
from pathlib import Path

import numpy as np

from facestream.records import Floats, Image
from facestream.vision.pack import EmbedderModel, Model
from facestream.vision.runtimes import Network, Size

# Importing OpenVINO sends an analytics event, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402
import openvino.passes  # noqa: E402

_CORE = openvino.Core()


def load(model: Model, path: Path, size: Size, output: str | None) -> Network:
    """Do the work of `load_network` on this runtime."""
    graph = _CORE.read_model(path) if isinstance(model, EmbedderModel) else _folded(path).clone()
    results = [_named(graph.outputs, output).get_node()] if output else graph.get_results()
    # Some files declare their weights as inputs too.
    image_input = _named(graph.inputs, model.input).get_node() if model.input else graph.get_parameters()[0]
    graph = openvino.Model(results, [image_input])
    names = [port.any_name for port in graph.outputs]
    sides = size or (-1, -1)
    graph.reshape([1, 3, *sides] if model.layout == "NCHW" else [1, *sides, 3])

    steps = openvino.preprocess.PrePostProcessor(graph)
    steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
    steps.input().model().set_layout(openvino.Layout(model.layout))
    if (model.mean, model.scale) != (0, 1):
        mean = np.full(3, model.mean, float).tolist()
        scale = np.full(3, model.scale, float).tolist()
        steps.input().preprocess().convert_element_type(openvino.Type.f32).mean(mean).scale(scale)
    precision = "bf16" if "BF16" in _CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"
    options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": precision, "ENABLE_CPU_PINNING": False}
    request = _CORE.compile_model(steps.build(), "CPU", options).create_infer_request()

    def network(image: Image) -> dict[str, Floats]:
        outputs = request.infer(image[None], share_inputs=True, share_outputs=True)
        return {name: values[0] for name, values in zip(names, outputs.values(), strict=True)}

    return network


@cache
def _folded(path: Path) -> openvino.Model:
    """A detector is compiled for many sizes, each in half the time once its weights are unpacked."""
    graph = _CORE.read_model(path)
    passes = openvino.passes.Manager()
    passes.register_pass(openvino.passes.ConstantFolding())
    passes.run_passes(graph)
    return graph


def _named(ports: list[openvino.Output], name: str) -> openvino.Output:
    for port in ports:
        if port.names & {name, f"{name}:0"}:
            return port
    raise LookupError(f"it has no {name!r}, only {[port.any_name for port in ports[:8]]}")
