"""Weights that serve several layers are trained, pruned, counted and written once."""

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.support.onnx_text import initializers, save

SAME = "<pads = [1, 1, 1, 1]>"
WEIGHTS = {"stem": (16, 2, 3, 3), "head": (32, 16, 3, 3), "b": (32,), "last": (3, 32, 1, 1)}
NORMS = {
    f"{part}{scale}": np.random.default_rng([scale, i]).uniform(0.5, 1.5, 32)
    for scale in range(3)
    for i, part in enumerate(["gain", "shift", "mean", "variance"])
}


def detector(espalier, norm=None, weight="head"):
    """One head at three scales. `norm` gives the number of each scale's batch norm."""
    nodes = f"p0 = Conv {SAME} (x, stem) alias = Identity(head) "
    for i in range(3):
        nodes += f"h{i} = Conv {SAME} (p{i}, {weight if i else 'head'}, b) "
        if norm:
            k = norm[i]
            nodes += f"n{i} = BatchNormalization(h{i}, gain{k}, shift{k}, mean{k}, variance{k}) "
        nodes += f"r{i} = Relu({'n' if norm else 'h'}{i}) y{i} = Conv(r{i}, last) "
        nodes += f"p{i + 1} = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (p{i}) "
    graph = f"(float[1,2,8,8] x) => (float[] y0, float[] y1, float[] y2) {{ {nodes} }}"
    return save(espalier, 13, graph, **WEIGHTS, **NORMS)


def outputs(path, x):
    return np.concatenate(
        [y.ravel() for y in onnxruntime.InferenceSession(path).run(None, {"x": x})]
    )


def images(count):
    return np.random.default_rng(1).standard_normal((count, 2, 8, 8), dtype=np.float32)


def run(espalier, stage, export="{encoding: dense}"):
    for split in ("train", "test"):
        np.save(espalier.folder / f"data/{split}_x.npy", images(8))
        (espalier.folder / f"data/{split}_y.npy").unlink()
    (espalier.folder / "c.yaml").write_text(f"""
data: {{format: npy, path: data}}
model: {{from: source.onnx}}
stages: [{{iterations: 2, batch: 2, loss: match, optimizer: {{type: adam, lr: 1.0e-4}}, {stage}}}]
export: {export}
accuracy_floor: none""")
    return espalier.json("run", "c.yaml", "--out", "out"), espalier.folder / "out/model.onnx"


def filters(path):
    return {name: tensor for name, tensor in initializers(path).items() if tensor.ndim == 4}


@pytest.mark.parametrize("weight", ["head", "alias"])
@pytest.mark.parametrize(("norm", "unfolded"), [(None, 0), ([0, 0, 0], 0), ([0, 1, 2], 3)])
def test_an_export_holds_each_once(espalier, norm, unfolded, weight):
    source, exported = detector(espalier, norm, weight), espalier.folder / "dense.onnx"
    espalier("export", source, "-o", exported, "--encoding", "dense")
    assert set(filters(exported)) == {"stem", "head", "last"}
    types = [node.op_type for node in onnx.load(exported).graph.node]
    assert types.count("BatchNormalization") == unfolded
    np.testing.assert_allclose(outputs(exported, images(1)), outputs(source, images(1)), atol=1e-4)


def test_they_are_counted_once_and_their_work_each_time(espalier):
    model = espalier.json("inspect", detector(espalier))
    assert model["weights"] == 16 * 18 + 32 * 144 + 3 * 32
    assert model["macs"] == 16 * 18 * 64 + (32 * 144 + 3 * 32) * (64 + 16 + 4)


@pytest.mark.parametrize("pattern", ["unstructured", "block4", "'2:4'"])
def test_pruning_makes_a_smaller_file(espalier, pattern):
    source = detector(espalier)
    target = "" if ":" in pattern else "target: 0.5, "
    _, model = run(
        espalier,
        f"sparsity: {{{target}start_factor: 0.5, pattern: {pattern}}}",
        "{encoding: packed}",
    )
    assert model.stat().st_size < 0.7 * source.stat().st_size
    espalier("export", model, "-o", "dense.onnx", "--encoding", "dense")
    pruned = filters(espalier.folder / "dense.onnx")
    assert {name: np.mean(w == 0) for name, w in pruned.items()} == {
        "stem": 0,
        "head": 0.5,
        "last": 0,
    }


def test_a_setting_for_any_of_the_layers_holds_for_the_weight(espalier):
    source = detector(espalier)
    names = [row["name"] for row in espalier.json("inspect", source)["layers"] if row["weights"]]
    stage = f"freeze: [{names[-2]}], sparsity: {{layers: {{{names[-1]}: 0.5}}, start_factor: 0.5}}"
    trained = filters(run(espalier, stage)[1])
    np.testing.assert_array_equal(trained["head"], filters(source)["head"])
    assert np.mean(trained["last"] == 0) == 0.5


@pytest.mark.parametrize("norm", [None, [0, 0, 0], [0, 1, 2]])
def test_filters_go_from_all_the_layers_together(espalier, norm):
    detector(espalier, norm)
    _, model = run(espalier, "sparsity: {target: 0.5, start_factor: 0.5, pattern: filters}")
    shapes = {name: weight.shape for name, weight in filters(model).items()}
    assert shapes == {"stem": (16, 2, 3, 3), "head": (16, 16, 3, 3), "last": (3, 16, 1, 1)}
    assert outputs(model, images(1)).size == 3 * (64 + 16 + 4)


def test_int8_holds_each_once(espalier):
    source = detector(espalier)
    _, model = run(espalier, "name: tune", "{encoding: dense, quantize: int8}")
    assert sorted(w.shape[0] for w in filters(model).values()) == [3, 16, 32]
    expected = outputs(source, images(1))
    np.testing.assert_allclose(outputs(model, images(1)), expected, atol=0.03 * np.ptp(expected))


TWICE = {
    "conv": (f"h = Conv {SAME} (x, w, b) t = Tanh(h) y = Conv {SAME} (t, w, b)", (2, 2, 3, 3)),
    "transposed": (
        f"h = ConvTranspose {SAME} (x, w, b) t = Tanh(h) y = ConvTranspose {SAME} (t, w, b)",
        (2, 2, 3, 3),
    ),
    "slope": ("h = PRelu(x, w) t = Tanh(h) n = Sub(x, t) y = PRelu(n, w)", (2, 1, 1)),
}


@pytest.mark.parametrize("name", TWICE)
def test_a_step_follows_the_gradient_through_every_use(espalier, name):
    nodes, shape = TWICE[name]
    graph = f"(float[N,2,8,8] x) => (float[] y) {{ {nodes} }}"
    start = initializers(save(espalier, 13, graph, w=shape, b=(2,)))
    x = images(4)
    espalier.write_data((x, -x), (x, -x))
    (espalier.folder / "c.yaml").write_text("""
data: {format: npy, path: data}
model: {from: source.onnx}
stages: [{iterations: 1, batch: 4, loss: mse, optimizer: {type: sgd, lr: 0.01}}]
export: {encoding: dense}""")
    espalier("run", "c.yaml", "--out", "out")
    trained = initializers(espalier.folder / "out/model.onnx")
    assert trained.keys() == start.keys()

    def loss(weights):
        return np.mean((outputs(save(espalier, 13, graph, **weights), x) + x.ravel()) ** 2.0)

    for key, values in start.items():
        step = 0.003 * np.sign(values - trained[key])
        slope = (loss(start | {key: values + step}) - loss(start | {key: values - step})) / 2
        assert np.sum((values - trained[key]) / 0.01 * step) == pytest.approx(slope, rel=0.01)


def test_batch_norms_that_are_only_equal_train_apart(espalier):
    nodes = """a = Conv(x, w1) n = BatchNormalization(a, ones, zeros, zeros, ones)
        c = Conv(n, w2) y = BatchNormalization(c, ones, zeros, zeros, ones)"""
    blank = {"ones": np.ones(2), "zeros": np.zeros(2)}
    graph = f"(float[1,2,8,8] x) => (float[] y) {{ {nodes} }}"
    save(espalier, 13, graph, w1=(2, 2, 1, 1), w2=(2, 2, 1, 1), **blank)
    x = images(4)
    espalier.write_data((x, x + 1), (x, x + 1))
    (espalier.folder / "c.yaml").write_text("""
data: {format: npy, path: data}
model: {from: source.onnx}
stages: [{iterations: 1, batch: 4, loss: mse, optimizer: {type: sgd, lr: 0.1}}]""")
    espalier("run", "c.yaml", "--out", "out")
    (checkpoint,) = (espalier.folder / "out/checkpoints").iterdir()
    espalier("export", checkpoint, "--outputs", "n", "-o", "first.onnx", "--encoding", "dense")
    # The second norm takes out any shift that the first adds, so only its own has a gradient.
    assert np.abs(initializers(espalier.folder / "first.onnx")["conv1.bias"]).max() < 0.01
