"""Runs the recipes in configs/fashion, all from one dense checkpoint."""

import argparse
import json
from pathlib import Path
from statistics import mean
from typing import Any

from bench.racing import ROOT, espalier

SEEDS = (1, 2, 3)


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--folder",
        type=Path,
        default=ROOT / "runs/recipes",
        help="for the runs; finished ones are reused",
    )
    parser.add_argument("--write", action="store_true")
    return parser.parse_args()


def percents(fractions: list[float]) -> str:
    return f"**{mean(fractions):.2%}** ({', '.join(f'{100 * value:.2f}' for value in fractions)})"


class Recipes:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.dense = self.folder / "dense"
        self.finish("dense", ROOT / "configs/fashion/dense.yaml")
        (self.checkpoint,) = (self.dense / "checkpoints").glob("*-dense.ckpt")

    def finish(self, name: str, config: Path, *changes: str) -> dict[str, Any]:
        """The report of a run, whether or not it passed."""
        report = self.folder / name / "report.json"
        if not report.exists():
            flags = [f"--set={change}" for change in changes]
            espalier("run", config, "--out", report.parent, "--resume", *flags, may_fail=True)
        return json.loads(report.read_text())

    def run(self, name: str, recipe: str, seed: int, *changes: str) -> dict[str, Any]:
        config = ROOT / f"configs/fashion/{recipe}.yaml"
        start = f"model.from={self.checkpoint}"
        return self.finish(f"{name}-{seed}", config, start, f"seed={seed}", *changes)

    def accuracies(self, name: str, recipe: str, *changes: str) -> list[float]:
        return [self.run(name, recipe, seed, *changes)["export"]["accuracy"] for seed in SEEDS]
