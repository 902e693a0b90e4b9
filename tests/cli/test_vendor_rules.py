"""A model fits a vendor's board only by the rules that docs/reference/vendors.md cites."""

import numpy as np
import onnx
import pytest

from tests.peers.int8_networks import (
    Network,
    mobile,
    outputs_of,
    pictures,
    quantized,
    residual,
    spread_error,
    stored_integers,
)


def transposed(net, x, kernel, stride=2, group=1):
    weight = net.constant(net.weights(4, 4 // group, kernel, kernel))
    return net.add("ConvTranspose", x, weight, strides=[stride] * 2, group=group)


def resize(net, x, height, width, **attributes):
    return net.add("Resize", x, "", net.constant([1, 1, height, width]), **attributes)


def pool(net, x, kind, kernel, stride=1, **attributes):
    return net.add(kind, x, kernel_shape=[kernel] * 2, strides=[stride] * 2, **attributes)


def pad(net, x, axis):
    return net.add("Pad", x, net.constant(np.eye(8)[axis], np.int64))


def linear(net, x, inputs):
    return net.add("Gemm", net.add("Flatten", x), net.constant(net.weights(3, inputs)), transB=1)


# For each board, layers on a 4x12x12 tensor that its vendor takes, and ones that it rules out.
LAYERS = {
    "tda4vm": lambda net, x: (
        [
            net.add("Softmax", x, axis=-1),
            net.add("Softmax", net.add("Flatten", x), axis=1),
            resize(net, x, 2, 2),
            resize(net, x, 4, 4, mode="linear"),
            transposed(net, x, 2),
            transposed(net, x, 4),
            net.add("Sub", x, net.constant(np.ones((4, 1, 1)))),
            net.conv(x, 4, 4, 5, group=4),
            net.conv(x, 4, 4, 7, strides=[2, 2]),
            net.conv(x, 4, 4, 11, strides=[4, 4]),
            pool(net, x, "MaxPool", 3, 2),
            net.add("ReduceMean", x, axes=[-1, -2]),
            net.clip(x, 0, 6),
            pad(net, x, 2),
            net.add("Concat", x, x, axis=1),
        ],
        [
            net.add("Softmax", x, axis=1),
            net.add("LogSoftmax", x, axis=-1),
            resize(net, x, 3, 3),
            resize(net, x, 2, 4),
            resize(net, x, 0.5, 0.5, mode="linear"),
            resize(net, x, 2, 2, mode="linear", coordinate_transformation_mode="align_corners"),
            resize(net, x, 2, 2, mode="linear", coordinate_transformation_mode="asymmetric"),
            transposed(net, x, 3),
            transposed(net, x, 2, stride=1),
            transposed(net, x, 2, group=2),
            net.add("Sub", x, net.add("Sigmoid", x)),
            net.add("Sub", x, net.constant(np.ones((4, 12, 12)))),
            net.conv(x, 4, 4, 9, group=4),
            net.conv(x, 4, 4, 9, strides=[2, 2]),
            net.conv(x, 4, 4, 3, strides=[4, 4]),
            pool(net, x, "MaxPool", 5),
            net.add("GlobalAveragePool", resize(net, x, 4, 4)),
            net.add("GlobalMaxPool", x),
            net.add("ReduceMean", x, axes=[1]),
            net.clip(x, 1, 2),
            pad(net, x, 1),
        ],
    ),
    "jetson-orin": lambda net, x: (
        [pool(net, x, "MaxPool", 5), resize(net, x, 3, 3), net.add("Softmax", x, axis=1)],
        [pool(net, x, kind, 2, dilations=[2, 2]) for kind in ("MaxPool", "AveragePool")],
    ),
    "rk3588-npu": lambda net, x: (
        [resize(net, x, 3, 3), net.add("Softmax", x, axis=1)],
        [net.add("Resize", x, "", net.constant([1, 2, 1, 1]))],
    ),
    "tda2": lambda net, x: (
        [net.conv(x, 4, 4, dilations=[4, 4]), transposed(net, x, 4, group=4), linear(net, x, 576)],
        [
            net.conv(x, 4, 4, strides=[4, 4]),
            net.conv(x, 4, 4, dilations=[3, 3]),
            net.conv(x, 4, 1025, 1),
            transposed(net, x, 4),
            linear(net, pool(net, x, "MaxPool", 12), 4),
            pool(net, x, "MaxPool", 3, 3),
            net.add("Concat", x, x, axis=2),
            net.add("Softmax", x, axis=1),
            net.add("Sigmoid", x),
        ],
    ),
}


@pytest.mark.parametrize("board", LAYERS)
def test_just_the_layers_that_the_vendor_rules_out_are_named(espalier, board):
    net = Network()
    taken, ruled_out = LAYERS[board](net, net.conv("x", 3, 4))
    net.save(espalier.folder / "all.onnx", *taken, *ruled_out)
    error = espalier.error("export", "all.onnx", "--board", board, "-o", "out.onnx")
    assert {node.name for node in net.nodes if f"'{node.name}'" in error} == set(ruled_out)
    assert ("falls back to the ARM core" in error) == (board == "tda4vm")
    assert ruled_out[0] in espalier("inspect", "all.onnx", "--board", board, status=1).stdout
    if board == "tda2":
        return

    source = net.save(espalier.folder / "taken.onnx", *taken)
    espalier("export", source, "--board", board, "-o", "out.onnx")
    x = pictures(1, 1)
    assert spread_error(outputs_of(espalier.folder / "out.onnx", x), outputs_of(source, x)) < 1e-5


def test_a_tda4vm_file_has_every_shape_and_only_the_spellings_that_tidl_lists(espalier):
    net = Network()
    x = net.add("Identity", resize(net, net.conv("x", 3, 4), 2, 2))
    net.save(espalier.folder / "m.onnx", net.add("ReduceMean", x, axes=[2, 3]))
    espalier("export", "m.onnx", "--board", "tda4vm", "-o", "out.onnx")
    graph = onnx.load(espalier.folder / "out.onnx").graph
    assert [node.op_type for node in graph.node] == ["Conv", "Resize", "GlobalAveragePool"]
    assert {b"asymmetric", b"floor"} <= {each.s for each in graph.node[1].attribute}
    shapes = [[size.dim_value for size in v.type.tensor_type.shape.dim] for v in graph.value_info]
    assert shapes == [[1, 4, 12, 12], [1, 4, 24, 24]]


def test_the_remedy_for_a_fallback_works(espalier):
    net = Network()
    net.save(espalier.folder / "m.onnx", net.add("Softmax", net.conv("x", 3, 4), axis=1))
    error = espalier.error("export", "m.onnx", "--board", "tda4vm", "-o", "out.onnx")
    (espalier.folder / "mine.yaml").write_text("extends: tda4vm\n" + error.split("`")[1])
    espalier("export", "m.onnx", "--board", "mine.yaml", "-o", "out.onnx")


def test_rules_hold_at_the_shape_that_is_exported(espalier):
    net = Network()
    x = net.add("GlobalAveragePool", net.conv("x", 3, 4))
    net.save(espalier.folder / "m.onnx", net.add("Softmax", net.add("Flatten", x)))
    export = ["export", "m.onnx", "-o", "out.onnx", "--board"]
    espalier(*export, "tda4vm", "--shape", "1x3x32x32")
    assert "1024 pixels" in espalier.error(*export, "tda4vm", "--shape", "1x3x32x33")
    assert "batch" in espalier.error(*export, "rk3588-npu", "--shape", "2x3x12x12")


def test_tensorrt_cannot_take_a_large_median(espalier):
    layers = "model.layers=[median_pool: {name: wide, kernel: 7}, linear: {features: 5}]"
    error = espalier.error(
        "run", "run.yaml", "--set=stages=[]", "--set", layers, "--set=boards=jetson-orin"
    )
    assert "wide" in error and "TopK" in error


def assert_symmetric(model, biases):
    integers = stored_integers(model)
    assert all(not zero_points.any() for _, _, zero_points in integers)
    assert {zero_points.dtype.name for _, _, zero_points in integers} == {"int8", *biases}


def test_a_run_scores_the_int8_that_its_vendors_get(espalier):
    _, model = quantized(espalier, residual, "boards=[jetson-orin, tda4vm]")
    jetson, tidl = (model.with_name(f"model.{board}.onnx") for board in ("jetson-orin", "tda4vm"))
    assert_symmetric(jetson, biases=[])
    assert_symmetric(tidl, biases=["int32"])
    assert all(scales.size == 1 for _, scales, _ in stored_integers(tidl))
    graph = onnx.load(tidl).graph
    described = {value.name for value in [*graph.value_info, *graph.output]}
    assert {node.output[0] for node in graph.node} <= described
    x = pictures(1, 3)
    for file in (jetson, tidl):
        np.testing.assert_array_equal(*(outputs_of(m, x, as_written=True) for m in (file, model)))


def test_an_asymmetric_model_is_made_symmetric_and_still_clips(espalier):
    source, model = quantized(espalier, mobile)
    espalier("export", model, "--board", "jetson-orin", "-o", "jetson.onnx")
    assert_symmetric(espalier.folder / "jetson.onnx", biases=[])
    x = pictures(16, 3)
    floats = outputs_of(source, x)
    error = spread_error(outputs_of(espalier.folder / "jetson.onnx", x), floats)
    assert error < 2 * spread_error(outputs_of(model, x), floats)

    assert "per_channel: false" in espalier("inspect", model, "--board", "tda4vm", status=1).stdout
    remedy = ["--set=model.from=out/model.onnx", "--set=export.per_channel=false"]
    espalier("run", "int8.yaml", "--out", "again", *remedy)
    espalier("export", "again/model.onnx", "--board", "tda4vm", "-o", "tidl.onnx")
    assert_symmetric(espalier.folder / "tidl.onnx", biases=["int32"])
