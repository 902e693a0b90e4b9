"""Small seeded networks with the layers that int8 must get right, and what the tests do to them."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

SHAPE = (3, 12, 12)


class Network:
    """Each method adds a node, and returns the name of its output."""

    def __init__(self):
        self.nodes, self.constants = [], {}
        self.random = np.random.default_rng(1)

    def constant(self, value, kind=np.float32):
        name = f"k{len(self.constants)}"
        self.constants[name] = np.asarray(value, kind)
        return name

    def add(self, op, *inputs, **attributes):
        name = f"{op.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def weights(self, *shape):
        return self.random.standard_normal(shape) * np.sqrt(2 / np.prod(shape[1:]))

    def conv(self, x, inputs, outputs, kernel=3, group=1, gain=1, **attributes):
        weight = self.weights(outputs, inputs // group, kernel, kernel)
        operands = [self.constant(weight * np.reshape(gain, (-1, 1, 1, 1)))]
        if kernel > 1:
            operands.append(self.constant(self.random.uniform(-0.3, 0.3, outputs)))
        return self.add("Conv", x, *operands, pads=[kernel // 2] * 4, group=group, **attributes)

    def clip(self, x, low, high):
        return self.add("Clip", x, self.constant(low), self.constant(high))

    def save(self, path, *outputs, shape=SHAPE):
        graph = helper.make_graph(
            self.nodes,
            "network",
            [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["N", *shape])],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            [numpy_helper.from_array(value, name) for name, value in self.constants.items()],
        )
        opset = 19 if any(node.op_type == "AveragePool" for node in self.nodes) else 17
        model = helper.make_model(
            graph, ir_version=9, opset_imports=[helper.make_opsetid("", opset)]
        )
        onnx.save(onnx.shape_inference.infer_shapes(model), path)
        return path


def residual(net):
    x = net.add("Relu", net.conv("x", 3, 16))
    x = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for projects in (False, True):
        branch = net.conv(net.add("Relu", net.conv(x, 16, 16)), 16, 16)
        x = net.add("Relu", net.add("Add", branch, net.conv(x, 16, 16, 1) if projects else x))
    x = net.add("Flatten", net.add("GlobalAveragePool", x))
    return [net.add("Gemm", x, net.constant(net.weights(10, 16)), transB=1)]


def mobile(net):
    """ReLU6 that clips, depthwise and grouped filters, a gate, and a last ReLU."""
    x = net.clip(net.conv("x", 3, 16, gain=3), 0, 6)
    x = net.add("HardSwish", net.conv(x, 16, 16, group=16))
    gate = net.add("HardSigmoid", net.conv(net.add("GlobalAveragePool", x), 16, 16, 1))
    x = net.conv(net.add("Mul", x, gate), 16, 16, group=2)
    x = net.add("Mul", x, net.add("Sigmoid", x))
    x = net.clip(net.conv(x, 16, 8, 1), -1, 2)
    return [net.add("Relu", net.conv(x, 8, 4, 1))]


def branching(net):
    """Joins and pools, an output that later layers read, and two heads."""
    stem = net.add("LeakyRelu", net.conv("x", 3, 8), alpha=0.1)
    pooled = net.add("AveragePool", stem, kernel_shape=[2, 2], strides=[2, 2])
    early = net.conv(pooled, 8, 8)
    larger = net.add("Resize", early, "", net.constant([1, 1, 2, 2]))
    x = net.add("Concat", larger, net.add("Relu", net.conv(stem, 8, 8, 1)), stem, axis=1)
    return [early, net.add("Sigmoid", net.conv(x, 24, 2)), net.conv(x, 24, 4, 1)]


def shared_head(net):
    """One pair of layers, at two scales."""
    x = net.add("Relu", net.conv("x", 3, 8))
    hidden, last = (net.constant(net.weights(outputs, 8, 3, 3)) for outputs in (8, 4))
    bias = net.constant(np.linspace(-0.2, 0.2, 8))
    scales = [x, net.add("MaxPool", net.conv(x, 8, 8), kernel_shape=[2, 2], strides=[2, 2])]
    return [
        net.add("Conv", net.add("Relu", net.add("Conv", x, hidden, bias)), last) for x in scales
    ]


def saturating(net):
    """Every weight is its filter's largest, and many inputs are at the top of their range."""
    x = net.clip(net.conv("x", 3, 16, gain=4), 0, 1)
    x = net.add("Conv", x, net.constant(np.full((16, 16, 3, 3), 0.01)))
    x = net.add("Flatten", net.add("Conv", x, net.constant(np.full((2, 16, 1, 1), -0.1))))
    return [net.add("Gemm", x, net.constant(np.full((3, 200), 0.5)), transB=1)]


NETWORKS = [residual, mobile, branching, shared_head, saturating]


def pictures(count, seed):
    """Neighbours are alike, as in a photograph, and each picture has a brightness of its own."""
    random = np.random.default_rng(seed)
    coarse = random.uniform(-1, 1, (count, SHAPE[0], 4, 4)).repeat(3, 2).repeat(3, 3)
    coarse += random.uniform(-1, 1, (count, SHAPE[0], 1, 1))
    return (coarse + random.uniform(-0.2, 0.2, coarse.shape)).astype(np.float32)


def write_source(espalier, build):
    """source.onnx, and int8.yaml with its data."""
    net = Network()
    source = net.save(espalier.folder / "source.onnx", *build(net))
    (espalier.folder / "pictures").mkdir(exist_ok=True)
    np.save(espalier.folder / "pictures/train_x.npy", pictures(128, 1))
    np.save(espalier.folder / "pictures/test_x.npy", pictures(8, 2))
    (espalier.folder / "int8.yaml").write_text(
        "data: {format: npy, path: pictures}\nmodel: {from: source.onnx}\n"
        "export: {quantize: int8}\n"
    )
    return source


def quantized(espalier, build, *changes):
    """The paths of the source and of its int8 export."""
    source = write_source(espalier, build)
    espalier("run", "int8.yaml", "--out", "out", *(f"--set={change}" for change in changes))
    return source, espalier.folder / "out/model.onnx"


def outputs_of(model, x, as_written=False):
    """From ONNX Runtime: with no settings, or node by node in floats."""
    options = onnxruntime.SessionOptions()
    if as_written:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options)
    return session.run(None, {session.get_inputs()[0].name: x})


def spread_error(actual, expected):
    """The worst output's root mean squared error, against its own standard deviation."""
    pairs = zip(actual, expected, strict=True)
    return max(float(np.sqrt(np.mean((a - e) ** 2)) / e.std()) for a, e in pairs)


def stored_integers(model):
    """For each DequantizeLinear: its levels, or None for an activation; its scales; zero points."""
    graph = onnx.load(model).graph
    values = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return [
        [values.get(name) for name in node.input]
        for node in graph.node
        if node.op_type == "DequantizeLinear"
    ]
