"""TensorFlow computes what the ONNX graph does, on the real model and on a new one."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

from facestream.errors import UsageError
from facestream.training import resnet
from facestream.training.graphs import make_graph, read_graph, weights_of
from facestream.vision.pack import load_pack
from facestream.vision.runtimes import load_batch_network


def in_onnx_runtime(model, path, faces):
    network = load_batch_network(model.model_copy(update={"runtime": "onnxruntime"}), path, None)
    return np.vstack([value for face in faces for value in network(face[None, :, :, ::-1]).values()])


@pytest.fixture(scope="module")
def two_faces(faces):
    """Tinted, so that the order of the colours matters."""
    framed = [np.pad(faces[who][0], ((0, 0), (10, 10), (0, 0)), "edge") for who in ("s5", "s6")]
    return (np.array(framed) * (0.7, 0.85, 1)).astype(np.uint8)


@pytest.mark.train
def test_the_port_gives_the_default_packs_features_and_writes_back_what_it_read(recipe, two_faces, tmp_path):
    from facestream.training.network import Network

    model = recipe.pack.embedder
    graph = read_graph(recipe.models.embedder, model)
    network = Network(graph, model, fine_tune=True)
    expected = in_onnx_runtime(model, recipe.models.embedder, two_faces)
    assert np.abs(expected).max() > 1
    np.testing.assert_allclose(network(two_faces), expected, atol=2e-5)
    np.testing.assert_equal(weights_of(network.graph()), weights_of(graph))
    onnx.save(network.graph(), tmp_path / "written.onnx")
    np.testing.assert_allclose(in_onnx_runtime(model, tmp_path / "written.onnx", two_faces), expected, atol=2e-5)


@pytest.mark.train
def test_the_resnet_has_50_layers_and_512_values_and_is_ported_too(two_faces, tmp_path):
    from facestream.training.network import Network

    graph = resnet.resnet50(seed=0)
    shortcuts = 4
    assert sum(node.op_type in ("Conv", "Gemm") for node in graph.graph.node) == 50 + shortcuts
    onnx.save(graph, tmp_path / "new.onnx")
    expected = in_onnx_runtime(resnet.MODEL, tmp_path / "new.onnx", two_faces)
    assert expected.shape == (2, 512)
    np.testing.assert_allclose(Network(graph, resnet.MODEL, fine_tune=False)(two_faces), expected, atol=1e-3)


ON_ONE_AND_TWO_REPLICAS = """
import numpy as np
import tensorflow as tf
from facestream.training import arcface, graphs, network, options, resnet, trainer

(processor,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(processor, [tf.config.LogicalDeviceConfiguration()] * 2)
builder = resnet._Builder(0)
maps = builder.add("Flatten", builder.add("Relu", builder.convolution("faces", 3, 4, side=7, stride=28)))
builder.normalisation(builder.add("Gemm", maps, builder.random_weight(8, 64), transB=1), 8)
graph = graphs.make_graph(builder.nodes, builder.weights, 112)
faces = np.random.default_rng(0).integers(0, 256, (7, 112, 112, 3), np.uint8)

class Batches:
    def share(self, step, replica, replicas):
        return faces[replica::replicas], np.arange(7)[replica::replicas]

def trained(devices):
    strategy = tf.distribute.MirroredStrategy(devices)
    with strategy.scope():
        model = network.Network(graph, resnet.MODEL, fine_tune=False)
        loss = arcface.ArcFace(*arcface.random_centres(7, 8, 0), 16)
        steps = trainer.Trainer(strategy, model, loss, options.Options(12, 7, options.Start.RESNET50))
    losses = list(steps.steps(Batches(), 0))
    assert losses[-1] < 0.9 * losses[0], losses
    return graphs.weights_of(model.graph())

one, two = trained(["CPU:0"]), trained(["CPU:0", "CPU:1"])
for name, first in builder.weights.items():
    assert (one[name] != first).any(), name
    np.testing.assert_allclose(one[name], two[name], atol=1e-4)
"""


@pytest.mark.train
def test_from_nothing_two_replicas_with_uneven_shares_learn_what_one_does():
    """In a process of its own, since devices can be divided only before TensorFlow starts."""
    done = subprocess.run([sys.executable, "-c", ON_ONE_AND_TWO_REPLICAS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("node", "named"),
    [
        (onnx.helper.make_node("Sigmoid", ["faces"], ["out"]), "Sigmoid"),
        (onnx.helper.make_node("Conv", ["faces", "kernel"], ["out"], dilations=[2, 2]), "Conv with dilations"),
        (onnx.helper.make_node("Conv", ["faces", "kernel"], ["out"], group=2), "groups of several channels"),
    ],
)
def test_a_model_that_would_be_ported_wrongly_is_refused(node, named, tmp_path):
    onnx.save(make_graph([node], {"kernel": np.ones((4, 3, 3, 3), np.float32)}, 112), tmp_path / "odd.onnx")
    with pytest.raises(UsageError, match=named):
        read_graph(tmp_path / "odd.onnx", load_pack().embedder)
