"""TI's CIFAR-10 network and solver, trained from their fillers."""

import csv

import cv2
import numpy as np


def test_the_loss_falls_over_200_iterations(espalier, reference_data):
    random = np.random.default_rng(1)
    for label in range(10):
        folder = espalier.folder / f"images/{label}"
        folder.mkdir(parents=True)
        for i in range(40):
            image = random.integers(0, 128, (32, 32, 3), dtype=np.uint8)
            image[:: label // 3 + 1, :, label % 3] += 100
            cv2.imwrite(str(folder / f"{i}.png"), image)
    espalier("convert", reference_data / "jacinto/cifar10/solver.prototxt", "-o", "cifar.yaml")
    changes = ["iterations=200", "batch=8", "test_every=20", "sparsity=null"]
    flags = [part for change in changes for part in ("--set", f"stages.prune.{change}")]
    report = espalier.json("run", "cifar.yaml", "--out", "out", "--set", "data.path=images", *flags)
    with open(espalier.folder / "out/metrics.csv") as file:
        losses = [float(row["loss"]) for row in csv.DictReader(file)]
    assert losses[-1] < losses[0] / 2
    assert report["stages"][0]["accuracy"] > 0.5
