"""Races inference and training on an NVIDIA GPU against PyTorch with cuDNN on the same card.

The contenders take turns, from the host to the host, and their outputs are compared first. With
--write, the tables go into docs/internals/performance.md.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import onnx
import torch

from bench import training
from bench.cuda_peer import CudaPeer
from bench.loaded import LoadedModel
from bench.networks import NETWORKS, Zeros, build
from bench.page import table, write_section
from bench.racing import default_device, espalier, median_ratio, race

RUNS = 10
ZEROS = (Zeros(), Zeros(0.9), Zeros(0.8, 4))


def race_network(name: str, zeros: Zeros, folder: Path, rounds: int) -> dict[str, list[float]]:
    model, path = build(name, zeros), folder / "model.onnx"
    onnx.save(model, path)
    x = np.random.default_rng(2).uniform(-1, 1, NETWORKS[name][1]).astype(np.float32)
    np.save(folder / "x.npy", x)
    espalier("infer", path, "--input", folder / "x.npy", "--output", folder / "y.npy")
    y = np.load(folder / "y.npy")
    floats, tf32 = CudaPeer(model, x, tf32=False), CudaPeer(model, x, tf32=True)
    for peer, tolerance in ((floats, 1e-4), (tf32, 1e-2)):
        np.testing.assert_allclose(y, peer.run(), rtol=0, atol=tolerance * abs(y).max())
    with LoadedModel(path) as ours:
        return race(
            {
                "ours": lambda: ours.median_ms(RUNS),
                "floats": lambda: floats.median_ms(RUNS),
                "tf32": lambda: tf32.median_ms(RUNS),
            },
            rounds,
        )


def inference_table(rounds: int) -> str:
    rows = []
    for zeros in ZEROS:
        with tempfile.TemporaryDirectory() as folder:
            races = [race_network(name, zeros, Path(folder), rounds) for name in NETWORKS]
        fastest = [min(ms["floats"], ms["tf32"], key=median) for ms in races]
        ratios = [median_ratio(peer, ms["ours"]) for peer, ms in zip(fastest, races, strict=True)]
        cells = [
            f"**{ratio:.2f}×** " + " / ".join(f"{median(times):.2f}" for times in ms.values())
            for ratio, ms in zip(ratios, races, strict=True)
        ]
        rows.append([str(zeros), *cells, f"**{geometric_mean(ratios):.2f}×**"])
    return table(["zeros", *NETWORKS, "geometric mean"], rows)


def training_table(rounds: int) -> str:
    torch.backends.cudnn.benchmark = torch.backends.cudnn.allow_tf32 = True
    rows = [training.race_case(name, rounds, "cuda") for name in training.CASES]
    kept = [i for i, heading in enumerate(training.HEADING) if heading != "aim"]
    heading, *rows = ([row[i] for i in kept] for row in [training.HEADING, *rows])
    return table(heading, rows)


def main() -> None:
    parts = {"inference": inference_table, "training": training_table}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    device, _ = default_device("opencl")
    if not torch.cuda.is_available() or device != torch.cuda.get_device_name():
        raise SystemExit(f"Espalier's device is {device}, and PyTorch must see the same NVIDIA GPU")
    for part in [arguments.only] if arguments.only else parts:
        text = f"On {device}; PyTorch {torch.__version__}.\n\n{parts[part](arguments.rounds)}"
        print(text, flush=True)
        if arguments.write:
            write_section("gpu", text, part=part)


if __name__ == "__main__":
    main()
