"""Writes and reads .caffemodel files byte by byte, with nothing of the program's."""

import numpy as np

RAW_TYPES = {"raw64": (0, "<f8"), "raw32": (1, "<f4"), "raw16": (2, "<f2")}


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def blob(array, form):
    array = np.asarray(array)
    if form == "legacy":
        sizes = (1, 1, 1, 1, *array.shape)[-4:]
        shape = b"".join(field(i + 1, size) for i, size in enumerate(sizes))
    else:
        shape = field(7, field(1, b"".join(map(varint, array.shape))))
    if form in RAW_TYPES:
        code, dtype = RAW_TYPES[form]
        return shape + field(10, code) + field(12, array.astype(dtype).tobytes())
    number, dtype = (8, "<f8") if form == "double" else (5, "<f4")
    return shape + field(number, array.astype(dtype).tobytes())


def layer(name, kind, blobs, form="data", extra=b""):
    stored = b"".join(field(7, blob(array, form)) for array in blobs)
    return field(100, field(1, name) + field(2, kind) + stored + extra)


def v1_layer(name, blobs):
    return field(2, field(4, name) + b"".join(field(6, blob(array, "legacy")) for array in blobs))


def fields(data):
    """The values of a message, by field number."""
    at = 0

    def number():
        nonlocal at
        at += 1
        return data[at - 1] & 127 | (number() << 7 if data[at - 1] > 127 else 0)

    found = {}
    while at < len(data):
        tag = number()
        if tag & 7 == 0:
            value = number()
        else:
            size = {1: 8, 5: 4}.get(tag & 7) or number()
            value, at = data[at : at + size], at + size
        found.setdefault(tag >> 3, []).append(value)
    return found


def values(stored):
    parts = fields(stored)
    if 12 in parts:
        return np.frombuffer(parts[12][0], dict(RAW_TYPES.values())[parts[10][0]])
    return np.frombuffer(parts[8][0], "<f8") if 8 in parts else np.frombuffer(parts[5][0], "<f4")


def read(path):
    """Each layer's blobs, flat."""
    net = fields(path.read_bytes())
    return {
        parts[name][0].decode(): [values(stored) for stored in parts.get(blobs, [])]
        for number, name, blobs in [(100, 1, 7), (2, 4, 6)]
        for parts in map(fields, net.get(number, []))
    }
