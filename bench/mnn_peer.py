"""MNN in int8, from its own converter and quantizer. Its converter aborts on QDQ files."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

from bench.peers import Run


def run_tool(tool: str, *arguments: object) -> None:
    """Not through the wheel's commands, which report each use to a server."""
    program = f"import sys, _tools; _tools.{tool}(sys.argv)"
    command = [sys.executable, "-c", program, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def quantize_for_mnn(model: onnx.ModelProto, x: np.ndarray, out: Path) -> None:
    """It finds any zeros that its sparse kernels can skip."""
    folder = out.with_suffix(".work")
    sample, floats = folder / "samples/input_0", folder / "floats.mnn"
    sample.mkdir(parents=True)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(model, folder / "floats.onnx")
    files = ["--modelFile", folder / "floats.onnx", "--MNNModel", floats]
    run_tool("mnnconvert", "-f", "ONNX", *files, "--detectSparseSpeedUp")
    np.savetxt(sample / "input.txt", x.ravel(), fmt="%.5f")
    ports = {
        "inputs": [{"name": model.graph.input[0].name, "shape": x.shape}],
        "outputs": [model.graph.output[0].name],
    }
    (sample / "input.json").write_text(json.dumps(ports))
    settings = {"input_type": "sequence", "path": f"{sample.parent}/", "used_sample_num": 1}
    (folder / "settings.json").write_text(json.dumps(settings))
    run_tool("mnnquant", floats, out, folder / "settings.json")


def in_mnn(model: Path, x: np.ndarray, threads: int) -> Run:
    import MNN

    interpreter = MNN.Interpreter(str(model))
    session = interpreter.createSession({"numThread": threads})
    first, last = interpreter.getSessionInput(session), interpreter.getSessionOutput(session)
    given, taken = (
        MNN.Tensor(array.shape, MNN.Halide_Type_Float, array, MNN.Tensor_DimensionType_Caffe)
        for array in (x, np.zeros(last.getShape(), np.float32))
    )

    def run() -> np.ndarray:
        first.copyFrom(given)
        interpreter.runSession(session)
        last.copyToHostTensor(taken)
        return taken.getNumpyData()

    return run
