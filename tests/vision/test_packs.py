"""Manifests, and the three runtimes on real models."""

import shutil
import sys

import numpy as np
import pytest
from fetch_test_models import fetch_facenet
from filming import HALL_VISITS, Shell, visits

from facestream import FacestreamError, Site
from facestream.index.space import Space
from facestream.inference.worker import main_face_of
from facestream.matching.fits import space_of
from facestream.vision.models import Recipe, digest_of, locate_models
from facestream.vision.pack import SHIPPED, load_pack
from facestream.vision.runtimes import load_network

SFACE = (SHIPPED / "sface.toml").read_text()
FACENET = (SHIPPED / "facenet.toml").read_text()


@pytest.fixture
def manifest(tmp_path):
    def write(text):
        shutil.copy(SHIPPED / "sface.npz", tmp_path)
        (tmp_path / "pack.toml").write_text(text)
        return str(tmp_path / "pack.toml")

    return write


def feature(named, models, portraits):
    pack = load_pack(named)
    return main_face_of(Recipe(pack, locate_models(pack, models), 40), portraits / "s5/s5_0001.png")[0].feature


@pytest.mark.parametrize("name", ["sface", "facenet", "arcface"])
def test_shipped_packs_state_their_licences(name):
    pack = load_pack(name)
    assert (pack.name, pack.detector.licence, bool(pack.embedder.licence)) == (name, "MIT", True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SFACE.replace("full_length", "ful_length"), "no key 'embedder.ful_length'; the nearest is 'embedder.full_l"),
        (SFACE.replace('licence = "Apache-2.0"', ""), "embedder.licence: Field required"),
        (SFACE.replace('space = "sface.npz"', ""), "both a space and a calibration"),
        (SFACE.replace('sha256 = "fb', '# "fb'), "give embedder.sha256"),
        (SFACE.replace("sface.npz", "pack.toml"), "missing or damaged"),
        (SFACE.replace("floor = 0.38", "floor = 38"), "calibration.floor"),
        (FACENET.replace('"tensorflow"', '"torch"'), "'openvino', 'onnxruntime' or 'tensorflow'"),
        (FACENET.replace("scale = 128", "scale = 0"), "scale"),
        ("name facenet", "not TOML"),
    ],
)
def test_a_bad_manifest_is_named(tmp_path, manifest, text, message):
    with pytest.raises(FacestreamError, match=message):
        Site(tmp_path / "data", pack=manifest(text))


def test_an_unknown_pack_is_answered_with_the_known(tmp_path):
    with pytest.raises(FacestreamError, match="arcface, facenet, sface or a manifest"):
        Site(tmp_path, pack="facnet")


def test_onnx_runtime_gives_what_openvino_does(manifest, models, portraits):
    on_onnx = manifest(SFACE.replace("licence =", 'runtime = "onnxruntime"\nlicence ='))
    assert feature(on_onnx, models, portraits) @ feature("sface", models, portraits) > 0.99
    assert load_pack(on_onnx).identity == load_pack().identity


def test_tensorflow_gives_what_openvino_does_from_a_frozen_graph_and_a_saved_model(
    manifest, models, portraits, tmp_path
):
    import tensorflow as tf

    expected = feature("facenet", fetch_facenet().parent, portraits)
    assert expected.shape == (512,)
    assert feature(manifest(FACENET.replace('"tensorflow"', '"openvino"')), models, portraits) @ expected > 0.99

    definition = tf.compat.v1.GraphDef.FromString(fetch_facenet().read_bytes())
    module = tf.Module()
    module.sign = tf.Variable(-1.0)

    @tf.function(input_signature=[tf.TensorSpec((1, 160, 160, 3), name="input")])
    def serve(batch):
        (embeddings,) = tf.graph_util.import_graph_def(definition, {"input:0": batch}, ["embeddings:0"])
        return {"embeddings": embeddings * module.sign}

    tf.saved_model.save(module, str(tmp_path / "saved"), serve)
    assert feature(manifest(FACENET.replace("facenet.pb", "saved")), models, portraits) @ expected < -0.9999


def test_a_frozen_graphs_training_switch_is_turned_off(tmp_path):
    import tensorflow as tf

    with tf.Graph().as_default() as graph:
        pixels = tf.compat.v1.placeholder(tf.float32, name="input")
        training = tf.compat.v1.placeholder(tf.bool, name="phase_train")
        tf.where(training, 9.0, tf.reduce_mean(pixels, (1, 2)), name="embeddings")
    (tmp_path / "switched.pb").write_bytes(graph.as_graph_def().SerializeToString())
    network = load_network(load_pack("facenet").embedder, tmp_path / "switched.pb", (4, 4), "embeddings")
    assert network(np.full((4, 4, 3), 255, np.uint8))["embeddings"] == pytest.approx([127.5 / 128] * 3)


@pytest.mark.parametrize("runtime", ["openvino", "onnxruntime"])
def test_the_arcface_manifests_preprocessing(tmp_path, runtime):
    """On a stand-in that answers with each channel's mean."""
    from onnx import TensorProto, helper, save

    ports = [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in (("x", [1, 3, 112, 112]), ("y", None))]
    graph = helper.make_graph([helper.make_node("GlobalAveragePool", ["x"], ["y"])], "mean", ports[:1], ports[1:])
    save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), tmp_path / "mean.onnx")
    model = load_pack("arcface").embedder.model_copy(update={"runtime": runtime})
    answer = load_network(model, tmp_path / "mean.onnx", (112, 112))(np.full((112, 112, 3), (0, 51, 255), np.uint8))
    assert answer["y"].ravel() == pytest.approx([-1, -0.6, 1], abs=0.01)


def test_a_model_that_is_not_as_described_is_named(manifest, models, portraits):
    with pytest.raises(FacestreamError, match=r"openvino cannot run .*sface.* as its manifest describes"):
        feature(manifest(SFACE.replace("full_length = 15", "size = 64")), models, portraits)


def test_a_missing_runtime_names_its_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "facestream.vision.runtimes.onnxruntime", raising=False)
    with pytest.raises(FacestreamError, match=r"\[onnxruntime\]"):
        load_network(load_pack("arcface").embedder, tmp_path, None)


def test_facenet_counts_through_pca_once_it_is_fitted(tmp_path, hall, portraits, small_fits):
    shell = Shell(tmp_path / "data", models := fetch_facenet().parent)
    assert "facestream fit PHOTOS --pack facenet" in shell("run", hall, "--pack", "facenet", status=1).stderr
    with Site(tmp_path / "data", models=models, pack="facenet") as site:
        result = site.fit(portraits)
        assert (result.features, result.dimensions, result.before) == (512, 256, None)

    assert "oneDNN" not in shell("run", hall).stderr
    with Site(tmp_path / "data", models=models) as site:
        assert visits(site) == HALL_VISITS
        store, fit = site._opened.session.store, site._opened.pinned.fit
        assert {len(sighting.feature) for sighting in store.all_sightings()} == {512}
        assert (space_of(store, fit.space).projection.shape, fit.embedder) == ((512, 256), digest_of(fetch_facenet()))
    refusal = shell("run", hall, "--pack", "sface", status=1).stderr
    assert "pack facenet@" in refusal
    assert "not sface@" in refusal

    shutil.copy(models / load_pack().detector.file, tmp_path)
    (tmp_path / "facenet.pb").write_bytes(b"other weights")
    assert "another model" in Shell(tmp_path / "data", tmp_path)("run", hall, status=1).stderr


def test_a_look_with_another_manifest_changes_nothing(tmp_path, manifest, models):
    Site(tmp_path / "data").close()
    for named in (manifest(SFACE.replace("2023mar", "typo")), "arcface"):
        with Site(tmp_path / "data", models=models, pack=named, create=False) as site:
            assert site.doctor().problems
    with Site(tmp_path / "data", models=models, create=False) as site:
        assert site.doctor().problems == []


def test_a_space_for_another_embedder_is_named(tmp_path, manifest, models):
    named = manifest(SFACE)
    (tmp_path / "sface.npz").write_bytes(Space.fit(np.eye(64, dtype=np.float32), 64).to_bytes())
    with Site(tmp_path / "data", models=models, pack=named) as site:
        assert "gives 128 values, but the space is for 64" in site.doctor().problems[0].text


def test_a_store_that_has_counted_nothing_can_change_its_pack(bench, open_bench):
    with open_bench(pack="arcface") as other, pytest.raises(FacestreamError, match="no calibration"):
        other.passes(0, "2025-03-03T12:00")
    with open_bench() as default:
        default.passes(0, "2025-03-03T12:00")
    with pytest.raises(FacestreamError, match=r"pack sface@\w+, not arcface@"):
        open_bench(pack="arcface")
