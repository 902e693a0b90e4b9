"""Medians against SciPy, OpenCV and NumPy, and their exported forms in ONNX Runtime."""

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from scipy import ndimage

SCIPY_MODES = {"replicate": "nearest", "reflect": "mirror", "zero": "constant"}


def export(espalier, layer, shape, name="out"):
    config = f"model: {{input: {list(map(int, shape))}, layers: [{layer}]}}"
    (espalier.folder / "median.yaml").write_text(config)
    espalier("run", "median.yaml", "--out", name)
    return espalier.folder / name / "model.onnx"


def values(random, shape, kind):
    """In turn: all different, heavy ties, and the ends of the range."""
    extremes = [-np.inf, -3e38, -1e-40, -0.0, 0.0, 1e-45, 2e-40, 1.0, np.inf]
    choices = [random.standard_normal(1 << 20), [-1.0, -0.0, 0.0, 2.0], extremes]
    return random.choice(np.float32(choices[kind % 3]), shape)


def assert_equals_scipy(espalier, x, kernel, stride, border, name, *kernels):
    pad = [side // 2 for side in kernel]
    layer = f"median_pool: {{kernel: {kernel}, stride: {stride}, pad: {pad}, border: {border}}}"
    model = export(espalier, layer, x.shape[1:], name)
    expected = ndimage.median_filter(x, [1, 1, *kernel], mode=SCIPY_MODES[border])
    expected = expected[(..., *(slice(None, None, step) for step in stride))]
    np.save(espalier.folder / "x.npy", x)
    for engine, shape in [("native", ""), *(("opencl", each) for each in kernels)]:
        files = ["--input", "x.npy", "--output", "y.npy", "--engine", engine]
        espalier("infer", model, *files, env={"ESPALIER_KERNELS": shape})
        np.testing.assert_array_equal(np.load(espalier.folder / "y.npy"), expected, layer)


@pytest.mark.parametrize("border", SCIPY_MODES)
def test_large_odd_windows_equal_scipy(espalier, border):
    random = np.random.default_rng(list(SCIPY_MODES).index(border))
    for case in range(6):
        kernel = (2 * random.integers(5, 17, 2) + 1).tolist()
        least = [side // 2 + 1 if border == "reflect" else 1 for side in kernel]
        x = values(random, (1 + case % 2, 2, *random.integers(least, 110)), case)
        stride = [1, 1] if case < 4 else [2, 3]
        assert_equals_scipy(espalier, x, kernel, stride, border, f"{case}", "vector")


@pytest.mark.parametrize(
    ("kernel", "stride", "border", "size"),
    [
        ([3, 3], [1, 1], "replicate", (37, 53)),
        ([5, 5], [1, 1], "reflect", (23, 70)),
        ([9, 7], [2, 1], "zero", (31, 18)),
        ([127, 127], [1, 1], "replicate", (40, 150)),
        ([301], [1], "replicate", (3000,)),
        ([5, 7, 5], [1, 1, 1], "replicate", (6, 9, 40)),
    ],
)
def test_both_kernel_shapes_equal_scipy(espalier, kernel, stride, border, size):
    random = np.random.default_rng(1)
    x = np.stack([values(random, (1, *size), kind) for kind in range(1 if kernel[0] > 99 else 3)])
    assert_equals_scipy(espalier, x, kernel, stride, border, "out", "vector", "wide")


def assert_runs_in_onnxruntime(espalier, model, shape):
    onnx.checker.check_model(model, full_check=True)
    assert len(espalier.json("inspect", model)["layers"]) == 1
    session = onnxruntime.InferenceSession(model)
    for kind in range(3):
        x = values(np.random.default_rng(kind), shape, kind)
        (theirs,) = session.run(None, {"input": x})
        np.testing.assert_array_equal(espalier.infer(model, x, "--engine", "reference"), theirs)


@pytest.mark.parametrize("border", SCIPY_MODES)
@pytest.mark.parametrize(
    ("window", "size"),
    [
        ("kernel: 3, pad: 1", (17, 23)),
        ("kernel: 5, stride: 2, pad: 2", (17, 23)),
        ("kernel: [2, 4], stride: [1, 3], pad: 1", (17, 23)),
        ("kernel: 9, stride: 1, pad: 4", (17, 23)),
        ("kernel: [6, 10], stride: [2, 1], pad: 3", (17, 23)),
        ("kernel: 7, stride: 1, pad: 3", (40,)),
        ("kernel: 30, stride: 2, pad: 9", (40,)),
        ("kernel: 2, stride: 1, pad: 1", (4, 5, 6)),
        ("kernel: 3, stride: 1, pad: 1", (4, 5, 6)),
    ],
)
def test_onnxruntime_agrees_at_another_size(espalier, window, size, border):
    model = export(espalier, f"median_pool: {{{window}, border: {border}}}", [2] + [12] * len(size))
    assert_runs_in_onnxruntime(espalier, model, (3, 2, *size))


def test_onnxruntime_agrees_on_a_window_larger_than_the_image(espalier):
    model = export(espalier, "median_pool: {kernel: 127, stride: 1, pad: 63}", [1, 9, 9])
    assert_runs_in_onnxruntime(espalier, model, (1, 1, 7, 11))


@pytest.mark.parametrize("size", [(1,), (8,), (7, 9), (2, 3, 4), (1100, 1000)])
def test_the_global_median_is_the_lower_middle_value_at_any_size(espalier, size):
    model = export(espalier, "global_median_pool", [2] + [5] * len(size))
    assert_runs_in_onnxruntime(espalier, model, (2, 2, *size))
    x = values(np.random.default_rng(1), (2, 2, *size), 0)
    expected = np.quantile(x, 0.5, tuple(range(2, x.ndim)), method="lower", keepdims=True)
    np.testing.assert_array_equal(espalier.infer(model, x), expected)


def test_a_run_with_one_median_is_opencvs_picture_filter(espalier):
    picture = np.random.default_rng(1).integers(0, 256, (45, 70, 3), np.uint8)
    Image.fromarray(picture).save(espalier.folder / "noisy.png")
    espalier("run", espalier.quickstart.parent / "median_filter.yaml", "--out", "out")
    files = ["--input", "noisy.png", "--output", "clean.PNG", "--keep-size"]
    assert "noisy.png" not in espalier("infer", "out/model.onnx", *files).stderr
    clean = np.asarray(Image.open(espalier.folder / "clean.PNG"))
    np.testing.assert_array_equal(clean, cv2.medianBlur(picture, 5))


@pytest.mark.parametrize(
    "layer", ["max_pool: {kernel: 1}", "conv: {channels: 3, kernel: 1, weights: w.npy}"]
)
def test_a_picture_comes_out_as_the_input_or_as_a_target_was_normalised(espalier, layer):
    picture = np.random.default_rng(1).integers(0, 256, (12, 12, 3), np.uint8)
    Image.fromarray(picture).save(espalier.folder / "in.png")
    split = np.stack([picture.transpose(2, 0, 1)] * 2)
    for name in ("train", "test"):
        np.save(espalier.folder / f"{name}_x.npy", split)
    # What a network learns, whose targets are its inputs.
    np.save(espalier.folder / "w.npy", np.float32(np.diag([0.2, 0.3, 0.4])[::-1, :, None, None]))
    mean = 0 if "conv" in layer else 0.5
    (espalier.folder / "same.yaml").write_text(f"""
data: {{format: npy, path: ., channels: bgr, std: [0.2, 0.3, 0.4], mean: {mean}}}
model: {{input: [3, 12, 12], layers: [{layer}]}}
""")
    espalier("run", "same.yaml", "--out", "out")
    files = ["--input", "in.png", "--output", "out.png"]
    espalier("infer", "out/model.onnx", *files, "--engine", "reference")
    np.testing.assert_array_equal(Image.open(espalier.folder / "out.png"), picture)


def test_values_that_a_picture_cannot_hold_are_clipped_and_counted(espalier):
    model = export(espalier, "median_pool: {kernel: 1}", [1, 1, 5])

    def written(levels):
        np.save(espalier.folder / "x.npy", np.float32(levels).reshape(1, 1, 1, 5) / 255)
        flags = ["--input", "x.npy", "--output", "y.png", "--engine", "reference"]
        message = espalier("infer", model, *flags).stderr
        return np.asarray(Image.open(espalier.folder / "y.png"))[0].tolist(), message

    assert written([-0.4, 0, 99.6, 255, 255.4]) == ([0, 0, 100, 255, 255], "")
    pixels, message = written([-0.6, np.nan, 7, 255.6, np.inf])
    assert pixels == [0, 0, 7, 255, 255]
    assert "warning: y.png: 4 of its 5 values" in message and ".npy" in message


def test_classes_come_out_as_a_mask_if_they_fit_in_a_byte(espalier):
    helper = onnx.helper
    graph = helper.make_graph(
        [helper.make_node("ArgMax", ["x"], ["y"], axis=1, keepdims=0)],
        "mask",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 300, 5, 6])],
        [helper.make_tensor_value_info("y", onnx.TensorProto.INT64, [1, 5, 6])],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, espalier.folder / "mask.onnx")
    command = [
        "infer",
        "mask.onnx",
        "--input",
        "x.npy",
        "--output",
        "y.png",
        "--engine",
        "reference",
    ]
    x = np.random.default_rng(1).random((1, 300, 5, 6), np.float32)
    np.save(espalier.folder / "x.npy", x)
    assert "classes above 255" in espalier.error(*command)
    x[:, 256:] = 0
    np.save(espalier.folder / "x.npy", x)
    espalier(*command)
    np.testing.assert_array_equal(Image.open(espalier.folder / "y.png"), x[0].argmax(0))


def test_an_output_that_is_no_picture_is_refused(espalier):
    model = export(espalier, "median_pool: {kernel: 2}", [2, 4, 4])
    np.save(espalier.folder / "x.npy", np.zeros((1, 2, 4, 4), np.float32))
    flags = ["--input", "x.npy", "--output", "y.png", "--engine", "reference"]
    assert "y.png: the output is 1x2x2x2" in espalier.error("infer", model, *flags)
    assert not (espalier.folder / "y.png").exists()
    assert "only as PNG" in espalier.error("infer", model, "--input", "x.npy", "--output", "y.JPG")
