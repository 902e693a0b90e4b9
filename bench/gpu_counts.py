"""Counts what the wide kernels load and execute, in the Oclgrind simulator, with no tuning.

With --write, the table goes into docs/internals/gpus.md.
"""

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bench.networks import Builder, Tensor, Zeros
from bench.page import table, write_section
from bench.racing import PROGRAM

Layer = Callable[[Builder, Tensor], Tensor]


def conv(outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> Layer:
    def layer(net: Builder, x: Tensor) -> Tensor:
        weights = net.parameters((outputs, x.channels // groups, kernel, kernel), pruned=True)
        window = {"strides": [stride] * 2, "pads": [kernel // 2] * 4, "group": groups}
        return net.node("Conv", [x.name, *weights], outputs, **window)

    return layer


def linear(net: Builder, x: Tensor) -> Tensor:
    return net.node("Gemm", [x.name, *net.parameters((1000, x.channels), True)], 1000, transB=1)


def mean(net: Builder, x: Tensor) -> Tensor:
    return net.node("GlobalAveragePool", [x.name], x.channels)


# Each kind in ResNet-18 and MobileNetV2: the layer, its input, and a pool's taps.
LAYERS: dict[str, tuple[Layer, list[int], int]] = {
    "3×3, 48 to 64 channels, 24×24": (conv(64, 3), [1, 48, 24, 24], 0),
    "3×3, stride 2": (conv(64, 3, 2), [1, 32, 28, 28], 0),
    "7×7, stride 2, 3 channels": (conv(64, 7, 2), [1, 3, 64, 64], 0),
    "1×1": (conv(144, 1), [1, 64, 28, 28], 0),
    "1×1, stride 2": (conv(128, 1, 2), [1, 64, 56, 56], 0),
    "linear": (linear, [1, 512], 0),
    "depthwise": (conv(32, 3, 1, 32), [1, 32, 56, 56], 0),
    "depthwise, stride 2": (conv(32, 3, 2, 32), [1, 32, 56, 56], 0),
    "max pool": (lambda net, x: net.max_pool(x, 3, 1), [1, 16, 112, 112], 9),
    "global average": (mean, [1, 64, 7, 7], 49),
}


def counts(name: str, zeros: Zeros, folder: Path) -> str:
    """Bytes and instructions, for each multiply-add that is not skipped, or each tap of a pool."""
    layer, shape, taps = LAYERS[name]
    net = Builder(zeros)
    made = layer(net, Tensor("x", shape[1]))
    ports = [
        [helper.make_tensor_value_info(port, onnx.TensorProto.FLOAT, sizes)]
        for port, sizes in (("x", shape), (made.name, None))
    ]
    graph = helper.make_graph(net.nodes, name, ports[0], ports[1], net.weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "layer.onnx")
    np.save(folder / "x.npy", np.ones(shape, np.float32))
    command = [PROGRAM, "infer", "layer.onnx", "--input", "x.npy", "--output", "y.npy"]
    printed = subprocess.check_output(
        ["oclgrind", "--inst-counts", *command, "--engine", "opencl"],
        cwd=folder,
        env=os.environ | {"ESPALIER_KERNELS": "wide", "LC_ALL": "C"},
        stderr=subprocess.DEVNULL,
        text=True,
    )
    outputs = np.load(folder / "y.npy").size
    if not taps:
        weight = numpy_helper.to_array(net.weights[0])
        taps = int(np.count_nonzero(weight)) // len(weight)
    instructions = sum(map(int, re.findall(r"^ *(\d+) - ", printed, re.M)))
    loaded = sum(map(int, re.findall(r"- load \w+ \((\d+) bytes\)", printed)))
    return f"{loaded / outputs / taps:.2f} / {instructions / outputs / taps:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    all_zeros = (Zeros(), Zeros(0.8, 4))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (_, _, taps) in LAYERS.items():
            only_dense = taps or name.startswith("depthwise")
            cells = [
                "" if zeros.share and only_dense else counts(name, zeros, Path(folder))
                for zeros in all_zeros
            ]
            rows.append([name, *cells])
    text = table(["bytes / instructions", "dense", str(all_zeros[1])], rows)
    print(text)
    if arguments.write:
        write_section("gpu_counts", text, "internals/gpus")


if __name__ == "__main__":
    main()
