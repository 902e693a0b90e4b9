"""What training costs: `run --profile`, the estimate of `--dry-run`, and `tune`."""

import json
import re
import shutil
from pathlib import Path

import pytest

PASSES = ("forward", "input gradient", "weight gradient")


def kernels_of(stage, layer):
    return {row["pass"]: row["kernel"] for row in stage["profile"] if row["layer"] == layer}


def test_a_profile_shows_the_sparse_kernels_and_changes_nothing(espalier, finished):
    text = espalier("run", "run.yaml", "--out", "out", "--profile").stdout
    assert "stage 'prune', as it ended" in text and "products, weight gradient" in text
    out = espalier.folder / "out"
    assert (out / "model.onnx").read_bytes() == (finished / "model.onnx").read_bytes()
    dense, pruned = json.loads((out / "report.json").read_text())["stages"]
    assert kernels_of(dense, "conv2") == dict.fromkeys(PASSES, "dense")
    assert kernels_of(pruned, "conv2") == dict.fromkeys(PASSES, "sparse")
    macs = {row["macs"] for row in dense["profile"] if row["layer"] == "conv2"}
    assert macs == {32 * 6 * 6 * 24 * 8 * 9}
    assert all(row["ms"] > 0 for row in dense["profile"])
    assert (
        "no profile" in espalier("run", "run.yaml", "--out", "out", "--resume", "--profile").stderr
    )


def test_the_estimate_follows_the_work_and_needs_no_device(espalier, tmp_path):
    def estimate(*settings):
        flags = [part for setting in settings for part in ("--set", setting)]
        forecast = espalier.json("run", "run.yaml", "--dry-run", *flags)
        return [stage["estimate"] for stage in forecast["stages"]], forecast["estimate"]

    # The two stages are the same but for their length, and are judged by one measurement.
    stage = "{{name: {}, epochs: {}, batch: {}, optimizer: {{lr: 0.1}}}}".format
    (short, long), whole = estimate(f"stages=[{stage('a', 2, 32)}, {stage('b', 20, 32)}]")
    assert long["seconds"] == pytest.approx(10 * short["seconds"])
    assert whole["seconds"] == pytest.approx(11 * short["seconds"])
    assert whole["memory_bytes"] == short["memory_bytes"] > 4 * 32 * 8 * 12 * 12 * 3
    (_, larger), _ = estimate(f"stages=[{stage('a', 2, 32)}, {stage('b', 2, 320)}]")
    assert 5 < larger["memory_bytes"] / short["memory_bytes"] < 10
    assert "device memory" in espalier("run", "run.yaml", "--dry-run").stdout

    (tmp_path / "none").mkdir()
    blind = {"OCL_ICD_VENDORS": str(tmp_path / "none")}
    assert espalier.json("run", "run.yaml", "--dry-run", env=blind)["estimate"] is None


def test_tests_take_the_memory_of_trainings_activations_and_add_none(espalier):
    run = ["run", "run.yaml", "--out", "out", "--set=stages.prune.sparsity=null"]
    run += ["--set=stages.dense.iterations=2", "--set=stages.prune.iterations=2"]
    untested = espalier.json(*run, "--set=data=null", "--dry-run")["estimate"]["memory_bytes"]
    espalier(*run, "--profile", env={"ESPALIER_MEMORY": str(untested)})


@pytest.mark.parametrize("change", ["sparsity=null", "distill=on", "loss=match"])
def test_the_batch_that_is_said_to_fit_does_with_its_tests_and_teacher(espalier, change):
    env = {"ESPALIER_MEMORY": "2000000"}
    run = ["run", "run.yaml", "--out", "out", f"--set=stages.prune.{change}"]
    run += ["--set=stages.dense.batch=8", "--set=stages.prune.epochs=12"]
    message = espalier.error(*run, "--set=stages.prune.batch=300", env=env)
    assert "training and testing need" in message and not (espalier.folder / "out").exists()
    batch = int(re.search(r"a batch of (\d+) would fit", message)[1])
    espalier.error(*run, f"--set=stages.prune.batch={batch + 1}", env=env)
    espalier(*run, f"--set=stages.prune.batch={batch}", env=env)


def test_a_run_takes_the_tuning_and_resumes_with_its_own_copy(espalier, tmp_path):
    env = {"ESPALIER_CACHE": str(tmp_path / "cache")}
    small = ["--set", "model.layers=[{linear: {features: 9}}, {linear: {features: 5}}]"]
    small += ["--set", "stages.prune.sparsity=null"]
    tuned = espalier.json("tune", "run.yaml", "--minutes", "0", *small, env=env)
    assert tuned["gemm"] is None
    assert [row["layer"] for row in tuned["passes"]] == ["linear1"] * 2 + ["linear2"] * 3
    for row in tuned["passes"]:
        assert row["chosen"] == (
            "library" if 1.1 * row["library_ms"] < row["fused_ms"] else "fused"
        )

    file = Path(tuned["file"])
    file.write_text(file.read_text().replace('"fused"', '"library"'))
    run = ["run", "run.yaml", "--profile", "--resume", *small]
    whole = espalier.json(*run, "--out", "whole", env=env)
    assert kernels_of(whole["stages"][1], "linear1")["forward"] == "gemm"

    shutil.copytree(tmp_path / "whole", tmp_path / "cut")
    for checkpoint in (tmp_path / "cut/checkpoints").iterdir():
        if not checkpoint.name.endswith("-dense.ckpt"):
            checkpoint.unlink()
    file.write_text("damaged")
    resumed = espalier.json(*run, "--out", "cut", env=env | {"POCL_MAX_PTHREAD_COUNT": "1"})
    assert kernels_of(resumed["stages"][1], "linear1")["forward"] == "gemm"
    assert (tmp_path / "cut/model.onnx").read_bytes() == (
        tmp_path / "whole/model.onnx"
    ).read_bytes()
    fresh = espalier(*run, "--out", "fresh", "--json", env=env)
    assert f"{file}: this tuning cannot be used" in fresh.stderr
    assert kernels_of(json.loads(fresh.stdout)["stages"][1], "linear1")["forward"] == "dense"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--minutes", "21"], "from 0 to 20"),
        (["--set", "seed=2"], "none is given"),
        (["run.yaml", "--set", "stages=null"], "nothing to tune"),
    ],
)
def test_tune_refuses_what_it_cannot_do(espalier, flags, words):
    assert words in espalier.error("tune", *flags)
