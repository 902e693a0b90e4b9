"""The networks of the inference benchmark as ONNX, with seeded weights and zeros.

Batch norm is taken as folded. The layers pruned are Espalier's default ones: all but the first, the
last and the depthwise ones, with the same share of zeros in each output channel or block of four.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Zeros:
    share: float = 0
    block: int = 1
    # Input channels in a block, as `block` is of output channels.
    depth: int = 1

    def __str__(self) -> str:
        if self.depth > 1 and self.share:
            return f"{self.share:.0%} in `{self.block}x{self.depth}`"
        pattern = "`block4`" if self.block == 4 else "unstructured"
        return f"{self.share:.0%} {pattern}" if self.share else "none"


@dataclass(frozen=True)
class Tensor:
    name: str
    channels: int


class Builder:
    def __init__(self, zeros: Zeros) -> None:
        self.zeros = zeros
        self.random = np.random.default_rng(1)
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []

    def node(self, op: str, inputs: list[str], channels: int, **attributes: object) -> Tensor:
        name = f"{op.lower()}{sum(node.op_type == op for node in self.nodes) + 1}"
        self.nodes.append(helper.make_node(op, inputs, [name], name))
        self.nodes[-1].attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        return Tensor(name, channels)

    def constant(self, values: np.ndarray) -> str:
        name = f"constant{len(self.weights)}"
        self.weights.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    def parameters(self, shape: tuple[int, ...], pruned: bool) -> list[str]:
        """Scaled so that the signal neither fades nor grows, whatever the share of zeros."""
        zeros = self.zeros if pruned else Zeros()
        size = int(np.prod(shape[1:])) // zeros.depth
        dropped = min(int(np.ceil(zeros.share * size)), size - 1)
        live = self.random.random((shape[0] // zeros.block, size)).argsort(axis=1) >= dropped
        live = live.reshape(len(live), -1, *shape[2:])
        weight = self.random.normal(0, np.sqrt(2 / (size - dropped) / zeros.depth), shape)
        weight *= live.repeat(zeros.block, axis=0).repeat(zeros.depth, axis=1)
        bias = self.random.normal(0, 0.1, shape[0])
        return [self.constant(weight), self.constant(bias)]

    def conv(
        self,
        x: Tensor,
        channels: int,
        kernel: int = 3,
        stride: int = 1,
        groups: int = 1,
        dilation: int = 1,
        relu: bool = True,
        last: bool = False,
    ) -> Tensor:
        pruned = bool(self.nodes) and not last and groups < x.channels
        y = self.node(
            "Conv",
            [x.name, *self.parameters((channels, x.channels // groups, kernel, kernel), pruned)],
            channels,
            strides=[stride] * 2,
            pads=[kernel // 2 * dilation] * 4,
            dilations=[dilation] * 2,
            group=groups,
        )
        return self.relu(y) if relu else y

    def relu(self, x: Tensor) -> Tensor:
        return self.node("Relu", [x.name], x.channels)

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        return self.node("Add", [x.name, y.name], x.channels)

    def max_pool(self, x: Tensor, kernel: int = 2, pad: int = 0) -> Tensor:
        window = {"kernel_shape": [kernel] * 2, "strides": [2, 2], "pads": [pad] * 4}
        return self.node("MaxPool", [x.name], x.channels, **window)

    def double(self, x: Tensor) -> Tensor:
        """Caffe's bilinear upsampling: a fixed depthwise deconvolution."""
        taps = np.array([0.25, 0.75, 0.75, 0.25])
        weight = self.constant(np.tile(np.outer(taps, taps), (x.channels, 1, 1, 1)))
        window = {"strides": [2, 2], "pads": [1] * 4, "group": x.channels}
        return self.node("ConvTranspose", [x.name, weight], x.channels, **window)

    def classify(self, x: Tensor) -> Tensor:
        x = self.node("GlobalAveragePool", [x.name], x.channels)
        x = self.node("Flatten", [x.name], x.channels)
        parameters = self.parameters((1000, x.channels), pruned=False)
        return self.node("Gemm", [x.name, *parameters], 1000, transB=1)


def resnet18(net: Builder, x: Tensor) -> Tensor:
    x = net.max_pool(net.conv(x, 64, 7, 2), 3, 1)
    for channels in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = 1 if channels == x.channels else 2
        y = net.conv(net.conv(x, channels, 3, stride), channels, relu=False)
        x = net.relu(net.add(y, x if stride == 1 else net.conv(x, channels, 1, 2, relu=False)))
    return net.classify(x)


def resnet50(net: Builder, x: Tensor) -> Tensor:
    x = net.max_pool(net.conv(x, 64, 7, 2), 3, 1)
    for channels, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and channels > 64 else 1
            y = net.conv(net.conv(x, channels, 1), channels, 3, stride)
            y = net.conv(y, 4 * channels, 1, relu=False)
            shortcut = x if block else net.conv(x, 4 * channels, 1, stride, relu=False)
            x = net.relu(net.add(y, shortcut))
    return net.classify(x)


def jacinto_block(net: Builder, x: Tensor, channels: int, dilation: int = 1) -> Tensor:
    return net.conv(net.conv(x, channels, dilation=dilation), channels, groups=4, dilation=dilation)


def jacinto_stem(net: Builder, x: Tensor) -> Tensor:
    """As far as an eighth of the input's size."""
    x = net.conv(net.conv(x, 32, 5, 2), 32, groups=4)
    for channels in (64, 128):
        x = jacinto_block(net, net.max_pool(x), channels)
    return x


def jacintonet11(net: Builder, x: Tensor) -> Tensor:
    x = jacinto_stem(net, x)
    for channels in (256, 512):
        x = jacinto_block(net, net.max_pool(x), channels)
    return net.classify(x)


def jsegnet21(net: Builder, x: Tensor) -> Tensor:
    eighth = jacinto_stem(net, x)
    x = jacinto_block(net, jacinto_block(net, net.max_pool(eighth), 256), 512, dilation=2)
    x = net.add(net.double(net.conv(x, 64, groups=2, dilation=4)), net.conv(eighth, 64, groups=2))
    for dilation in (1, 4, 4, 4):
        x = net.conv(x, 64, dilation=dilation)
    return net.double(net.double(net.double(net.conv(x, 8, last=True))))


def mobilenet_v1(net: Builder, x: Tensor) -> Tensor:
    x = net.conv(x, 32, 3, 2)
    for channels in (64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024):
        stride = 2 if channels > max(x.channels, 64) else 1
        x = net.conv(net.conv(x, x.channels, 3, stride, x.channels), channels, 1)
    return net.classify(x)


def mobilenet_v2(net: Builder, x: Tensor) -> Tensor:
    def conv6(x: Tensor, channels: int, kernel: int, stride: int = 1, groups: int = 1) -> Tensor:
        y = net.conv(x, channels, kernel, stride, groups, relu=False)
        limits = [net.constant(np.array(limit)) for limit in (0, 6)]
        return net.node("Clip", [y.name, *limits], channels)

    x = conv6(x, 32, 3, 2)
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for channels, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            y = x if channels == 16 else conv6(x, 6 * x.channels, 1)
            y = net.conv(conv6(y, y.channels, 3, stride, y.channels), channels, 1, relu=False)
            x = net.add(y, x) if channels == x.channels else y
    return net.classify(conv6(x, 1280, 1))


NETWORKS: dict[str, tuple[Callable[[Builder, Tensor], Tensor], list[int]]] = {
    "ResNet-18": (resnet18, [1, 3, 224, 224]),
    "JacintoNet11": (jacintonet11, [1, 3, 224, 224]),
    "JSegNet21": (jsegnet21, [1, 3, 256, 512]),
    "MobileNetV1": (mobilenet_v1, [1, 3, 224, 224]),
    "MobileNetV2": (mobilenet_v2, [1, 3, 224, 224]),
}
# For the benchmarks that ask for it by name.
ALL_NETWORKS = {**NETWORKS, "ResNet-50": (resnet50, [1, 3, 224, 224])}


def build(name: str, zeros: Zeros) -> onnx.ModelProto:
    layers, shape = ALL_NETWORKS[name]
    net = Builder(zeros)
    output = layers(net, Tensor("input", shape[1]))
    graph = helper.make_graph(
        net.nodes,
        name,
        [helper.make_tensor_value_info("input", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(output.name, onnx.TensorProto.FLOAT, None)],
        net.weights,
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
