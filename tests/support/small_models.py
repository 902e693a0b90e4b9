"""Models of a few nodes, jobs that score them, and their outputs in ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

node = helper.make_node


def save(espalier, nodes, weights, shape, outputs=("y",), name="model.onnx", opset=17):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", *shape])],
        [helper.make_empty_tensor_value_info(output) for output in outputs],
        [numpy_helper.from_array(np.float32(value), key) for key, value in weights.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)])
    onnx.save(onnx.shape_inference.infer_shapes(model), espalier.folder / name)


def outputs(espalier, model, x):
    return onnxruntime.InferenceSession(espalier.folder / model).run(None, {"x": x})


def write_job(espalier, x, y=None):
    """A run.yaml that takes model.onnx, and `x` as both splits."""
    for split in ("train", "test"):
        np.save(espalier.folder / f"data/{split}_x.npy", x)
        (espalier.folder / f"data/{split}_y.npy").unlink(missing_ok=True)
        if y is not None:
            np.save(espalier.folder / f"data/{split}_y.npy", y)
    (espalier.folder / "run.yaml").write_text(
        "data: {format: npy, path: data}\nmodel: {from: model.onnx}\n"
    )


def cut(share):
    sparsity = f"{{target: {share}, start_factor: {share}, include: '*'}}"
    return f"{{iterations: 1, batch: 1, optimizer: {{lr: 0}}, sparsity: {sparsity}}}"


def run(espalier, *changes, out="out", status=0):
    flags = [f"--set={change}" for change in changes]
    return espalier.json("run", "run.yaml", "--out", out, *flags, status=status)


def evaluate(espalier, model, *changes, **options):
    flags = [f"--set={change}" for change in changes]
    return espalier.json("eval", model, "--config", "run.yaml", *flags, **options)


def agreement(y, t):
    return max(0, 1 - np.linalg.norm(y - t) / np.linalg.norm(t - t.mean(0)))


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)
