"""Prunes to a budget of 75% of the dense time, and to the one sparsity that is as fast.

Each seed measures the dense model afresh. With --write, the table goes into docs/guides/recipes.md.
"""

import shutil
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np

from bench.page import table, write_section
from bench.racing import espalier, median_ratio, race
from bench.recipes import SEEDS, Recipes, parse_arguments

SHARE = 0.75
# With fewer zeros the layers stay dense, and the time does not fall.
TARGETS = (0.86, 0.89, 0.92, 0.95, 0.98)


def median_ms(model: Path) -> float:
    result = espalier("time", model, "--shape", "64x1x28x28", "--runs", 40)
    return float(result["shapes"][0]["p50_ms"])


def relative_times(models: list[Path], base: Path) -> list[float]:
    ms = race({str(model): partial(median_ms, model) for model in [base, *models]}, rounds=7)
    return [median_ratio(ms[str(model)], ms[str(base)]) for model in models]


def uniform(target: float) -> str:
    return f"stages.prune.sparsity.target={target}"


def equally_fast_target(recipes: Recipes, model: Path) -> float:
    """Read off a line through the times of untrained models."""
    untrained = []
    for target in TARGETS:
        changes = [
            uniform(target),
            "stages.prune.iterations=100",
            "stages.prune.optimizer.lr=0",
            "boards=[]",
        ]
        untrained.append(
            Path(recipes.run(f"untrained{target}", "deadline", 1, *changes)["export"]["path"])
        )
    slope, offset = np.polyfit(TARGETS, relative_times(untrained, model), 1)
    return round(float(np.clip((1 - offset) / slope, TARGETS[0], TARGETS[-1])), 2)


def main() -> None:
    arguments = parse_arguments(__doc__)
    recipes = Recipes(arguments.folder)
    rows, gains = [], []
    for seed in SEEDS:
        for name in ("budget", "uniform"):
            shutil.rmtree(recipes.folder / f"{name}-{seed}", ignore_errors=True)
        budget_ms = round(
            SHARE * median(median_ms(recipes.dense / "model.onnx") for _ in range(9)), 2
        )
        chosen = recipes.run(
            "budget", "deadline", seed, f"stages.prune.sparsity.budget_ms={budget_ms}"
        )
        model = Path(chosen["export"]["path"])
        target = equally_fast_target(recipes, model)
        even = recipes.run("uniform", "deadline", seed, uniform(target), "boards=[]")["export"]
        timing = chosen["boards"][0]["shapes"][0]
        gains.append(100 * (chosen["export"]["accuracy"] - even["accuracy"]))
        rows.append(
            [
                f"{budget_ms:.2f}",
                f"{timing['p95_ms'] / budget_ms:.0%}",
                f"{timing['p50_ms'] / budget_ms:.0%}",
                f"{relative_times([model], recipes.dense / 'model.onnx')[0]:.0%}",
                ", ".join(f"{share:.0%}" for share in chosen["budget"]["layers"].values()),
                f"{chosen['export']['accuracy']:.2%}",
                f"{target:.0%}",
                f"{relative_times([Path(even['path'])], model)[0]:.2f}×",
                f"{even['accuracy']:.2%}",
            ]
        )
    heading = [
        "budget, ms",
        "p95",
        "p50",
        "over dense",
        "targets chosen",
        "accuracy",
        "uniform",
        "its time",
        "its accuracy",
    ]
    text = table(heading, rows)
    text += f"\nThe budget's mean accuracy less the uniform one's is {mean(gains):+.2f} points.\n"
    print(text)
    if arguments.write:
        write_section("deadline", text, "guides/recipes")


if __name__ == "__main__":
    main()
