"""OpenVINO, on the CPU, in bfloat16 where the processor has it."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facestream.records import Floats, Image
from facestream.vision.models import digest_of
from facestream.vision.pack import EmbedderModel, Model
from facestream.vision.runtimes import Network, Size
from facestream.vision.runtimes.compiled import Kept, keep_compiled, read_compiled

# Importing OpenVINO sends an analytics event, unless this package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402
import openvino.passes  # noqa: E402

_CORE = openvino.Core()
_CAPABILITIES = _CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
_PRECISION = "bf16" if "BF16" in _CAPABILITIES else "f32"
_OPTIONS = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": _PRECISION, "ENABLE_CPU_PINNING": False}


class _Compiled(NamedTuple):
    network: openvino.CompiledModel
    outputs: list[str]
    """Their names in the model's file, which a network that is read back does not know."""


def load(model: Model, path: Path, size: Size, output: str | None) -> Network:
    """Do the work of `load_network` on this runtime."""
    compiled, names = _from_cache_or_compiled(model, path, size, output)
    request = compiled.create_infer_request()

    def of_any_size(image: Image) -> dict[str, Floats]:
        outputs = request.infer(image[None], share_inputs=True, share_outputs=True)
        return {name: values[0] for name, values in zip(names, outputs.values(), strict=True)}

    if size is None or any(port.partial_shape.is_dynamic for port in compiled.outputs):
        return of_any_size

    # The request's own memory stays in place. Looking it up at each call would cost as much as a small picture.
    pixels = request.get_input_tensor().data[0]
    answer = {name: tensor.data[0] for name, tensor in zip(names, request.output_tensors, strict=True)}

    def of_one_size(image: Image) -> dict[str, Floats]:
        pixels[:] = image
        request.infer(share_outputs=True)
        return answer

    return of_one_size


def compile_exactly(graph: openvino.Model) -> openvino.CompiledModel:
    """Compile a graph that is not a pack's, in full precision so that every processor gives the same answer."""
    return _CORE.compile_model(graph, "CPU", _OPTIONS | {"INFERENCE_PRECISION_HINT": "f32"})


def _from_cache_or_compiled(model: Model, path: Path, size: Size, output: str | None) -> _Compiled:
    # Only a checked digest says which weights these are, and other formats keep theirs in a second file.
    if not model.sha256 or Path(model.file).suffix != ".onnx":
        return _compile(model, path, size, output)
    processor = _CORE.get_property("CPU", "FULL_DEVICE_NAME")
    # This file's own digest stands for the way in which the graph is prepared.
    key = repr((model, size, output, openvino.__version__, processor, _CAPABILITIES, digest_of(Path(__file__))))
    if kept := read_compiled(key):
        with suppress(RuntimeError):
            return _Compiled(_CORE.import_model(kept.network, "CPU", _OPTIONS), kept.outputs)
    compiled = _compile(model, path, size, output)
    keep_compiled(key, Kept(compiled.network.export_model().getvalue(), compiled.outputs))
    return compiled


def _compile(model: Model, path: Path, size: Size, output: str | None) -> _Compiled:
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
    elif _PRECISION == "bf16":
        # In this order the pixels stay interleaved. Otherwise they are parted and joined again, which is slow.
        steps.input().preprocess().convert_element_type(openvino.Type.bf16).convert_layout(
            openvino.Layout(model.layout)
        )
    return _Compiled(_CORE.compile_model(steps.build(), "CPU", _OPTIONS), names)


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
