"""The commands that take a model."""

import itertools
import json

import numpy as np
import onnx
import pytest
from PIL import Image


@pytest.mark.parametrize(
    "command", ["run", "inspect", "export", "infer", "eval", "time", "convert", "devices"]
)
def test_every_command_has_help(espalier, command):
    assert command in espalier("--help").stdout
    text = espalier(command, "--help").stdout
    assert f"espalier {command}" in text and "--json" in text


def test_inspect_counts_what_arithmetic_does(espalier, finished):
    result = espalier.json("inspect", finished / "model.onnx")
    weighted = {
        layer["name"]: (layer["op"], layer["weights"], layer["zeros"], layer["macs"])
        for layer in result["layers"]
        if layer["weights"]
    }
    assert weighted == {
        "conv1": ("Conv", 72, 0, 72 * 144),
        "conv2": ("Conv", 1728, 24 * 58, 1728 * 36),
        "linear1": ("Gemm", 1080, 0, 1080),
    }
    assert result["macs"] == 72 * 144 + 1728 * 36 + 1080
    assert result["sparsity"] == 24 * 58 / 2880
    assert result["bytes"] == (finished / "model.onnx").stat().st_size
    assert "MedianPool" in espalier("inspect", finished / "model.onnx").stdout


def test_exporting_the_last_checkpoint_or_any_encoding_gives_the_runs_file(espalier, finished):
    source = max((finished / "checkpoints").iterdir())
    for encoding in ("packed", "dense", "sparse"):
        result = espalier.json("export", source, "-o", f"{encoding}.onnx", "--encoding", encoding)
        source = espalier.folder / f"{encoding}.onnx"
        assert result["bytes"] == source.stat().st_size
    assert source.read_bytes() == (finished / "model.onnx").read_bytes()


def test_both_engines_agree(espalier, finished):
    x = np.random.default_rng(1).random((7, 1, 12, 12), dtype=np.float32)
    expected = espalier.infer(finished / "model.onnx", x, "--engine", "reference")
    np.testing.assert_allclose(
        espalier.infer(finished / "model.onnx", x), expected, atol=1e-5 * abs(expected).max()
    )


def test_eval_repeats_the_runs_accuracy_and_warns_of_other_normalisation(espalier, finished):
    expected = json.loads((finished / "report.json").read_text())["export"]["accuracy"]
    command = ["eval", finished / "model.onnx", "--config", "run.yaml"]
    scores = espalier.json(*command)
    others = dict.fromkeys(["mean_iou", "rmse", "decisions_kept", "agreement"])
    others |= dict.fromkeys(["new_boxes", "map50", "map", "command_score"])
    margins = scores.pop("uncertainty")
    assert scores.pop("estimated_drop") is None
    assert (
        scores == {"accuracy": expected, "samples": 100, "detector": None, "boxes": None} | others
    )
    assert 0.02 < margins.pop("accuracy") < 0.1 and margins == others
    assert "warning" in espalier(*command, "--set", "data.mean=0.5").stderr


def test_time_gives_a_verdict_on_the_budget(espalier, finished):
    command = ["time", finished / "model.onnx", "--runs", 9]
    result = espalier.json(*command, "--budget-ms", 1e9)
    (shape,) = result["shapes"]
    assert result["passed"] and (shape["shape"], shape["runs"]) == ([1, 1, 12, 12], 9)
    assert 0 < shape["p50_ms"] <= shape["p95_ms"] <= shape["p99_ms"]
    assert shape["error"] < 1e-5
    result = espalier.json(*command, "--budget-ms", 1e-9, status=1)
    assert not result["passed"] and "over the budget" in result["failures"][0]


def test_devices_marks_the_default_and_obeys_the_override(espalier):
    devices = espalier.json("devices", env={"ESPALIER_KERNELS": "WIDE"})["devices"]
    assert sum(device["default"] for device in devices) == 1
    assert {(each["engine"], each["kernels"]) for each in devices} == {
        ("opencl", "wide"),
        ("native", "vector"),
    }


@pytest.fixture
def two_inputs(espalier):
    """Of inputs b and a, the outputs are the difference b - a and the larger a's channel."""
    text = """<ir_version: 8, opset_import: ["" : 17]>
    net (float[N, 3, 4, 6] b, float[N, 3, 4, 6] a) => (float[N, 3, 4, 6] z, int64[N, 1, 4, 6] y) {
        z = Sub(b, a)
        y = ArgMax<axis = 1>(a)
    }"""
    onnx.save(onnx.parser.parse_model(text), espalier.folder / "two.onnx")
    return "two.onnx"


def test_infer_takes_images_and_arrays_in_the_models_order(espalier, two_inputs):
    random = np.random.default_rng(1)
    pixels = random.integers(0, 256, (4, 6, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(espalier.folder / "b.PNG")
    a = random.random((1, 3, 4, 6), dtype=np.float32)
    np.save(espalier.folder / "a.npy", a)
    result = espalier(
        "infer", two_inputs, "--input", "b.PNG", "a.npy", "--output", "z.npy", "y.npy"
    )
    assert "assumes RGB from 0 to 1" in result.stderr
    expected = pixels.transpose(2, 0, 1) / 255 - a
    np.testing.assert_allclose(np.load(espalier.folder / "z.npy"), expected, atol=1e-6)
    np.testing.assert_array_equal(
        np.load(espalier.folder / "y.npy"), a.argmax(1, keepdims=True), strict=True
    )
    assert "its inputs are b, a" in espalier.error(
        "infer", two_inputs, "--input", "a.npy", "--output", "z.npy"
    )


def test_infer_normalises_an_image_as_the_model_records_and_says_if_it_resizes(espalier):
    (espalier.folder / "photos").mkdir()
    for name in ("1.png", "2.png"):
        Image.new("RGB", (8, 6), (10, 20, 40)).save(espalier.folder / "photos" / name)
    (espalier.folder / "run.yaml").write_text("""\
data: {format: images, path: photos, scale: 1, channels: bgr, mean: [4, 2, 1], std: 3}
model: {input: [3, 3, 4], layers: [relu]}
""")
    espalier("run", "run.yaml", "--out", "out")
    command = ["infer", "out/model.onnx", "--input", "photos/1.png", "--output", "y.npy"]
    for flags, size in (([], (3, 4)), (["--keep-size"], (6, 8))):
        said = espalier(*command, "--engine", "reference", *flags).stderr
        assert ("resized from 6x8" in said) == (not flags) and "assumes" not in said
        y = np.load(espalier.folder / "y.npy")
        assert y.shape == (1, 3, *size) and np.allclose(y[0].T, [12, 6, 3])


def test_several_inputs_are_timed_at_a_shape_each(espalier, two_inputs):
    shapes = [f"--shape={shape}" for shape in ("2x3x5x5", "2x3x5x5", "1x3x8x8", "1x3x8x8")]
    result = espalier.json("time", two_inputs, "--runs", 1, *shapes)
    assert [timed["shape"] for timed in result["shapes"]] == [[2, 3, 5, 5], [1, 3, 8, 8]]
    assert "has 2 inputs" in espalier.error("time", two_inputs, shapes[0])


@pytest.mark.parametrize("name", ["model.onnx", "checkpoints/00000050-prune.ckpt"])
def test_outputs_cuts_a_model_in_every_command(espalier, finished, name):
    cut = [finished / name, "--outputs", "max_pool1", "--outputs", "median_pool1"]
    outputs = [
        {"name": "max_pool1", "shape": [1, 24, 3, 3]},
        {"name": "median_pool1", "shape": [1, 8, 6, 6]},
    ]
    assert espalier.json("inspect", *cut)["outputs"] == outputs
    espalier("export", *cut, "-o", "cut.onnx")
    assert espalier.json("inspect", "cut.onnx")["outputs"] == outputs
    timed = espalier.json("time", *cut, "--runs", 1)["shapes"][0]["layers"]
    assert timed[-1]["fused"][-1] == "max_pool1"
    y = espalier.infer(finished / name, np.ones((2, 1, 12, 12)), "--outputs", "max_pool1")
    assert y.shape == (2, 24, 3, 3)
    assert "'max_pool1'" in espalier.error("inspect", finished / name, "--outputs", "maxpool1")


def test_inspect_counts_a_long_models_layers_without_weights(espalier):
    layers = ", ".join(["conv: {channels: 2, kernel: 1, activation: silu}"] * 70)
    (espalier.folder / "run.yaml").write_text(f"model: {{input: [2, 4, 4], layers: [{layers}]}}")
    espalier("run", "run.yaml", "--out", "out")
    text = espalier("inspect", "out/model.onnx").stdout
    assert "output 'output': 1x2x4x4" in text and "70 Mul, 70 Sigmoid" in text
    assert "conv70 " in text and len(text.splitlines()) < 80
    assert "conv70.silu" in espalier("inspect", "out/model.onnx", "--all").stdout
    assert len(espalier.json("inspect", "out/model.onnx")["layers"]) == 210


def test_a_file_that_needs_its_size_gets_it_from_the_input_or_from_shape(espalier):
    text = """<ir_version: 8, opset_import: ["" : 17]>
    net (float[N, 1, L] x) => (float[N, 1, L] y) <int64 last = {2}> {
        shape = Shape(x)
        length = Gather(shape, last)
        factor = Cast<to = 1>(length)
        y = Mul(x, factor)
    }"""
    onnx.save(onnx.parser.parse_model(text), espalier.folder / "m.onnx")
    assert "--shape" in espalier.error("inspect", "m.onnx")
    assert (espalier.infer("m.onnx", np.ones((2, 1, 5)), "--engine", "reference") == 5).all()
    assert espalier.json("time", "m.onnx", "--shape", "2x1x5", "--runs", 1)["passed"]
    espalier("export", "m.onnx", "--shape", "2x1x7", "-o", "fixed.onnx")
    assert espalier.json("inspect", "fixed.onnx")["inputs"][0]["shape"] == [1, 1, 7]


@pytest.fixture
def solver(espalier):
    (espalier.folder / "net.prototxt").write_text("""\
input: "data" input_shape { dim: 1 dim: 1 dim: 12 dim: 12 }
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param { num_output: 5 weight_filler { type: "xavier" } } }
""")
    (espalier.folder / "solver.prototxt").write_text(
        'net: "net.prototxt" base_lr: 0.01 lr_policy: "fixed" max_iter: 5'
    )
    return "solver.prototxt"


def test_convert_replaces_an_edited_config_only_by_force(espalier, solver):
    config = espalier.folder / espalier.json("convert", solver, "-o", "new.yaml")["path"]
    converted = config.read_text()
    espalier("convert", solver, "-o", config)
    config.write_text(converted + "# mine\n")
    assert "--force" in espalier.error("convert", solver, "-o", config)
    assert config.read_text().endswith("# mine\n")
    espalier("convert", solver, "-o", config, "--force")
    assert config.read_text() == converted


def test_only_a_dry_run_goes_without_the_weights_and_data_that_a_config_names(espalier, solver):
    espalier("convert", solver, "-o", "new.yaml")
    absent = ["--set", "model.weights=absent.caffemodel"]
    weights, data = espalier.json("run", "new.yaml", "--dry-run", *absent)["notes"]
    assert "absent.caffemodel is not there" in weights and "data.path" in data
    assert "set model.weights" in espalier.error("run", "new.yaml", *absent)
    assert "set data.path" in espalier.error("run", "new.yaml")
    assert espalier.json("inspect", "net.prototxt")["weights"] == 5 * 144


def test_time_explains_each_layer_tunes_and_writes_a_trace(espalier, finished):
    model = finished / "model.onnx"
    cache = {"ESPALIER_CACHE": str(espalier.folder / "cache")}
    flags = ["--runs", 1, "--shape", "16x1x12x12", "--tune", "--trace", "trace.json"]
    (timed,) = espalier.json("time", model, *flags, env=cache)["shapes"]
    assert len(list((espalier.folder / "cache").glob("tuning-*"))) == 1
    counted = {layer["name"]: layer for layer in espalier.json("inspect", model)["layers"]}
    for layer in timed["layers"]:
        known = counted[layer["name"]]
        if known["weights"] == 0:
            assert layer["zeros"] is None
            continue
        assert layer["zeros"] == known["zeros"] / known["weights"]
        assert layer["gflops"] == pytest.approx(2e-6 * 16 * known["macs"] / layer["ms"])
        assert bool(layer["dense_because"]) == (layer["kernel"] == "dense" and known["zeros"] > 0)

    _, *events = json.loads((espalier.folder / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events] == [layer["name"] for layer in timed["layers"]]
    for before, after in itertools.pairwise(events):
        assert before["ts"] + before["dur"] <= after["ts"] + 1e-3
    assert "also an input" in espalier.error("time", model, "--trace", model)
