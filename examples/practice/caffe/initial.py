#!/usr/bin/env python3
"""Writes initial.caffemodel, with random weights for train.prototxt, where there is no Caffe."""

import math
import random
import struct
from pathlib import Path

WEIGHTS = {"conv1": (8, 3, 3, 3), "conv2": (32, 8, 3, 3), "conv3": (64, 32, 3, 3), "fc": (10, 1024)}

# Field numbers in caffe.proto.
NET_LAYER, LAYER_NAME, LAYER_BLOB, BLOB_DATA, BLOB_SHAPE, SHAPE_DIM = 100, 1, 7, 5, 7, 1


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, value: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(value)) + value


def blob(shape: tuple[int, ...], deviation: float) -> bytes:
    values = b"".join(
        struct.pack("<f", random.gauss(0, deviation)) for _ in range(math.prod(shape))
    )
    sizes = field(SHAPE_DIM, b"".join(map(varint, shape)))
    return field(LAYER_BLOB, field(BLOB_SHAPE, sizes) + field(BLOB_DATA, values))


def layer(name: str, shape: tuple[int, ...]) -> bytes:
    weights, biases = blob(shape, math.sqrt(2 / math.prod(shape[1:]))), blob(shape[:1], 0)
    return field(NET_LAYER, field(LAYER_NAME, name.encode()) + weights + biases)


random.seed(1)
Path("initial.caffemodel").write_bytes(b"".join(layer(*each) for each in WEIGHTS.items()))
