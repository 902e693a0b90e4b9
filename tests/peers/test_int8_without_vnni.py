"""ONNX Runtime and OpenVINO on an emulated Haswell, which has AVX2 and no VNNI."""

import platform
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.conftest import ROOT, Espalier
from tests.peers.int8_networks import (
    NETWORKS,
    outputs_of,
    pictures,
    quantized,
    saturating,
    spread_error,
)

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it emulates this Python")

RUN = """
import sys, numpy, onnxruntime
from tests.peers.runtimes import openvino
x = numpy.load(sys.argv[1])
for model in sys.argv[2:]:
    numpy.savez(model + ".onnxruntime", *onnxruntime.InferenceSession(model).run(None, {"x": x}))
    numpy.savez(model + ".openvino", *openvino.compile_model(model, "CPU")(x).to_tuple())
"""


def with_8_bit_weights(model, path):
    """The same values, as levels up to 126 and int8, which is how most tools store them."""
    file = onnx.load(model)
    tensors = {tensor.name: tensor for tensor in file.graph.initializer}
    for node in file.graph.node:
        if node.op_type != "DequantizeLinear" or node.input[0] not in tensors:
            continue
        levels, scales = (numpy_helper.to_array(tensors[name]) for name in node.input[:2])
        doubled = 2 * levels.astype(np.int32)
        doubled = doubled.clip(-126, 126) if levels.dtype == np.int8 else doubled
        for name, values in zip(
            node.input, [doubled.astype(levels.dtype), scales / 2], strict=False
        ):
            tensors[name].CopyFrom(numpy_helper.from_array(np.asarray(values), name))
    onnx.save(file, path)
    return path


def test_our_files_are_right_where_full_weights_overflow(tmp_path):
    models = {}
    for build in NETWORKS:
        (tmp_path / build.__name__).mkdir()
        models[build] = quantized(Espalier(tmp_path / build.__name__), build)[1]
    control = with_8_bit_weights(models[saturating], tmp_path / "control.onnx")
    x = pictures(8, 3)
    np.save(tmp_path / "x.npy", x)
    emulator = ["qemu-x86_64", "-cpu", "Haswell", sys.executable, "-c", RUN]
    subprocess.run([*emulator, tmp_path / "x.npy", control, *models.values()], cwd=ROOT, check=True)

    def error(model, runtime):
        emulated = np.load(f"{model}.{runtime}.npz").values()
        return spread_error(emulated, outputs_of(model, x, as_written=True))

    # OpenVINO fuses some layers, and leaves out the rounding between them.
    for runtime, allowed in (("onnxruntime", 0.02), ("openvino", 0.05)):
        assert error(control, runtime) > 1
        for model in models.values():
            assert error(model, runtime) < allowed, (model, runtime)
