"""What `espalier compress` gains by default, and whether its estimate with no labels is true.

    scripts/bench compress run FOLDER PICTURES LABELLED MODELS CIFAR CROWDS [--only NAME]...
    scripts/bench compress estimate FOLDER PICTURES LABELLED MODELS CIFAR COCO

docs/reference/refit.md says what each folder holds. The searches go in FOLDER, and finished ones
are reused. With --write, the table goes into docs/reference/compress.md.
"""

import argparse
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from bench.compress_estimates import estimates
from bench.imagenet import MEAN, STD, photographs, top1, trained
from bench.int8_race import cell, onnx_peers, race_files
from bench.ort_int8 import quantize_static
from bench.page import table, write_section
from bench.racing import ROOT, default_device, espalier
from bench.refit import cifar_source
from bench.refit_runs import finished, gathered

IMAGENET = ["--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, STD))]
MEMBRANE = ["data.crop=128", "data.test_last=6", "data.classes={0: 0, 255: 1}"]


@dataclass
class Case:
    """`lost` scores a finished search's folder apart, in points."""

    arguments: list[Any]
    lost: Callable[[Path], float]


def on_verdict_samples(run: Path, model: Path, metric: str) -> float:
    return espalier("eval", model, "--config", run / "config.yaml")[metric]


def against_control(run: Path, metric: str) -> float:
    """The better of the source, and of a dense control with the result's training."""
    stages = yaml.safe_load((run / "config.yaml").read_text()).get("stages", [])
    changes = [f"stages.{stage['name']}=null" for stage in stages if "sparsity" in stage]
    dense = [run / "search/0/model.onnx"]
    if len(changes) < len(stages):
        changes += ["export={encoding: dense}", "accuracy_floor=none"]
        dense.append(
            finished(run.with_name(f"{run.name}-control"), run / "config.yaml", *changes).model
        )
    best = max(on_verdict_samples(run, model, metric) for model in dense)
    return 100 * (best - on_verdict_samples(run, run / "model.onnx", metric))


def cases(
    folder: Path, pictures: Path, labelled: Path, models: Path, cifar: Path, crowds: Path
) -> dict[str, tuple[str, int, float, Callable[[], Case]]]:
    """By name: its labels, its minutes and the speed that is aimed at."""

    def classifier(name: str) -> Case:
        source = trained(name, folder)
        return Case(
            [source, "--data", pictures, *IMAGENET],
            lambda run: 100 * (top1(source, labelled) - top1(run / "model.onnx", labelled)),
        )

    def resnet56() -> Case:
        source = cifar_source(folder, models, cifar)
        return Case([source, "--data", cifar], lambda run: against_control(run, "accuracy"))

    def unet() -> Case:
        data = models / "membrane"
        longer = [
            "stages.prune=null",
            "stages.dense.iterations=6000",
            "stages.dense.test_every=1000",
        ]
        source = finished(
            folder / "unet-source", ROOT / "configs/unet.yaml", f"data.path={data}", *longer
        )
        flags = [f"--set={each}" for each in MEMBRANE]
        return Case(
            [source.model, "--data", data, *flags], lambda run: against_control(run, "mean_iou")
        )

    def faces() -> Case:
        data = gathered(folder / "faces", photographs(pictures), photographs(crowds))
        return Case(
            [models / "face-slim/model.onnx", "--data", data, "--mean", 127, "--std", 128],
            lambda run: 100 - 100 * on_verdict_samples(run, run / "model.onnx", "decisions_kept"),
        )

    return {
        "resnet18": ("no", 20, 1.25, lambda: classifier("resnet18")),
        "resnet50": ("no", 60, 1.5, lambda: classifier("resnet50")),
        "resnet56": ("yes", 60, 2, resnet56),
        "unet": ("yes", 20, 2.5, unet),
        "face-slim": ("no", 20, 1.1, faces),
    }


def speed(run: Path) -> str:
    """Each peer gets the dense int8 of `quantize_static`, and Espalier's."""
    floats, plain, static = (
        run / "search/0/model.onnx",
        run / "search/1/model.onnx",
        run / "static.onnx",
    )
    shape = espalier("inspect", floats)["inputs"][0]["shape"]
    x = np.random.default_rng(2).standard_normal([abs(size) for size in shape], np.float32)
    quantize_static(floats, static, iter([x]))
    threads = default_device("native")[1]
    peers = {
        f"{peer}, {file.parent.name}": each
        for file in (static, plain)
        for peer, each in onnx_peers(file, x, threads).items()
    }
    return cell(race_files({"ours": run / "model.onnx"}, peers, threads, 15), "ours")


def measured(run: Path, minutes: int, case: Callable[[], Case]) -> dict[str, Any]:
    """Each figure is kept as soon as it is known."""
    record = run.with_suffix(".json")
    known = json.loads(record.read_text()) if record.exists() else {}

    def search() -> float:
        arguments = [*case().arguments, "--minutes", minutes, "--out", run]
        start = time.monotonic()
        espalier("compress", *arguments, may_fail=True)
        return (time.monotonic() - start) / 60

    def repeats() -> bool:
        again = finished(run.with_name(f"{run.name}-again"), run / "config.yaml")
        return again.model.read_bytes() == (run / "model.onnx").read_bytes()

    steps = {
        "minutes": search,
        "speed": lambda: speed(run),
        "lost": lambda: case().lost(run),
        "repeats": repeats,
    }
    for name, step in steps.items():
        if name not in known:
            known[name] = step()
            record.write_text(json.dumps(known))
    return known


def searches(only: list[str], folder: Path, *sets: Path) -> str:
    rows = []
    for name, (labels, minutes, aim, case) in cases(folder, *sets).items():
        if only and name not in only:
            continue
        run = folder / f"compress-{name}"
        known = measured(run, minutes, case)
        search = json.loads((run / "report.json").read_text())["search"]
        verdict = f"{search['drop']['points']:.1f} ± {search['drop']['uncertainty']:.1f}"
        rows.append(
            [f"`{name}`", labels, f"{known['minutes']:.1f} of {minutes}", verdict]
            + [f"**{known['lost']:.1f}**", known["speed"], f"{aim:g}×"]
            + ["yes" if known["repeats"] else "no", search["trials"][search["chosen"]]["recipe"]]
        )
    heading = [
        "model",
        "labels",
        "minutes",
        "its verdict",
        "lost",
        "speed",
        "aim",
        "repeats",
        "recipe",
    ]
    return table(heading, rows)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=["run", "estimate"])
    parser.add_argument("folders", type=lambda text: Path(text).resolve(), nargs=6)
    parser.add_argument("--only", action="append", default=[])
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    arguments.folders[0].mkdir(parents=True, exist_ok=True)
    is_run = arguments.step == "run"
    text = searches(arguments.only, *arguments.folders) if is_run else estimates(*arguments.folders)
    print(text)
    if arguments.write:
        write_section("compress", text, "reference/compress", part=arguments.step)


if __name__ == "__main__":
    main()
