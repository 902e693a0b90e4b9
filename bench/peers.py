"""OpenVINO and ncnn on an ONNX file. Each gives a function that runs it on what `x` holds."""

import importlib.util
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import ncnn

Run = Callable[[], np.ndarray]


def in_openvino(model: Path, x: np.ndarray, threads: int) -> Run:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer([x], share_inputs=True, share_outputs=True)[0]


def convert_for_ncnn(model: Path, shape: tuple[int, ...]) -> None:
    """Leaves the files beside the model."""
    package = importlib.util.find_spec("pnnx")
    assert package and package.origin
    sizes = ",".join(map(str, shape))
    command: list[Path | str] = [
        Path(package.origin).parent / "pnnx",
        model,
        f"inputshape=[{sizes}]",
        "fp16=0",
    ]
    subprocess.run(command, check=True, capture_output=True, cwd=model.parent)


def load_in_ncnn(model: Path, threads: int) -> "ncnn.Net":
    """After `convert_for_ncnn`."""
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    for half in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{half}", False)
    net.load_param(str(model.with_suffix(".ncnn.param")))
    net.load_model(str(model.with_suffix(".ncnn.bin")))
    return net


def in_ncnn(model: Path, x: np.ndarray, threads: int) -> Run:
    import ncnn

    net = load_in_ncnn(model, threads)
    names = sorted(net.output_names())

    def run() -> np.ndarray:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(x[0]))
            outputs = [np.array(extractor.extract(name)[1]) for name in names]
        return outputs[0]

    return run
