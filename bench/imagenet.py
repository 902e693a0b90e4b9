"""timm's trained classifiers, and the labelled photographs that they are scored on."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image

SIDE = 224
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
BATCH = 50
RECIPES = {"resnet18": "a1_in1k", "resnet50": "a1_in1k", "mobilenetv2_100": "ra_in1k"}


def photographs(folder: Path) -> list[Path]:
    suffixes = {".jpg", ".jpeg", ".png"}
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in suffixes)


def normalized(paths: Sequence[Path]) -> np.ndarray:
    """Each picture resized whole, as the configs have it."""
    pictures = [
        Image.open(path).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        for path in paths
    ]
    values = (np.stack([np.asarray(each) for each in pictures]) / 255 - MEAN) / STD
    return np.ascontiguousarray(values.transpose(0, 3, 1, 2), np.float32)


def labelled_batches(folder: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Inputs and classes, from the NIPS 2017 set: images.csv and images/."""
    with (folder / "images.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for first in range(0, len(rows), BATCH):
        part = rows[first : first + BATCH]
        paths = [folder / "images" / f"{row['ImageId']}.png" for row in part]
        yield normalized(paths), np.array([int(row["TrueLabel"]) - 1 for row in part])


def top1(model: Path, labelled: Path) -> float:
    """In ONNX Runtime."""
    session = onnxruntime.InferenceSession(model)
    right = [
        session.run(None, {"input": x})[0].argmax(1) == classes
        for x, classes in labelled_batches(labelled)
    ]
    return float(np.concatenate(right).mean())


def save_classifier(model: object, path: Path) -> None:
    import torch

    torch.onnx.export(
        model,
        (torch.zeros(1, 3, SIDE, SIDE),),
        path,
        input_names=["input"],
        output_names=["logits"],
        dynamic_axes={"input": {0: "N"}, "logits": {0: "N"}},
        opset_version=17,
        dynamo=False,
    )


def trained(name: str, folder: Path) -> Path:
    """The file of a network such as `resnet18`, which is exported unless the folder has it."""
    path = folder / f"{name}.onnx"
    if not path.exists():
        import timm

        save_classifier(timm.create_model(f"{name}.{RECIPES[name]}", pretrained=True).eval(), path)
    return path
