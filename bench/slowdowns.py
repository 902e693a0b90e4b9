"""Looks for what makes Espalier slower than itself: a share of zeros, or an earlier, larger input.

With --write, the tables go into docs/internals/performance.md.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import onnx

from bench.loaded import LoadedModel
from bench.networks import NETWORKS, Zeros, build
from bench.page import table, write_section
from bench.racing import default_device, median_ratio, race

# They crowd just past the shares at which a sparse kernel takes over.
SHARES = {1: (0.5, 0.56, 0.63, 0.8, 0.9), 4: (0.14, 0.5, 0.7, 0.8)}
# JacintoNet11 pools a 16×16 input down to nothing.
TAKE_16 = [name for name in NETWORKS if name != "JacintoNet11"]


def load(model: onnx.ModelProto, folder: Path) -> LoadedModel:
    onnx.save(model, folder / "model.onnx")
    loaded = LoadedModel(folder / "model.onnx")
    loaded.ask("first")
    return loaded


def time_over_dense(name: str, patterns: list[Zeros], folder: Path, rounds: int) -> list[float]:
    """Turns are short, so that the machine changes little within a round."""
    ratios = []
    with load(build(name, Zeros()), folder) as dense:
        for zeros in patterns:
            with load(build(name, zeros), folder) as pruned:
                turns = {"dense": dense, "pruned": pruned}
                ms = race({key: partial(m.median_ms, 3) for key, m in turns.items()}, rounds)
            ratios.append(median_ratio(ms["pruned"], ms["dense"]))
    return ratios


def small_large_small(name: str, folder: Path, rounds: int) -> list[str]:
    """Each round has a new process, which has seen no size over 16×16."""
    model = build(name, Zeros(0.8, 4))
    for size in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        size.dim_value = 16
    ms: list[list[float]] = [[], [], []]
    for _ in range(rounds):
        with load(model, folder) as loaded:
            for times, side, runs in zip(ms, (16, 512, 16), (99, 3, 99), strict=True):
                loaded.ask("side", side)
                times.append(loaded.median_ms(runs))
    return [name, *(f"{median(t):.2f}" for t in ms), f"{median_ratio(ms[2], ms[0]):.2f}×"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()

    patterns = [Zeros(share, block) for block, shares in SHARES.items() for share in shares]
    with tempfile.TemporaryDirectory() as folder:
        columns = [time_over_dense(n, patterns, Path(folder), arguments.rounds) for n in NETWORKS]
        sizes = [small_large_small(name, Path(folder), arguments.rounds) for name in TAKE_16]
    shares = [
        [str(zeros), *(f"{column[i]:.2f}" for column in columns)]
        for i, zeros in enumerate(patterns)
    ]
    text = "\n".join(
        [
            "On {}, {} threads.\n".format(*default_device()),
            table(["time over our dense run's", *NETWORKS], shares),
            table(["ms at 80% `block4`", "16×16", "512×512", "16×16", "third over first"], sizes),
        ]
    )
    print(text, end="")
    if arguments.write:
        write_section("slowdowns", text)


if __name__ == "__main__":
    main()
