"""What we write, ONNX's checker accepts and ONNX Runtime runs as we do; and the other way round."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

ENCODINGS = ["dense", "sparse", "packed"]


def assert_same_outputs(espalier, model, shape, *flags):
    onnx.checker.check_model(model, full_check=True)
    x = np.random.default_rng(2).standard_normal(shape, dtype=np.float32)
    session = onnxruntime.InferenceSession(model)
    (expected,) = session.run(None, {session.get_inputs()[0].name: x})
    np.testing.assert_allclose(
        espalier.infer(model, x, *flags), expected, rtol=0, atol=1e-4 * abs(expected).max()
    )
    return expected


def test_every_encoding_of_a_trained_model(espalier, finished):
    sizes = []
    for encoding in ENCODINGS:
        path = espalier.folder / f"{encoding}.onnx"
        sizes.append(
            espalier.json("export", finished / "model.onnx", "-o", path, "--encoding", encoding)[
                "bytes"
            ]
        )
        assert_same_outputs(espalier, path, (32, 1, 12, 12))
        model = onnx.load(path)
        assert (model.ir_version, model.opset_import[0].version) == (8, 17)
    assert sizes[0] > sizes[1] > sizes[2]


def foreign_model(path):
    """Every operator that import takes, with attributes that our own files never have."""
    random = np.random.default_rng(3)
    shapes = {"w1": (6, 1, 3, 3), "w2": (8, 3, 3, 3), "b2": (8,), "w3": (8, 5), "b3": (1, 5)}
    shapes |= dict.fromkeys(["scale", "bias", "mean"], (6,))
    constants = {name: random.normal(0, 0.5, shape) for name, shape in shapes.items()}
    constants["variance"] = random.uniform(0.5, 2, 6)
    node = helper.make_node
    nodes = [
        node("Conv", ["x", "w1"], ["a"], auto_pad="SAME_LOWER", strides=[2, 2]),
        node("BatchNormalization", ["a", "scale", "bias", "mean", "variance"], ["b"], epsilon=1e-3),
        node("Relu", ["b"], ["c"]),
        node("MaxPool", ["c"], ["d"], kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
        node("Conv", ["d", "w2", "b2"], ["e"], group=2, dilations=[2, 1], pads=[2, 0, 2, 2]),
        node("AveragePool", ["e"], ["f"], kernel_shape=[2, 2], pads=[1, 0, 0, 1]),
        node("Identity", ["f"], ["g"]),
        node("GlobalAveragePool", ["g"], ["h"]),
        node("Flatten", ["h"], ["i"]),
        node("Gemm", ["i", "w3", "b3"], ["y"], alpha=0.5, beta=2.0),
    ]
    graph = helper.make_graph(
        nodes,
        "foreign",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", 1, 12, 12])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, ["n", 5])],
        [
            numpy_helper.from_array(value.astype(np.float32), name)
            for name, value in constants.items()
        ],
    )
    onnx.save(
        helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)]), path
    )
    return path


def test_a_foreign_model_runs_trains_prunes_and_exports(espalier):
    source = foreign_model(espalier.folder / "foreign.onnx")
    expected = assert_same_outputs(espalier, source, (32, 1, 12, 12))
    espalier("export", source, "-o", "again.onnx")
    again = assert_same_outputs(espalier, espalier.folder / "again.onnx", (32, 1, 12, 12))
    np.testing.assert_allclose(again, expected, rtol=0, atol=1e-4 * abs(expected).max())

    report = espalier.json("run", "run.yaml", "--set", f"model={{from: {source}}}", "--out", "out")
    assert report["stages"][1]["sparsity"] == 22 / 27
    assert_same_outputs(espalier, espalier.folder / "out/model.onnx", (32, 1, 12, 12))
