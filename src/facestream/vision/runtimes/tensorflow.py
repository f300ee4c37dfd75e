"""TensorFlow, for a frozen graph or a SavedModel's folder, on its GPU where it finds one."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from facestream.records import Floats, Image
from facestream.vision.pack import Model
from facestream.vision.runtimes import Network, Size, as_input, one_at_a_time

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# With oneDNN, which gains an eighth, every worker prints a notice that no log level stops.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
# Otherwise the first worker takes all of the card's memory.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
import tensorflow as tf

_Graph = Callable[[Any], dict[str, Any]]

with suppress(RuntimeError):  # the calling program has already started TensorFlow
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)


def load(model: Model, path: Path, size: Size, output: str | None) -> Network:
    """Do the work of `load_network` on this runtime."""
    return one_at_a_time(load_for_batches(model, path, output))


def load_for_batches(model: Model, path: Path, output: str | None) -> Network:
    """Do the work of `load_batch_network` on this runtime."""
    load_graph = _saved_model if path.is_dir() else _frozen_graph
    graph = load_graph(path, model.input, output)

    def network(images: Image) -> dict[str, Floats]:
        return {name: values.numpy() for name, values in graph(tf.constant(as_input(images, model))).items()}

    return network


def _saved_model(path: Path, image_input: str | None, output: str | None) -> _Graph:
    saved = tf.saved_model.load(str(path))
    name = image_input or next(iter(saved.signatures["serving_default"].structured_input_signature[1]))

    def graph(batch: Any) -> dict[str, Any]:
        # Through `saved`, which owns the weights.
        outputs = saved.signatures["serving_default"](**{name: batch})
        return {output: outputs[output]} if output else dict(outputs)

    return graph


def _frozen_graph(path: Path, image_input: str | None, output: str | None) -> _Graph:
    if not image_input or not output:
        raise ValueError("a frozen graph needs its input and output named")
    definition = tf.compat.v1.GraphDef.FromString(path.read_bytes())
    # Such as FaceNet's phase_train.
    switches = [
        node.name for node in definition.node if node.op == "Placeholder" and node.attr["dtype"].type == tf.bool
    ]

    def build() -> None:
        tf.compat.v1.import_graph_def(definition, {f"{name}:0": tf.constant(False) for name in switches}, name="")

    function = tf.compat.v1.wrap_function(build, []).prune(_tensor_name(image_input), _tensor_name(output))
    return lambda batch: {output: function(batch)}


def _tensor_name(name: str) -> str:
    """An operation's name stands for its first output."""
    return name if ":" in name else f"{name}:0"
