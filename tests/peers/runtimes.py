"""Runs an ONNX file in ONNX Runtime, OpenVINO and OpenCV, each with its default settings."""

import importlib
import sys

import cv2
import numpy as np
import onnxruntime

from tests.peers.onnx_peer import TOLERANCE, error_of

# OpenVINO reports each import to its makers, unless it finds this package missing.
sys.modules["openvino_telemetry"] = None
openvino = importlib.import_module("openvino")


def in_onnxruntime(path, x):
    session = onnxruntime.InferenceSession(path)
    outputs = session.run(None, {session.get_inputs()[0].name: x})
    return {port.name: y for port, y in zip(session.get_outputs(), outputs, strict=True)}


def in_openvino(path, x, names):
    # On a processor that has bfloat16, that would be the default.
    model = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    outputs = model(x)
    return [outputs[name] for name in names]


def in_opencv(path, x, names):
    net = cv2.dnn.readNetFromONNX(str(path))
    net.setInput(x)
    return net.forward(names)


RUNTIMES = {
    "ONNX Runtime": lambda path, x, names: list(map(in_onnxruntime(path, x).get, names)),
    "OpenVINO": in_openvino,
    "OpenCV": in_opencv,
}


def faults(path, x, expected):
    """For each runtime that refuses the file or misses `expected`, what went wrong."""
    found = {}
    for runtime, run in RUNTIMES.items():
        try:
            outputs = run(path, x, list(expected))
        except (cv2.error, RuntimeError) as refusal:
            found[runtime] = str(refusal)
            continue
        for y, wanted in zip(outputs, expected.values(), strict=True):
            # OpenCV has no tensors of fewer than two axes.
            if np.squeeze(y).shape != np.squeeze(wanted).shape:
                found[runtime] = f"shape {y.shape}, not {wanted.shape}"
            elif not (error := error_of(y.reshape(wanted.shape), wanted)) <= TOLERANCE:
                found[runtime] = f"off by {error:.2g} of the range"
    return found


def assert_read_wherever_its_source_is(espalier, source, shape, *flags):
    """Returns the runtimes that read both the source and its dense export rightly."""
    exported = espalier.folder / "dense.onnx"
    espalier("export", source, "-o", exported, "--encoding", "dense", *flags)
    x = np.random.default_rng(1).standard_normal(shape, dtype=np.float32)
    expected = in_onnxruntime(source, x)
    before, after = faults(source, x, expected), faults(exported, x, expected)
    assert {runtime: after[runtime] for runtime in after.keys() - before.keys()} == {}
    return RUNTIMES.keys() - before.keys()
