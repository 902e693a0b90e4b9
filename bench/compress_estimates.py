"""The loss that is estimated with no labels, beside the one that labels show."""

import json
from pathlib import Path

from bench.imagenet import MEAN, STD, photographs, top1, trained
from bench.page import table
from bench.racing import espalier
from bench.refit import DETECTOR, cifar_source, int8_file
from bench.refit_runs import finished, gathered

PIXELS = {"mean": MEAN, "std": STD}


def evaluate(model: Path, source: Path, data: dict[str, object]) -> dict:
    changes = [f"--set=model.from={source}", f"--set=data={json.dumps(data, default=str)}"]
    return espalier("eval", model, "--config", DETECTOR, *changes)


def row(name: str, source: Path, model: Path, data: dict[str, object], lost: float) -> list[str]:
    found = evaluate(model, source, data | {"format": "images"})
    value, margin = (100 * found["estimated_drop"][part] for part in ("value", "uncertainty"))
    drop = f"**{value:.1f}** ± {margin:.1f}"
    return [name, f"{100 - 100 * found['decisions_kept']:.1f}", drop, f"**{100 * lost:.1f}**"]


def estimates(
    folder: Path, pictures: Path, labelled: Path, models: Path, cifar: Path, coco: Path
) -> str:
    rows = []
    coco_pictures = gathered(folder / "coco-pictures", [], photographs(coco / "images/val2017"))
    unseen = gathered(folder / "labelled-pictures", [], photographs(labelled / "images"))
    for network, shares in {"resnet18": [0, 0.5, 0.7], "resnet50": [0, 0.5]}.items():
        source = trained(network, folder)
        dense = top1(source, labelled)
        for share in shares:
            file = int8_file(folder, pictures, network, share)
            name = f"`{network}`, int8" + (f", {share:.0%} in `1x4`" if share else "")
            rows.append(
                row(name, source, file, {"path": unseen, **PIXELS}, dense - top1(file, labelled))
            )

    def add(name: str, source: Path, model: Path, data: dict[str, object], metric: str) -> None:
        before, after = (evaluate(each, source, data)[metric] for each in (source, model))
        alone = data | {"path": coco_pictures} if metric == "map50" else data
        rows.append(row(name, source, model, alone, before - after))

    def refitted(name: str, source: Path, data: dict[str, object], target: float) -> Path:
        changes = [f"model.from={source}", f"data={json.dumps(data, default=str)}"]
        stage = f"stages=[{{refit: {{samples: 512}}, sparsity: {{target: {target}}}}}]"
        return finished(folder / f"estimate-{name}-{target}", DETECTOR, *changes, stage).model

    source = cifar_source(folder, models, cifar)
    classes: dict[str, object] = {"format": "folder", "path": cifar, **PIXELS}
    model = refitted("resnet56", source, classes, 0.7)
    add("`resnet56`, 70%", source, model, classes, "accuracy")

    source = models / "fastestdet/model.onnx"
    labels = coco / "object_detection/config.yaml"
    boxes: dict[str, object] = {"format": "yolo", "path": labels, "channels": "bgr"}
    for target in 0.2, 0.3, 0.5:
        model = refitted("fastestdet", source, boxes, target)
        add(f"FastestDet, {target:.0%}", source, model, boxes, "map50")
    return table(["model", "decisions changed", "estimate", "lost by the labels"], rows)
