"""ONNX Runtime runs our int8 files as we do, and we run its."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization

from tests.peers.onnx_peer import error_of


def session(model, fused):
    """Fused, it runs integer kernels. Without the setting, those overflow on CPUs with no VNNI."""
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.optimized_model_filepath = str(model.with_name("optimized.onnx"))
    if not fused:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options)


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
    fused_nodes = onnx.load(model.with_name("optimized.onnx")).graph.node
    assert [node.op_type for node in fused_nodes].count("QLinearConv") == 2
    assert error_of(ours, espalier.infer(finished / "model.onnx", x)) > 1e-4

    espalier("export", model, "-o", "again.onnx", "--encoding", export.split(",")[0].split()[1])
    assert (espalier.folder / "again.onnx").read_bytes() == model.read_bytes()
    espalier("pack", model, "-o", "model.pack")
    assert espalier.json("time", "model.pack", "--runs", 1)["shapes"][0]["allowed_error"] == 1e-4


@pytest.mark.parametrize("kind", [quantization.QuantType.QInt8, quantization.QuantType.QUInt8])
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

    class Samples(quantization.CalibrationDataReader):
        left = iter([{"input": x}])

        def get_next(self):
            return next(self.left, None)

    source, model = espalier.folder / "float/model.onnx", espalier.folder / "theirs.onnx"
    quantization.quantize_static(source, model, Samples(), per_channel=True, activation_type=kind)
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
