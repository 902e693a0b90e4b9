"""Runs that prune to a budget, remove filters or must keep a score, and `sensitivity`."""

import json
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

THREE_LAYERS = (
    "model.layers=[{conv: {channels: 16, kernel: 3, pad: 1, activation: relu}},"
    " {conv: {channels: 32, kernel: 3, pad: 1, batch_norm: true, activation: relu}},"
    " {max_pool: {kernel: 3}},"
    " {conv: {channels: 32, kernel: 3, pad: 1, batch_norm: true, activation: relu}},"
    " {linear: {features: 5}}]"
)

# A board with no clock: a model takes 1 ms, and 1 more for each 100,000 multiply-adds that are not
# by zero. So the dense model takes 9.3, of which conv2 has 6.6 and conv3 1.5.
PRETEND_BOARD = """\
import os, onnx
from onnx import numpy_helper
model = onnx.load(os.environ["ESPALIER_MODEL"])
live = {t.name: (numpy_helper.to_array(t) != 0).sum() for t in model.graph.initializer}
pixels = {"conv1": 144, "conv2": 144, "conv3": 16, "linear1": 1}
print(1 + sum(live[name + ".weight"] * count for name, count in pixels.items()) / 1e5)
"""


def sets(*changes):
    return [f"--set={change}" for change in changes]


def run(espalier, *changes, out="out", status=0):
    return espalier.json("run", "run.yaml", "--out", out, *sets(*changes), status=status)


def weights(model):
    return {t.name: numpy_helper.to_array(t) for t in onnx.load(model).graph.initializer}


@pytest.fixture
def pretend(espalier):
    (espalier.folder / "clock.py").write_text(PRETEND_BOARD)
    command = f"{sys.executable} {espalier.folder / 'clock.py'}"
    (espalier.folder / "pretend.yaml").write_text(
        "{transport: local, vendor: Pretend, reads: {encodings: dense}, vector_width: 4,"
        f" timing: {{command: {command}}}}}"
    )
    return espalier


@pytest.mark.parametrize("pattern", ["unstructured", "filters"])
def test_a_budget_is_met_where_the_time_is_and_with_little_to_spare(pretend, pattern):
    goal = f"stages.prune.sparsity={{budget_ms: 5, board: pretend.yaml, pattern: {pattern}}}"
    report = run(pretend, THREE_LAYERS, goal, "timing.shapes=[1x1x12x12, 2x1x12x12]")
    first, second = report["boards"][0]["shapes"]
    assert (0.85 if pattern == "unstructured" else 0.75) * 5 <= first["p95_ms"] <= 5
    assert (first["budget_ms"], second["budget_ms"]) == (5, None)
    chosen = report["budget"]["layers"]
    assert chosen["conv2"] > chosen.get("conv3", 0)

    # The choice is in the checkpoint, so a resumed run does not make it again.
    before = (pretend.folder / "out/model.onnx").read_bytes()
    next((pretend.folder / "out/checkpoints").glob("*-prune.ckpt")).unlink()
    again = pretend("run", "out/config.yaml", "--out", "out", "--resume")
    assert "resuming stage 'prune'" in again.stderr and "chose" not in again.stderr
    assert (pretend.folder / "out/model.onnx").read_bytes() == before


def test_refitting_meets_a_budget_with_little_to_spare(pretend):
    goal = "{budget_ms: 5, board: pretend.yaml, pattern: 1x4}"
    stage = f"stages.prune={{refit: true, sparsity: {goal}}}"
    report = run(pretend, THREE_LAYERS, stage, "accuracy_floor=none")
    assert 0.75 * 5 <= report["boards"][0]["shapes"][0]["p95_ms"] <= 5


def test_a_budget_keeps_the_targets_that_are_named_and_counts_on_them(pretend):
    """With conv2 at 90%, conv3 can take the time from 3.4 ms down to 1.92."""
    goal = "{budget_ms: 2.8, board: pretend.yaml, layers: {conv2: 0.9}}"
    stage = f"stages.prune={{refit: true, sparsity: {goal}}}"
    report = run(pretend, THREE_LAYERS, stage, "export.encoding=dense", "accuracy_floor=none")
    assert report["budget"]["layers"] == {"conv3": pytest.approx(0.55, abs=0.1)}
    zeros = (weights(pretend.folder / "out/model.onnx")["conv2.weight"] == 0).mean()
    assert zeros == pytest.approx(0.9, abs=0.01)


def test_a_speedup_out_of_reach_is_refused_before_training(pretend):
    def error(goal):
        return pretend.error("run", "run.yaml", *sets(f"stages.prune.sparsity={goal}"))

    assert "cannot meet a speedup of 1000" in error("{speedup: 1000}")
    assert "give a budget_ms" in error("{speedup: 2, board: pretend.yaml}")


def test_a_budget_out_of_reach_is_refused_before_training_with_the_best_time(pretend):
    goal = "stages.prune.sparsity={budget_ms: 1.2, board: pretend.yaml}"
    error = pretend.error("run", "run.yaml", "--out", "out", *sets(THREE_LAYERS, goal))
    best = 1 + (144 * 144 + 2 * 32 * 144 + 5 * 32 * 16 + 5 * 512) / 1e5
    assert "cannot meet 1.2 ms at 1x1x12x12" in error and f"{best:.3f} ms" in error
    assert not (pretend.folder / "out").exists()


def test_a_budget_that_the_dense_model_only_just_meets_prunes_nothing(pretend):
    report = run(
        pretend, THREE_LAYERS, "stages.prune.sparsity={budget_ms: 9.4, board: pretend.yaml}"
    )
    assert report["budget"] == {"budget_ms": 9.4, "speedup": None, "board": "pretend", "layers": {}}
    assert report["export"]["sparsity"] == 0


def test_a_budget_counts_on_the_zeros_of_earlier_stages_and_goes_no_deeper_than_it_must(pretend):
    """With conv2 at 90%, conv3 can take the time from 3.4 ms down to 1.92."""
    goal = "{budget_ms: 2.06, board: pretend.yaml, include: [conv3]}"
    later = f"stages.2={{epochs: 3, batch: 32, optimizer: {{lr: 0.01}}, sparsity: {goal}}}"
    report = run(pretend, THREE_LAYERS, "stages.prune.sparsity={layers: {conv2: 0.9}}", later)
    assert 0.88 <= report["budget"]["layers"]["conv3"] <= 0.95


def test_a_layer_that_cannot_meet_its_own_target_is_named(espalier):
    def error(goal):
        return espalier.error(
            "run", "run.yaml", *sets(THREE_LAYERS, f"stages.prune.sparsity={goal}")
        )

    stuck = error("{layers: {conv2: 0.5, linear1: 0.4}, pattern: filters}")
    assert (
        "cannot reach target 0.4 for linear1\n  no filter can go from linear1 (its channels"
        in stuck
    )
    assert "cannot reach target 0.9 for conv1\n" in error("{target: 0.5, layers: {conv1: 0.9}}")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("sparsity={budget_ms: 3, target: 0.5}", "target applies only with no budget_ms"),
        ("sparsity={budget_ms: 3, board: qemu-armhf}", "is emulated"),
        ("sparsity={budget_ms: 3, board: rk3588}", "--host NAME"),
        ("sparsity={budget_ms: 3, board: tda4vm}", "timing.command"),
        ("sparsity={budget_ms: 3, step_iter: 50}", "cannot finish the ramp"),
        ("sparsity={budget_ms: 3, pattern: 2:4}", "a pattern other than N:M"),
        ("sparsity={budget_ms: 3, threshold_maxratio: 0.5}", "only with no budget_ms"),
        ("sparsity={target: 0.5, board: host}", "board applies only with budget_ms"),
        ("sparsity={target: 0.8, pattern: 2:4}", "always gives 0.5"),
        ("sparsity={target: 0.5, round_to: 8}", "only with pattern: filters"),
        ("sparsity={target: 0.5, preset: jacinto, scope: global}", "remove the preset"),
        ("sparsity={layers: {conv22: 0.5}}", "the nearest is 'conv2'"),
        ("sparsity={layers: [conv2]}", "like {conv2: 0.5}"),
        ("distill=0.5", "a section like"),
        ("distill={weight: 2}", "from 0 to 1"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(espalier, change, words):
    assert words in espalier.error("run", "run.yaml", f"--set=stages.prune.{change}")


def test_a_files_caps_give_way_to_filters_from_a_flag(espalier):
    file = espalier.folder / "run.yaml"
    file.write_text(file.read_text().replace("target:", "threshold_maxratio: 0.9, target:"))
    flag = "--set=stages.prune.sparsity.{}".format
    filters = ["run", "run.yaml", "--dry-run", flag("pattern=filters"), flag("target=0.25")]
    assert "filters" in espalier(*filters).stdout
    assert "other than filters" in espalier.error(*filters, flag("threshold_maxratio=0.5"))


def test_filters_are_removed_and_later_stages_prune_what_is_left(espalier):
    later = "{epochs: 1, batch: 32, optimizer: {lr: 0.01}, distill: on, sparsity: {pattern: 2:4}}"
    changes = [
        THREE_LAYERS,
        "stages.prune.sparsity={target: 0.5, pattern: filters}",
        f"stages.2={later}",
    ]
    changes += ["export.encoding=dense", "boards=[host]", "timing.runs=3"]
    forecast = espalier.json("run", "run.yaml", "--dry-run", *sets(*changes))["stages"]
    assert [layer["channels_left"] for layer in forecast[1]["layers"]] == [16, 16, 16, 5]
    assert [layer["weights"] for layer in forecast[2]["layers"]] == [144, 2304, 2304, 1280]

    report = run(espalier, *changes)
    conv3 = weights(espalier.folder / "out/model.onnx")["conv3.weight"]
    assert ((conv3 != 0).reshape(16, 4, 4, 9).sum(axis=2) == 2).all()
    assert report["export"]["accuracy"] > 0.9 and report["export"]["agreement"] is None
    assert report["export"]["dense_bytes"] > 4 * (144 + 4608 + 9216 + 2560)
    assert report["export"]["layers"][2]["dense_shape"] == [32, 32, 3, 3]
    assert espalier("run", "out/config.yaml", "--out", "out", "--resume").stdout


def test_a_board_with_narrow_vectors_gets_finer_channel_counts(espalier):
    changes = [
        THREE_LAYERS,
        "stages.prune.sparsity={target: 0.125, pattern: filters}",
        "boards=[raspberry-pi]",
    ]
    layers = espalier.json("run", "run.yaml", "--dry-run", *sets(*changes))["stages"][1]["layers"]
    assert [layer["channels_left"] for layer in layers] == [16, 28, 28, 5]


def test_the_floor_fails_a_run_that_lost_too_much_and_keeps_its_model(espalier):
    at_once = "{target: 0.98, start_factor: 0.98}"
    ruin = f"stages.prune={{iterations: 1, optimizer: {{lr: 0}}, sparsity: {at_once}}}"
    failed = run(espalier, ruin, "accuracy_floor={drop: 5%}", status=1)
    score = failed["export"]["accuracy"]
    assert score < failed["dense"]["accuracy"] - 0.05
    assert not failed["accuracy_floor"]["passed"] and "accuracy_floor" in failed["failures"][0]
    assert (espalier.folder / "out/model.onnx").exists()
    assert "<h1 class=bad>Failed" in (espalier.folder / "out/report.html").read_text()
    assert run(espalier, ruin, f"accuracy_floor={score}", out="at")["accuracy_floor"]["passed"]
    run(espalier, ruin, f"accuracy_floor={score + 0.001}", out="above", status=1)


def test_the_floor_of_an_error_is_a_ceiling(espalier):
    x = np.random.default_rng(1).standard_normal((64, 4), dtype=np.float32)
    espalier.write_data((x, x[:, :1]), (x, x[:, :1]))
    changes = ["model={input: [4], layers: [{linear: {features: 1}}]}"]
    changes += ["stages=[{epochs: 20, batch: 16, loss: mse, optimizer: {lr: 0.1}}]"]
    assert run(espalier, *changes, "accuracy_floor=2")["metric"] == "rmse"
    assert (
        "or less"
        in run(espalier, *changes, "accuracy_floor=1e-12", out="b", status=1)["failures"][0]
    )


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (["accuracy_floor=89"], "write 0.89 or 89%"),
        (["accuracy_floor={drop: 0.01}", "stages.prune=null"], "the run has none"),
        (["accuracy_floor=0.5", "stages=[]", "data=null"], "nothing to score"),
        (["export.quantize=int8", "stages=[]", "data=null"], "int8 is calibrated on data"),
        (["export.power_of_two=true"], "only with quantize: int8"),
    ],
)
def test_a_floor_or_int8_that_could_not_work_is_refused(espalier, changes, words):
    assert words in espalier.error("run", "run.yaml", *sets(*changes))


def test_validation_is_scored_in_place_of_the_test_split(espalier, finished):
    np.save(espalier.folder / "data/test_x.npy", np.zeros(3))
    flags = ["--config", "run.yaml", "--set", "data.validation=0.25"]
    assert espalier.json("eval", finished / "model.onnx", *flags)["samples"] == 80
    assert espalier.json("run", *flags[1:], "--dry-run")["stages"][0]["iterations"] == 2 * (
        240 // 32
    )


def test_sensitivity_gives_what_a_run_that_only_prunes_that_layer_does(pretend):
    run(pretend, THREE_LAYERS, "stages.prune=null")
    flags = [
        "out/model.onnx",
        "--config",
        "run.yaml",
        "--board",
        "pretend.yaml",
        "--sparsity",
        "0.5,0.875",
    ]
    result = pretend.json("sensitivity", *flags)
    layers = {layer["name"]: layer["levels"] for layer in result["layers"]}
    assert list(layers) == ["conv1", "conv2", "conv3", "linear1"]
    assert [level["gain_ms"] for level in layers["conv2"]] == pytest.approx(
        [4608 * 144e-5 * s for s in (0.5, 0.875)]
    )
    stage = (
        "{iterations: 1, optimizer: {lr: 0}, sparsity: {layers: {conv1: 0.875}, start_factor: 0.9}}"
    )
    alone = run(pretend, "model={from: out/model.onnx}", f"stages=[{stage}]", out="alone", status=1)
    assert layers["conv1"][1]["score"] == alone["export"]["accuracy"] < result["score"]
    assert layers["conv1"][1]["loss"] == pytest.approx(
        result["score"] - alone["export"]["accuracy"]
    )


def test_sensitivity_on_this_machine_with_no_labels(espalier, finished):
    for split in ("train", "test"):
        (espalier.folder / f"data/{split}_y.npy").unlink()
    flags = [finished / "model.onnx", "--config", "run.yaml", "--set=stages=[]", "--samples", 20]
    text = espalier("sensitivity", *flags, "--pattern", "filters", "--sparsity", 0.3).stdout
    assert "decisions lost, in points, from 100.00% on 20 samples" in text and "ms gained" in text
    assert "--sparsity is 50" in espalier.error("sensitivity", *flags, "--sparsity", 50)
    assert "leave out --sparsity" in espalier.error(
        "sensitivity", *flags, "--pattern", "2:4", "--sparsity", 0.3
    )
    in_runs = espalier("sensitivity", *flags, "--pattern", "2:4", "--json")
    assert "by themselves: conv1" in in_runs.stderr and json.loads(in_runs.stdout)["layers"]


def test_filters_and_two_of_four_go_only_in_an_order_that_keeps_the_pattern(espalier):
    def dry_run(first, second, status):
        stages = [
            f"{{iterations: 20, optimizer: {{lr: 0}}, sparsity: {s}}}" for s in (first, second)
        ]
        flags = sets(THREE_LAYERS, f"stages=[{', '.join(stages)}]")
        return espalier("run", "run.yaml", "--dry-run", *flags, status=status).stderr

    runs = "{pattern: '2:4'}"
    filters = "{pattern: filters, target: 0.3, %s}"
    assert "remove the filters first" in dry_run(runs, filters % "round_to: 4", 2)
    assert "set round_to there to 4" in dry_run(filters % "round_to: 2, scope: global", runs, 2)
    assert "4 does not divide: conv3" in dry_run(filters % "round_to: 2", runs, 0)
    assert dry_run(filters % "round_to: 4, scope: global", runs, 0) == ""


@pytest.mark.parametrize("pattern", ["unstructured", "filters"])
def test_a_layer_with_a_target_that_is_also_excluded_gets_a_warning(espalier, pattern):
    def messages(layers):
        sparsity = f"{{pattern: {pattern}, target: 0.5, layers: {layers}, exclude: conv3}}"
        stages = f"stages=[{{iterations: 20, optimizer: {{lr: 0}}, sparsity: {sparsity}}}]"
        return espalier("run", "run.yaml", "--dry-run", *sets(THREE_LAYERS, stages)).stderr

    assert "will not prune them: conv3\n" in messages("{conv1: 0.5, conv3: 0.5}")
    assert messages("{'conv[13]': 0.5}") == ""
    assert messages("{conv3: 0}") == ""
