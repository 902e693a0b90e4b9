"""Layers have the names of their weights, and answer to those in their file too."""

import onnx
import pytest

from tests.support.onnx_text import save

WEIGHTS = {"a": (8, 1, 3, 3), "b": (8, 8, 3, 3), "c": (8, 8, 3, 3), "d": (8, 5), "e": (5,)}
RENAMED = {
    "a": "stem.weight",
    "b": "block.0.conv2.weight",
    "c": "onnx::Conv_9",
    "e": "head.fc.bias",
}
IN_FILE = ["node_conv2d", "node_conv2d_1", "node_conv2d_2", "pool", "flat", "node_linear", "add"]


@pytest.fixture
def source(espalier):
    graph = """(float[1,1,12,12] x) => (float[1,5] y) { p = Conv(x, a) q = Conv(p, b) r = Conv(q, c)
        g = GlobalAveragePool(r) f = Flatten(g) m = MatMul(f, d) y = Add(m, e) }"""
    model = onnx.load(path := save(espalier, 17, graph, **WEIGHTS))
    for node, name in zip(model.graph.node, IN_FILE, strict=True):
        node.name = name
        node.input[:] = [RENAMED.get(each, each) for each in node.input]
    for weight in model.graph.initializer:
        weight.name = RENAMED.get(weight.name, weight.name)
    onnx.save(model, path)
    return path


def layers(espalier, *arguments):
    return espalier.json("inspect", *arguments)["layers"]


def test_names_last_through_exports_and_packs_and_either_name_cuts(espalier, source):
    espalier("export", source, "-o", "out.onnx")
    espalier("pack", source, "-o", "out.pack")
    for model in (source, "out.onnx", "out.pack"):
        names = [layer["name"] for layer in layers(espalier, model)]
        assert names == ["stem", "block.0.conv2", "node_conv2d_2", "pool", "flat", "head.fc"]
        for name in ("block.0.conv2", "node_conv2d_1"):
            assert len(layers(espalier, model, "--outputs", name)) == 2


@pytest.mark.parametrize(
    ("pattern", "left_dense"),
    [
        ("block.0.conv2", [1]),
        ("node_conv2d_1", [1]),
        ("node_conv2d_*", [1, 2]),
        ("block.*", [1]),
        ("*.conv2", [1]),
        ("node_conv2d_2", [2]),
    ],
)
def test_a_config_may_use_either(espalier, source, pattern, left_dense):
    (espalier.folder / "run.yaml").write_text(f"""
data: {{format: npy, path: data}}
model: {{from: source.onnx}}
stages:
  - {{iterations: 1, optimizer: {{lr: 0}}, freeze: ["{pattern}"],
     sparsity: {{target: 0.5, start_factor: 0.5, include: "*", exclude: ["{pattern}"]}}}}
accuracy_floor: none""")
    espalier("run", "run.yaml", "--out", "out")
    zeros = [layer["zeros"] for layer in layers(espalier, "out/model.onnx")]
    assert [i for i in (1, 2) if zeros[i] == 0] == left_dense
