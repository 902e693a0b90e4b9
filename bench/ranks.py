"""Trains ResNet-18 on one rank and on two, each of one core, beside PyTorch's DDP.

It counts the bytes that a step sends, and works out from those what more devices would give.
With --write, the tables go into docs/reference/ranks.md.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import torch

from bench.networks import Zeros
from bench.page import table, write_section
from bench.racing import ROOT, espalier, median_ratio, race
from bench.traffic import bytes_sent, monitor
from bench.training_cases import Case, resnet18

STEPS = 10
SPARSE = Zeros(0.9)
# Bytes a second, and the seconds that one small message takes.
NETWORKS = {"1 Gb/s": (125e6, 100e-6), "25 Gb/s": (3.125e9, 20e-6)}
DEVICE_SPEEDS = {"these cores": 1, "100 times as fast": 100}


def launcher(ranks: int) -> list[str]:
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:ranks]))
    flags = ["--allow-run-as-root", "--bind-to", "none"]
    return ["taskset", "-c", cores, "mpirun", *flags, "-n", str(ranks)]


def ours(config: Path, launch: list[str], steps: int = STEPS) -> float:
    """Images a second."""
    shutil.rmtree(out := config.parent / "out", ignore_errors=True)
    lengths = [f"--set=stages.train.{key}={steps}" for key in ("iterations", "test_every")]
    report = espalier("run", config, "--out", out, *lengths, launcher=launch)
    return float(report["stages"][0]["images_per_second"])


def pytorch(ranks: int, case: Case) -> float:
    command = [*launcher(ranks), sys.executable, "-m", "bench.torch_ranks", str(case.batch)]
    with tempfile.TemporaryDirectory() as folder:
        command += [str(case.x.shape[-1]), str(STEPS), folder]
        return float(subprocess.check_output(command, cwd=ROOT))


def bytes_a_step(config: Path) -> float:
    """What two more steps add to the bytes that the second rank sends."""
    prefix = config.parent / "traffic"
    counts = []
    for steps in 2, 4:
        ours(config, launcher(2) + monitor(prefix), steps)
        counts.append(bytes_sent(prefix, 1))
    return (counts[1] - counts[0]) / 2


def efficiency(
    devices: int, step_s: float, sent: float, waits: int, network: tuple[float, float]
) -> float:
    """The formula of docs/reference/ranks.md."""
    rate, latency = network
    gradients = 2 * (devices - 1) / devices * sent / rate
    small = waits * (devices - 1).bit_length() * latency
    return step_s / (step_s + small + max(gradients - 2 / 3 * step_s, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    torch.manual_seed(1)
    speeds, forecasts = [], []
    for name, zeros in {"dense": Zeros(), "90% zeros": SPARSE}.items():
        with tempfile.TemporaryDirectory() as folder:
            case = resnet18(Path(folder), zeros)
            config = case.write(Path(folder), STEPS)
            sides = {("Espalier", n): partial(ours, config, launcher(n)) for n in (1, 2)}
            if not zeros.share:
                sides |= {("PyTorch's DDP", n): partial(pytorch, n, case) for n in (1, 2)}
            found = race({f"{who} {n}": run for (who, n), run in sides.items()}, arguments.rounds)
            sent = bytes_a_step(config)
        for who in dict.fromkeys(who for who, _ in sides):
            one, two = found[f"{who} 1"], found[f"{who} 2"]
            speeds.append(
                [f"{who}, {name}", f"{median(one):.1f}", f"{median(two):.1f}"]
                + [f"**{median_ratio(two, one):.2f}×**"]
                + [f"{sent / 1e6:.2f}" if who == "Espalier" else ""]
            )
        step_s = case.batch / median(found["Espalier 2"])
        norms = sum(isinstance(each, torch.nn.BatchNorm2d) for each in case.network.modules())
        for device, speed in DEVICE_SPEEDS.items():
            forecasts.append(
                [f"{name}, {device}", f"{1000 * step_s / speed:,.0f}"]
                + [
                    f"{efficiency(devices, step_s / speed, sent, 2 * norms + 4, network):.0%}"
                    for network in NETWORKS.values()
                    for devices in (8, 64)
                ]
            )
    columns = [f"{devices} at {network}" for network in NETWORKS for devices in (8, 64)]
    heading = ["images a second", "one rank", "two ranks", "gain", "MB sent a step"]
    texts = {
        "speed": f"With PyTorch {torch.__version__}.\n\n{table(heading, speeds)}",
        "model": table(["efficiency", "ms a step", *columns], forecasts),
    }
    for part, text in texts.items():
        print(text)
        if arguments.write:
            write_section("ranks", text, "reference/ranks", part)


if __name__ == "__main__":
    main()
