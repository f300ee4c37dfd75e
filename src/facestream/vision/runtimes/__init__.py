"""Running a model on one thread, or on a GPU: the workers supply the parallelism."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

import numpy as np

from facestream.errors import FacestreamError, needs_extra
from facestream.records import Floats, Image
from facestream.vision.pack import Model

Network = Callable[[Image], dict[str, Floats]]
"""One image in, the outputs by name out. The next call may overwrite them."""
Size = tuple[int, int] | None
"""The height and width of a network's pictures, or None for any."""


def load_network(model: Model, path: Path, size: Size, output: str | None = None) -> Network:
    """Load a model on the runtime that it names. Raises `FacestreamError` if that is missing, or cannot run it.

    With no `size` the network takes any, at about half the speed. With no `output` it gives them all.
    """
    with needs_extra(model.runtime):
        runtime = import_module(f"{__name__}.{model.runtime}")
    try:
        network: Network = runtime.load(model, path, size, output)
        # Most runtimes find a wrong size or layout only when they run.
        network(np.zeros((*(size or (32, 32)), 3), np.uint8))
    except Exception as error:  # each runtime has errors of its own
        cause = " ".join(str(error).split())[-400:]
        raise FacestreamError(f"{model.runtime} cannot run {path} as its manifest describes it: {cause}") from None
    return network


def load_batch_network(model: Model, path: Path, output: str | None) -> Network:
    """Load a model on ONNX Runtime or TensorFlow, as a network whose images and outputs are stacked."""
    with needs_extra(model.runtime):
        network: Network = import_module(f"{__name__}.{model.runtime}").load_for_batches(model, path, output)
    return network


def one_at_a_time(batch_network: Network) -> Network:
    return lambda image: {name: values[0] for name, values in batch_network(image[None]).items()}


def as_input(images: Image, model: Model) -> Floats:
    """Give a stack of images the model's mean, scale and layout."""
    batch = (images - np.array(model.mean, np.float32)) / np.array(model.scale, np.float32)
    return np.ascontiguousarray(batch.transpose(0, 3, 1, 2) if model.layout == "NCHW" else batch, np.float32)
