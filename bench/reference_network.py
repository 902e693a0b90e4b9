"""Races the reference network against PyTorch in training and ONNX Runtime in inference.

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
import torch

from bench import fashion_mnist, torch_peer
from bench.racing import PROGRAM, ROOT, default_device, espalier, race

CONFIG = ROOT / "configs/quickstart.yaml"
BATCH = 64
ITERATIONS = 150
MAX_POOL = "model.layers.1={max_pool: {kernel: 3, stride: 2, pad: 1}}"


def ratio(numerators: list[float], denominators: list[float], target: float | None = None) -> str:
    ratios = [a / b for a, b in zip(numerators, denominators, strict=True)]
    text = f"{median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"
    if target is None:
        return text
    return f"{text}, {'meets' if median(ratios) >= target else 'MISSES'} {target}x"


def race_training(with_median: bool, rounds: int) -> None:
    images, labels = (torch.from_numpy(array) for array in fashion_mnist.load("train"))
    losses = {}

    def ours() -> float:
        optimizer = "{type: sgd, lr: 0.1, momentum: 0.9, weight_decay: 5.0e-4}"
        stages = f"stages=[{{iterations: {ITERATIONS}, batch: {BATCH}, optimizer: {optimizer}}}]"
        flags = [
            "--set",
            stages,
            "--set",
            "boards=[]",
            *([] if with_median else ["--set", MAX_POOL]),
        ]
        with tempfile.TemporaryDirectory() as folder:
            report = espalier("run", CONFIG, "--out", folder, *flags)
            losses["Espalier"] = float(
                (Path(folder) / "metrics.csv").read_text().splitlines()[1].split(",")[3]
            )
        return float(report["stages"][0]["images_per_second"])

    def theirs(layout: torch.memory_format) -> float:
        torch.manual_seed(1)
        network = torch_peer.reference_network(with_median).to(memory_format=layout)
        optimizer = torch.optim.SGD(network.parameters(), 0.1, momentum=0.9, weight_decay=5e-4)
        batches = torch.randperm(len(labels))[: ITERATIONS * BATCH].view(ITERATIONS, BATCH)
        start = time.perf_counter()
        total = sum(
            torch_peer.train_step(network, optimizer, images[i].to(memory_format=layout), labels[i])
            for i in batches
        )
        losses["PyTorch"] = total / ITERATIONS
        return ITERATIONS * BATCH / (time.perf_counter() - start)

    layouts = {"channels first": torch.contiguous_format, "channels last": torch.channels_last}
    speeds = race(
        {"ours": ours} | {name: partial(theirs, layout) for name, layout in layouts.items()}, rounds
    )
    # The two draw different weights and batches; tests/peers compares a step exactly.
    if abs(losses["Espalier"] / losses["PyTorch"] - 1) > 0.15:
        raise SystemExit(f"the mean losses differ: {losses}")
    best = max(layouts, key=lambda name: median(speeds[name]))
    print(
        f"| {'median' if with_median else 'max'} pool | {median(speeds['ours']):.0f} "
        f"| {median(speeds[best]):.0f}, {best} "
        f"| {ratio(speeds['ours'], speeds[best], 1.0 if with_median else None)} "
        f"| {losses['Espalier']:.2f}, {losses['PyTorch']:.2f} |"
    )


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
    torch.set_num_threads(threads)
    print(
        f"{device}, {threads} threads; "
        f"PyTorch {torch.__version__}, ONNX Runtime {onnxruntime.__version__}\n"
    )

    print("| kernel caches | to the end of the first step, s | whole short run, s |")
    print("| --- " * 3 + "|")
    time_start_up()

    print("\n| training with | Espalier, images/s | PyTorch, images/s | ratio | mean losses |")
    print("| --- " * 5 + "|")
    for with_median in (True, False):
        race_training(with_median, arguments.rounds)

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
