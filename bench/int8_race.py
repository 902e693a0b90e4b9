"""Races int8 networks, dense and pruned, against the dense int8 of other runtimes."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import onnx

from bench.imagenet import SIDE
from bench.inference import RUNS, peers_turn
from bench.loaded import LoadedModel, LoadedPeer
from bench.mnn_peer import in_mnn, quantize_for_mnn
from bench.ncnn_int8 import quantize_for_ncnn
from bench.networks import ALL_NETWORKS, NETWORKS, Zeros, build
from bench.ort_int8 import quantize_static
from bench.page import table
from bench.peers import Run, in_ncnn, in_openvino
from bench.racing import default_device, espalier, median_ratio, race

# The aims: for the mean of the five networks, and for each ResNet.
AIMS = {
    Zeros(): "1×, 1×",
    Zeros(0.5, 1, 4): "1.35×, 1.4×",
    Zeros(0.7, 1, 4): "1.8×, 2×",
    Zeros(0.8, 1, 4): "2.2×, 2.5×",
    Zeros(0.8, 2, 4): "",
    Zeros(0.8, 4, 4): "",
}
PEERS = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino", "ncnn": "ncnn", "MNN": "MNN"}
# MNN skips zeros in blocks of four outputs.
MNN_ROWS = {"MNN": Zeros(), "MNN, with 80% in `block4`": Zeros(0.8, 4)}


def in_espalier(model: Path, x: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as name:
        inputs, outputs = Path(name, "x.npy"), Path(name, "y.npy")
        np.save(inputs, x)
        espalier("infer", model, "--input", inputs, "--output", outputs)
        return np.load(outputs)


def make_checked(name: str, zeros: Zeros, x: np.ndarray, out: Path, threads: int) -> dict[str, Run]:
    """Each runtime's output must be about as near to that of the floats as ONNX Runtime's is.

    Returns the peers that take these zeros.
    """
    floats = out.with_name("floats.onnx")
    onnx.save(build(name, zeros), floats)
    quantize_static(floats, out, iter([x]))
    peers: dict[str, Run] = {}
    if not zeros.share:
        quantize_for_ncnn(floats, out, [x])
        peers = onnx_peers(out, x, threads) | {"ncnn": in_ncnn(out, x, threads)}
    for row in (row for row, its_zeros in MNN_ROWS.items() if its_zeros == zeros):
        quantize_for_mnn(build(name, zeros), x, out.with_suffix(".mnn"))
        peers[row] = in_mnn(out.with_suffix(".mnn"), x, threads)
    exact, first = (LoadedPeer(model, x, threads).run() for model in (floats, out))
    for runtime, run in (peers | {"Espalier": partial(in_espalier, out, x)}).items():
        # These two round to symmetric grids, which after a ReLU are twice as coarse.
        slack = 2.5 if runtime == "ncnn" or runtime in MNN_ROWS else 1.25
        error = np.linalg.norm(run().reshape(exact.shape) - exact)
        if not error <= slack * np.linalg.norm(first - exact):
            raise SystemExit(f"{runtime} gives wrong outputs for {name} with zeros: {zeros}")
    return peers


def onnx_peers(model: Path, x: np.ndarray, threads: int) -> dict[str, Run]:
    return {
        "ONNX Runtime": LoadedPeer(model, x, threads).run,
        "OpenVINO": in_openvino(model, x, threads),
    }


def race_files(
    files: dict[str, Path], peers: dict[str, Run], threads: int, rounds: int
) -> dict[str, list[float]]:
    """The fastest peer's times also go by the name "peer"."""
    turns: dict[str, Callable[[], float]] = {
        peer: partial(peers_turn, run) for peer, run in peers.items()
    }
    with ExitStack() as stack:
        for name, model in files.items():
            ours = stack.enter_context(LoadedModel(model, "native", threads))
            turns[name] = partial(ours.median_ms, RUNS)
        ms = race(turns, rounds)
    return ms | {"peer": min((ms[peer] for peer in peers), key=median)}


def cell(ms: dict[str, list[float]], name: str) -> str:
    return f"**{median_ratio(ms['peer'], ms[name]):.2f}×** {median(ms[name]):.2f}"


def against_dense(files: dict[str, Path], dense: Path) -> dict[str, str]:
    """For classifiers of photographs, on all cores."""
    x = np.random.default_rng(2).standard_normal((1, 3, SIDE, SIDE), np.float32)
    threads = default_device("native")[1]
    ms = race_files(files, onnx_peers(dense, x, threads), threads, 15)
    return {name: cell(ms, name) for name in files}


def measure(name: str, threads: int, rounds: int) -> dict[str, list[float]]:
    x = np.random.default_rng(2).uniform(-1, 1, ALL_NETWORKS[name][1]).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        files = {str(zeros): Path(folder, f"model{i}.onnx") for i, zeros in enumerate(AIMS)}
        peers = make_checked(name, Zeros(0.8, 4), x, Path(folder, "blocks.onnx"), threads)
        for zeros in AIMS:
            peers |= make_checked(name, zeros, x, files[str(zeros)], threads)
        return race_files(files, peers, threads, rounds)


def race_table(threads: int, rounds: int) -> str:
    results = {name: measure(name, threads, rounds) for name in ALL_NETWORKS}
    rows = [
        [peer, *(f"{median(ms[peer]):.2f}" for ms in results.values()), "", ""]
        for peer in PEERS | MNN_ROWS
    ]
    for zeros, aim in AIMS.items():
        cells = [cell(ms, str(zeros)) for ms in results.values()]
        five = [results[name] for name in NETWORKS]
        mean = geometric_mean(median_ratio(ms["peer"], ms[str(zeros)]) for ms in five)
        rows.append([f"zeros: {zeros}", *cells, f"**{mean:.2f}×**", aim])
    vnni = "with" if "vnni" in Path("/proc/cpuinfo").read_text() else "without"
    versions = ", ".join(f"{name} {version(package)}" for name, package in PEERS.items())
    heading = [f"{threads} threads", *results, "mean of the first five", "aims: mean, ResNets"]
    return f"On {default_device('native')[0]}, {vnni} VNNI; {versions}.\n\n{table(heading, rows)}"
