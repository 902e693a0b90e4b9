"""ResNet-18 with 40% of its filters removed, timed in ONNX Runtime; and its size in packed int8.

The weights are seeded, since neither figure depends on them. With --write, the table goes into
docs/guides/recipes.md.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import onnx

from bench.loaded import LoadedModel, LoadedPeer
from bench.networks import NETWORKS, Zeros, build
from bench.page import table, write_section
from bench.racing import default_device, espalier, median_ratio, race

RUNS = 5


def prune(folder: Path, name: str, sparsity: str, export: str) -> dict[str, Any]:
    (folder / f"{name}.yaml").write_text(f"""
data: {{format: npy, path: .}}
model: {{from: whole.onnx}}
stages:
  - {{iterations: 1, batch: 1, optimizer: {{lr: 0}}, sparsity: {{{sparsity}, start_factor: 0.9}}}}
export: {{{export}}}
accuracy_floor: none
""")
    return espalier("run", folder / f"{name}.yaml", "--out", folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    threads = default_device()[1]
    x = np.random.default_rng(2).uniform(-1, 1, NETWORKS["ResNet-18"][1]).astype(np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        whole = folder / "whole.onnx"
        onnx.save(build("ResNet-18", Zeros()), whole)
        for split in ("train", "test"):
            np.save(folder / f"{split}_x.npy", x)
        cut = prune(folder, "cut", "target: 0.4, pattern: filters", "encoding: dense")
        small = prune(folder, "small", "target: 0.8", "encoding: packed, quantize: int8")
        models = {"whole": whole, "cut": Path(cut["export"]["path"])}
        peers = {key: LoadedPeer(model, x, threads) for key, model in models.items()}
        peers["cut"].check_ours(folder)
        with LoadedModel(whole) as ours, LoadedModel(models["cut"]) as ours_cut:
            turns = {key: partial(peer.median_ms, RUNS) for key, peer in peers.items()}
            turns |= {
                "our whole": partial(ours.median_ms, RUNS),
                "our cut": partial(ours_cut.median_ms, RUNS),
            }
            ms = race(turns, arguments.rounds)

    def speed(runtime: str, prefix: str, aim: str) -> list[str]:
        before, after = ms[prefix + "whole"], ms[prefix + "cut"]
        return [
            f"{cut['stages'][0]['sparsity']:.1%} of filters removed: ms in {runtime}",
            f"{median(before):.1f}",
            f"{median(after):.1f}",
            f"**{median_ratio(before, after):.2f}×**",
            aim,
        ]

    before, after = small["export"]["dense_bytes"], small["export"]["bytes"]
    size = [
        "80% zeros, int8, packed: bytes",
        f"{before:,}",
        f"{after:,}",
        f"**{before / after:.1f}×**",
        "10×",
    ]
    rows = [speed("ONNX Runtime", "", "1.7×"), speed("Espalier", "our ", ""), size]
    text = table(["ResNet-18", "dense float", "after", "gain", "aim"], rows)
    print(text)
    if arguments.write:
        write_section("shrinking", text, "guides/recipes")


if __name__ == "__main__":
    main()
