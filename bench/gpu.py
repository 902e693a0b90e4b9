"""Checks and measures a GPU: the self-test, inference, medians and training.

On NVIDIA's, the peer is PyTorch with cuDNN on the same card. On any other it is ONNX Runtime, or
PyTorch, on the processor. The contenders take turns, from the host to the host, and their outputs
are compared first. With --write, the tables go into docs/internals/gpus.md.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch.nn import functional

from bench import training
from bench.gpu_inference import inference_table
from bench.loaded import Server
from bench.page import table, write_section
from bench.racing import default_device, espalier, median_ms, median_ratio, race

TRAINED = ("U-Net, batch 4", "ResNet-18, 128×128, batch 32")
SIDE, WINDOWS, RUNS = 512, (3, 5, 7, 15), 5


def selftest_line() -> str:
    checks = espalier("selftest", "--engine", "opencl")["cases"]
    return f"The self-test passes all its {len(checks)} cases.\n"


def torch_median(x: np.ndarray, window: int, device: str) -> np.ndarray:
    padded = functional.pad(torch.from_numpy(x).to(device), [window // 2] * 4, "replicate")
    return functional.unfold(padded, window).median(1).values.view(x.shape).cpu().numpy()


def median_table(rounds: int, device: str) -> str:
    x = np.random.default_rng(3).random((1, 1, SIDE, SIDE), np.float32)
    rows = []
    with tempfile.TemporaryDirectory() as folder, Server("bench_median") as ours:
        np.save(f"{folder}/x.npy", x)
        for window in WINDOWS:
            ours.ask("load", f"{folder}/x.npy", window)
            ours.ask("save", f"{folder}/y.npy")
            peer = partial(torch_median, x, window, device)
            np.testing.assert_array_equal(np.load(f"{folder}/y.npy"), peer())
            turns = {
                "ours": partial(ours.ask, "opencl", RUNS),
                "peer": partial(median_ms, peer, RUNS),
            }
            ms = race(turns, rounds)
            times = [f"{median(each):.2f}" for each in ms.values()]
            ratio = median_ratio(ms["peer"], ms["ours"])
            rows.append([f"{window}×{window}", *times, f"**{ratio:.2f}×**"])
    return table([f"median of {SIDE}×{SIDE}, ms", "Espalier", "PyTorch", "ratio"], rows)


def training_row(name: str, rounds: int, device: str) -> list[str]:
    """Tuning times each pass by our kernel and by CLBlast, and training then takes the faster."""
    with tempfile.TemporaryDirectory() as folder:
        config = training.CASES[name][0](Path(folder)).write(Path(folder), 1)
        passes = espalier("tune", config, "--minutes", 0)["passes"]
    ours, library = (sum(each[key] for each in passes) for key in ("fused_ms", "library_ms"))
    return [*training.race_case(name, rounds, device)[:4], f"{library / ours:.1f}×"]


def training_table(rounds: int, device: str) -> str:
    torch.backends.cudnn.benchmark = torch.backends.cudnn.allow_tf32 = True
    heading = [*training.HEADING[:4], "CLBlast's time over ours"]
    return table(heading, [training_row(name, rounds, device) for name in TRAINED])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["selftest", "inference", "medians", "training"])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--tune-seconds", type=int, default=5, help="for each model")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    os.environ.setdefault("ESPALIER_KERNELS", "wide")  # So that a CPU can rehearse it.
    name, _ = default_device("opencl")
    cuda = torch.cuda.is_available() and name == torch.cuda.get_device_name()
    rounds, device = arguments.rounds, "cuda" if cuda else "cpu"
    parts: dict[str, Callable[[], str]] = {
        "selftest": selftest_line,
        "inference": partial(inference_table, rounds, arguments.tune_seconds, cuda),
        "medians": partial(median_table, rounds, device),
        "training": partial(training_table, rounds, device),
    }
    peer = f"PyTorch {torch.__version__} on it" if cuda else "the processor"
    for part in [arguments.only] if arguments.only else parts:
        start = time.perf_counter()
        text = f"On {name}, beside {peer}.\n\n{parts[part]()}"
        print(text, f"That took {time.perf_counter() - start:.0f} s.\n", sep="\n", flush=True)
        if arguments.write:
            write_section("gpu", text, "internals/gpus", part)


if __name__ == "__main__":
    main()
