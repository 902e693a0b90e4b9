"""Inference on a GPU, in floats, halves and int8, before and after tuning."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import onnx

from bench.cuda_peer import CudaPeer
from bench.loaded import LoadedModel, LoadedPeer
from bench.networks import NETWORKS, Zeros, build
from bench.ort_int8 import quantize_static
from bench.page import table
from bench.racing import espalier, median_ms, median_ratio, race

Run = Callable[[], np.ndarray]
RUNS = 10
NAMES = ("ResNet-18", "JSegNet21", "MobileNetV2")
ROWS = {
    "floats": (Zeros(), Zeros(0.9), Zeros(0.8, 4)),
    "halves": (Zeros(), Zeros(0.8, 4)),
    "int8": (Zeros(), Zeros(0.8, 4, 4)),
}
TOLERANCES = {"floats": 1e-4, "TF32": 2e-2, "halves": 2e-2}


def assert_close(made: np.ndarray, exact: np.ndarray, numbers: str) -> None:
    limit = TOLERANCES[numbers] * abs(exact).max()
    np.testing.assert_allclose(made, exact, rtol=0, atol=limit, err_msg=numbers)


def dense_peers(name: str, x: np.ndarray, folder: Path, cuda: bool) -> dict[str, Run]:
    """By their numbers. With no CUDA, the peer is ONNX Runtime on the processor."""
    model = build(name, Zeros())
    onnx.save(model, folder / "dense.onnx")
    on_cpu = LoadedPeer(folder / "dense.onnx", x, 0).run
    if not cuda:
        return {"floats": on_cpu}
    peers: dict[str, Run] = {numbers: CudaPeer(model, x, numbers).run for numbers in TOLERANCES}
    for numbers, run in peers.items():
        assert_close(run(), on_cpu(), numbers)
    return peers


def checked_file(name: str, numbers: str, zeros: Zeros, x: np.ndarray, folder: Path) -> Path:
    """Its outputs are ONNX Runtime's, or in int8 exactly the native engine's."""
    model, path = build(name, zeros), folder / "model.onnx"
    if numbers == "halves":
        onnx.helper.set_model_props(model, {"espalier.half": "1"})
    onnx.save(model, path)
    np.save(folder / "x.npy", x)

    def output(engine: str) -> np.ndarray:
        files = ["--input", folder / "x.npy", "--output", folder / "y.npy"]
        espalier("infer", path, *files, "--engine", engine)
        return np.load(folder / "y.npy")

    if numbers == "int8":
        quantize_static(path, path := folder / "int8.onnx", iter([x]))
        np.testing.assert_array_equal(output("opencl"), output("native"))
    else:
        assert_close(output("opencl"), LoadedPeer(path, x, 0).run(), numbers)
    return path


def race_file(
    path: Path, peers: dict[str, Run], rounds: int, seconds: int
) -> dict[str, list[float]]:
    with LoadedModel(path, "opencl") as plain, LoadedModel(path, "opencl") as tuned:
        plain.median_ms(1)
        tuned.ask("tune", seconds)
        ours = {"plain": partial(plain.median_ms, RUNS), "tuned": partial(tuned.median_ms, RUNS)}
        theirs = {key: partial(median_ms, run, RUNS) for key, run in peers.items()}
        return race(ours | theirs, rounds)


def column(name: str, rounds: int, seconds: int, cuda: bool) -> dict[tuple[str, str], str]:
    """Floats are not held against a peer's halves."""
    x = np.random.default_rng(2).uniform(-1, 1, NETWORKS[name][1]).astype(np.float32)
    cells = {}
    with tempfile.TemporaryDirectory() as folder:
        peers = dense_peers(name, x, Path(folder), cuda)
        for numbers, all_zeros in ROWS.items():
            rivals = [key for key in peers if key != "halves" or numbers != "floats"]
            for zeros in all_zeros:
                path = checked_file(name, numbers, zeros, x, Path(folder))
                ms = race_file(path, peers, rounds, seconds)
                ratio = median_ratio(min((ms[key] for key in rivals), key=median), ms["tuned"])
                cells[numbers, str(zeros)] = (
                    f"**{ratio:.2f}×** {median(ms['tuned']):.2f} ({median(ms['plain']):.2f})"
                )
    return cells | {(f"the peer, {key}", "none"): f"{median(ms[key]):.2f}" for key in peers}


def inference_table(rounds: int, seconds: int, cuda: bool) -> str:
    columns = [column(name, rounds, seconds, cuda) for name in NAMES]
    rows = [[*row, *(cells[row] for cells in columns)] for row in columns[0]]
    return table(["numbers", "zeros", *NAMES], rows)
