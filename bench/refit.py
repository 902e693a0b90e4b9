"""What trained models lose when they are pruned by refitting.

    scripts/bench refit classifiers FOLDER PICTURES LABELLED   timm's ResNet-18 and ResNet-50
    scripts/bench refit blocks FOLDER PICTURES LABELLED        ResNet-18 in int8, and its speed
    scripts/bench refit ingredients FOLDER MODELS CIFAR        what each part of the method gains
    scripts/bench refit filters FOLDER PICTURES LABELLED       against Torch-Pruning
    scripts/bench refit detectors FOLDER PICTURES MODELS COCO CROWDS   face-slim and FastestDet
    scripts/bench refit cifar FOLDER MODELS CIFAR              ResNet-56, with labels

docs/reference/refit.md says what each folder holds. The runs go in FOLDER, and finished ones are
reused. With --write, the table goes into that page.
"""

import argparse
import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from bench.imagenet import MEAN, STD, photographs, top1, trained
from bench.page import table, write_section
from bench.racing import ROOT, espalier
from bench.refit_runs import Run, finished, gathered

REFIT, DETECTOR = ROOT / "configs/refit.yaml", ROOT / "configs/detector.yaml"
CIFAR = ROOT / "bench/refit_cifar.yaml"
NORMALISED = f"mean: {MEAN}, std: {STD}"
COSTS = ["minutes", "GB, at most"]

CLASSIFIERS = [
    ("resnet18", "50%", "target: 0.5", 0.5),
    ("resnet18", "70%", "target: 0.7", 3),
    ("resnet18", "50% in 1x4", "target: 0.5, pattern: 1x4", 3),
    ("resnet18", "2:4", "pattern: '2:4'", 1),
    ("resnet18", "int8", "", 0.5),
    ("resnet50", "70%", "target: 0.7", 2),
]
BLOCKS = [(0.5, "1x2"), (0.5, "1x4"), (0.5, "2x4"), (0.5, "4x4"), (0.8, "1x4")]
INGREDIENTS = [
    "variation",
    "reordering",
    "shortcuts",
    "dense_layers",
    "sample_means",
    "channel_damping",
    "rising_penalty",
    "spread",
]
MATCH = "{name: match, iterations: 500, batch: 8, loss: match, optimizer: {lr: auto}}"


@cache
def split_pictures(folder: Path, pictures: Path) -> Path:
    """Every fifth is held out."""
    paths = photographs(pictures)
    return gathered(
        folder / "pictures", [p for i, p in enumerate(paths) if i % 5 != 2], paths[2::5]
    )


def file_name(text: str) -> str:
    return "-".join(re.findall(r"\w+", text))


def refitting(sparsity: str, without: str = "") -> str:
    return f"{{name: prune, refit: {{without: [{without}]}}, sparsity: {{{sparsity}}}}}"


def classifier_run(folder: Path, pictures: Path, model: str, name: str, *stages: str) -> Run:
    """With no stages, the model is made int8."""
    return finished(
        folder / file_name(f"{model} {name}"),
        REFIT,
        f"model.from={trained(model, folder)}",
        f"data={{format: images, path: {split_pictures(folder, pictures)}, {NORMALISED}}}",
        f"stages=[{', '.join(stages)}]",
        "export={encoding: dense}" if stages else "export={quantize: int8}",
    )


def classifiers(folder: Path, pictures: Path, labelled: Path) -> str:
    dense = {name: top1(trained(name, folder), labelled) for name in ("resnet18", "resnet50")}
    rows = []
    for model, name, sparsity, aim in CLASSIFIERS:
        stages = [refitting(sparsity)] if sparsity else []
        run = classifier_run(folder, pictures, model, name, *stages)
        score = top1(run.model, labelled)
        lost = f"**{100 * (dense[model] - score):.1f}**"
        scores = [f"{dense[model]:.1%}", f"{score:.1%}", lost, f"{aim:g}"]
        rows.append([model, name, *scores, f"{run.scores['decisions_kept']:.1%}", *run.cost])
    heading = ["model", "made", "dense", "top-1", "points lost", "aim", "decisions kept", *COSTS]
    return table(heading, rows)


def int8_file(folder: Path, pictures: Path, model: str, share: float, pattern: str = "1x4") -> Path:
    """Refitted to that share of zeros, if any, and then made int8."""
    if not share:
        return classifier_run(folder, pictures, model, "int8").model
    name = f"{share:.0%} in {pattern}"
    stage = refitting(f"target: {share}, pattern: {pattern}")
    return finished(
        folder / file_name(f"{model} {name} int8"),
        REFIT,
        f"model.from={classifier_run(folder, pictures, model, name, stage).model}",
        f"data={{format: images, path: {split_pictures(folder, pictures)}, {NORMALISED}}}",
        "stages=[]",
        "export={quantize: int8, encoding: dense}",
    ).model


def blocks(folder: Path, pictures: Path, labelled: Path) -> str:
    from bench.int8_race import against_dense

    files = {"none": int8_file(folder, pictures, "resnet18", 0)}
    for share, pattern in BLOCKS:
        files[f"{share:.0%} in {pattern}"] = int8_file(folder, pictures, "resnet18", share, pattern)
    speeds = against_dense(files, files["none"])
    rows = [
        [name, f"{top1(file, labelled):.1%}", speeds[name], f"{pack_bytes(file) / 1e6:.1f}"]
        for name, file in files.items()
    ]
    return table(["zeros", "top-1", "speed", "MB of pack"], rows)


def pack_bytes(model: Path) -> int:
    return espalier("pack", model, "-o", model.with_suffix(".pack"))["bytes"]


def ingredients(folder: Path, models: Path, cifar: Path) -> str:
    paths = photographs(cifar / "train")
    data = gathered(folder / "cifar-pictures", paths[::250], paths[1::10])
    asked = "target: 0.6, pattern: 1x4"
    cases = {
        "all": [refitting(asked)],
        "one share for all layers": [refitting(f"{asked}, scope: layer")],
        **{f"without `{part}`": [refitting(asked, part)] for part in INGREDIENTS},
        "all, and then `match`": [refitting(asked), MATCH],
    }
    rows = []
    for name, stages in cases.items():
        run = finished(
            folder / file_name(f"resnet56 {name}"),
            REFIT,
            f"model.from={models}/resnet56-cifar/model.onnx",
            f"data={{format: images, path: {data}, {NORMALISED}}}",
            f"stages=[{', '.join(stages)}]",
        )
        rows.append([name, *(f"{run.scores[key]:.1%}" for key in ("decisions_kept", "agreement"))])
    return table(["60% in 1x4", "decisions kept", "agreement"], rows)


def filters(folder: Path, pictures: Path, labelled: Path) -> str:
    from bench.torch_pruning_peer import prune_and_repair

    def share_left(model: Path) -> float:
        source = trained("resnet18", folder)
        after, before = (espalier("inspect", each)["macs"] for each in (model, source))
        return after / before

    stage = refitting("target: 0.12, pattern: filters, round_to: 4")
    ours = classifier_run(folder, pictures, "resnet18", "filters", stage)
    theirs, record = folder / "torch-pruning.onnx", folder / "torch-pruning.json"
    if not record.exists():
        split = split_pictures(folder, pictures)
        kept = prune_and_repair(split, share_left(ours.model), ours.seconds, theirs)
        record.write_text(json.dumps(kept))
    rows = [
        [name, *(f"{x:.1%}" for x in (1 - share_left(model), kept, top1(model, labelled)))]
        + ours.cost[:1]
        for name, model, kept in [
            ("Espalier", ours.model, ours.scores["decisions_kept"]),
            ("Torch-Pruning", theirs, json.loads(record.read_text())),
        ]
    ]
    return table(["ResNet-18", "multiply-adds removed", "decisions kept", "top-1", COSTS[0]], rows)


def detectors(folder: Path, pictures: Path, models: Path, coco: Path, crowds: Path) -> str:
    fitted_on = photographs(coco / "images/train2017") + photographs(pictures)

    def pruned(name: str, test: Path, pixels: str, target: float) -> Run:
        path = gathered(folder / f"{name}-pictures", fitted_on, photographs(test))
        return finished(
            folder / f"{name}-{target}",
            DETECTOR,
            f"model.from={models / name}/model.onnx",
            f"data={{format: images, path: {path}, {pixels}}}",
            f"stages.prune.sparsity.target={target}",
        )

    def map50(model: Path) -> str:
        labels = coco / "object_detection/config.yaml"
        changes = [
            f"--set=model.from={models}/fastestdet/model.onnx",
            f"--set=data={{format: yolo, path: {labels}, channels: bgr}}",
        ]
        return f"{espalier('eval', model, '--config', DETECTOR, *changes)['map50']:.1%}"

    def row(name: str, target: float, run: Run, score: str) -> list[str]:
        boxes = [f"{run.scores[key]:.1%}" for key in ("decisions_kept", "new_boxes")]
        return [name, f"{target:.0%}", *boxes, score]

    rows = []
    for target in (0.3, 0.5):
        run = pruned("face-slim", crowds, "scale: 1, mean: 127, std: 128", target)
        rows.append(row("`face-slim`", target, run, ""))
    rows.append(["FastestDet", "0%", "", "", map50(models / "fastestdet/model.onnx")])
    for target in (0.3, 0.5):
        run = pruned("fastestdet", coco / "images/val2017", "channels: bgr", target)
        rows.append(row("FastestDet", target, run, map50(run.model)))
    return table(["model", "zeros", "boxes kept", "new boxes", "mAP50"], rows)


def cifar_source(folder: Path, models: Path, pictures: Path) -> Path:
    """The checkpoint of ResNet-56 after one epoch on the JPEGs."""
    first = [f"data.path={pictures}", f"model.from={models}/resnet56-cifar/model.onnx"]
    briefly = [f"stages.train.{key}" for key in ("epochs=1", "distill=false", "optimizer.lr=0.01")]
    source = finished(folder / "cifar-source", CIFAR, *first, "stages.prune=null", *briefly)
    (checkpoint,) = source.folder.glob("checkpoints/*-train.ckpt")
    return checkpoint


def cifar(folder: Path, models: Path, pictures: Path) -> str:
    start = [f"data.path={pictures}", f"model.from={cifar_source(folder, models, pictures)}"]
    runs = {
        "the source": finished(folder / "cifar-source", CIFAR),
        "dense, trained further": finished(
            folder / "cifar-control", CIFAR, *start, "stages.prune=null"
        ),
        "80% in 1x4, refitted and so trained": finished(folder / "cifar", CIFAR, *start),
    }
    rows = [[name, f"{run.scores['accuracy']:.2%}"] for name, run in runs.items()]
    return table(["ResNet-56", "accuracy"], rows)


def main() -> None:
    steps: list[Callable[..., str]] = [classifiers, blocks, ingredients, filters, detectors, cifar]
    by_name = {step.__name__: step for step in steps}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=by_name)
    parser.add_argument("folders", type=lambda text: Path(text).resolve(), nargs="+")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    step = by_name[arguments.step]
    if len(arguments.folders) != step.__code__.co_argcount:
        parser.error(f"{arguments.step} takes {step.__code__.co_argcount} folders; see --help")
    arguments.folders[0].mkdir(parents=True, exist_ok=True)
    text = step(*arguments.folders)
    print(text)
    if arguments.write:
        write_section("refit", text, "reference/refit", part=arguments.step)


if __name__ == "__main__":
    main()
