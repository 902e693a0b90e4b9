"""The commands that take a model."""

import json

import numpy as np
import pytest


@pytest.mark.parametrize(
    "command", ["run", "inspect", "export", "infer", "eval", "time", "devices"]
)
def test_every_command_has_help(espalier, command):
    assert command in espalier("--help").stdout
    text = espalier(command, "--help").stdout
    assert f"espalier {command}" in text and "--json" in text


def test_inspect_counts_what_arithmetic_does(espalier, finished):
    result = espalier.json("inspect", finished / "model.onnx")
    weighted = {
        layer["name"]: (layer["op"], layer["weights"], layer["zeros"], layer["macs"])
        for layer in result["layers"]
        if layer["weights"]
    }
    assert weighted == {
        "conv1": ("Conv", 72, 0, 72 * 144),
        "conv2": ("Conv", 1728, 24 * 58, 1728 * 36),
        "linear1": ("Gemm", 1080, 0, 1080),
    }
    assert result["macs"] == 72 * 144 + 1728 * 36 + 1080
    assert result["sparsity"] == 24 * 58 / 2880
    assert result["bytes"] == (finished / "model.onnx").stat().st_size
    assert "MedianPool" in espalier("inspect", finished / "model.onnx").stdout


def test_exporting_the_last_checkpoint_or_any_encoding_gives_the_runs_file(espalier, finished):
    source = max((finished / "checkpoints").iterdir())
    for encoding in ("packed", "dense", "sparse"):
        result = espalier.json("export", source, "-o", f"{encoding}.onnx", "--encoding", encoding)
        source = espalier.folder / f"{encoding}.onnx"
        assert result["bytes"] == source.stat().st_size
    assert source.read_bytes() == (finished / "model.onnx").read_bytes()


def test_both_engines_agree(espalier, finished):
    x = np.random.default_rng(1).random((7, 1, 12, 12), dtype=np.float32)
    expected = espalier.infer(finished / "model.onnx", x, "--engine", "reference")
    np.testing.assert_allclose(
        espalier.infer(finished / "model.onnx", x), expected, atol=1e-5 * abs(expected).max()
    )


def test_eval_repeats_the_runs_accuracy_and_warns_of_other_normalisation(espalier, finished):
    expected = json.loads((finished / "report.json").read_text())["export"]["accuracy"]
    command = ["eval", finished / "model.onnx", "--config", "run.yaml"]
    assert espalier.json(*command) == {"accuracy": expected, "samples": 100}
    assert "warning" in espalier(*command, "--set", "data.mean=0.5").stderr


def test_time_gives_a_verdict_on_the_budget(espalier, finished):
    command = ["time", finished / "model.onnx", "--runs", 9]
    result = espalier.json(*command, "--budget-ms", 1e9)
    (shape,) = result["shapes"]
    assert result["passed"] and (shape["shape"], shape["runs"]) == ([1, 1, 12, 12], 9)
    assert 0 < shape["p50_ms"] <= shape["p95_ms"] <= shape["p99_ms"]
    assert shape["error"] < 1e-5
    result = espalier.json(*command, "--budget-ms", 1e-9, status=1)
    assert not result["passed"] and "over the budget" in result["failures"][0]


def test_devices_marks_the_default_and_obeys_the_override(espalier):
    devices = espalier.json("devices", env={"ESPALIER_KERNELS": "WIDE"})["devices"]
    assert sum(device["default"] for device in devices) == 1
    assert {device["kernels"] for device in devices} == {"wide"}
