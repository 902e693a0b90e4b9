"""Caffe's files mean what they mean in the Caffe that wrote them."""

import numpy as np
import onnx
import pytest
import yaml
from PIL import Image

from tests.support import caffemodel

INPUT = 'input: "data" input_shape { dim: [1, 2, 1, 1] }\n'
X = np.float32([3, 5]).reshape(1, 2, 1, 1)
MODEL = ("net.prototxt", "--weights", "net.caffemodel")


def layer(name, kind, bottom, settings=""):
    return (
        f'layer {{ name: "{name}" type: "{kind}" bottom: "{bottom}" top: "{name}" {settings} }}\n'
    )


def write(espalier, network, form="data", **blobs):
    (espalier.folder / "net.prototxt").write_text(network)
    stored = b"".join(caffemodel.layer(name, "Any", each, form) for name, each in blobs.items())
    (espalier.folder / "net.caffemodel").write_bytes(stored)


def infer(espalier, x=X):
    return espalier.infer(MODEL[0], x, *MODEL[1:], "--engine", "reference").ravel()


def convert(espalier, solver="", *flags):
    (espalier.folder / "s.prototxt").write_text(
        f'net: "net.prototxt" max_iter: 1 base_lr: 1 {solver}'
    )
    espalier("convert", "s.prototxt", "-o", "c.yaml", "--force", *flags)
    return yaml.safe_load((espalier.folder / "c.yaml").read_text())


def norm(settings="", name="bn", bottom="data"):
    return layer(name, "BatchNorm", bottom, f"batch_norm_param {{ {settings} }}")


STATISTICS = [[1, 1], [4, 4], [100]]
SCALED = [*STATISTICS, [1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("settings", "blobs", "form", "expected"),
    [
        ("", STATISTICS, "data", (X.ravel() - 0.01) / np.sqrt(0.04 + 1e-5)),
        ("scale_bias: true", SCALED, "data", [1, 2]),
        ("", SCALED, "data", [1, 2]),
        ("scale_bias: false", STATISTICS, "data", [1, 2]),
        ("", STATISTICS, "raw32", [1, 2]),
    ],
)
def test_only_bvlcs_batch_norm_divides_by_its_third_blob(espalier, settings, blobs, form, expected):
    write(espalier, INPUT + norm(settings), form, bn=blobs)
    np.testing.assert_allclose(infer(espalier), expected, rtol=1e-5)
    espalier("export", *MODEL, "-o", "copy.caffemodel")
    (espalier.folder / "copy.caffemodel").rename(espalier.folder / "net.caffemodel")
    np.testing.assert_allclose(infer(espalier), expected, rtol=1e-5)


@pytest.mark.parametrize(("settings", "epsilon"), [("", 1e-8), ("scale_bias: false", 1e-5)])
def test_only_the_forks_raise_epsilon(espalier, settings, epsilon):
    write(espalier, INPUT + norm(f"eps: 1e-8 {settings}"), bn=[[0, 0], [0, 0], [1]])
    np.testing.assert_allclose(infer(espalier), X.ravel() / np.sqrt(epsilon), rtol=1e-5)


@pytest.mark.parametrize(
    ("settings", "solver", "frozen"),
    [("", "", ["bn"]), ("scale_bias: true", "", None), ("", "sparse_mode: SPARSE_NONE", None)],
)
def test_only_bvlc_freezes_by_use_global_stats(espalier, settings, solver, frozen):
    write(espalier, INPUT + norm(f"use_global_stats: true {settings}"))
    assert convert(espalier, solver)["stages"][0].get("freeze") == frozen


def test_a_deployed_batch_norm_that_takes_each_batchs_statistics_is_refused(espalier):
    write(espalier, INPUT + norm("use_global_stats: false"), bn=STATISTICS)
    assert "layer 'bn': use_global_stats is false" in espalier.error("inspect", *MODEL)
    write(espalier, INPUT + norm("use_global_stats: false scale_bias: true"), bn=SCALED)
    np.testing.assert_allclose(infer(espalier), [1, 2], rtol=1e-5)


def linear(name, bottom, settings=""):
    fields = "num_output: 2 bias_term: false weight_filler { type: 'xavier' }"
    return layer(name, "InnerProduct", bottom, f"{settings} inner_product_param {{ {fields} }}")


def test_clipping_gives_caffes_step_over_several_batches(espalier):
    source = 'layer { type: "Data" top: "data" top: "to" data_param { batch_size: 1 } }\n'
    loss = layer("loss", "EuclideanLoss", "fc", 'bottom: "to"')
    write(espalier, source + linear("fc", "data") + loss, fc=[np.eye(2)])
    convert(espalier, "iter_size: 8 clip_gradients: 0.5", *MODEL[1:], "--shape", "1x2x1x1")
    split = np.tile(X, (8, 1, 1, 1)), np.zeros((8, 2), "f4")
    espalier.write_data(split, split)
    espalier("run", "c.yaml", "--out", "out", "--set", "data.path=data")
    espalier("export", "out/model.onnx", "-o", "stepped.caffemodel")
    step = caffemodel.read(espalier.folder / "stepped.caffemodel")["fc"][0] - np.eye(2).ravel()
    assert np.linalg.norm(step) == pytest.approx(0.5 / 8, rel=1e-4)


@pytest.fixture
def lacking(espalier):
    """The weights have `body`, and lack `head`."""
    write(espalier, INPUT + linear("body", "data") + linear("head", "body"), body=[np.eye(2)])
    split = np.tile(X, (4, 1, 1, 1)), np.zeros(4, int)
    espalier.write_data(split, split)
    (espalier.folder / "c.yaml").write_text("""
data: {format: npy, path: data}
model: {from: net.prototxt, weights: net.caffemodel}
stages: [{name: fit, iterations: 1, batch: 2, optimizer: {lr: 0.1}}]""")
    return espalier


@pytest.mark.parametrize(
    "command",
    [
        ("export", *MODEL, "-o", "a.onnx"),
        ("export", *MODEL, "-o", "a.caffemodel"),
        ("pack", *MODEL, "-o", "a.pack"),
        ("infer", *MODEL, "--input", "data/test_x.npy", "--output", "a.npy"),
        ("eval", "net.prototxt", "--config", "c.yaml"),
        ("run", "c.yaml", "--set=stages=[]"),
        ("run", "c.yaml", "--set=stages.fit.loss=match"),
        ("run", "c.yaml", "--set=stages.fit.optimizer.lr=0"),
        ("run", "c.yaml", "--set=stages.fit.freeze=[head]"),
    ],
)
def test_a_layer_that_the_weights_lack_is_refused(lacking, command):
    assert "would stay untrained: head\n" in lacking.error(*command)
    assert not list(lacking.folder.glob("a.*"))


def test_such_a_layer_may_be_inspected_cut_off_or_trained(lacking):
    assert "fillers: head\n" in lacking("inspect", *MODEL).stderr
    lacking("export", *MODEL, "--outputs", "body", "-o", "a.onnx")
    assert "fillers: head\n" in lacking("run", "c.yaml", "--out", "out").stderr
    lacking("export", "out/model.onnx", "-o", "whole.caffemodel")
    assert lacking("inspect", "net.prototxt", "--weights", "whole.caffemodel").stderr == ""


def test_a_layer_that_its_filler_defines_needs_no_weights(espalier):
    shift = "bias_param { filler { value: -128 } }"
    body = INPUT + linear("body", "data")
    write(espalier, body + layer("b", "Bias", "body", shift), body=[np.eye(2)])
    assert "untrained: b\n" in espalier.error("export", *MODEL, "-o", "a.onnx")
    write(
        espalier,
        body + layer("b", "Bias", "body", "param { lr_mult: 0 }" + shift),
        body=[np.eye(2)],
    )
    np.testing.assert_array_equal(infer(espalier), [3 - 128, 5 - 128])


MEAN_FILE = 'mean_file: "data/set/mean.binaryproto" scale: 0.5'
SOURCES = {
    "today's": f'layer {{ type: "Data" top: "data" transform_param {{ {MEAN_FILE} }} }}',
    "old": f'layer {{ type: "Data" top: "data" data_param {{ batch_size: 4 {MEAN_FILE} }} }}',
    "of a list": f'layer {{ type: "ImageData" top: "data" image_data_param {{ {MEAN_FILE} }} }}',
}
COPY = layer("y", "Scale", "data")


def write_mean(espalier, picture):
    (espalier.folder / "mean.binaryproto").write_bytes(caffemodel.blob(picture[None], "legacy"))


def recorded(espalier, *flags):
    said = espalier("export", *MODEL, "-o", "a.onnx", *flags).stderr
    return {e.key: e.value for e in onnx.load(espalier.folder / "a.onnx").metadata_props}, said


@pytest.mark.parametrize("form", SOURCES)
def test_a_mean_file_gives_the_mean_and_the_size(espalier, form):
    write(espalier, SOURCES[form] + COPY, y=[np.ones(3)])
    blue_first = np.float32([104, 117, 123]).reshape(3, 1, 1)
    write_mean(espalier, np.tile(blue_first, (1, 4, 5)))
    pixels = np.random.default_rng(1).integers(0, 256, (4, 5, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(espalier.folder / "x.png")
    assert recorded(espalier)[1] == ""
    for model in (MODEL, ["a.onnx"]):
        espalier("infer", *model, "--input", "x.png", "--output", "y.npy", "--engine", "reference")
        expected = (pixels.transpose(2, 0, 1)[::-1] - blue_first) * 0.5
        np.testing.assert_allclose(np.load(espalier.folder / "y.npy")[0], expected, atol=1e-4)
    assert convert(espalier)["data"]["mean"] == [104, 117, 123]


def test_a_mean_picture_that_varies_is_averaged_with_a_warning(espalier):
    write(espalier, SOURCES["today's"] + COPY, y=[np.ones(1)])
    write_mean(espalier, np.float32([[[10, 20], [20, 10]]]))
    metadata, said = recorded(espalier)
    assert metadata["espalier.mean"] == "15"
    assert "differ by 5.0" in said


@pytest.mark.parametrize("form", SOURCES)
def test_a_mean_that_is_unknown_is_neither_recorded_nor_guessed(espalier, form):
    write(espalier, SOURCES[form] + COPY, y=[np.ones(3)])
    metadata, said = recorded(espalier, "--shape", "1x3x4x5")
    assert "espalier.mean" not in metadata and "is not there" in said
    (espalier.folder / "pictures").mkdir()
    for name in "ab":
        Image.new("RGB", (5, 4)).save(espalier.folder / f"pictures/{name}.png")
    flags = ("--input", "pictures/a.png", "--output", "y.npy")
    assert "mean is unknown" in espalier.error("infer", "a.onnx", *flags)
    (espalier.folder / "c.yaml").write_text(
        "data: {format: images, path: pictures, scale: 1, channels: bgr, std: 2}\n"
        "model: {from: a.onnx}"
    )
    assert "mean is unknown" in espalier.error("run", "c.yaml", "--out", "refused")
    espalier("run", "c.yaml", "--out", "out", "--set", "data.mean=[1, 2, 3]")
    metadata = onnx.load(espalier.folder / "out/model.onnx").metadata_props
    assert {entry.key: entry.value for entry in metadata}["espalier.mean"] == "1,2,3"


def test_a_deployed_network_records_no_mean(espalier):
    write(espalier, INPUT + COPY, y=[np.ones(2)])
    assert "espalier.mean" not in recorded(espalier)[0]


def test_a_mean_file_that_does_not_fit_is_refused(espalier):
    write(espalier, SOURCES["today's"] + COPY, y=[np.ones(3)])
    write_mean(espalier, np.ones((2, 4, 5)))
    assert "mean_file has 2 channels" in espalier.error("inspect", *MODEL, "--shape", "1x3x4x5")
    (espalier.folder / "mean.binaryproto").write_text("104 117 123")
    assert "not a mean picture" in espalier.error("inspect", *MODEL)
