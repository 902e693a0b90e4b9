"""Writes small ONNX files from ONNX's text syntax."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper


def save(espalier, opset, graph, producer="", **weights):
    """source.onnx, with those of `weights` that it reads. A shape stands for random values."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> net {graph}')
    model.producer_name = producer
    read = {name for node in model.graph.node for name in node.input}
    random = np.random.default_rng(2)
    for name, given in weights.items():
        values = given if isinstance(given, np.ndarray) else random.normal(0, 0.3, given)
        if name in read:
            model.graph.initializer.append(numpy_helper.from_array(values.astype("f4"), name))
    path = espalier.folder / "source.onnx"
    onnx.save(model, path)
    return path


def declared_input(path):
    """Each size, or None where it is free."""
    shape = onnx.load(path).graph.input[0].type.tensor_type.shape
    return [axis.dim_value or None for axis in shape.dim]


def initializers(path):
    return {t.name: numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
