"""A file that is fixed to one batch size takes another only if its samples stay apart."""

import numpy as np
import onnxruntime
import pytest

from tests.support.onnx_text import declared_input, save

CONSTANTS = """<int64[1] zero = {0}, int64[1] one = {1}, int64[1] back = {-1}, int64[1] far = {-99},
    int64[1] end = {9223372036854775807}, int64[2] rows = {3, -1}, int64[4] same = {1, 3, 3, 3},
    int64[8] pads = {1, 0, 0, 0, 0, 0, 0, 0}, float[4] twice = {2, 1, 1, 1}>"""

MIXING = {
    "mean of all": "m = ReduceMean(x) y = Sub(x, m)",
    "mean of the batch": "m = ReduceMean <axes = [0]> (x) y = Add(x, m)",
    "softmax": "y = Softmax <axis = 0> (x)",
    "softmax from the end": "y = LogSoftmax <axis = -4> (x)",
    "argmax": "i = ArgMax <axis = 0> (x) f = Cast <to = 1> (i) y = Add(x, f)",
    "concat": "r = Relu(x) y = Concat <axis = 0> (x, r)",
    "the first": "f = Slice(x, zero, one, zero) y = Add(x, f)",
    "reversed": "y = Slice(x, back, far, zero, back)",
    "pad": "y = Pad(x, pads)",
    "resize": "y = Resize(x, , twice)",
    "moved, then softmax": "t = Transpose <perm = [1, 0, 2, 3]> (x) y = Softmax <axis = 1> (t)",
    "moved, then pooled": """t = Transpose <perm = [2, 1, 0, 3]> (x)
        y = MaxPool <kernel_shape = [3, 3], pads = [1, 1, 1, 1]> (t)""",
    "each with each": "m = ReduceMean <axes = [1]> (x) t = Transpose <perm = [1, 0, 2, 3]> (m) "
    "y = Mul(m, t)",
    "one long row": "f = Flatten <axis = 0> (x) y = Softmax(f)",
}

APART = {
    "mean of each": "m = ReduceMean <axes = [1, 2, 3]> (x) y = Sub(x, m)",
    "a stack": """r = Relu(x) a = Unsqueeze(x, zero) b = Unsqueeze(r, zero)
        s = Concat <axis = 0> (a, b) y = ReduceMean <axes = [0], keepdims = 0> (s)""",
    "all of the batch": "y = Slice(x, zero, end, zero)",
    "moved and back": """t = Transpose <perm = [1, 0, 2, 3]> (x) s = Softmax <axis = 0> (t)
        y = Transpose <perm = [1, 0, 2, 3]> (s)""",
    "merged with channels": "r = Reshape(x, rows) s = Softmax(r) y = Reshape(s, same)",
}


def model_of(espalier, nodes, batch=1):
    return save(espalier, 13, f"(float[{batch},3,3,3] x) => (float[] y) {CONSTANTS} {{ {nodes} }}")


def samples(count):
    return np.random.default_rng(1).standard_normal((count, 3, 3, 3), dtype=np.float32)


def peer(path, x):
    return onnxruntime.InferenceSession(path).run(None, {"x": x})[0]


def infer(espalier, model, x):
    return espalier.infer(model, x, "--engine", "reference")


def refusal(espalier, model, x, *flags):
    np.save(espalier.folder / "x.npy", x)
    return espalier.error("infer", model, "--input", "x.npy", "--output", "y.npy", *flags)


@pytest.mark.parametrize("name", MIXING)
def test_a_batch_that_would_be_mixed_stays_fixed(espalier, name):
    source = model_of(espalier, MIXING[name])
    espalier("export", source, "-o", "out.onnx")
    assert declared_input(espalier.folder / "out.onnx")[0] == 1
    for model in (source, "out.onnx"):
        actual = infer(espalier, model, samples(1))
        np.testing.assert_allclose(actual, peer(source, samples(1)), atol=1e-6)
        assert "only the batch of 1" in refusal(espalier, model, samples(3))


@pytest.mark.parametrize("name", APART)
def test_a_batch_that_stays_apart_is_freed(espalier, name):
    source = model_of(espalier, APART[name])
    espalier("export", source, "-o", "out.onnx")
    x = samples(3)
    expected = np.concatenate([peer(source, sample[None]) for sample in x])
    np.testing.assert_allclose(infer(espalier, source, x), expected, atol=1e-6)
    np.testing.assert_allclose(peer(espalier.folder / "out.onnx", x), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(25))
def test_a_random_chain_is_refused_or_gives_each_sample_its_own_output(espalier, seed):
    random = np.random.default_rng(seed)
    order = random.permutation(4)
    axis = random.integers(4)
    step = random.choice(
        [
            f"u = Softmax <axis = {axis}> (t)",
            f"m = ReduceMean <axes = [{axis}]> (t) u = Sub(t, m)",
            f"c = Concat <axis = {axis}> (t, t) u = Tanh(c)",
        ]
    )
    source = model_of(
        espalier,
        f"t = Transpose <perm = {order.tolist()}> (x) {step} "
        f"y = Transpose <perm = {np.argsort(order).tolist()}> (u)",
    )
    x = samples(3)
    if order[axis] == 0:
        assert "only the batch of 1" in refusal(espalier, source, x)
    else:
        expected = np.concatenate([peer(source, sample[None]) for sample in x])
        np.testing.assert_allclose(infer(espalier, source, x), expected, atol=1e-6)


def test_a_larger_batch_that_mixes_keeps_its_size(espalier):
    source = model_of(espalier, MIXING["softmax"], batch=4)
    np.testing.assert_allclose(infer(espalier, source, samples(4)), peer(source, samples(4)), 1e-5)
    assert "only the batch of 4" in refusal(espalier, source, samples(1))


def test_a_free_batch_mixes_as_its_file_says(espalier):
    source = model_of(espalier, MIXING["softmax"], batch="N")
    np.testing.assert_allclose(infer(espalier, source, samples(4)), peer(source, samples(4)), 1e-5)


def test_a_cut_before_the_mixing_frees_the_batch(espalier):
    espalier("export", model_of(espalier, MIXING["concat"]), "-o", "out.onnx")
    x = samples(2)
    actual = espalier.infer("out.onnx", x, "--outputs", "r", "--engine", "reference")
    np.testing.assert_array_equal(actual, np.maximum(x, 0))


def test_a_pack_and_a_timing_hold_the_batch_too(espalier):
    source = model_of(espalier, MIXING["mean of all"])
    assert "only the batch of 1" in espalier.error("time", source, "--shape", "2x3x3x3")
    espalier("pack", source, "-o", "m.pack")
    assert "only the batch of 1" in refusal(espalier, "m.pack", samples(2))


@pytest.mark.parametrize("batch", [1, "N"])
def test_scores_are_of_each_sample_alone(espalier, batch):
    x = samples(6) + np.arange(6, dtype="f4").reshape(6, 1, 1, 1)
    centred = x - x.mean((1, 2, 3), keepdims=True)
    espalier.write_data((x, centred), (x, centred))
    (espalier.folder / "c.yaml").write_text("data: {format: npy, path: data}")
    source = model_of(espalier, MIXING["mean of all"], batch)
    assert espalier.json("eval", source, "--config", "c.yaml")["rmse"] < 1e-5


def test_such_a_model_trains_one_sample_at_a_time(espalier):
    nodes = "m = ReduceMean(x) c = Sub(x, m) y = Conv(c, w)"
    save(espalier, 13, f"(float[1,3,3,3] x) => (float[] y) {{ {nodes} }}", w=(3, 3, 1, 1))
    espalier.write_data((samples(8), samples(8)), (samples(2), samples(2)))
    (espalier.folder / "c.yaml").write_text("""
data: {format: npy, path: data}
model: {from: source.onnx}
stages: [{name: fit, iterations: 1, batch: 4, loss: mse, optimizer: {lr: 0.01}}]""")
    assert "set batch: 1" in espalier.error("run", "c.yaml", "--out", "refused")
    remedy = ["--set=stages.fit.batch=1", "--set=stages.fit.accumulate=4"]
    espalier("run", "c.yaml", "--out", "out", *remedy)


def test_a_caffe_network_that_mixes_keeps_its_batch(espalier):
    (espalier.folder / "net.prototxt").write_text("""
input: "x" input_shape { dim: [2, 3, 3, 3] }
layer { name: "y" type: "Softmax" bottom: "x" top: "y" softmax_param { axis: 0 } }""")
    (espalier.folder / "c.yaml").write_text("model: {from: net.prototxt}")
    espalier("run", "c.yaml", "--out", "out")
    x = samples(2)
    np.testing.assert_allclose(
        infer(espalier, "out/model.onnx", x), np.exp(x) / np.exp(x).sum(0), 1e-5
    )
    assert "only the batch of 2" in refusal(espalier, "out/model.onnx", samples(3))
