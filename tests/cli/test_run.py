"""`espalier run`, from a config to its folder."""

import csv
import json
import re
import shutil
import signal
import time

import numpy as np
import onnx
import pytest

LONG = ["--set", "stages.prune.epochs=150"]


def wait_for(process, path):
    deadline = time.monotonic() + 600
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_a_run_fills_its_folder_and_reports_the_exported_file(espalier, finished):
    names = {path.name for path in finished.iterdir()}
    assert names == {
        "model.onnx",
        "report.json",
        "config.yaml",
        "metrics.csv",
        "checkpoints",
        "report.html",
    }
    report = json.loads((finished / "report.json").read_text())
    dense, pruned = report["stages"]
    assert (dense["name"], dense["sparsity"]) == ("dense", 0)
    assert pruned["sparsity"] == 58 / 72
    assert pruned["images_per_second"] > 0
    assert report["export"]["bytes"] == (finished / "model.onnx").stat().st_size
    assert report["export"]["bytes"] < report["export"]["dense_bytes"]
    assert report["dense"]["accuracy"] == dense["accuracy"]

    logits = espalier.infer(
        finished / "model.onnx",
        np.load(espalier.folder / "data/test_x.npy")[:, None] / 255,
        "--engine",
        "reference",
    )
    right = logits.argmax(1) == np.load(espalier.folder / "data/test_y.npy")
    assert report["export"]["accuracy"] == right.mean() > 0.9

    (board,) = report["boards"]
    assert (board["name"], board["passed"], board["emulated"]) == ("host", True, False)
    assert [shape["shape"] for shape in board["shapes"]] == [[1, 1, 12, 12], [32, 1, 12, 12]]
    table = (finished.parent / "stdout.txt").read_text()
    for word in ("dense", "pruned", "accuracy", "80.6%", "bytes", "ms at 32x1x12x12", "PASS"):
        assert word in table


def test_the_resolved_config_gives_the_same_bytes_again(espalier, finished):
    report = espalier.json("run", finished / "config.yaml")
    assert report["folder"].startswith("runs/")
    assert (espalier.folder / report["export"]["path"]).read_bytes() == (
        finished / "model.onnx"
    ).read_bytes()


def test_a_dry_run_forecasts_and_writes_nothing_and_needs_no_device(espalier):
    no_device = {"OCL_ICD_VENDORS": str(espalier.folder / "data")}
    dense, prune = espalier.json("run", "run.yaml", "--dry-run", env=no_device)["stages"]
    assert (dense["iterations"], dense["steps"], dense["reachable"]) == (20, [], True)
    assert [step["iteration"] for step in prune["steps"]] == [0, 3, 6, 9, 12, 15]
    assert [round(step["sparsity"] * 72) for step in prune["steps"]] == [22, 29, 36, 44, 51, 58]
    text = espalier("run", "run.yaml", "--dry-run").stdout
    assert "no: first layer" in text and "80.6%" in text
    assert not (espalier.folder / "runs").exists()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_run_stopped_in_its_ramp_resumes_to_the_same_bytes(espalier, stop):
    espalier("run", "run.yaml", "--out", "whole", *LONG)
    process = espalier.start("run", "run.yaml", "--out", "cut", *LONG)
    next(line for line in process.stderr if line.startswith("prune epoch 25/"))
    process.send_signal(stop)
    process.communicate()
    assert process.returncode == (130 if stop == signal.SIGINT else -stop)

    newest = max((espalier.folder / "cut/checkpoints").glob("*.ckpt"))
    (conv,) = [
        layer for layer in espalier.json("inspect", newest)["layers"] if layer["name"] == "conv2"
    ]
    assert 0.3 < conv["zeros"] / conv["weights"] < 0.8
    espalier("export", newest, "-o", "midway.onnx")

    assert (
        "resuming stage 'prune'"
        in espalier("run", "run.yaml", "--out", "cut", "--resume", *LONG).stderr
    )
    for name in ("model.onnx", "metrics.csv"):
        assert (espalier.folder / "cut" / name).read_bytes() == (
            espalier.folder / "whole" / name
        ).read_bytes()


def test_resume_finds_its_run_and_starts_again_if_no_checkpoint_is_whole(espalier, finished):
    folder = espalier.folder / espalier.json("run", "run.yaml")["folder"]
    for checkpoint in (folder / "checkpoints").iterdir():
        checkpoint.write_bytes(checkpoint.read_bytes()[:-9])
    (folder / "model.onnx").unlink()
    assert "starts again" in espalier("run", "run.yaml", "--resume").stderr
    assert (folder / "model.onnx").read_bytes() == (finished / "model.onnx").read_bytes()


def test_a_folder_with_a_run_in_it_is_never_overwritten(espalier):
    espalier("run", "run.yaml", "--out", "out")
    before = (espalier.folder / "out/model.onnx").read_bytes()
    assert "--resume" in espalier.error("run", "run.yaml", "--out", "out")
    assert "`seed: 1`, where this run has `seed: 2`" in espalier.error(
        "run", "run.yaml", "--out", "out", "--resume", "--set", "seed=2"
    )
    np.save(espalier.folder / "data/train_y.npy", np.zeros(320, int))
    assert "data has changed" in espalier.error("run", "run.yaml", "--out", "out", "--resume")
    assert (espalier.folder / "out/model.onnx").read_bytes() == before


def test_two_processes_cannot_share_a_folder(espalier):
    command = ["run", "run.yaml", "--out", "out", "--resume", "--set", "stages.dense.epochs=99999"]
    process = espalier.start(*command)
    try:
        wait_for(process, espalier.folder / "out/config.yaml")
        assert "another process" in espalier.error(*command)
    finally:
        process.kill()
        process.communicate()


def test_a_cap_that_prevents_the_target_fails_the_run_and_saves_the_model(espalier):
    cap = "stages.prune.sparsity.threshold_maxratio=0.1"
    report = espalier.json("run", "run.yaml", "--out", "out", "--set", cap, status=1)
    assert not report["passed"]
    assert "conv2" in report["failures"][0] and "threshold_maxratio" in report["failures"][0]
    assert espalier.json("inspect", "out/model.onnx")["sparsity"] > 0


def test_the_jacinto_preset_warns_first_and_fails_after(espalier):
    flags = [
        "--set",
        "model.layers.2.conv.channels=32",
        "--set",
        "stages.prune.sparsity={preset: jacinto, target: 0.8, step_iter: 1, step_factor: 0.1}",
    ]
    assert not espalier.json("run", "run.yaml", "--dry-run", *flags, status=1)["stages"][1][
        "reachable"
    ]
    err = espalier("run", "run.yaml", "--out", "out", *flags, status=1).stderr
    assert err.index("warning: ") < err.index("dense epoch 1") < err.index("error: ")
    assert (espalier.folder / "out/model.onnx").exists()


def test_block4_reaches_the_block_kernel(espalier):
    report = espalier.json(
        "run",
        "run.yaml",
        "--set",
        "stages.prune.sparsity.pattern=block4",
        "--set",
        "boards=[host]",
        "--set",
        "timing.runs=1",
    )
    kernels = {
        layer["name"]: layer["kernel"] for layer in report["boards"][0]["shapes"][0]["layers"]
    }
    assert kernels["conv2"] == "sparse_block4"


@pytest.mark.parametrize("keep", [True, False])
def test_fine_tuning_keeps_a_loaded_models_zeros_unless_told_not_to(espalier, finished, keep):
    model = f"model={{from: {finished / 'model.onnx'}, keep_zeros: {keep}}}"
    stages = "stages=[{iterations: 10, batch: 32, optimizer: {type: adam, lr: 0.001}}]"
    report = espalier.json("run", "run.yaml", "--set", model, "--set", stages)
    before = espalier.json("inspect", finished / "model.onnx")["sparsity"]
    after = report["export"]["sparsity"]
    assert after == before if keep else after < before / 2
    assert report["stages"][0]["sparsity"] == after


@pytest.mark.parametrize("stages", ["null", "[{iterations: 1, batch: 32, optimizer: {lr: 0.01}}]"])
def test_resume_notices_that_the_source_model_has_other_weights(espalier, finished, stages):
    source = espalier.folder / "source.ckpt"
    command = ["run", "run.yaml", "--out", "out", "--resume"]
    command += ["--set", "model={from: source.ckpt}", "--set", f"stages={stages}"]
    source.write_bytes((finished / "checkpoints/00000020-dense.ckpt").read_bytes())
    espalier(*command)
    espalier(*command)
    source.write_bytes((finished / "checkpoints/00000050-prune.ckpt").read_bytes())
    assert "the model has changed" in espalier.error(*command)


def test_weights_that_do_not_train_keep_their_normalisation(espalier, finished):
    flags = ["--set", f"model={{from: {finished / 'model.onnx'}}}", "--set", "stages=null"]
    result = espalier("run", "run.yaml", "--out", "out", "--set", "data.mean=0.5", *flags)
    assert "warning" in result.stderr and "mean [0]" in result.stderr
    assert (espalier.folder / "out/model.onnx").read_bytes() == (
        finished / "model.onnx"
    ).read_bytes()


def test_a_1d_model_takes_two_stored_axes_as_channels_and_length(espalier):
    layers = "[conv: {channels: 8, kernel: 3, activation: relu}, linear: {features: 5}]"
    model = f"model={{input: [12, 12], layers: {layers}}}"
    flags = ["--set", model, "--set", "stages.prune=null", "--set", "stages.dense.epochs=15"]
    report = espalier.json("run", "run.yaml", *flags)
    assert espalier.json("inspect", report["export"]["path"])["layers"][0]["shape"] == [1, 8, 10]
    assert report["export"]["accuracy"] > 0.9


def test_with_no_stages_a_run_needs_no_data_and_no_device(espalier):
    flags = ["--set", "stages=null", "--set", "data=null", "--out", "out"]
    report = espalier.json(
        "run", "run.yaml", *flags, env={"OCL_ICD_VENDORS": str(espalier.folder / "data")}
    )
    assert (report["stages"], report["export"]["accuracy"]) == ([], None)
    assert espalier.json("inspect", "out/model.onnx")["weights"] == 72 + 1728 + 1080


def test_a_stages_name_stays_text(espalier):
    name = '=1+1,"../x"'
    espalier("run", "run.yaml", "--out", "out", "--set", f"stages.0.name='{name}'")
    with (espalier.folder / "out/metrics.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["stage"] for row in rows] == ["'" + name] * 2 + ["prune"] * 3
    assert [row["iteration"] for row in rows] == ["10", "20", "10", "20", "30"]
    assert len(list((espalier.folder / "out/checkpoints").glob("00000020-*.ckpt"))) == 1


def test_a_dry_run_needs_no_data_where_stages_count_iterations(espalier):
    sizes = ["--set=stages.dense.iterations=20", "--set=stages.prune.iterations=30"]
    sizes += ["--set=stages.dense.batch=2", "--set=stages.prune.batch=2"]
    for absent in ("data=null", "data.path=absent"):
        command = ["run", "run.yaml", "--set", absent]
        assert "stage 'dense' counts epochs" in espalier.error(*command, "--dry-run")
        command += sizes
        forecast = espalier.json(*command, "--dry-run")
        whole = espalier.json("run", "run.yaml", *sizes, "--dry-run")
        for stage, expected in zip(forecast["stages"], whole["stages"], strict=True):
            # With no data the tests are left out, which at so small a batch need the most.
            assert (
                0 < stage.pop("estimate")["memory_bytes"] < expected.pop("estimate")["memory_bytes"]
            )
            assert stage == expected
        assert "will need data" in forecast["notes"][0]
        assert "stages need data" in espalier.error(*command)


def test_display_sets_when_progress_and_each_layers_zeros_are_shown(espalier):
    flags = ["--set", "stages.prune.display=7", "--set", "stages.prune.display_sparsity=20"]
    shown = espalier("run", "run.yaml", *flags).stderr
    assert re.findall(r"^prune  (\d+)/30", shown, re.M) == ["7", "14", "21", "28"]
    assert re.findall(r"zeros at iteration (\d+)", shown) == ["20"]
    assert re.search(r"conv2 +80.6%", shown)


def test_a_folder_from_before_the_newer_keys_resumes(espalier, finished):
    shutil.copytree(finished, espalier.folder / "out")
    config = espalier.folder / "out/config.yaml"
    newer = r"^ +(flip|accumulate|\w+_every|display\w*|warmup_iter|nesterov): .*\n"
    config.write_text(re.sub(newer, "", config.read_text(), flags=re.M))
    command = ["run", finished / "config.yaml", "--out", "out", "--resume"]
    assert "already finished" in espalier(*command).stderr
    assert "`runs: 5`, where this run has `runs: 6`" in espalier.error(
        *command, "--set", "timing.runs=6"
    )
    header = (espalier.folder / "out/metrics.csv").read_text().split()[0]
    assert (
        header
        == "stage,epoch,iteration,loss,lr,accuracy,sparsity,mean_iou,rmse,agreement,decisions_kept,"
        "new_boxes,map50,map"
    )


def test_a_model_with_two_inputs_trains_on_an_array_for_each(espalier):
    text = """<ir_version: 8, opset_import: ["" : 17]>
    net (float[N, 1] a, float[N, 1] b) => (float[N, 1] y) <float[2, 1] w = {0.1, 0.1}> {
        both = Concat<axis = 1>(a, b)
        y = MatMul(both, w)
    }"""
    onnx.save(onnx.parser.parse_model(text), espalier.folder / "two.onnx")
    a, b = np.random.default_rng(1).normal(size=(2, 32, 1))
    espalier.write_data((a, 2 * a - b), (a, 2 * a - b))
    for split in ("train", "test"):
        np.save(espalier.folder / f"data/{split}_x2.npy", b)
    report = espalier.json(
        "run", "run.yaml", "--set", "model={from: two.onnx}",
        "--set", "stages=[{epochs: 20, batch: 8, loss: mse, optimizer: {lr: 0.1}}]",
        "--set", "boards=host", "--set", "timing={shapes: [4x1, 4x1], runs: 1}",
    )  # fmt: skip
    assert report["export"]["rmse"] < 1e-3 and report["boards"][0]["shapes"][0]["shape"] == [4, 1]
