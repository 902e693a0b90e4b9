"""A classifier with channels to spare, and a board whose times are arithmetic."""

import numpy as np

from tests.support.small_models import node, normal, outputs, save

SHAPE = [4, 6, 6]
# Milliseconds are the file's bytes over 1,000, so int8 and fewer filters both gain.
CLOCK = """stat -c %s "$ESPALIER_MODEL" | awk '{print $1 / 1000}'"""


def samples(seed, count):
    """Each class is a level in each channel."""
    classes = np.arange(count) % 5
    return normal(7, 5, 4)[classes, :, None, None] + normal(seed, count, *SHAPE), classes


def save_spare_model(espalier):
    """Each filter is there four times, so three quarters of them can go for nothing."""
    weights = {
        "w0": np.tile(normal(1, 16, 4, 3, 3), (4, 1, 1, 1)) / 6,
        "w1": np.tile(normal(2, 16, 64, 3, 3), (4, 1, 1, 1)) / 24,
    }
    nodes = [
        node("Conv", ["x", "w0"], ["c0"], "first", pads=[1] * 4),
        node("Relu", ["c0"], ["r0"]),
        node("Conv", ["r0", "w1"], ["c1"], "second", pads=[1] * 4),
        node("Relu", ["c1"], ["r1"]),
        node("GlobalAveragePool", ["r1"], ["pooled"]),
        node("Flatten", ["pooled"], ["flat"]),
    ]
    save(espalier, nodes, weights, SHAPE, ["flat"])
    x, classes = samples(1, 500)
    features = np.c_[outputs(espalier, "model.onnx", x)[0], np.ones(500)].astype(float)
    fitted = np.linalg.solve(features.T @ features + np.eye(65), features.T @ np.eye(5)[classes])
    nodes.append(node("Gemm", ["flat", "w2", "b2"], ["y"], "last"))
    save(espalier, nodes, weights | {"w2": 10 * fitted[:-1], "b2": 10 * fitted[-1]}, SHAPE)


def write_samples(espalier, labelled=False):
    (espalier.folder / "samples").mkdir(exist_ok=True)
    x, classes = samples(2, 400)
    np.save(espalier.folder / "samples/train_x.npy", x)
    if labelled:
        np.save(espalier.folder / "samples/train_y.npy", classes)


def fresh_accuracy(espalier, model):
    """By ONNX Runtime, on samples that no command has seen."""
    x, classes = samples(3, 2000)
    return (outputs(espalier, model, x)[0].argmax(1) == classes).mean()
