"""Our fused kernels against CLBlast's GEMM with a separate bias and ReLU, untuned and tuned.

It runs `espalier tune`, which compares the two's results and times them in turns, with a cache
folder of its own. With --write, the table goes into docs/internals/performance.md.
"""

import argparse
import os
import tempfile
from pathlib import Path
from typing import Any

import yaml

from bench.page import table, write_section
from bench.racing import default_device, espalier

BATCHES = (1, 8, 64, 512)
LAYERS: dict[str, tuple[list[int], dict[str, Any]]] = {
    "linear, 512 to 1000": ([512], {"linear": {"features": 1000}}),
    "linear, 2048 to 2048": ([2048], {"linear": {"features": 2048}}),
    "3×3, 64 channels at 14×14": ([64, 14, 14], {"conv": {"channels": 64, "kernel": 3, "pad": 1}}),
    "1×1, 256 channels at 7×7": ([256, 7, 7], {"conv": {"channels": 256, "kernel": 1}}),
}


def forward_passes(folder: Path) -> list[tuple[str, dict[str, Any]]]:
    stages = [
        {"name": f"at{batch}", "iterations": 1, "batch": batch, "loss": "mse"}
        | {"optimizer": {"lr": 0.1}}
        for batch in BATCHES
    ]
    rows = []
    for name, (shape, layer) in LAYERS.items():
        config = {"model": {"input": shape, "layers": [layer]}, "stages": stages}
        (folder / "layer.yaml").write_text(yaml.safe_dump(config))
        passes = espalier("tune", folder / "layer.yaml", "--minutes", 0)["passes"]
        rows += [(name, row) for row in passes if row["pass"] == "forward"]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--minutes", type=float, default=10, help="the most for tuning CLBlast")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ESPALIER_CACHE"] = folder
        untuned = forward_passes(Path(folder))
        gemm = espalier("tune", "--minutes", arguments.minutes)["gemm"]
        tuned = forward_passes(Path(folder))
    cells: dict[str, list[str]] = {name: [] for name in LAYERS}
    for (name, before), (_, after) in zip(untuned, tuned, strict=True):
        was, now = (row["library_ms"] / row["fused_ms"] for row in (before, after))
        cells[name].append(f"**{now:.2f}×** ({was:.0f}×) {after['fused_ms']:.2f}")
    heading = ["the library's time over ours", *(f"batch {batch}" for batch in BATCHES)]
    text = (
        "On {}, {} threads. ".format(*default_device("opencl"))
        + f"In {gemm['trials']} trials, with a limit of {arguments.minutes:g} minutes, tuning took "
        f"CLBlast from {gemm['gflops_before']:.1f} to {gemm['gflops']:.0f} GFLOP/s.\n\n"
        + table(heading, [[name, *row] for name, row in cells.items()])
    )
    print(text)
    if arguments.write:
        write_section("gemm", text)


if __name__ == "__main__":
    main()
