"""Median filters on 1024x1024 floats at stride 1, against OpenCV and PyTorch.

The pictures hold whole numbers from 0 to 255 only where they are compared with OpenCV's filter for
bytes. With --write, the tables go into docs/reference/medians.md.
"""

import argparse
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import torch
from skimage import data

from bench.loaded import Server
from bench.page import table, write_section
from bench.racing import default_device, median_ms, median_ratio, race

SIDE = 1024
RUNS = 5
LARGE = (15, 31, 63, 127)
PASSES = {
    "native": "native engine",
    "forward": "OpenCL",
    "traced": "forward in training",
    "backward": "backward",
}


def pictures() -> dict[str, np.ndarray]:
    photograph = cv2.resize(
        data.camera().astype(np.float32), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC
    )
    return {
        "noise": np.random.default_rng(1).standard_normal((SIDE, SIDE), np.float32),
        "photograph": photograph,
        "constant": np.full((SIDE, SIDE), 0.3, np.float32),
    }


class Filter(Server):
    """The other end is median.cpp."""

    def __init__(self, folder: Path, picture: np.ndarray, window: int) -> None:
        super().__init__("bench_median")
        self.file = folder / "picture.npy"
        np.save(self.file, picture[None, None].astype(np.float32))
        self.extra_bytes = self.ask("load", self.file, window)

    def output(self) -> np.ndarray:
        self.ask("save", self.file)
        return np.load(self.file)[0, 0]


def unfold_and_median(picture: np.ndarray, window: int) -> np.ndarray:
    """In bands of rows, which is no slower, and needs 250 MB in place of 4 GB."""
    padded = torch.from_numpy(np.pad(picture, window // 2, "edge"))
    windows = padded.unfold(0, window, 1).unfold(1, window, 1)
    return torch.cat([band.flatten(2).median(2).values for band in windows.split(64)]).numpy()


def against_peers(folder: Path, rounds: int) -> str:
    images = pictures()
    noise = images["noise"]
    noise_bytes = np.random.default_rng(1).integers(0, 256, noise.shape, np.uint8)
    photograph_bytes = images["photograph"].clip(0, 255).astype(np.uint8)
    cases = [
        (3, "OpenCV, floats", noise, "1×"),
        (5, "OpenCV, floats", noise, "1×"),
        (31, "OpenCV, bytes of noise", noise_bytes, "0.33×"),
        (31, "OpenCV, bytes of a photograph", photograph_bytes, "0.33×"),
        (31, "PyTorch, unfold and median", noise, "50×"),
    ]
    rows = []
    for window, name, picture, aim in cases:
        slow = name.startswith("PyTorch")
        peer: Callable[[], np.ndarray] = (
            partial(unfold_and_median, picture, window)
            if slow
            else partial(cv2.medianBlur, picture, window, np.empty_like(picture))
        )
        with Filter(folder, picture, window) as ours:
            np.testing.assert_array_equal(ours.output(), peer())
            turns: dict[str, Callable[[], float]] = {
                "ours": partial(ours.ask, "native", RUNS),
                "peer": partial(median_ms, peer, 1 if slow else RUNS),
            }
            ms = race(turns, 3 if slow else rounds)
        ratio = median_ratio(ms["peer"], ms["ours"])
        times = [f"{median(ms[who]):,.2f}" for who in turns]
        rows.append([f"{window}×{window}", name, *times, f"**{ratio:.2f}×**", aim])
    return table(["window", "peer", "our ms", "its ms", "our speed", "aim"], rows)


def against_opencl(folder: Path, rounds: int) -> str:
    """Both engines host to host."""
    windows = (3, 5, 7, 9, 11, *LARGE)
    ratios = []
    for window in windows:
        with Filter(folder, pictures()["photograph"], window) as ours:
            ms = race({e: partial(ours.ask, e, 3) for e in ("native", "opencl")}, rounds)
        ratios.append(f"{median_ratio(ms['opencl'], ms['native']):.2f}×")
    heading = ["window", *(f"{k}×{k}" for k in windows)]
    return table(heading, [["native speed over OpenCL's", *ratios]])


def against_size(folder: Path, rounds: int) -> str:
    rows = []
    for name, picture in pictures().items():
        with ExitStack() as stack:
            filters = {k: stack.enter_context(Filter(folder, picture, k)) for k in LARGE}
            memory = [f"{filters[k].extra_bytes / 1e6:.1f}" for k in LARGE]
            for request, passes in PASSES.items():
                ms = race({str(k): partial(filters[k].ask, request, RUNS) for k in LARGE}, rounds)
                times = [f"{median(ms[str(k)]):.1f}" for k in LARGE]
                rows.append(
                    [f"{name}, {passes}", *times, f"**{median_ratio(ms['63'], ms['15']):.2f}×**"]
                )
    rows.append(["OpenCL's MB beyond the input and output", *memory, ""])
    return table(["ms", *(f"{k}×{k}" for k in LARGE), "63 over 15; the aim is 2×"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    device, threads = default_device("opencl")
    cv2.setNumThreads(threads)
    torch.set_num_threads(threads)
    with tempfile.TemporaryDirectory() as name:
        tables = [
            measure(Path(name), arguments.rounds)
            for measure in (against_peers, against_opencl, against_size)
        ]
    versions = f"OpenCV {cv2.__version__}, PyTorch {torch.__version__.split('+')[0]}"
    text = "\n".join([f"On {device}, {threads} threads; {versions}.\n", *tables])
    print(text)
    if arguments.write:
        write_section("median", text, "reference/medians")


if __name__ == "__main__":
    main()
