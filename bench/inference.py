"""Races four networks, dense and pruned, against ONNX Runtime on the same files and cores.

The two take turns. A time is the median over rounds of each round's median, and a ratio the median
of each round's own. Outputs are compared first. With --write, the table and the chart go into
docs/internals/performance.md.
"""

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import onnx
import onnxruntime

from bench import chart
from bench.loaded import LoadedModel, LoadedPeer
from bench.networks import NETWORKS, Zeros, build
from bench.page import table, write_section
from bench.racing import ROOT, default_device, espalier, median_ratio, race

TARGETS = {
    Zeros(): 0.8,
    Zeros(0.8): 1.5,
    Zeros(0.9): 2.2,
    Zeros(0.8, 4): 2.5,
    Zeros(0.9, 4): 3.5,
}
RUNS = 5  # A turn is short, so that the machine changes little within a round.


@dataclass
class Result:
    ours_ms: float
    theirs_ms: float
    ratio: float
    gigaflops: float
    peak: float
    first_ms: float
    arena_ratio: float


def measure(name: str, zeros: Zeros, folder: Path, threads: int, rounds: int) -> Result:
    model = folder / "model.onnx"
    onnx.save(build(name, zeros), model)
    x = np.random.default_rng(2).uniform(-1, 1, NETWORKS[name][1]).astype(np.float32)
    peer = LoadedPeer(model, x, threads)
    peer.check_ours(folder)
    macs = espalier("inspect", model)["macs"]
    with LoadedModel(model) as ours:
        first_ms, peak, arena_ratio = map(ours.ask, ("first", "peak", "arena"))
        ms = race(
            {"ours": lambda: ours.median_ms(RUNS), "theirs": lambda: peer.median_ms(RUNS)}, rounds
        )
    ratio = median_ratio(ms["theirs"], ms["ours"])
    ours_ms = median(ms["ours"])
    gigaflops = 2e-6 * macs / ours_ms
    return Result(ours_ms, median(ms["theirs"]), ratio, gigaflops, peak, first_ms, arena_ratio)


def report(results: dict[Zeros, dict[str, Result]], heading: str) -> str:
    names = list(results[Zeros()])
    speeds = []
    for zeros, row in results.items():
        cells = [f"**{r.ratio:.2f}×** {r.ours_ms:.1f} / {r.theirs_ms:.1f}" for r in row.values()]
        mean = geometric_mean(r.ratio for r in row.values())
        speeds.append([str(zeros), *cells, f"**{mean:.2f}×**", f"{TARGETS[zeros]}×"])
    peak = max(r.peak for row in results.values() for r in row.values())
    dense = results[Zeros()].values()
    details = [
        [f"share of the peak of {peak:.0f} GFLOP/s", *(f"{r.gigaflops / peak:.0%}" for r in dense)],
        ["from the start to the first result, ms", *(f"{r.first_ms:.0f}" for r in dense)],
        ["arena over the most that is live at once", *(f"{r.arena_ratio:.2f}×" for r in dense)],
    ]
    columns = ["zeros", *names, "geometric mean", "aim"]
    return f"{heading}\n\n{table(columns, speeds)}\n{table(['dense', *names], details)}"


def write_docs(text: str, results: dict[Zeros, dict[str, Result]]) -> None:
    ratios = {
        str(zeros).replace("`", ""): {name: result.ratio for name, result in row.items()}
        for zeros, row in results.items()
    }
    (ROOT / "docs/images/speed.svg").write_text(chart.bars(ratios))
    write_section("inference", text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--network", choices=NETWORKS, action="append")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()

    device, threads = default_device()
    with tempfile.TemporaryDirectory() as folder:
        results = {
            zeros: {
                name: measure(name, zeros, Path(folder), threads, arguments.rounds)
                for name in arguments.network or NETWORKS
            }
            for zeros in TARGETS
        }
    text = report(
        results, f"On {device}, {threads} threads; ONNX Runtime {onnxruntime.__version__}."
    )
    print(text, end="")
    if arguments.write:
        write_docs(text, results)


if __name__ == "__main__":
    main()
