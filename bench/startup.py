"""The C library's size, its time from the start of a process to a first result, and its memory.

With --write, the table goes into docs/internals/performance.md.
"""

import argparse
import multiprocessing
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import onnx

from bench.ncnn_int8 import quantize_for_ncnn
from bench.networks import NETWORKS, Zeros, build
from bench.ort_int8 import quantize_static
from bench.page import table, write_section
from bench.peers import in_ncnn
from bench.racing import ROOT, default_device, espalier

NETWORK = "ResNet-18"
SHAPE = tuple(NETWORKS[NETWORK][1])


def ours(pack: Path, device: str) -> tuple[float, float]:
    """Milliseconds and megabytes."""
    start = time.monotonic()
    printed = subprocess.check_output([ROOT / "build/bin/bench_first_result", pack, device])
    end, kilobytes = map(float, printed.split())
    return 1000 * (end - start), 1024e-6 * kilobytes


def ncnns(model: Path, threads: int) -> tuple[float, float]:
    """The same in a fresh process, leaving out Python and the loading of ncnn's library."""
    import ncnn  # noqa: F401

    def peak() -> int:
        return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    before, start = peak(), time.monotonic()
    in_ncnn(model, np.zeros(SHAPE, np.float32), threads)()
    return 1000 * (time.monotonic() - start), 1024e-6 * (peak() - before)


def row(name: str, results: list[tuple[float, float]]) -> list[str]:
    return [name, *(f"{median(figures):.0f}" for figures in zip(*results, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    processor, threads = default_device("native")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        model, pack = Path(folder, "model.onnx"), Path(folder, "model.pack")
        for zeros in (Zeros(0.8, 4), Zeros(0.8), Zeros()):
            onnx.save(build(NETWORK, zeros), model)
            espalier("pack", model, "-o", pack)
            rows.append(row(f"zeros: {zeros}", [ours(pack, "native") for _ in range(7)]))
            if zeros == Zeros(0.8):
                rows.append(
                    row("the same, with no device named", [ours(pack, "") for _ in range(7)])
                )
        x = np.random.default_rng(2).uniform(-1, 1, SHAPE).astype(np.float32)
        int8 = Path(folder, "int8.onnx")
        quantize_for_ncnn(model, int8, [x])
        onnx.save(build(NETWORK, Zeros(0.8, 1, 4)), model)
        quantize_static(model, int8, iter([x]))
        espalier("pack", int8, "-o", pack)
        rows.append(row("int8, 80% in `1x4`", [ours(pack, "native") for _ in range(7)]))
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            for name, file in {"ncnn": model, "ncnn in int8": int8}.items():
                rows.append(row(name, [pool.apply(ncnns, (file, threads)) for _ in range(3)]))
    size = (ROOT / "build/lib/libespalier_runtime.so").stat().st_size / 1e6
    heading = f"On {processor}, {threads} threads. The library is {size:.2f} MB.\n\n"
    text = heading + table([NETWORK, "ms to the first result", "peak MB"], rows)
    print(text, end="")
    if arguments.write:
        write_section("startup", text)


if __name__ == "__main__":
    main()
