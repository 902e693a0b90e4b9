"""ONNX Runtime and OpenVINO run our int8 files as we do, and we run those of quantize_static."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization

from tests.peers.int8_networks import (
    NETWORKS,
    mobile,
    outputs_of,
    pictures,
    quantized,
    residual,
    saturating,
    spread_error,
    stored_integers,
    write_source,
)
from tests.peers.onnx_peer import error_of, infer
from tests.peers.runtimes import in_openvino
from tests.support.small_models import node, normal, run, save, write_job

SIGNED, UNSIGNED = quantization.QuantType.QInt8, quantization.QuantType.QUInt8


def session(model, fused):
    """Fused, it runs integer kernels, as it does with no settings."""
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(model.with_name("optimized.onnx"))
    if not fused:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


def fused_operators(model):
    session(model, fused=True)
    return [node.op_type for node in onnx.load(model.with_name("optimized.onnx")).graph.node]


def largest_pair_of_products(model):
    """The most that vpmaddubsw can add up: 255 times any two signed weights of a filter."""
    sums = [0]
    for levels, _, _ in stored_integers(model):
        if levels is not None and levels.dtype == np.int8:
            filters = np.sort(levels.reshape(len(levels), -1).astype(int))
            sums += [abs(filters[:, :2].sum(1)).max(), abs(filters[:, -2:].sum(1)).max()]
    return 255 * max(sums)


def quantize_static(source, model, x, **settings):
    class Samples(quantization.CalibrationDataReader):
        left = iter([{onnx.load(source).graph.input[0].name: x}])

        def get_next(self):
            return next(self.left, None)

    quantization.quantize_static(source, model, Samples(), **settings)
    return model


def images(espalier):
    return np.load(espalier.folder / "data/test_x.npy")[:, None].astype(np.float32) / 255


@pytest.mark.parametrize(
    "export",
    [
        "encoding: dense",
        "encoding: sparse, per_channel: false",
        "encoding: packed",
        "encoding: packed, power_of_two: true",
    ],
)
def test_it_agrees_on_our_files(espalier, finished, export):
    changes = [
        f"model={{from: {finished}/model.onnx}}",
        "stages=[]",
        f"export={{quantize: int8, {export}}}",
    ]
    changes += ["boards=[host]", "timing.runs=3", "accuracy_floor={drop: 0.02}"]
    report = espalier.json(
        "run", "run.yaml", "--out", "out", *(f"--set={change}" for change in changes)
    )
    model = espalier.folder / "out/model.onnx"
    onnx.checker.check_model(model, full_check=True)
    assert (
        report["export"]["sparsity"]
        >= espalier.json("inspect", finished / "model.onnx")["sparsity"]
    )
    assert report["export"]["bytes"] < (finished / "model.onnx").stat().st_size

    x = images(espalier)
    ours = espalier.infer(model, x)
    labels = np.load(espalier.folder / "data/test_y.npy")
    for fused in (False, True):
        (theirs,) = session(model, fused).run(None, {"input": x})
        assert (theirs.argmax(1) == labels).mean() == report["export"]["accuracy"]
        # In a few samples a sum falls on the other side of a step.
        errors = abs(ours - theirs).max(axis=1) / np.ptp(theirs)
        assert errors.max() < 5e-3 and (np.median(errors) < 1e-5 or (fused and "two" in export))
    assert fused_operators(model).count("QLinearConv") == 2
    assert error_of(ours, espalier.infer(finished / "model.onnx", x)) > 1e-4

    espalier("export", model, "-o", "again.onnx", "--encoding", export.split(",")[0].split()[1])
    assert (espalier.folder / "again.onnx").read_bytes() == model.read_bytes()
    espalier("pack", model, "-o", "model.pack")
    assert espalier.json("time", "model.pack", "--runs", 1)["shapes"][0]["allowed_error"] == 0


@pytest.mark.parametrize("kind", [SIGNED, UNSIGNED])
def test_we_agree_on_its_asymmetric_files_and_can_train_them(espalier, kind):
    espalier(
        "run",
        "run.yaml",
        "--out",
        "float",
        "--set=export.encoding=dense",
        "--set=model.layers.1={average_pool: {kernel: 2}}",
    )
    x = images(espalier)
    source, model = espalier.folder / "float/model.onnx", espalier.folder / "theirs.onnx"
    quantize_static(source, model, x, per_channel=True, activation_type=kind)
    (theirs,) = session(model, fused=False).run(None, {"input": x})
    espalier("export", model, "-o", "ours.onnx")
    for outputs in (
        espalier.infer(model, x),
        session(espalier.folder / "ours.onnx", False).run(None, {"input": x})[0],
    ):
        assert (abs(outputs - theirs) < 1e-5).mean() > 0.95 and error_of(
            outputs, theirs
        ) < 1.5 / 255
    assert (
        "taken back to floats"
        in espalier("run", "run.yaml", "--set=model={from: theirs.onnx}").stderr
    )


@pytest.mark.parametrize(
    ("build", "export"),
    [
        *((build, "encoding=dense") for build in NETWORKS),
        (residual, "symmetric=true"),
        (mobile, "power_of_two=true"),
    ],
)
def test_every_convolution_runs_in_integers_that_cannot_overflow(espalier, build, export):
    source, model = quantized(espalier, build, f"export.{export}")
    convolutions = [node.op_type for node in onnx.load(source).graph.node].count("Conv")
    operators = fused_operators(model)
    assert operators.count("QLinearConv") == convolutions
    assert not {"Conv", "FusedConv", "NhwcFusedConv", "Gemm", "FusedGemm"} & set(operators)
    assert 0 < largest_pair_of_products(model) < 2**15

    x = pictures(16, 3)
    floats = outputs_of(source, x)
    ours = infer(espalier, model, [x], len(floats))
    names = [output.name for output in onnx.load(source).graph.output]
    settings = {"activation_type": UNSIGNED, "per_channel": True, "reduce_range": True}
    theirs = quantize_static(source, model.with_name("theirs.onnx"), pictures(128, 1), **settings)
    # A symmetric grid, or one of a power of two, has steps up to twice as coarse.
    allowed = (1 if export == "encoding=dense" else 2) * spread_error(outputs_of(theirs, x), floats)
    assert spread_error(ours, floats) < max(allowed, 0.01)
    assert spread_error(outputs_of(model, x), ours) < 0.02
    assert spread_error(in_openvino(model, x, names), floats) < max(allowed, 0.01)


def test_a_residual_network_stays_in_bytes_from_its_input_to_its_last_layer(espalier):
    operators = fused_operators(quantized(espalier, residual)[1])
    assert operators.count("QuantizeLinear") == 1 and "DequantizeLinear" not in operators


def test_no_sum_is_near_a_tie_so_onnx_runtime_gets_our_very_bytes(espalier):
    def build(net):
        x = net.add("Relu", net.conv("x", 3, 16))
        for _ in range(6):
            branch = net.conv(net.add("Relu", net.conv(x, 16, 16)), 16, 16)
            x = net.add("Relu", net.add("Add", branch, x))
        return [net.conv(net.add("Concat", x, net.conv(x, 16, 16), axis=1), 32, 4, 1)]

    _, model = quantized(espalier, build)
    x = pictures(128, 3)
    np.testing.assert_array_equal(espalier.infer(model, x), outputs_of(model, x)[0])


@pytest.mark.parametrize("pooled", [False, True])
def test_what_follows_a_relu_has_all_256_levels(espalier, pooled):
    def build(net):
        x = net.conv("x", 3, 16)
        x = net.add("MaxPool", x, kernel_shape=[2, 2]) if pooled else x
        return [net.conv(net.add("Relu", x), 16, 4, 1)]

    graph = onnx.load(model := quantized(espalier, build)[1])
    between = [node for node in graph.graph.node if node.op_type == "QuantizeLinear"][-2]
    graph.graph.output.add().name = between.output[0]
    onnx.save(graph, model)
    levels = outputs_of(model, pictures(128, 1), as_written=True)[1]
    assert len(np.unique(levels)) > 240


def test_scores_survive_beside_pixels_in_a_last_convolution(espalier):
    def build(net):
        return [net.conv(net.add("Relu", net.conv("x", 3, 16)), 16, 4, 1, gain=[600, 600, 1, 0.1])]

    source, model = quantized(espalier, build)
    x = pictures(16, 3)
    (expected,), (actual,) = outputs_of(source, x), outputs_of(model, x)
    assert spread_error(actual.swapaxes(0, 1), expected.swapaxes(0, 1)) < 0.15
    assert fused_operators(model).count("QLinearConv") == 2


def test_weights_of_8_bits_are_unsigned_so_that_they_cannot_overflow(espalier):
    source, model = quantized(espalier, saturating, "export.weight_bits=8")
    weights = [each for each in stored_integers(model) if np.ndim(each[0]) > 1]
    assert [abs(levels.astype(int) - zeros.flat[0]).max() for levels, _, zeros in weights] == [
        127
    ] * 4
    assert largest_pair_of_products(model) == 0
    x = pictures(16, 3)
    assert spread_error(outputs_of(model, x), outputs_of(source, x)) < 0.08


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"activation_type": UNSIGNED, "per_channel": True, "reduce_range": True},
        {"activation_type": UNSIGNED, "weight_type": UNSIGNED},
        {"activation_type": UNSIGNED, "weight_type": UNSIGNED, "per_channel": True},
        {"per_channel": True, "extra_options": {"ActivationSymmetric": True}},
    ],
)
def test_a_file_of_quantize_static_keeps_its_meaning(espalier, settings):
    """It leaves out each ReLU and Clip that a range implies. The inputs here pass those ranges."""
    source = write_source(espalier, mobile)
    theirs = quantize_static(source, espalier.folder / "theirs.onnx", pictures(16, 1), **settings)
    x = 2 * pictures(16, 3)
    expected = outputs_of(theirs, x, as_written=True)

    espalier("export", theirs, "-o", "again.onnx", "--encoding", "dense")
    again = espalier.folder / "again.onnx"
    assert spread_error(outputs_of(again, x, as_written=True), expected) < 0.01
    assert largest_pair_of_products(again) < 2**15
    weights = [each for each in stored_integers(again) if np.ndim(each[0]) > 1]
    assert len(weights) == sum(np.ndim(each[0]) > 1 for each in stored_integers(theirs))

    stage = "{iterations: 1, batch: 2, loss: match, optimizer: {lr: 1.0e-12}}"
    changes = ["model.from=theirs.onnx", f"stages=[{stage}]", "export={encoding: dense}"]
    changes.append("accuracy_floor=none")  # The baseline has this random network's rounding noise.
    espalier("run", "int8.yaml", "--out", "out", *(f"--set={change}" for change in changes))
    floats = espalier.folder / "out/model.onnx"
    assert not stored_integers(floats)
    unclipped = spread_error(outputs_of(source, x), expected)
    assert spread_error(outputs_of(floats, x), expected) < min(0.1, unclipped / 2)


def test_it_loads_our_file_of_a_dilated_average_pool(espalier):
    nodes = [
        node("Conv", ["x", "a"], ["first"]),
        node("AveragePool", ["first"], ["pooled"], kernel_shape=[2, 2], dilations=[2, 2]),
        node("Conv", ["pooled", "b"], ["y"]),
    ]
    save(
        espalier,
        nodes,
        {"a": normal(1, 4, 3, 1, 1), "b": normal(2, 4, 4, 1, 1)},
        [3, 8, 8],
        opset=19,
    )
    x = normal(3, 40, 3, 8, 8)
    write_job(espalier, x)
    run(espalier, "export={quantize: int8}", "accuracy_floor=none")
    (exact,), (rounded,) = (
        outputs_of(espalier.folder / file, x) for file in ("model.onnx", "out/model.onnx")
    )
    assert 0 < error_of(rounded, exact) < 0.05
