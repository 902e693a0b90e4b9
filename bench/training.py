"""Races training against PyTorch in each of its memory layouts, and compares the losses.

With --write, the table goes into docs/internals/performance.md.
"""

import argparse
import copy
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import torch

from bench.loaded import Server
from bench.networks import Zeros
from bench.page import table, write_section
from bench.racing import default_device, espalier, median_ratio, race
from bench.torch_peer import train_step
from bench.training_cases import SGD, Case, reference, resnet18, unet

# Each with the steps in a round, and the ratio that is aimed at.
CASES: dict[str, tuple[Callable[[Path], Case], int, float]] = {
    "the reference network": (partial(reference, median=True), 30, 1.7),
    "the same with max pooling": (partial(reference, median=False), 30, 1.2),
    "U-Net, batch 4": (unet, 8, 0.9),
    "ResNet-18, 128×128, batch 32": (partial(resnet18, zeros=Zeros()), 2, 0.9),
    "the same at 90% unstructured": (partial(resnet18, zeros=Zeros(0.9)), 2, 1.5),
    "the same at 80% `block4`": (partial(resnet18, zeros=Zeros(0.8, 4)), 2, 1.5),
}
LAYOUTS = {"channels first": torch.contiguous_format, "channels last": torch.channels_last}
MOST_LOSS_GAP = 0.02
HEADING = ["images a second", "Espalier", "PyTorch", "ratio", "aim", "loss", "gap", "estimate"]


class Peer:
    def __init__(self, case: Case, layout: torch.memory_format, device: str) -> None:
        self.case = case
        self.device = device
        self.network = copy.deepcopy(case.network).to(device, memory_format=layout)
        self.x = case.x.to(memory_format=layout)
        settings = {key: value for key, value in SGD.items() if key != "type"}
        self.optimizer = torch.optim.SGD(self.network.parameters(), **settings)
        self.done = 0
        self.losses: list[float] = []

    def images_per_second(self, steps: int) -> float:
        """Keeping the masks is left out of its time."""
        seconds = loss = 0.0
        for _ in range(steps):
            first = self.done * self.case.batch % len(self.x)
            batch = slice(first, first + self.case.batch)
            start = time.perf_counter()
            x, y = (values[batch].to(self.device) for values in (self.x, self.case.y))
            loss += train_step(self.network, self.optimizer, x, y)
            seconds += time.perf_counter() - start
            self.done += 1
            for name, mask in self.case.masks.items():
                self.network.get_parameter(name).data *= mask.to(self.device)
        self.losses.append(loss / steps)
        time.sleep(0.2)  # Its threads spin for a while, on the cores that we need.
        return steps * self.case.batch / seconds


def race_case(name: str, rounds: int, torch_device: str = "cpu") -> list[str]:
    make, steps, aim = CASES[name]
    torch.manual_seed(1)
    losses = []
    with tempfile.TemporaryDirectory() as folder:
        case = make(Path(folder))
        peers = {layout: Peer(case, form, torch_device) for layout, form in LAYOUTS.items()}
        config = case.write(Path(folder), steps * (rounds + 1))
        estimate = espalier("run", config, "--dry-run")["estimate"]["seconds"]
        with Server("bench_learner", config) as server:

            def ours() -> float:
                start = time.perf_counter()
                losses.append(server.ask("steps", steps))
                return steps * case.batch / (time.perf_counter() - start)

            theirs = {key: partial(peer.images_per_second, steps) for key, peer in peers.items()}
            speeds = race({"ours": ours} | theirs, rounds)
    best = max(LAYOUTS, key=lambda layout: median(speeds[layout]))
    gap = max(abs(a - b) for a, b in zip(losses, peers[best].losses, strict=True)) / losses[0]
    if not gap <= MOST_LOSS_GAP:
        raise SystemExit(f"{name}: the losses differ: {losses} and {peers[best].losses}")
    return [
        name,
        f"{median(speeds['ours']):,.0f}",
        f"{median(speeds[best]):,.0f}, {best}",
        f"**{median_ratio(speeds['ours'], speeds[best]):.2f}×**",
        f"{aim}×",
        f"{losses[0]:.2f} to {losses[-1]:.2f}",
        f"{gap:.2%}",
        f"{estimate * median(speeds['ours']) / (steps * (rounds + 1) * case.batch):.2f}×",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", default="", help="just the networks with this in their names")
    arguments = parser.parse_args()
    device, threads = default_device("opencl")
    torch.set_num_threads(threads)
    rows = [race_case(name, arguments.rounds) for name in CASES if arguments.only in name]
    text = f"On {device}, {threads} threads; PyTorch {torch.__version__}.\n\n{table(HEADING, rows)}"
    print(text)
    if arguments.write:
        write_section("training", text)


if __name__ == "__main__":
    main()
