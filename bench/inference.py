"""Races networks, dense and pruned, against the fastest of ONNX Runtime, OpenVINO and ncnn.

All take turns, on the same cores. A time is the median over rounds of each round's median, and a
ratio the median of each round's own. Outputs are compared first. With --write, the tables and the
chart go into docs/internals/performance.md.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import onnx

from bench import chart
from bench.loaded import LoadedModel, LoadedPeer
from bench.networks import NETWORKS, Zeros, build
from bench.page import table, write_section
from bench.peers import Run, convert_for_ncnn, in_ncnn, in_openvino
from bench.racing import ROOT, default_device, median_ms, median_ratio, race

TARGETS = {Zeros(): 1.15, Zeros(0.5): 1.25, Zeros(0.8): 2, Zeros(0.8, 4): 2.7}
PEERS = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino", "ncnn": "ncnn"}
RUNS = 5  # A turn is short, so that the machine changes little within a round.
SPIN_SECONDS = 0.03  # A peer's threads may spin this long after a run.


@dataclass
class Race:
    """Milliseconds in each round, by contender."""

    ms: dict[str, list[float]]

    @property
    def peer(self) -> str:
        return min(PEERS, key=lambda name: median(self.ms[name]))

    def ratio(self, zeros: Zeros) -> float:
        return median_ratio(self.ms[self.peer], self.ms[str(zeros)])

    def cell(self, zeros: Zeros) -> str:
        return f"**{self.ratio(zeros):.2f}×** {median(self.ms[str(zeros)]):.1f}"

    def peer_cell(self, name: str) -> str:
        ms = f"{median(self.ms[name]):.1f}"
        return f"**{ms}**" if name == self.peer else ms


def peers_turn(run: Run) -> float:
    ms = median_ms(run, RUNS)
    time.sleep(SPIN_SECONDS)
    return ms


def measure(models: dict[Zeros, Path], threads: int, rounds: int) -> Race:
    """The peers skip no zeros, and get the dense model."""
    dense = models[Zeros()]
    sizes = onnx.load(dense).graph.input[0].type.tensor_type.shape.dim
    x = np.random.default_rng(2).uniform(-1, 1, [s.dim_value or 1 for s in sizes])
    x = x.astype(np.float32)
    if not dense.with_suffix(".ncnn.bin").exists():
        convert_for_ncnn(dense, x.shape)
        for model in models.values():
            LoadedPeer(model, x, threads).check_ours(model.parent)
    first = LoadedPeer(dense, x, threads)
    runs = [first.run, in_openvino(dense, x, threads), in_ncnn(dense, x, threads)]
    turns: dict[str, Callable[[], float]] = {}
    for name, run in zip(PEERS, runs, strict=True):
        first.check(run())
        turns[name] = partial(peers_turn, run)
    with ExitStack() as stack:
        for zeros, model in models.items():
            ours = stack.enter_context(LoadedModel(model, "native", threads))
            turns[str(zeros)] = partial(ours.median_ms, RUNS)
        return Race(race(turns, rounds))


def report(seeded: dict[str, Race], others: dict[str, Race], threads: int) -> str:
    every = [*seeded.values(), *others.values()]
    rows = [[name, *(result.peer_cell(name) for result in every), "", ""] for name in PEERS]
    for zeros, aim in TARGETS.items():
        cells = [result.cell(zeros) if str(zeros) in result.ms else "" for result in every]
        mean = geometric_mean(result.ratio(zeros) for result in seeded.values())
        rows.append([f"zeros: {zeros}", *cells, f"**{mean:.2f}×**", f"{aim}×" * (threads > 1)])
    corner = f"{threads} thread{'s' * (threads > 1)}"
    return table([corner, *seeded, *others, "geometric mean", "aim"], rows)


def draw(results: dict[str, Race]) -> None:
    ratios = {
        str(zeros).replace("`", ""): {name: each.ratio(zeros) for name, each in results.items()}
        for zeros in TARGETS
    }
    (ROOT / "docs/images/speed.svg").write_text(chart.bars(ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--network", choices=NETWORKS, action="append")
    parser.add_argument("--also", nargs=2, metavar=("NAME", "FILE"), action="append", default=[])
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()

    device, cores = default_device("native")
    seeded: dict[int, dict[str, Race]] = {cores: {}, 1: {}}
    others: dict[int, dict[str, Race]] = {cores: {}, 1: {}}
    for name, file in [(n, None) for n in arguments.network or NETWORKS] + arguments.also:
        with tempfile.TemporaryDirectory() as folder:
            models = {zeros: Path(folder, f"model{i}.onnx") for i, zeros in enumerate(TARGETS)}
            if file:
                models = {Zeros(): shutil.copyfile(file, models[Zeros()])}
            else:
                for zeros, path in models.items():
                    onnx.save(build(name, zeros), path)
            for threads, results in (others if file else seeded).items():
                results[name] = measure(models, threads, arguments.rounds)
    versions = ", ".join(f"{name} {version(package)}" for name, package in PEERS.items())
    tables = [report(seeded[threads], others[threads], threads) for threads in seeded]
    text = "\n".join([f"On {device}; {versions}.\n", *tables])
    print(text, end="")
    if arguments.write:
        draw(seeded[cores])
        write_section("inference", text)


if __name__ == "__main__":
    main()
