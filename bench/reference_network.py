"""Races the reference network against ONNX Runtime in inference, and times its start.

The contenders take turns for several rounds on the same cores. A figure is the median over rounds,
and a ratio the median of each round's own ratio. Outputs are compared before anything is timed.
"""

import argparse
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import onnxruntime

from bench import fashion_mnist
from bench.racing import PROGRAM, ROOT, default_device, espalier, race

CONFIG = ROOT / "configs/quickstart.yaml"
BATCH = 64


def ratio(numerators: list[float], denominators: list[float], target: float | None = None) -> str:
    ratios = [a / b for a, b in zip(numerators, denominators, strict=True)]
    text = f"{median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
    if target is None:
        return text
    return f"{text}, {'meets' if median(ratios) >= target else 'MISSES'} {target}x"


def race_inference(run: Path, batch: int, threads: int, rounds: int) -> None:
    x = fashion_mnist.load("t10k")[0][:batch]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    peer = onnxruntime.InferenceSession(run / "model.onnx", options)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "x.npy", x)
        espalier(
            "infer", run / "model.onnx", "--input", folder / "x.npy", "--output", folder / "y.npy"
        )
        (expected,) = peer.run(None, {"input": x})
        np.testing.assert_allclose(
            np.load(folder / "y.npy"), expected, rtol=0, atol=1e-4 * abs(expected).max()
        )
        (checkpoint,) = (run / "checkpoints").glob("*-dense.ckpt")
        espalier("export", checkpoint, "-o", folder / "dense.onnx")

        def ours(model: Path) -> float:
            result = espalier("time", model, "--shape", f"{batch}x1x28x28", "--runs", 200)
            return float(result["shapes"][0]["p50_ms"])

        def theirs() -> float:
            times = []
            for _ in range(220):
                start = time.perf_counter()
                peer.run(None, {"input": x})
                times.append(1000 * (time.perf_counter() - start))
            time.sleep(0.5)  # Its threads spin for a while after a run, on the cores that we need.
            return median(times[20:])

        ms = race(
            {
                "pruned": partial(ours, run / "model.onnx"),
                "dense": partial(ours, folder / "dense.onnx"),
                "peer": theirs,
            },
            rounds,
        )
    print(
        f"| {batch} | {median(ms['pruned']):.3f} | {median(ms['dense']):.3f} "
        f"| {median(ms['peer']):.3f} "
        f"| {ratio(ms['dense'], ms['pruned'], 1.3 if batch == BATCH else None)} "
        f"| {ratio(ms['peer'], ms['pruned'], 1.0 if batch == BATCH else None)} |"
    )


def time_start_up() -> None:
    """The quickstart cut short, so that it needs every kernel and spends little time in them."""
    settings = ["dense.iterations=2", "prune.iterations=12", "prune.sparsity.step_iter=1"]
    settings += ["prune.sparsity.threshold_maxratio=null"]
    flags = [part for setting in settings for part in ("--set", f"stages.{setting}")]
    with tempfile.TemporaryDirectory() as folder:
        caches = {"ESPALIER_CACHE": f"{folder}/ours", "POCL_CACHE_DIR": f"{folder}/pocl"}
        for state in ("empty", "warm"):
            command = [PROGRAM, "run", str(CONFIG), "--out", f"{folder}/{state}", *flags]
            start = time.perf_counter()
            with subprocess.Popen(
                command,
                env=os.environ | caches,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            ) as process:
                times = [
                    time.perf_counter() - start for line in process.stderr or [] if " 1/2 " in line
                ]
            if process.returncode != 0:
                raise SystemExit(f"{' '.join(command)} failed")
            print(f"| {state} | {times[0]:.1f} | {time.perf_counter() - start:.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--run", type=Path, help="a finished quickstart's folder, to save training one"
    )
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    device, threads = default_device()
    print(f"{device}, {threads} threads; ONNX Runtime {onnxruntime.__version__}\n")

    print("| kernel caches | to the end of the first step, s | whole short run, s |")
    print("| --- " * 3 + "|")
    time_start_up()

    with tempfile.TemporaryDirectory() as folder:
        run = arguments.run or Path(espalier("run", CONFIG, "--out", folder)["folder"])
        print(
            "\n| batch | pruned, ms | dense, ms | ONNX Runtime, ms "
            "| against dense | against ONNX Runtime |"
        )
        print("| --- " * 6 + "|")
        for batch in (BATCH, 1):
            race_inference(run, batch, threads, arguments.rounds)


if __name__ == "__main__":
    main()
