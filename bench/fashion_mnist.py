"""Zalando Research's Fashion-MNIST, as Debian installs it, read independently of Espalier."""

import gzip
from pathlib import Path

import numpy as np

FOLDER = Path("/usr/share/datasets/fashion-mnist")


def load(split: str) -> tuple[np.ndarray, np.ndarray]:
    """`split` is "train" or "t10k". Images are N x 1 x 28 x 28, from 0 to 1."""

    def read(name: str, header: int) -> np.ndarray:
        data = gzip.decompress((FOLDER / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(data, np.uint8, offset=header)

    images = read("images-idx3", 16).reshape(-1, 1, 28, 28).astype(np.float32) / 255
    return images, read("labels-idx1", 8).astype(np.int64)
