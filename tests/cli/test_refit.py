"""Stages that refit, on models whose best answer is known, against NumPy and ONNX Runtime."""

import os
import shutil
import signal

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.support.small_models import cut, node, normal, outputs, run, save, write_job

UNJUDGED = "accuracy_floor=none"
DENSE = "export.encoding=dense"


def refit(sparsity, extra=""):
    return f"stages=[{{name: prune, refit: true, sparsity: {{{sparsity}}}{extra}}}]"


def weights_of(espalier, folder="out"):
    model = onnx.load(espalier.folder / folder / "model.onnx")
    return {each.name: numpy_helper.to_array(each) for each in model.graph.initializer}


def error_of(espalier, x, folder="out"):
    (exact,), (y,) = (outputs(espalier, name, x) for name in ("model.onnx", f"{folder}/model.onnx"))
    return np.linalg.norm(y - exact) / np.linalg.norm(exact - exact.mean(0))


def twins(seed, *shape):
    """Each odd channel repeats the one before it, so half of any filter is enough."""
    x = normal(seed, *shape) + 1
    x[:, 1::2] = x[:, ::2]
    return x


def gemm(name, x, bias=False):
    return node("Gemm", [x, name] + [f"{name}_bias"] * bias, [f"{name}_sums"], transB=1)


def save_chain(espalier, widths, shape, **changed):
    """Convolutions named w0, w1 and so on, with a ReLU after each."""
    nodes, weights, x, inputs = [], {}, "x", shape[0]
    for i, width in enumerate(widths):
        weights[f"w{i}"] = normal(i, width, inputs, 3, 3) / np.sqrt(4 * inputs)
        weights[f"b{i}"] = normal(i + 50, width) / 4
        nodes.append(node("Conv", [x, f"w{i}", f"b{i}"], [f"c{i}"], f"conv{i}", pads=[1] * 4))
        nodes.append(node("Relu", [f"c{i}"], [x := f"r{i}"]))
        inputs = width
    save(espalier, nodes, weights | changed, shape, [x])


@pytest.fixture
def chain(espalier):
    save_chain(espalier, [16, 16, 16, 4], [2, 6, 6])
    write_job(espalier, normal(1, 200, 2, 6, 6))
    return normal(2, 50, 2, 6, 6)


def test_the_weights_that_stay_are_those_of_least_squares(espalier):
    x = normal(1, 2000, 24) @ (np.eye(24, dtype=np.float32) + normal(2, 24, 24) / 6) + 3
    w, bias = normal(3, 5, 24), normal(4, 5)
    save(espalier, [gemm("w", "x", True)], {"w": w, "w_bias": bias}, [24], ["w_sums"])
    write_job(espalier, x)
    stage = refit("target: 0.6, include: '*'").replace("true", "{without: [spread]}")
    report = run(espalier, stage, UNJUDGED, DENSE)
    assert report["stages"][0]["sparsity"] == pytest.approx(0.6)
    found = weights_of(espalier)
    wanted, by_size = x @ w.T + bias, abs(w) > np.quantile(abs(w), 0.6)

    def least_error(mask):
        columns = (np.c_[x[:, live], np.ones(len(x))] for live in mask)
        return sum(np.linalg.lstsq(a, y)[1][0] for a, y in zip(columns, wanted.T, strict=True))

    error = ((x @ found["w"].T + found["w_bias"] - wanted) ** 2).sum()
    assert error == pytest.approx(least_error(found["w"] != 0), rel=0.01)
    assert error < 0.95 * least_error(by_size)


LAYERS = {
    "1-D": ("Conv", (6, 8, 3), (8, 20), {"dilations": [2], "pads": [1, 2]}),
    "2-D": ("Conv", (6, 8, 3, 2), (8, 7, 9), {"strides": [2, 1], "pads": [1, 0, 1, 1]}),
    "3-D": ("Conv", (3, 4, 2, 2, 2), (4, 4, 5, 3), {}),
    "grouped": ("Conv", (6, 4, 3, 3), (8, 6, 6), {"group": 2, "pads": [1] * 4}),
    "transposed": ("ConvTranspose", (8, 3, 3, 3), (8, 5, 4), {"strides": [2, 2], "group": 2}),
    "linear": ("Gemm", (7, 20), (20,), {"transB": 1}),
}


@pytest.mark.parametrize("kind", LAYERS)
def test_every_kind_of_layer_gives_up_what_it_has_twice(espalier, kind):
    op, weight, shape, attributes = LAYERS[kind]
    save(espalier, [node(op, ["x", "w"], ["y"], **attributes)], {"w": normal(1, *weight)}, shape)
    write_job(espalier, twins(2, 600, *shape))
    run(espalier, refit("target: 0.45, include: '*'"), UNJUDGED, DENSE)
    run(espalier, f"stages=[{cut(0.45)}]", UNJUDGED, out="cut")
    assert (weights_of(espalier)["w"] == 0).mean() >= 0.45
    x = twins(3, 50, *shape)
    assert error_of(espalier, x) < 0.06 < 0.15 < error_of(espalier, x, "cut")


def test_a_layer_mends_the_shortcut_that_it_is_added_to(espalier):
    """`small` loses nearly all, and `large`, which comes first in the file, can make it up."""
    nodes = [
        node("Conv", ["x", "large"], ["a"], "large", pads=[1] * 4),
        node("BatchNormalization", ["a", "scale", "shift", "mean", "variance"], ["n"]),
        node("Conv", ["x", "small"], ["b"], "small"),
        node("Add", ["n", "b"], ["y"]),
    ]
    norm = dict(zip(["scale", "shift", "mean"], normal(3, 3, 4) + 2, strict=True))
    weights = {"large": normal(1, 4, 6, 3, 3) / 6, "small": normal(2, 4, 6, 1, 1)}
    save(espalier, nodes, weights | norm | {"variance": np.full(4, 3)}, [6, 8, 8])
    write_job(espalier, normal(4, 300, 6, 8, 8) + 1)
    run(espalier, refit("layers: {small: 0.8, large: 0.01}"), UNJUDGED, DENSE)
    assert (weights_of(espalier)["small"] == 0).mean() >= 0.8
    assert error_of(espalier, normal(5, 50, 6, 8, 8) + 1) < 0.03


def test_a_dense_layer_mends_one_that_is_concatenated_before_it(espalier):
    nodes = [gemm("a", "x"), node("Concat", ["a_sums", "x"], ["c"], axis=1), gemm("b", "c")]
    nodes[0].name = "first"
    save(espalier, nodes, {"a": normal(1, 6, 10), "b": normal(2, 3, 16)}, [10], ["b_sums"])
    write_job(espalier, normal(3, 2000, 10))
    run(espalier, refit("layers: {first: 0.8}"), UNJUDGED)
    assert error_of(espalier, normal(4, 50, 10)) < 0.08


def test_a_shared_weight_is_fitted_to_all_of_its_layers(espalier):
    nodes = [
        node("Conv", ["x", "w"], ["a"]),
        node("Mul", ["x", "gains"], ["m"]),
        node("Conv", ["m", "w"], ["b"]),
        node("Concat", ["a", "b"], ["y"], axis=1),
    ]
    # Only the first four channels are twins in both layers.
    gains = np.float32([1, 1, 2, 2, 1, -1, 1, -1]).reshape(8, 1, 1)
    save(espalier, nodes, {"w": normal(1, 5, 8, 1, 1), "gains": gains}, [8, 4, 4])
    write_job(espalier, twins(2, 300, 8, 4, 4))
    run(espalier, refit("target: 0.2, include: '*'"), UNJUDGED, DENSE)
    assert (weights_of(espalier)["w"] == 0).mean() >= 0.2
    assert error_of(espalier, twins(3, 50, 8, 4, 4)) < 0.03


@pytest.mark.parametrize("pattern", ["1x4", "2x4", "block4", "'2:4'", "filters"])
def test_each_pattern_is_kept_and_beats_pruning_by_size(espalier, chain, pattern):
    goal = f"pattern: {pattern}, target: 0.5" + ", round_to: 4" * (pattern == "filters")
    run(espalier, refit(goal), UNJUDGED, DENSE)
    once = f"{{iterations: 1, optimizer: {{lr: 0}}, sparsity: {{{goal}, start_factor: 0.5}}}}"
    run(espalier, f"stages=[{once}]", UNJUDGED, DENSE, out="cut")
    assert error_of(espalier, chain) < 0.8 * error_of(espalier, chain, "cut")
    for folder in ("out", "cut"):
        live = weights_of(espalier, folder)["w1"] != 0
        if pattern == "filters":
            assert len(live) == 8 and live.all()
        elif pattern == "'2:4'":
            assert (live.reshape(16, 4, 4, 9).sum(2) == 2).all()
        else:
            a, b = {"1x4": (1, 4), "2x4": (2, 4), "block4": (4, 1)}[pattern]
            counts = live.reshape(16 // a, a, 16 // b, b, 9).sum((1, 3))
            assert set(counts.flat) == {0, a * b}


def test_a_filter_that_repeats_another_goes_before_a_weak_one(espalier):
    first = normal(1, 8, 12)
    first[1] = 3 * first[0]
    first[2] *= 0.7
    nodes = [gemm("a", "x"), node("Relu", ["a_sums"], ["r"]), gemm("b", "r")]
    nodes[0].name = "first"
    save(espalier, nodes, {"a": first, "b": normal(2, 5, 8)}, [12], ["b_sums"])
    write_job(espalier, normal(3, 2000, 12))
    run(espalier, refit("pattern: filters, round_to: 1, layers: {first: 0.125}"), UNJUDGED, DENSE)
    assert len(weights_of(espalier, "out")["a"]) == 7
    assert error_of(espalier, normal(4, 50, 12)) < 0.02


def test_sums_vary_as_much_as_the_sources(espalier):
    """Half of independent inputs explain only part of a sum, and least squares makes just that."""
    weight, x = normal(1, 6, 40), normal(3, 2000, 40)
    nodes = [gemm("a", "x")]
    nodes[0].name = "only"
    save(espalier, nodes, {"a": weight}, [40], ["a_sums"])
    write_job(espalier, x)
    stage = refit("scope: channel, layers: {only: 0.8}")
    run(espalier, stage, UNJUDGED, DENSE)
    run(espalier, stage.replace("true", "{without: [spread]}"), UNJUDGED, DENSE, out="plain")

    def spread(folder):
        return np.linalg.norm(weights_of(espalier, folder)["a"]) / np.linalg.norm(weight)

    assert spread("out") == pytest.approx(1, abs=0.03) and spread("plain") < 0.9


def test_weak_channels_are_moved_into_the_same_blocks(espalier):
    first = normal(1, 8, 12)
    first[1::2] *= 1e-3
    nodes = [gemm("a", "x"), node("Relu", ["a_sums"], ["r"]), gemm("b", "r")]
    nodes[2].name = "second"
    save(espalier, nodes, {"a": first, "b": normal(2, 5, 8)}, [12], ["b_sums"])
    write_job(espalier, normal(3, 500, 12))
    run(espalier, refit("pattern: 1x4, layers: {second: 0.5}"), UNJUDGED)
    assert error_of(espalier, normal(4, 50, 12)) < 0.01


def test_channels_keep_their_order_where_a_slice_takes_part_of_each_group(espalier):
    nodes = [
        node("Conv", ["x", "a"], ["g"], group=2),
        node("Constant", [], ["from"], value_ints=[2]),
        node("Constant", [], ["to"], value_ints=[6]),
        node("Constant", [], ["axes"], value_ints=[1]),
        node("Slice", ["g", "from", "to", "axes"], ["s"]),
        node("Conv", ["s", "b"], ["y"], "second"),
    ]
    b = normal(2, 30, 4, 3, 3) * np.float32([3, 4, 1, 2]).reshape(4, 1, 1)
    save(espalier, nodes, {"a": normal(1, 8, 6, 1, 1), "b": b}, [12, 5, 5])
    write_job(espalier, normal(3, 500, 12, 5, 5))
    run(espalier, refit("pattern: 1x2, layers: {second: 0.01}"), UNJUDGED)
    assert error_of(espalier, normal(4, 50, 12, 5, 5)) < 0.03


@pytest.mark.parametrize("goal", ["target: 0.6, pattern: 1x4", "target: 0.97"])
def test_a_wide_layer_makes_up_for_a_narrow_one_that_has_given_all_it_can(espalier, goal):
    nodes = [gemm("narrow", "x"), gemm("wide", "narrow_sums")]
    nodes.append(node("Concat", ["wide_sums", "x"], ["y"], axis=1))
    weights = {"narrow": normal(1, 90, 10), "wide": normal(2, 60, 90)}
    save(espalier, nodes, weights, [10])
    write_job(espalier, normal(3, 500, 10))
    report = run(espalier, refit(f"{goal}, include: '*'"), UNJUDGED)
    assert report["stages"][0]["sparsity"] >= float(goal.split()[1].strip(","))


def test_a_huge_layer_that_is_not_pruned_is_left_as_it_is(espalier):
    nodes = [
        node("Conv", ["x", "w"], ["c"], "conv"),
        node("Flatten", ["c"], ["f"]),
        gemm("head", "f"),
    ]
    head = normal(2, 3, 40 * 50 * 50)
    save(espalier, nodes, {"w": normal(1, 40, 4, 1, 1), "head": head}, [4, 50, 50], ["head_sums"])
    write_job(espalier, normal(3, 8, 4, 50, 50))
    run(espalier, refit("layers: {conv: 0.5}"), UNJUDGED, DENSE)
    assert (weights_of(espalier)["head"] == head).all()
    error = espalier.error("run", "run.yaml", "--set", refit("target: 0.5, include: '*'"))
    assert "100000 weights" in error and "sparsity.exclude" in error


def test_the_layer_that_matters_least_gives_most_and_named_shares_are_kept(espalier):
    names = ["loud", "quiet", "named"]
    nodes = [node("Gemm", ["x", name], [f"{name}_y"], name, transB=1) for name in names]
    nodes += [node("Concat", [f"{name}_y" for name in names], ["c"], axis=1), gemm("head", "c")]
    weights = {name: normal(i, 10, 40) for i, name in enumerate(names)}
    weights["head"] = normal(5, 30, 30) * np.repeat([1, 0.02, 1], 10)
    save(espalier, nodes, weights, [40], ["head_sums"])
    write_job(espalier, normal(6, 1000, 40))
    goal = "target: 0.5, include: [loud, quiet], layers: {named: 0.3}"
    run(espalier, refit(goal), UNJUDGED, DENSE)
    shares = {name: (weights_of(espalier)[name] == 0).mean() for name in names}
    assert shares["quiet"] > 0.8 and shares["named"] == pytest.approx(0.3)
    assert 0.5 <= (shares["loud"] + shares["quiet"]) / 2 < 0.505
    run(espalier, refit(goal + ", scope: layer"), UNJUDGED, DENSE, out="even")
    assert (weights_of(espalier, "even")["loud"] == 0).mean() == pytest.approx(0.5)


def test_a_loaded_models_zeros_stay_and_count(espalier, chain):
    before = {
        name: normal(seed, 16, 16, 3, 3) / 8 * (normal(seed + 9, 16, 16, 3, 3) > 0.25)
        for seed, name in enumerate(["w1", "w2"])
    }
    save_chain(espalier, [16, 16, 16, 4], [2, 6, 6], **before)
    run(espalier, refit("layers: {conv1: 0.7}"), UNJUDGED, DENSE)
    after = weights_of(espalier)
    assert not after["w1"][before["w1"] == 0].any()
    assert (after["w1"] == 0).mean() == pytest.approx(0.7, abs=0.001)
    assert ((after["w2"] == 0) == (before["w2"] == 0)).all()


@pytest.mark.parametrize("x", [normal(1, 1, 2, 6, 6), np.zeros((20, 2, 6, 6), np.float32)])
def test_too_little_to_go_by_gives_weights_near_the_old_ones(espalier, chain, x):
    dead = np.float32([-100] * 4 + [0] * 12)
    save_chain(espalier, [16, 16, 16, 4], [2, 6, 6], b0=dead)
    write_job(espalier, x)
    run(espalier, refit("target: 0.5"), UNJUDGED, DENSE)
    assert max(abs(weights_of(espalier)[name]).max() for name in ("w1", "w2", "w3")) < 3
    assert np.isfinite(error_of(espalier, chain))


def test_values_that_overflow_are_refused_by_the_layers_name(espalier, chain):
    write_job(espalier, normal(1, 20, 2, 6, 6) * 1e30)
    message = espalier.error("run", "run.yaml", "--set", refit("target: 0.5"), "--set", UNJUDGED)
    assert "layer 'conv1'" in message and "data.mean" in message


@pytest.mark.parametrize("pattern", ["1x4", "filters, round_to: 4"])
def test_it_resumes_to_the_same_bytes(espalier, chain, pattern):
    stage = refit(f"target: 0.5, pattern: {pattern}", ", checkpoint_every: 1")
    run(espalier, stage, UNJUDGED)
    whole = (espalier.folder / "out/model.onnx").read_bytes()
    for left in (3, 2):
        shutil.copytree(espalier.folder / "out", folder := espalier.folder / f"from{left}")
        for file in [*folder.glob("checkpoints/*"), *folder.glob("model.onnx")]:
            if file.name != f"{left:08}.ckpt":
                file.unlink()
        flags = ["--set", stage, "--set", UNJUDGED, "--out", folder, "--resume"]
        assert f"at iteration {left}" in espalier("run", "run.yaml", *flags).stderr
        assert (folder / "model.onnx").read_bytes() == whole


def test_it_stops_within_a_layer_and_leaves_no_scratch_files(espalier, chain):
    stage = refit("target: 0.5, scope: layer", ", display: 1").replace("true", "{samples: 20000}")
    flags = ["run", "run.yaml", "--set", stage, "--set", UNJUDGED]
    espalier(*flags, "--out", "whole")
    process = espalier.start(*flags, "--out", "cut")
    next(line for line in process.stderr if line.startswith("prune  layer 1/4"))
    process.send_signal(signal.SIGINT)
    assert "--resume" in process.communicate()[1] and process.returncode == 130
    assert all(name.endswith(".ckpt") for name in os.listdir(espalier.folder / "cut/checkpoints"))
    espalier(*flags, "--out", "cut", "--resume")
    whole, resumed = (espalier.folder / name / "model.onnx" for name in ("whole", "cut"))
    assert resumed.read_bytes() == whole.read_bytes()


def test_a_dry_run_estimates_it(espalier, chain):
    def estimate(samples):
        stage = refit("target: 0.5").replace("true", f"{{samples: {samples}}}")
        return espalier.json("run", "run.yaml", "--set", stage, "--dry-run")["estimate"]

    few, many = estimate(100), estimate(10000)
    assert many["disk_bytes"] > few["disk_bytes"] > 0 and few["seconds"] > 0
    assert many["memory_bytes"] == few["memory_bytes"] > 0
    text = espalier("run", "run.yaml", "--set", refit("target: 0.5"), "--dry-run").stdout
    assert "refits 4 layers on 200 samples" in text


@pytest.mark.parametrize(
    ("stage", "words"),
    [
        ("{refit: true}", "needs a value for the key 'sparsity'"),
        ("{refit: true, epochs: 1, sparsity: {target: 0.5}}", "add a stage after this one"),
        ("{refit: true, sparsity: {target: 0.5, step_iter: 3}}", "prunes in one pass"),
        ("{refit: 512, sparsity: {target: 0.5}}", "{samples: 1024}"),
        ("{refit: true, sparsity: {target: 0.5, pattern: 0x4}}", "write it like 1x4"),
        ("{refit: true, sparsity: {target: 0.5, pattern: 16x8}}", "1 to 64 weights"),
        ("{refit: true, sparsity: {speedup: 0.5}}", "above 1"),
        ("{refit: true, sparsity: {speedup: 2, budget_ms: 2}}", "both given"),
        ("{refit: true, sparsity: {target: 0.999}}", "cannot reach target"),
    ],
)
def test_a_stage_that_makes_no_sense_is_refused(espalier, chain, stage, words):
    assert words in espalier.error("run", "run.yaml", "--set", f"stages=[{stage}]")


def test_auto_finds_a_rate_whatever_the_scale_of_a_layer(espalier, chain):
    """Folding a batch norm scales one layer down and another up, and changes no output."""
    mend = "{name: mend, iterations: 150, batch: 8, loss: match, checkpoint_every: 100, %s}"

    def error_at(rate, out):
        optimizer = f"optimizer: {{type: adam, lr_schedule: cosine, lr: {rate}}}"
        run(espalier, stages := f"stages=[{cut(0.5)}, {mend % optimizer}]", UNJUDGED, out=out)
        return error_of(espalier, chain, out), stages

    by_hand = min(error_at(rate, f"even{rate}")[0] for rate in (3e-4, 1e-3, 3e-3, 1e-2))
    scaled = {
        "w1": normal(1, 16, 16, 3, 3) / 8e3,
        "b1": normal(51, 16) / 4e3,
        "w2": normal(2, 16, 16, 3, 3) / 8e-3,
    }
    save_chain(espalier, [16, 16, 16, 4], [2, 6, 6], **scaled)
    found, stages = error_at("auto", "out")
    assert found < 1.1 * by_hand < error_at(1e-3, "uneven")[0]

    whole = (espalier.folder / "out/model.onnx").read_bytes()
    next(espalier.folder.glob("out/checkpoints/*-mend.ckpt")).unlink()
    flags = ["--set", stages, "--set", UNJUDGED, "--out", "out", "--resume"]
    assert "at iteration 100" in espalier("run", "run.yaml", *flags).stderr
    assert (espalier.folder / "out/model.onnx").read_bytes() == whole


def test_a_layer_that_cannot_bear_int8_stays_in_floats(espalier):
    """One of the channels that `fragile` reads is a thousand times as wide as the rest."""
    first, second = normal(1, 8, 12), normal(2, 8, 8)
    first[0] *= 1000
    second[:, 0] /= 1000
    nodes = [gemm("a", "x"), gemm("b", "a_sums"), gemm("c", "b_sums")]
    nodes[1].name = "fragile"
    save(espalier, nodes, {"a": first, "b": second, "c": normal(3, 4, 8)}, [12], ["c_sums"])
    write_job(espalier, x := normal(4, 500, 12))
    (warning,) = (
        text for text in run(espalier, "export.quantize=int8")["warnings"] if "floats" in text
    )
    assert warning.splitlines()[0].endswith("stay in floats: fragile")
    run(espalier, "export={quantize: int8, float_layers: false}", UNJUDGED, out="all")
    assert error_of(espalier, x) < 0.05 < 0.5 < error_of(espalier, x, "all")
