"""What a runtime reads rightly as the source, it reads rightly as our dense export."""

import numpy as np
import onnx
import pytest

from tests.peers.operator_cases import CASES, INPUT, WEIGHTS
from tests.peers.runtimes import (
    assert_read_wherever_its_source_is,
    faults,
    in_onnxruntime,
)
from tests.support.onnx_text import declared_input, save


def source_of(espalier, name, sizes="1,4,8,10"):
    opset, nodes = CASES[name]
    kind = "int64" if "ArgMax" in nodes else "float"
    # OpenCV reads some operators rightly only in PyTorch's files.
    graph = f"(float[{sizes}] x) => ({kind}[] y) {{ {nodes} }}"
    path = save(espalier, opset, graph, "pytorch", **WEIGHTS)
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load(path)), path)
    return path


def export(espalier, source, *flags):
    espalier("export", source, "-o", "dense.onnx", "--encoding", "dense", *flags)
    return espalier.folder / "dense.onnx"


@pytest.mark.parametrize("name", CASES)
def test_every_operator(espalier, name):
    readers = assert_read_wherever_its_source_is(espalier, source_of(espalier, name), INPUT)
    assert len(readers) >= 2


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("mnist-cntk", (1, 1, 28, 28)),
        ("face-slim", (1, 3, 240, 320)),
        ("resnet56-cifar", (1, 3, 32, 32)),
    ],
)
def test_trained_models(espalier, reference_data, name, shape):
    source = reference_data / name / "model.onnx"
    assert len(assert_read_wherever_its_source_is(espalier, source, shape)) >= 2


@pytest.mark.parametrize("name", ["global pool and linear", "squeeze and linear", "hard gate"])
def test_a_plain_network_stays_free_in_every_runtime(espalier, name):
    exported = export(espalier, source_of(espalier, name))
    assert declared_input(exported) == [None, 4, None, None]
    x = np.random.default_rng(1).standard_normal((2, 4, 13, 7), dtype=np.float32)
    assert faults(exported, x, in_onnxruntime(source_of(espalier, name, "N,4,H,W"), x)) == {}


def test_sizes_are_pinned_by_shape_or_where_opencv_needs_those_of_the_source(espalier):
    pinned = export(espalier, source_of(espalier, "conv"), "--shape", "1x4x20x30")
    assert declared_input(pinned) == [None, 4, 20, 30]
    source = source_of(espalier, "two scales")
    assert declared_input(export(espalier, source)) == [None, 4, 8, 10]
    espalier("export", source, "-o", "sparse.onnx", "--encoding", "sparse")
    assert declared_input(espalier.folder / "sparse.onnx") == [None, 4, None, None]
    assert declared_input(export(espalier, "sparse.onnx")) == [None, 4, 8, 10]
    free = source_of(espalier, "two scales", "N,4,H,W")
    assert declared_input(export(espalier, free)) == [None, 4, None, None]


def caffes_average(x, kernel, stride, pad):
    """The divisor counts the padding, and nothing beyond it."""
    padded = np.pad(x, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    rows, columns = (
        [at for at in range(0, size + 2 * pad - kernel + stride, stride) if at < size + pad]
        for size in x.shape[2:]
    )
    means = [
        [padded[..., i : i + kernel, j : j + kernel].mean((2, 3)) for j in columns] for i in rows
    ]
    return np.transpose(means, (2, 3, 0, 1))


@pytest.mark.parametrize(
    ("kernel", "stride", "pad"), [(3, 2, 1), (3, 1, 1), (3, 2, 0), (2, 2, 1), (5, 3, 2), (3, 3, 1)]
)
def test_caffes_average_pool_is_equal_in_all(espalier, kernel, stride, pad):
    (espalier.folder / "net.prototxt").write_text(f"""
input: "x" input_shape {{ dim: [1, 2, 8, 9] }}
layer {{ name: "y" type: "Pooling" bottom: "x" top: "y"
         pooling_param {{ pool: AVE kernel_size: {kernel} stride: {stride} pad: {pad} }} }}""")
    (espalier.folder / "pool.yaml").write_text(
        "model: {from: net.prototxt}\nexport: {encoding: dense}"
    )
    espalier("run", "pool.yaml", "--out", "out")
    for size in [(8, 9), (10, 7)]:
        x = np.random.default_rng(1).standard_normal((1, 2, *size), dtype=np.float32)
        expected = {"y": caffes_average(x, kernel, stride, pad)}
        assert faults(espalier.folder / "out/model.onnx", x, expected) == {}
