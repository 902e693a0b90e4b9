#!/usr/bin/env python3
"""Makes the folder `shapes`, with a trained detector and labelled pictures to try its guide on.

It needs `espalier` on the PATH, NumPy and Pillow.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

FOLDER = Path("shapes")
COLOURS = {"red": (220, 60, 50), "green": (60, 190, 80), "blue": (70, 110, 230)}
SIDE, CELLS = 96, 6
random = np.random.default_rng(1)


def scene() -> tuple[Image.Image, np.ndarray]:
    """A picture, and each disc's class, centre and size, as YOLO's labels give them."""
    picture = Image.fromarray(random.integers(0, 120, (SIDE, SIDE, 3), dtype=np.uint8))
    discs = []
    for quarter in random.permutation([(0, 0), (0, 1), (1, 0), (1, 1)])[: random.integers(2, 5)]:
        label, size = random.integers(len(COLOURS)), random.uniform(0.2, 0.4, 2)
        corner = quarter / 2 + random.uniform(0, 0.5 - size)
        outline = [*(corner * SIDE), *((corner + size) * SIDE - 1)]
        ImageDraw.Draw(picture).ellipse(outline, fill=list(COLOURS.values())[label])
        discs.append([label, *(corner + size / 2), *size])
    return picture, np.array(discs)


def ideal_output(discs: np.ndarray) -> np.ndarray:
    """Each cell describes the nearest disc, and claims it if its centre is within reach."""
    cells = np.stack(np.meshgrid(range(CELLS), range(CELLS)), axis=-1)
    distances = np.linalg.norm(discs[:, None, None, 1:3] * CELLS - cells, axis=-1)
    nearest = discs[distances.argmin(0)]
    offset, size = nearest[..., 1:3] * CELLS - cells, nearest[..., 3:]
    parts = [
        abs(offset).max(-1, keepdims=True) < 0.7,
        np.arctanh(offset.clip(-0.8, 0.8)),
        np.log(size / (1 - size)),
        nearest[..., :1] == range(len(COLOURS)),
    ]
    return np.concatenate(parts, axis=-1).transpose(2, 0, 1).astype(np.float32)


def write_pictures() -> None:
    for split, count in {"train": 400, "val": 100}.items():
        for kind in ("images", "labels"):
            (FOLDER / kind / split).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            picture, discs = scene()
            picture.save(FOLDER / f"images/{split}/{number}.png")
            np.savetxt(FOLDER / f"labels/{split}/{number}.txt", discs, fmt="%.5g")
    names = ", ".join(COLOURS)
    (FOLDER / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: [{names}]\n")


def train_model() -> None:
    config = Path(__file__).with_name("detector.yaml")
    with tempfile.TemporaryDirectory() as work:
        for split, count in {"train": 2000, "test": 50}.items():
            scenes = [scene() for _ in range(count)]
            np.save(f"{work}/{split}_x.npy", [np.asarray(picture) for picture, _ in scenes])
            np.save(f"{work}/{split}_y.npy", [ideal_output(discs) for _, discs in scenes])
        flags = ["--set", f"data.path={work}", "--out", f"{work}/run"]
        subprocess.run(["espalier", "run", config, *flags], stdout=subprocess.DEVNULL, check=True)
        shutil.copy(f"{work}/run/model.onnx", FOLDER)


if __name__ == "__main__":
    write_pictures()
    train_model()
    print(f"{FOLDER}/ has model.onnx, data.yaml, images/ and labels/")
