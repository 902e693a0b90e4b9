"""Makes docs/images/report.png: the report of a run that prunes a small detector too far.

It draws scenes of shapes, trains a detector on them in PyTorch, has Espalier prune that, and
photographs report.html with Chromium. A detector that is in FOLDER already is used again.

    .venv/bin/python bench/report_picture.py FOLDER [--espalier PROGRAM]
"""

import argparse
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image, ImageDraw
from torch import nn
from torch.nn import functional

ROOT = Path(__file__).parent.parent
NAMES = ["disc", "square", "triangle"]
HEIGHT, WIDTH, STRIDE = 96, 192, 8
# The files are this many times the size of the model's input.
DETAIL = 3

CONFIG = """\
data: {format: yolo, path: shapes}
model: {from: detector.onnx}
stages:
  - name: prune
    iterations: 60
    batch: 4
    loss: match
    test_every: 20
    optimizer: {type: adam, lr: 1.0e-4}
    sparsity: {target: 0.72, start_factor: 0.4}
"""


def draw_scene(random: np.random.Generator) -> tuple[Image.Image, list[tuple]]:
    """A picture, and each shape's class, centre and size in fractions of it."""
    size = np.array([WIDTH, HEIGHT]) * DETAIL
    blotches = random.integers(20, 110, (3, 5, 3), dtype=np.uint8)
    picture = Image.fromarray(blotches).resize(tuple(size), Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(picture)
    labels = []
    for place in random.permutation(8)[: random.integers(3, 7)]:
        radius = random.uniform(9, 17) * DETAIL
        x, y = (np.array([place % 4, place // 4]) + random.uniform(0.37, 0.63, 2)) * size / (4, 2)
        label, colour = random.integers(3), tuple(random.integers(110, 256, 3).tolist())
        left, top, right, bottom = x - radius, y - radius, x + radius, y + radius
        if NAMES[label] == "triangle":
            pen.polygon([(x, top), (right, bottom), (left, bottom)], colour)
        else:
            (pen.rectangle if label else pen.ellipse)((left, top, right, bottom), colour)
        labels.append((label, x / size[0], y / size[1], *(2 * radius / size)))
    return picture, labels


def write_data(folder: Path, random: np.random.Generator) -> None:
    for split, count in {"train": 64, "val": 64}.items():
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            picture, labels = draw_scene(random)
            picture.save(folder / f"images/{split}/scene_{number:02}.png")
            np.savetxt(folder / f"labels/{split}/scene_{number:02}.txt", labels, fmt="%g")
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: {NAMES}\n")


class Detector(nn.Module):
    """Its output has the layout `fastestdet`."""

    def __init__(self) -> None:
        super().__init__()
        layers = []
        for before, after, stride in [(3, 12, 2), (12, 24, 2), (24, 32, 2), *[(32, 32, 1)] * 2]:
            convolution = nn.Conv2d(before, after, 3, stride, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(after), nn.ReLU()]
        self.body = nn.Sequential(*layers)
        self.heads = nn.ModuleList(nn.Conv2d(32, count, 1) for count in (1, 4, len(NAMES)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        features = self.body(x)
        objectness, box, classes = (head(features) for head in self.heads)
        return torch.cat([objectness.sigmoid(), box, classes.softmax(1)], 1)


def example(random: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    """The model's input, and its wanted output. The four cells round a centre find that shape."""
    picture, labels = draw_scene(random)
    wanted = np.zeros((5 + len(NAMES), HEIGHT // STRIDE, WIDTH // STRIDE), np.float32)
    for label, x, y, width, height in labels:
        x, y = x * WIDTH / STRIDE, y * HEIGHT / STRIDE
        for column, row in np.add([(0, 0), (0, 1), (1, 0), (1, 1)], (int(x), int(y))):
            wanted[:5, row, column] = 1, x - column, y - row, width, height
            wanted[5 + label, row, column] = 1
    pixels = np.array(picture.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR), np.float32) / 255
    return torch.from_numpy(pixels).permute(2, 0, 1), torch.from_numpy(wanted)


def train(path: Path, random: np.random.Generator, steps: int = 700) -> None:
    torch.manual_seed(1)
    examples = [example(random) for _ in range(600)]
    inputs, targets = (torch.stack(part) for part in zip(*examples, strict=True))
    model = Detector()
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (8,))
        got, wanted = model(inputs[rows]).permute(0, 2, 3, 1), targets[rows].permute(0, 2, 3, 1)
        loss = 8 * functional.binary_cross_entropy(got[..., 0], wanted[..., 0])
        got, wanted = got[wanted[..., 0] > 0], wanted[wanted[..., 0] > 0]
        loss += functional.l1_loss(got[:, 1:3].tanh(), wanted[:, 1:3])
        loss += 10 * functional.l1_loss(got[:, 3:5].sigmoid(), wanted[:, 3:5])
        loss += functional.binary_cross_entropy(got[:, 5:], wanted[:, 5:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    torch.onnx.export(model.eval(), (inputs[:1],), path, dynamo=False)
    exported = onnx.load(path)
    onnx.helper.set_model_props(exported, {"names": str(NAMES)})
    onnx.save(exported, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--espalier", type=Path, default=ROOT / "build/bin/espalier")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    write_data(folder / "shapes", np.random.default_rng(1))
    if not (folder / "detector.onnx").exists():
        train(folder / "detector.onnx", np.random.default_rng(2))
    (folder / "run.yaml").write_text(CONFIG)
    shutil.rmtree(folder / "pruned", ignore_errors=True)
    command = [arguments.espalier.resolve(), "run", "run.yaml", "--out", "pruned"]
    if subprocess.run(command, cwd=folder, check=False).returncode != 1:
        raise SystemExit("the run was meant to end, and to fail its floor")

    shot = folder / "shot.png"
    flags = ["--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1080,860"]
    page = (folder / "pruned/report.html").as_uri()
    subprocess.run(["chromium", *flags, f"--screenshot={shot}", page], check=True)
    small = Image.open(shot).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=4)
    small.save(ROOT / "docs/images/report.png", optimize=True)


if __name__ == "__main__":
    main()
