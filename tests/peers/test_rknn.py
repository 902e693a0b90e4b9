"""What fits rk3588-npu builds in Rockchip's own toolkit, and its simulator gives our outputs."""

import subprocess
import sys

import numpy as np
import pytest

from tests.conftest import BUILD
from tests.peers.int8_networks import (
    branching,
    mobile,
    outputs_of,
    pictures,
    quantized,
    residual,
    spread_error,
)

# It wants older NumPy, ONNX and PyTorch than .venv has, so it gets an environment of its own.
REQUIREMENTS = ["rknn-toolkit2==2.5.0", "setuptools<70"]

SIMULATE = """
import sys, numpy
from rknn.api import RKNN
for model in sys.argv[1:]:
    toolkit = RKNN()
    toolkit.config(target_platform="rk3588")
    assert toolkit.load_onnx(model=model) == 0
    assert toolkit.build(do_quantization=False) == 0
    assert toolkit.export_rknn(model + ".rknn") == 0
    assert toolkit.init_runtime() == 0
    numpy.savez(model, *toolkit.inference([numpy.load("x.npy")], data_format="nchw"))
"""

WITH_A_MEDIAN = """model={input: [3, 12, 12], layers: [
    conv: {channels: 8, kernel: 3, pad: 1, activation: relu},
    median_pool: {name: calm, kernel: 3, stride: 1, pad: 1},
    conv: {name: detail, channels: 8, kernel: 3, pad: 1, activation: silu},
    add: [calm, detail],
    conv: {channels: 4, kernel: 1}]}"""


@pytest.fixture(scope="module")
def toolkit_python():
    folder = BUILD / "rknn-venv"
    if not (folder / "bin/pip").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *REQUIREMENTS], check=True)
    return folder / "bin/python"


@pytest.mark.parametrize(
    ("build", "changes"),
    [(residual, []), (mobile, []), (branching, []), (residual, [WITH_A_MEDIAN.replace("\n", "")])],
)
def test_the_toolkit_builds_and_matches(espalier, toolkit_python, build, changes):
    quantized(espalier, build, "boards=[rk3588-npu]", *changes)
    floats = ["export.quantize=none", "boards=[rk3588-npu]", *changes]
    espalier("run", "int8.yaml", "--out", "floats", *(f"--set={change}" for change in floats))
    models = [espalier.folder / run / "model.rk3588-npu.onnx" for run in ("out", "floats")]
    x = pictures(1, 3)
    np.save(espalier.folder / "x.npy", x)
    subprocess.run([toolkit_python, "-c", SIMULATE, *models], cwd=espalier.folder, check=True)

    # It runs floats as halves. In int8 it is a level above ONNX Runtime in a tenth of the first
    # layer's values, and later layers spread that, however small the file's own error is.
    int8, exact = (outputs_of(model, x, as_written=True) for model in models)
    int8_limit = max(0.05, 2 * spread_error(int8, exact))
    for model, allowed in zip(models, (int8_limit, 0.01), strict=True):
        assert spread_error(np.load(f"{model}.npz").values(), exact) < allowed
