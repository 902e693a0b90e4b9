"""Removes filters from a model, and has ONNX Runtime compare it with the masked one."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from tests.peers.onnx_peer import TOLERANCE, error_of, run


def filters_in(model):
    weights = {t.name: numpy_helper.to_array(t) for t in onnx.load(model).graph.initializer}
    return {n.name: weights[n.input[1]] for n in onnx.load(model).graph.node if n.op_type == "Conv"}


def assert_removal_is_exact(espalier, source, shape, sparsity="target: 0.4", most_kept=0.75):
    """The stage masks at its start, and the checkpoint half way through holds that model."""
    x = np.random.default_rng(1).standard_normal((2, *shape), dtype=np.float32)
    for split in ("train", "test"):
        np.save(espalier.folder / f"data/{split}_x.npy", x)
        (espalier.folder / f"data/{split}_y.npy").unlink()
    (espalier.folder / "filters.yaml").write_text(f"""
data: {{format: npy, path: data}}
model: {{from: {source}}}
stages:
  - iterations: 2
    batch: 1
    checkpoint_every: 1
    optimizer: {{lr: 0}}
    sparsity: {{{sparsity}, start_factor: 0.9, pattern: filters}}
export: {{encoding: dense}}
accuracy_floor: none  # Nothing mends the model.
""")
    report = espalier.json("run", "filters.yaml", "--out", "cut")
    espalier("export", "cut/checkpoints/00000001.ckpt", "-o", "masked.onnx", "--encoding", "dense")
    masked, cut = espalier.folder / "masked.onnx", espalier.folder / "cut/model.onnx"
    onnx.checker.check_model(cut, full_check=True)
    outputs = [run(onnxruntime.InferenceSession(model), [x[:1]]) for model in (cut, masked)]
    error = max(error_of(*pair) for pair in zip(*outputs, strict=True))
    assert error <= TOLERANCE

    left = filters_in(cut)
    for name, weight in filters_in(masked).items():
        assert len(left[name]) == weight.any(axis=(1, 2, 3)).sum() or len(left[name]) == len(weight)
    kept = sum(map(len, left.values())) / sum(map(len, filters_in(masked).values()))
    assert kept < most_kept, "the file has not shrunk"
    assert 0.4 <= report["stages"][0]["sparsity"] < 0.46
    print(f"{report['stages'][0]['sparsity']:.1%} of the filters; error {error:.1e}")
    return report
