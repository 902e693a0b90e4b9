"""Peak memory in training ResNet-18, beside PyTorch's; and what a longer run changes.

With --write, the tables go into docs/internals/performance.md.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

from bench.networks import Zeros
from bench.page import table, write_section
from bench.racing import PROGRAM, espalier, median_ratio, race
from bench.training_cases import SGD, reference, resnet18

STEPS = 4

# A child's peak starts at its parent's size, so a small process stands between.
PEAK_OF_COMMAND = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)
"""
PYTORCH_BUILD = """
import torch
print(torch.__version__.split("+")[0], "for CUDA" if torch.version.cuda else "for CPUs")
"""
PYTORCH = """
import json, sys, numpy, torch, torchvision
from bench.torch_peer import train_step
folder, steps, settings = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
if steps:
    x, y = (torch.from_numpy(numpy.load(f"{folder}/train_{name}.npy")) for name in "xy")
    network = torchvision.models.resnet18().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(network.parameters(), **settings)
for _ in range(steps):
    train_step(network, optimizer, x[:32].to(memory_format=torch.channels_last), y[:32])
"""


def peak(*command: object) -> str:
    arguments = [sys.executable, "-c", PEAK_OF_COMMAND, *map(str, command)]
    return f"{int(subprocess.check_output(arguments)) / 1e6:,.0f}"


def pytorch_row(python: str, folder: Path) -> list[str]:
    build = subprocess.check_output([python, "-c", PYTORCH_BUILD], text=True).strip()
    settings = json.dumps({key: value for key, value in SGD.items() if key != "type"})
    idle, theirs = (peak(python, "-c", PYTORCH, folder, n, settings) for n in (0, STEPS))
    return [f"PyTorch {build}, training alone; {idle} of it is there after the imports", theirs, ""]


def memory_table(folder: Path, pythons: list[str]) -> str:
    case = resnet18(folder, Zeros())
    espalier("run", case.write(folder, 1), "--out", folder / "compiling")
    # A checkpoint within a stage holds the moments too, and so takes the most memory.
    midway = "--set=stages.train.checkpoint_every=2"
    ours = [
        peak(PROGRAM, "run", case.write(folder, steps), midway, "--out", folder / str(steps))
        for steps in (STEPS, 10 * STEPS)
    ]
    heading = ["peak resident memory, MB", f"{STEPS} steps", f"{10 * STEPS} steps"]
    rows = [
        ["`espalier run`, with its test, checkpoints and export", *ours],
        *(pytorch_row(python, folder) for python in pythons),
    ]
    return table(heading, rows)


def time_table(folder: Path) -> str:
    case = reference(folder, median=True)
    batches = len(case.x) // case.batch

    def seconds(copies: int) -> float:
        with tempfile.TemporaryDirectory() as name:
            config = case.write(Path(name), copies * batches, copies)
            (stage,) = espalier("run", config, "--out", Path(name) / "out")["stages"]
        return float(copies * len(case.x) / stage["images_per_second"])

    times = race({"less": partial(seconds, 1), "more": partial(seconds, 10)}, 3)
    heading = ["an epoch of the reference network", f"{len(case.x):,} images", "ten times as many"]
    row = ["seconds", *(f"{median(times[key]):.1f}" for key in times)]
    return table(
        [*heading, "ratio"], [[*row, f"{median_ratio(times['more'], times['less']):.1f}×"]]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--peer", metavar="PYTHON", help="one with another build of PyTorch")
    arguments = parser.parse_args()
    pythons = [sys.executable, *([arguments.peer] if arguments.peer else [])]
    with tempfile.TemporaryDirectory() as folder:
        text = f"{memory_table(Path(folder), pythons)}\n{time_table(Path(folder))}"
    print(text)
    if arguments.write:
        write_section("growth", text)


if __name__ == "__main__":
    main()
