"""Timing and packing where the machine, the driver or the user's command is not as it should be."""

import itertools
import json
import signal
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

VENDOR = ["--board", "jetson-orin"]
HERE = ["--host", "this-machine"]

OPENCL = ["--engine", "opencl"]


def faulty(espalier, fault):
    """It has a cache of its own, so that no broken kernel is kept."""
    driver = str(espalier.faulty_driver)
    return {"ESPALIER_OPENCL": driver, "FAULT": fault, "ESPALIER_CACHE": f"cache-{fault}"}


def through_the_runner(espalier):
    return ["--runner", espalier.build / "bin/espalier-runner"]


@pytest.fixture
def steep_int8(espalier):
    """Ten layers, whose rounding a steep sigmoid then magnifies."""
    random = np.random.default_rng(3)
    sizes = [3, *[12] * 9, 1]
    nodes, weights = [], []
    for i, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
        last = outputs == 1
        spread = (2 / 9 / inputs) ** 0.5 * (40 if last else 1)
        values = random.normal(0, spread, (outputs, inputs, 3, 3)).astype(np.float32)
        weights.append(numpy_helper.from_array(values, f"w{i}"))
        nodes.append(helper.make_node("Conv", [f"x{i}", f"w{i}"], [f"sum{i}"], pads=[1] * 4))
        nodes.append(helper.make_node("Sigmoid" if last else "Relu", [f"sum{i}"], [f"x{i + 1}"]))
    x, y = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, channels, 16, 16])
        for name, channels in (("x0", 3), ("x10", 1))
    )
    graph = helper.make_graph(nodes, "steep", [x], [y], weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, espalier.folder / "steep.onnx")
    (espalier.folder / "noise").mkdir()
    for split in ("train", "test"):
        np.save(espalier.folder / f"noise/{split}_x.npy", random.random((4, 3, 16, 16), "f4"))
    (espalier.folder / "int8.yaml").write_text(
        "{data: {format: npy, path: noise}, model: {from: steep.onnx}, export: {quantize: int8}}"
    )
    # Whether noise keeps its decisions is another test's matter; the model is saved either way.
    espalier.start("run", "int8.yaml", "--out", "int8").communicate()
    return "int8/model.onnx"


def test_int8_passes_on_a_right_engine_and_fails_on_one_that_does_not_round(espalier, steep_int8):
    for place in ([], through_the_runner(espalier)):
        time = ["time", steep_int8, "--runs", 1, *place]
        for shape in espalier.json(*time, "--shape=1x3x48x48", "--shape=3x3x96x96")["shapes"]:
            assert shape["error"] <= shape["allowed_error"] == 1e-4
        espalier(*time, *OPENCL)
        error = espalier.error(*time, *OPENCL, env=faulty(espalier, "rounding"), status=1)
        assert "the outputs of layer '" in error


@pytest.mark.parametrize("environment", ["", "RUNNER=1"])
def test_the_dense_model_and_the_pruned_one_take_turns(espalier, finished, environment):
    board = "board.yaml"
    (espalier.folder / board).write_text(
        f"{{extends: host, engine: opencl, environment: [{environment}]}}"
    )
    (espalier.folder / "run.yaml").write_text(
        f"{{model: {{from: {finished}/model.onnx}}, boards: [{board}], timing: {{runs: 30}}}}"
    )
    env = {"ESPALIER_OPENCL": str(espalier.faulty_driver), "FAULT": "diary"}
    report = espalier.json("run", "run.yaml", "--out", "out", env=env)
    for timed in (report["boards"][0], report["dense"]["boards"][0]):
        assert timed["shapes"][0]["runs"] == 30
    kernels = (espalier.folder / "diary").read_text().split()
    turns = [len(list(same)) for _, same in itertools.groupby(kernels)]
    assert len(turns) >= 2 * 30 and max(turns) <= 2


def test_models_that_do_not_fit_together_are_timed_apart_with_a_warning(espalier, finished):
    alone = espalier.json("time", finished / "model.onnx", "--runs", 1, *OPENCL)["memory_bytes"]
    (espalier.folder / "small.yaml").write_text(
        f"{{extends: host, engine: opencl, opencl: {{memory: {int(1.7 * alone)}}}}}"
    )
    (espalier.folder / "run.yaml").write_text(
        f"{{model: {{from: {finished}/model.onnx}}, boards: [small.yaml], timing: {{runs: 2}}}}"
    )
    report = espalier.json("run", "run.yaml", "--out", "out")
    assert report["boards"][0]["memory_bytes"] == alone and report["dense"]["boards"]
    assert "not in turns" in report["boards"][0]["warnings"][0]


def test_a_vendors_board_is_timed_only_where_the_user_says(espalier, finished):
    time = ["time", finished / "model.onnx", *VENDOR, "--budget-ms", 8, "--command", "echo 1"]
    assert "--host this-machine" in espalier.error(*time)
    assert "timing.command on this machine" in espalier(*time, *HERE).stdout

    (espalier.folder / "run.yaml").write_text(
        f"{{model: {{from: {finished}/model.onnx}}, boards: [jetson-orin],"
        " timing: {command: echo 1, budget_ms: 8}}"
    )
    assert "--host this-machine" in espalier.error("run", "run.yaml", "--out", "out")
    assert not (espalier.folder / "out").exists()
    here = "boards=[{board: jetson-orin, host: this-machine}]"
    (board,) = espalier.json("run", "run.yaml", "--out", "out", "--set", here)["boards"]
    assert board["passed"] is True and board["shapes"][0]["p95_ms"] == 1


def test_a_board_that_only_got_a_file_has_not_passed(espalier, finished):
    (espalier.folder / "run.yaml").write_text(
        f"{{model: {{from: {finished}/model.onnx}}, boards: [jetson-orin],"
        " timing: {max_file_size: 1GB}}"
    )
    out = espalier("run", "run.yaml", "--out", "out").stdout
    assert "not checked: nothing was run on jetson-orin" in out and "ok: on" not in out
    (board,) = json.loads((espalier.folder / "out/report.json").read_text())["boards"]
    assert board["passed"] is None


def test_no_time_that_a_command_prints_is_lost(espalier, finished):
    time = ["time", finished / "model.onnx", *VENDOR, *HERE, "--budget-ms", 8, "--command"]
    assert "> 120,5" in espalier.error(*time, "echo 1; echo 120,5", status=3)
    result = espalier.json(*time, "echo 1; echo 0.25 s; echo 3 layers", status=1)
    assert result["shapes"][0]["max_ms"] == 250 and "> 3 layers" in result["warnings"][0]


def test_a_command_that_fails_is_a_failure_with_sigchld_ignored(espalier, finished):
    def ignore():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)

    time = ["time", finished / "model.onnx", *VENDOR, *HERE, "--command"]
    assert "status 7" in espalier.error(*time, "echo 1; exit 7", preexec_fn=ignore, status=3)
    espalier(*time, "echo 1", preexec_fn=ignore)


def test_a_home_that_cannot_be_written_needs_only_espalier_cache(espalier, monkeypatch):
    (espalier.folder / "m.yaml").write_text("model: {input: [4], layers: [relu]}")
    espalier("run", "m.yaml", "--out", "out")
    espalier("pack", "out/model.onnx", "-o", "model.pack")
    for name in ("POCL_CACHE_DIR", "XDG_CACHE_HOME", "ESPALIER_CACHE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", "/proc")  # Not even root can write there.
    assert espalier.json("time", "model.pack", "--runs", 1)["engine"] == "native"
    assert "ESPALIER_CACHE" in espalier.error("time", "model.pack", *OPENCL, status=3)
    monkeypatch.setenv("ESPALIER_CACHE", "cache")
    assert espalier.json("time", "model.pack", "--runs", 1, *OPENCL)["engine"] == "opencl"
    runner = [espalier.build / "bin/espalier-runner", "time", "model.pack", "--runs", "1", *OPENCL]
    report = subprocess.run(runner, cwd=espalier.folder, capture_output=True, check=True).stdout
    assert json.loads(report)["result"]["measurement"]["engine"] == "opencl"


def test_a_tuning_that_cannot_be_kept_is_an_error(espalier, finished):
    nowhere = {"ESPALIER_CACHE": "run.yaml/cache"}
    refused = espalier("time", finished / "model.onnx", "--tune", env=nowhere, status=2)
    assert "ESPALIER_CACHE" in refused.stderr and not refused.stdout

    espalier("pack", finished / "model.onnx", "-o", "model.pack")
    runner = [espalier.build / "bin/espalier-runner", "time", "model.pack", "--tune", "--runs", "1"]
    with open(espalier.folder / "log", "w") as log:
        subprocess.run(runner, cwd=espalier.folder, stdout=log, check=True)
    assert "ESPALIER_CACHE" in espalier.error("time", "--from", "log", env=nowhere)


def test_a_compiler_that_crashes_is_named_with_what_it_was_given(espalier, finished):
    time = ["time", finished / "model.onnx", *OPENCL]
    env = faulty(espalier, "compiler")
    for place in ([], through_the_runner(espalier)):
        error = espalier.json(*time, *place, env=env, status=3)["error"]
        assert "driver crashed while compiling the kernels of conv_" in error


def test_halves_run_only_when_asked_for_and_say_so(espalier, finished):
    gpu = {"ESPALIER_KERNELS": "wide"}
    model = finished / "model.onnx"

    def kernels(*arguments, env=gpu):
        timed = espalier.json("time", *arguments, "--runs", 1, env=env)
        layers = timed["shapes"][0]["layers"]
        for layer in layers:
            assert layer["type"] == ("float16" if "_half" in layer["kernel"] else "float32")
        return {layer["kernel"] for layer in layers}

    assert "asks for halves" in espalier("pack", model, "--half", "-o", "half.pack").stderr
    assert any(kernel.endswith("_half") for kernel in kernels("half.pack"))
    espalier("export", "half.pack", "-o", "again.onnx")
    for names in (kernels("again.onnx"), kernels("half.pack", env={})):
        assert not any(kernel.endswith("_half") for kernel in names)

    scored = ["eval", model, "--config", finished / "config.yaml", "--half"]
    assert "scores are of halves" in espalier(*scored).stderr
    espalier("pack", model, "-o", "floats.pack")
    assert "made for floats" in espalier.error("time", "floats.pack", "--half")


def test_a_step_of_training_never_waits_for_the_whole_queue(espalier):
    """It has a teacher and a soft median, which each have values to pass at every step."""
    soft = "{kernel: 3, stride: 2, pad: 1, softness: 0.1}"
    config = espalier.folder / "run.yaml"
    config.write_text(config.read_text().replace("{kernel: 3, stride: 2, pad: 1}", soft))
    env = {"ESPALIER_OPENCL": str(espalier.faulty_driver), "FAULT": "waits"}

    def waits(iterations):
        stage = f"iterations: {iterations}, batch: 32, test_every: 99, distill: {{weight: 0.5}}"
        stages = f"stages=[{{name: taught, {stage}, optimizer: {{type: sgd, lr: 0.01}}}}]"
        espalier("run", "run.yaml", "--set", stages, "--out", f"run{iterations}", env=env)
        return len((espalier.folder / "waits").read_text())

    few = waits(5)
    assert few > 0 and waits(25) == 2 * few
