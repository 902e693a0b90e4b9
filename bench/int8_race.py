"""Races int8 networks, dense and pruned, against the dense int8 of ONNX Runtime and OpenVINO."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import onnx
from onnxruntime import quantization

from bench.inference import RUNS, peers_turn
from bench.loaded import LoadedModel, LoadedPeer
from bench.networks import ALL_NETWORKS, NETWORKS, Zeros, build
from bench.page import table
from bench.peers import in_openvino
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
PEERS = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino"}


class Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: Iterator[np.ndarray]) -> None:
        self.samples = samples

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"input": x} for x in self.samples), None)


def quantize_static(source: Path, out: Path, samples: Iterator[np.ndarray]) -> None:
    """In the form that both peers run fastest and rightly."""
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        source, out, Samples(samples), activation_type=unsigned, per_channel=True, reduce_range=True
    )


def in_espalier(model: Path, x: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as name:
        inputs, outputs = Path(name, "x.npy"), Path(name, "y.npy")
        np.save(inputs, x)
        espalier("infer", model, "--input", inputs, "--output", outputs)
        return np.load(outputs)


def make_checked(name: str, zeros: Zeros, x: np.ndarray, out: Path, threads: int) -> None:
    """Each runtime's output must be about as near to that of the floats as ONNX Runtime's is."""
    floats = out.with_name("floats.onnx")
    onnx.save(build(name, zeros), floats)
    quantize_static(floats, out, iter([x]))
    exact, first = (LoadedPeer(model, x, threads).run() for model in (floats, out))
    outputs = {"Espalier": in_espalier(out, x)}
    if not zeros.share:
        outputs["OpenVINO"] = in_openvino(out, x, threads)()
    for runtime, output in outputs.items():
        if np.linalg.norm(output - exact) > 1.25 * np.linalg.norm(first - exact):
            raise SystemExit(f"{runtime} gives wrong outputs for {name} with zeros: {zeros}")


def measure(name: str, threads: int, rounds: int) -> dict[str, list[float]]:
    x = np.random.default_rng(2).uniform(-1, 1, ALL_NETWORKS[name][1]).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        models = {zeros: Path(folder, f"model{i}.onnx") for i, zeros in enumerate(AIMS)}
        for zeros, model in models.items():
            make_checked(name, zeros, x, model, threads)
        dense = models[Zeros()]
        runs = [LoadedPeer(dense, x, threads).run, in_openvino(dense, x, threads)]
        turns: dict[str, Callable[[], float]] = {
            peer: partial(peers_turn, run) for peer, run in zip(PEERS, runs, strict=True)
        }
        for zeros, model in models.items():
            ours = stack.enter_context(LoadedModel(model, "native", threads))
            turns[str(zeros)] = partial(ours.median_ms, RUNS)
        return race(turns, rounds)


def race_table(threads: int, rounds: int) -> str:
    results = {name: measure(name, threads, rounds) for name in ALL_NETWORKS}
    fastest = {
        name: min((median(ms[peer]), peer) for peer in PEERS)[1] for name, ms in results.items()
    }
    rows = [
        [peer, *(f"{median(ms[peer]):.2f}" for ms in results.values()), "", ""] for peer in PEERS
    ]
    for zeros, aim in AIMS.items():
        ours = str(zeros)
        ratios = {name: median_ratio(ms[fastest[name]], ms[ours]) for name, ms in results.items()}
        cells = [f"**{ratios[name]:.2f}×** {median(ms[ours]):.2f}" for name, ms in results.items()]
        mean = geometric_mean(ratios[name] for name in NETWORKS)
        rows.append([f"zeros: {zeros}", *cells, f"**{mean:.2f}×**", aim])
    vnni = "with" if "vnni" in Path("/proc/cpuinfo").read_text() else "without"
    versions = ", ".join(f"{name} {version(package)}" for name, package in PEERS.items())
    heading = [f"{threads} threads", *results, "mean of the first five", "aims: mean, ResNets"]
    return f"On {default_device('native')[0]}, {vnni} VNNI; {versions}.\n\n{table(heading, rows)}"
