"""What a config's layers compute, against NumPy."""

import numpy as np
import pytest

ENGINES = ["native", "opencl", "reference"]


def build(espalier, model):
    """The exported file of a `model` section, with no training."""
    (espalier.folder / "net.yaml").write_text(f"model: {model}\n")
    return espalier.json("run", "net.yaml")["export"]["path"]


def infer_all(espalier, model, x, count, *flags):
    np.save(espalier.folder / "x.npy", x)
    names = [f"y{i}.npy" for i in range(count)]
    espalier("infer", model, "--input", "x.npy", "--output", *names, *flags)
    return [np.load(espalier.folder / name) for name in names]


@pytest.mark.parametrize(
    ("one_at", "flip", "expected"), [(1, True, 7), (2, True, 3), (1, False, 4)]
)
def test_a_flipped_filter_the_size_of_its_input_is_a_true_convolution(
    espalier, one_at, flip, expected
):
    kernel = np.zeros((3, 2, 2))
    kernel[one_at, 0, 0] = 1
    np.save(espalier.folder / "kernel.npy", kernel)
    conv = f"conv: {{channels: 1, kernel: [3, 2, 2], weights: kernel.npy, flip: {flip}}}"
    model = build(espalier, f"{{input: [1, 3, 2, 2], layers: [{conv}]}}")
    assert [layer["op"] for layer in espalier.json("inspect", model)["layers"]] == ["Conv"]
    for engine in ENGINES:
        y = espalier.infer(model, np.arange(12).reshape(1, 1, 3, 2, 2), "--engine", engine)
        assert y.shape == (1, 1, 1, 1, 1) and y.item() == expected


def test_given_weights_of_another_shape_are_refused(espalier):
    np.save(espalier.folder / "w.npy", np.zeros((3, 3, 1, 8)))
    flags = ["--dry-run", "--set", "model.layers.0.conv.weights=w.npy"]
    message = espalier.error("run", "run.yaml", *flags)
    assert all(part in message for part in ["run.yaml:5", "w.npy", "3x3x1x8", "8x1x3x3"])


def test_activations_have_pytorchs_defaults(espalier):
    x = np.linspace(-7, 7, 30, dtype=np.float32).reshape(2, 3, 5)
    sigmoid = 1 / (1 + np.exp(-x))
    softmax = np.exp(x) / np.exp(x).sum(1, keepdims=True)
    expected = {
        "leaky_relu": np.where(x < 0, 0.01 * x, x),
        "prelu": np.where(x < 0, 0.25 * x, x),
        "relu6": x.clip(0, 6),
        "clip": x.clip(-1, 1),
        "sigmoid": sigmoid,
        "hard_sigmoid": (x / 6 + 0.5).clip(0, 1),
        "hard_swish": x * (x + 3).clip(0, 6) / 6,
        "tanh": np.tanh(x),
        "silu": x * sigmoid,
        "softmax": softmax,
        "log_softmax": np.log(softmax),
        "dropout": x,
        "exp": np.exp(x),
    }
    layers = [f"{name}: {{name: {name}, from: input}}" for name in expected] + [
        "sqrt: {name: sqrt}"
    ]
    expected["sqrt"] = np.exp(x / 2)
    model = build(
        espalier,
        f"{{input: [3, 5], layers: [{', '.join(layers)}], outputs: [{', '.join(expected)}]}}",
    )
    outputs = infer_all(espalier, model, x, len(expected), "--engine", "reference")
    for (name, values), output in zip(expected.items(), outputs, strict=True):
        np.testing.assert_allclose(output, values, rtol=1e-5, atol=1e-6, err_msg=name)


def test_branches_and_upsampling(espalier):
    model = build(
        espalier,
        """
  input: [1, 3]
  outputs: [joined, peak]
  layers:
    - upsample: {name: near}
    - upsample: {name: line, from: input, mode: linear}
    - upsample: {name: corners, from: input, mode: linear, align_corners: true}
    - sub: {name: difference, from: [near, line], activation: relu}
    - global_max_pool: {name: peak}
    - mul: [corners, peak]
    - add: [near, line, mul1]
    - concat: {name: joined, from: [near, line, corners, add1]}""",
    )
    near = np.array([0, 0, 20, 20, 60, 60])
    line = np.array([0, 5, 15, 30, 50, 60])
    corners = np.array([0, 8, 16, 28, 44, 60])
    for engine in ENGINES:
        joined, peak = infer_all(espalier, model, [[[0, 20, 60]]], 2, "--engine", engine)
        assert peak.item() == 10
        expected = [[near, line, corners, near + line + 10 * corners]]
        np.testing.assert_allclose(joined, expected, rtol=1e-6)
