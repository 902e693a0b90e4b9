"""Caffe's files against OpenCV's reader, and TI's format against NumPy."""

import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.peers.runtimes import faults
from tests.support import caffemodel

CONV = "convolution_param {{ num_output: {} {} }}"

# Name, type, bottoms, settings and the shapes of its blobs. The input is 2 x 4 x 11 x 14.
LAYERS = [
    ("c1", "Convolution", "data", CONV.format(6, "kernel_h: 3 kernel_w: 1 pad_h: 1 pad_w: 0"),
     [(6, 4, 3, 1), (6,)]),
    ("bn", "BatchNorm", "c1", "batch_norm_param { eps: 0.01 }", [(6,), (6,), (1,)]),
    ("sc", "Scale", "bn", "scale_param { bias_term: true }", [(6,), (6,)]),
    ("pr", "PReLU", "sc", "", [(6,)]),
    ("c2", "Convolution", "pr", CONV.format(6, "kernel_size: 3 pad: 2 dilation: 2 group: 2"),
     [(6, 3, 3, 3), (6,)]),
    ("bare", "BatchNorm", "c2", "", [(6,), (6,), (1,)]),
    ("leaky", "ReLU", "bare", "relu_param { negative_slope: 0.1 }", []),
    ("sum", "Eltwise", "pr leaky sc", "eltwise_param { coeff: [0.5, -1, 1] }", []),
    ("max", "Pooling", "sum", "pooling_param { pool: MAX kernel_size: 3 stride: 2 }", []),
    ("up", "Deconvolution", "max", CONV.format(4, "kernel_size: 4 stride: 2 group: 2"),
     [(6, 2, 4, 4), (4,)]),
    ("crop", "Crop", "up data", "crop_param { offset: [1, 0] }", []),
    ("tanh", "TanH", "crop", "", []),
    ("most", "Eltwise", "tanh data", "eltwise_param { operation: MAX }", []),
    ("cat", "Concat", "most leaky", "", []),
    ("ave", "Pooling", "cat", "pooling_param { pool: AVE kernel_size: 3 stride: 2 pad: 1 }", []),
    ("bn2", "BatchNorm", "ave", "", [(10,), (10,), (1,)]),
    ("unbiased", "Scale", "bn2", "", [(10,)]),
    ("six", "ReLU6", "unbiased", "", []),
    ("alone", "Scale", "six", "scale_param { bias_term: true }", [(10,), (10,)]),
    ("mean", "Pooling", "alone", "pooling_param { pool: AVE global_pooling: true }", []),
    ("fc", "InnerProduct", "mean", "inner_product_param { num_output: 10 }", [(10, 10), (10,)]),
    ("gate", "Sigmoid", "fc", "", []),
    ("gated", "Scale", "alone gate", "scale_param { axis: 0 }", []),
    ("exp", "Exp", "gated", "exp_param { base: 2 scale: 0.2 shift: -1 }", []),
    ("pow", "Power", "exp", "power_param { power: 0.5 scale: 3 shift: 1 }", []),
    ("drop", "Dropout", "pow", "", []),
    ("last", "Permute", "drop", "permute_param { order: [0, 2, 3, 1] }", []),
    ("flat", "Flatten", "last", "", []),
    ("rows", "Reshape", "flat", "reshape_param { shape { dim: [0, -1, 5] } }", []),
    ("prob", "Softmax", "rows", "softmax_param { axis: 2 }", []),
]  # fmt: skip


def opencv(network, weights, x, outputs):
    net = cv2.dnn.readNetFromCaffe(str(network), str(weights))
    net.setInput(x)
    return net.forward(outputs)


def assert_close(ours, theirs):
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4 * np.ptp(theirs))


def outputs_of(espalier, x, count, *model):
    np.save(espalier.folder / "x.npy", x)
    flags = [part for i in range(count) for part in ("--output", f"y{i}.npy")]
    espalier("infer", *model, "--input", "x.npy", *flags)
    return [np.load(espalier.folder / f"y{i}.npy") for i in range(count)]


def prune(espalier, network, weights, shape, loss, layers):
    """Leaves out/model.onnx and pruned.caffemodel."""
    x = np.random.default_rng(2).normal(size=(24, *shape)).astype(np.float32)
    y = np.random.default_rng(3).random((24, 96, 5), dtype=np.float32)
    espalier.write_data((x, y), (x, y))
    (espalier.folder / "run.yaml").write_text(f"""
data: {{format: npy, path: data}}
model: {{from: {network}, weights: {weights}}}
accuracy_floor: none
stages:
  - {{iterations: 12, batch: 4, loss: {loss}, optimizer: {{type: adam, lr: 0.003}},
     sparsity: {{target: 0.6, start_factor: 0.6, include: {layers}}}}}
""")
    espalier("run", "run.yaml", "--out", "out")
    espalier("export", "out/model.onnx", "-o", "pruned.caffemodel")
    return espalier.folder / "pruned.caffemodel"


@pytest.fixture
def every_layer(espalier):
    random = np.random.default_rng(1)
    text = 'input: "data" input_shape { dim: [2, 4, 11, 14] }\n'
    stored = b""
    for name, kind, bottoms, settings, shapes in LAYERS:
        wires = "".join(f'bottom: "{bottom}" ' for bottom in bottoms.split())
        text += f'layer {{ name: "{name}" type: "{kind}" {wires} top: "{name}" {settings} }}\n'
        low, high = (1.5, 3) if kind == "BatchNorm" else (-1, 1)
        stored += caffemodel.layer(name, kind, [random.uniform(low, high, s) for s in shapes])
    (espalier.folder / "net.prototxt").write_text(text)
    (espalier.folder / "net.caffemodel").write_bytes(stored)
    return espalier.folder / "net.prototxt", espalier.folder / "net.caffemodel"


def test_every_kind_of_layer_matches_opencv(espalier, every_layer):
    x = np.random.default_rng(4).normal(size=(2, 4, 11, 14)).astype(np.float32)
    names = ["sum", "cat", "alone", "pow", "prob"]
    cut = [part for name in names for part in ("--outputs", name)]
    ours = outputs_of(espalier, x, len(names), "net.prototxt", "--weights", every_layer[1], *cut)
    for name, output in zip(names, ours, strict=True):
        assert_close(output, opencv(*every_layer, x, [name])[0])


@pytest.mark.parametrize("name", ["sum", "ave", "pow", "prob"])
def test_every_runtime_reads_every_kind_of_layer_as_onnx(espalier, every_layer, name):
    x = np.random.default_rng(4).normal(size=(2, 4, 11, 14)).astype(np.float32)
    flags = ("--weights", every_layer[1], "--outputs", name, "--encoding", "dense")
    espalier("export", "net.prototxt", *flags, "-o", "net.onnx")
    expected = {name: opencv(*every_layer, x[:1], [name])[0]}
    assert faults(espalier.folder / "net.onnx", x[:1], expected) == {}


def test_opencv_reads_every_kind_of_layer_after_training(espalier, every_layer):
    pruned = prune(espalier, "net.prototxt", "net.caffemodel", (4, 11, 14), "mse", ["c2", "up"])
    x = np.random.default_rng(4).normal(size=(2, 4, 11, 14)).astype(np.float32)
    theirs = opencv(every_layer[0], pruned, x, ["prob"])[0]
    assert_close(espalier.infer("out/model.onnx", x), theirs)
    assert np.abs(theirs - opencv(*every_layer, x, ["prob"])[0]).max() > 1e-2 * np.ptp(theirs)


@pytest.fixture
def pnet(reference_data):
    return [reference_data / f"mtcnn-pnet/det1.{end}" for end in ("prototxt", "caffemodel")]


@pytest.mark.parametrize("size", [(12, 12), (13, 31), (96, 57)])
def test_pnet_matches_opencv(espalier, pnet, size):
    x = np.random.default_rng(1).uniform(-1, 1, (1, 3, *size)).astype(np.float32)
    ours = outputs_of(espalier, x, 2, pnet[0], "--weights", pnet[1])
    for output, theirs in zip(ours, opencv(*pnet, x, ["conv4-2", "prob1"]), strict=True):
        assert_close(output, theirs)


def test_opencv_reads_pnet_after_pruning(espalier, pnet):
    pruned = prune(espalier, *pnet, (3, 12, 12), "match", ["conv2", "conv3"])
    assert pruned.stat().st_size == pnet[1].stat().st_size
    net = cv2.dnn.readNetFromCaffe(str(pnet[0]), str(pruned))
    for name in ("conv2", "conv3"):
        assert 0.6 <= np.mean(net.getParam(name) == 0) < 0.62
    x = np.random.default_rng(1).uniform(-1, 1, (1, 3, 45, 60)).astype(np.float32)
    ours = outputs_of(espalier, x, 2, "out/model.onnx")
    for output, theirs in zip(ours, opencv(pnet[0], pruned, x, ["conv4-2", "prob1"]), strict=True):
        assert_close(output, theirs)


TI_NETWORK = """
input: "data" input_shape { dim: 1 dim: 3 dim: 9 dim: 12 }
layer { name: "data/bias" type: "Bias" bottom: "data" top: "data/bias"
        bias_param { filler { type: "constant" value: -128 } } }
layer { name: "conv" type: "Convolution" bottom: "data/bias" top: "conv"
        convolution_param { num_output: 5 kernel_size: 3 pad: 1 stride: 2 } }
layer { name: "conv/bn" type: "BatchNorm" bottom: "conv" top: "conv"
        batch_norm_param { eps: 0.0001 scale_bias: true } }
layer { name: "conv/relu" type: "ReLU" bottom: "conv" top: "conv" }
"""


@pytest.mark.parametrize(
    ("form", "old_order"), [("raw32", False), ("raw16", False), ("data", True)]
)
def test_weights_in_tis_format_match_numpy_on_a_colour_png(espalier, form, old_order):
    random = np.random.default_rng(1)

    def draw(low, high, shape=5):
        return random.uniform(low, high, shape).astype(np.float16).astype(np.float64)

    weight, bias = draw(-0.01, 0.01, (5, 3, 3, 3)), draw(-1, 1)
    mean, variance, scale, shift = draw(-1, 1), draw(0.001, 0.01), draw(0.5, 2), draw(-9, 9)
    norm = [scale, shift, mean, variance, [0]] if old_order else [mean, variance, [1], scale, shift]
    (espalier.folder / "net.prototxt").write_text(TI_NETWORK)
    (espalier.folder / "net.caffemodel").write_bytes(
        caffemodel.layer("data/bias", "Bias", [np.full(3, -128)], form)
        + caffemodel.layer("conv", "Convolution", [weight, bias], form)
        + caffemodel.layer("conv/bn", "BatchNorm", norm, form)
    )
    blue_first = random.integers(0, 256, (9, 12, 3), dtype=np.uint8)
    cv2.imwrite(str(espalier.folder / "x.png"), blue_first)

    padded = np.pad(blue_first - 128.0, [(1, 1), (1, 1), (0, 0)])
    windows = sliding_window_view(padded, (3, 3), axis=(0, 1))[::2, ::2]
    y = np.einsum("hwcij,mcij->hwm", windows, weight) + bias
    y = np.maximum((y - mean) / np.sqrt(variance + 1e-4) * scale + shift, 0)

    model = ("net.prototxt", "--weights", "net.caffemodel")
    espalier("export", *model, "-o", "net.onnx")
    espalier("export", *model, "-o", "copy.caffemodel")
    for source in (model, ("net.onnx",), ("net.prototxt", "--weights", "copy.caffemodel")):
        espalier("infer", *source, "--input", "x.png", "--output", "y.npy")
        assert_close(np.load(espalier.folder / "y.npy"), y.transpose(2, 0, 1)[None])
