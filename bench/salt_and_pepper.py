"""configs/salt_and_pepper.yaml with each kind of pool, trained clean or noisy, tested in noise.

The pool comes first, as in that file, or after a convolution, as in the quickstart. With --write,
the table goes into docs/reference/medians.md.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import yaml

from bench.page import table, write_section
from bench.racing import ROOT, espalier

TRAINING_NOISE = (0, 0.2)
TEST_NOISE = (0, 0.05, 0.1, 0.2, 0.4)
CONVOLUTION = {"channels": 16, "kernel": 3, "pad": 1, "batch_norm": True, "activation": "relu"}


def accuracies(folder: Path, pool: str, first: bool, noise: float) -> list[float]:
    config = yaml.safe_load((ROOT / "configs/salt_and_pepper.yaml").read_text())
    layers = config["model"]["layers"]
    layers[0] = {f"{pool}_pool": layers[0]["median_pool"]}
    if not first:
        layers.insert(0, {"conv": CONVOLUTION})
    config["data"]["salt_and_pepper"]["train"] = noise
    file = folder / "config.yaml"
    file.write_text(yaml.safe_dump(config))
    model = espalier("run", file, "--out", folder / "run")["export"]["path"]
    tests = [f"--set=data.salt_and_pepper.test={share}" for share in TEST_NOISE]
    return [espalier("eval", model, "--config", file, test)["accuracy"] for test in tests]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    rows = []
    for first, noise in itertools.product((True, False), TRAINING_NOISE):
        scores = {}
        for pool in ("median", "max", "average"):
            with tempfile.TemporaryDirectory() as name:
                scores[pool] = accuracies(Path(name), pool, first, noise)
        best = [max(column) for column in zip(*scores.values(), strict=True)]
        for pool, own in scores.items():
            cells = [
                f"**{a:.1%}**" if a == b else f"{a:.1%}" for a, b in zip(own, best, strict=True)
            ]
            rows.append(
                [f"{pool}, {'first' if first else 'after a convolution'}", f"{noise:.0%}", *cells]
            )
    text = table(
        ["pool", "noise in training", *(f"tested at {share:.0%}" for share in TEST_NOISE)], rows
    )
    print(text)
    if arguments.write:
        write_section("salt_and_pepper", text, "reference/medians")


if __name__ == "__main__":
    main()
