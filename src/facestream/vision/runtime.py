"""Running a model on OpenVINO, on one thread: the workers supply the parallelism."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

from facestream.records import Floats, Image


@cache
def _openvino() -> tuple[Any, Any]:
    # Importing OpenVINO sends an analytics event, unless this package cannot be imported.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino, openvino.Core()


class Network:
    """A model that takes one image. With no `size` it takes any, at about half the speed."""

    def __init__(self, path: Path, size: tuple[int, int] | None) -> None:
        openvino, core = _openvino()
        model = core.read_model(path)
        self._names = [output.any_name for output in model.outputs]
        # Some files declare their weights as inputs too.
        model = openvino.Model(model.get_results(), model.get_parameters()[:1])
        model.reshape([1, 3, *(size or (-1, -1))])
        steps = openvino.preprocess.PrePostProcessor(model)
        steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
        steps.input().model().set_layout(openvino.Layout("NCHW"))
        precision = "bf16" if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"
        options = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": precision, "ENABLE_CPU_PINNING": False}
        compiled = core.compile_model(steps.build(), "CPU", options)
        self._request = compiled.create_infer_request()

    def __call__(self, image: Image) -> dict[str, Floats]:
        """The outputs by name. The next call overwrites them."""
        outputs = self._request.infer(image[None], share_inputs=True, share_outputs=True)
        return {name: output[0] for name, output in zip(self._names, outputs.values(), strict=True)}
