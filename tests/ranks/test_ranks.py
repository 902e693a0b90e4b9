"""Several ranks under mpirun, against one process."""

import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from bench.traffic import bytes_sent, monitor
from tests.conftest import BUILD, PROGRAM, Espalier
from tests.ranks.launch import (
    MPIRUN,
    arguments,
    gap,
    model_bytes,
    mpirun,
    processor_seconds,
    ranks_of,
    run,
    write_job,
)
from tests.support.spare_model import save_spare_model, write_samples

SAME = 1e-3


@pytest.fixture
def job(espalier):
    return write_job(espalier)


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    """Its folder `one` has the job, as one process does it."""
    program = write_job(Espalier(tmp_path_factory.mktemp("lone")).write_small_job())
    program.report = run(program, 1, "one")
    return program


@pytest.mark.parametrize("ranks", [2, 3])
def test_training_and_pruning_end_as_in_one_process(lone, ranks):
    report = run(lone, ranks, f"by{ranks}")
    assert (report["ranks"], lone.report["ranks"]) == (ranks, 1)
    assert gap(lone, "one", f"by{ranks}") < SAME
    assert report["export"]["sparsity"] == lone.report["export"]["sparsity"] > 0.1
    assert report["export"]["accuracy"] == lone.report["export"]["accuracy"]
    # The comparison can tell: with a little less dropout, the model is another.
    if ranks == 2:
        (lone.folder / "other.yaml").write_text(
            (lone.folder / "run.yaml").read_text().replace("ratio: 0.2", "ratio: 0.19")
        )
        lone("run", "other.yaml", "--out", "other")
        assert gap(lone, "one", "other") > 10 * SAME


@pytest.mark.parametrize(
    ("ranks", "samples", "pattern"), [(2, 320, "unstructured"), (3, 200, "1x4"), (3, 8, "1x4")]
)
def test_a_refit_gives_the_bytes_of_one_process(lone, ranks, samples, pattern):
    """With 8 samples there are two batches, and none for the third rank."""
    sparsity = f"{{target: 0.5, pattern: {pattern}, include: '*'}}"
    changes = [
        "model={from: one/checkpoints/00000008-dense.ckpt}",
        f"stages=[{{refit: {{samples: {samples}}}, sparsity: {sparsity}}}]",
    ]
    outs = [f"refit{each}of{samples}" for each in (1, ranks)]
    for each, out in zip((1, ranks), outs, strict=True):
        assert run(lone, each, out, *changes)["export"]["sparsity"] > 0.4
    assert model_bytes(lone, outs[0]) == model_bytes(lone, outs[1])


def test_stages_that_find_their_rate_remove_filters_and_round_follow_one_process(lone):
    stages = """stages=[
        {name: thin, iterations: 4, batch: 8, loss: match, optimizer: {type: sgd, lr: auto},
         sparsity: {target: 0.25, start_factor: 0.25, pattern: filters}},
        {name: round, iterations: 2, batch: 8, quantize: int8, optimizer: {lr: 1.0e-4}}]"""
    changes = ["model={from: one/checkpoints/00000008-dense.ckpt}", stages]
    run(lone, 1, "mixed1", *changes)
    said = lone(*arguments("mixed2", *changes), "--profile", launcher=mpirun(2))
    assert said.stderr.count("lr auto chose") == 1
    # One activation that rounds the other way moves an output by a level.
    assert gap(lone, "mixed1", "mixed2") < 0.02


def test_a_stopped_run_resumes_to_the_same_bytes_and_with_any_number_of_ranks(job):
    longer = [
        "stages.dense.iterations=200",
        "stages.dense.display=1",
        "stages.dense.optimizer.lr=1e-4",
    ]
    run(job, 2, "whole", *longer)
    launcher = job.start(*arguments("cut", *longer), launcher=mpirun(2))
    next(line for line in launcher.stderr if "loss" in line)
    os.kill(ranks_of(launcher)[1], signal.SIGTERM)
    assert "interrupted at iteration" in launcher.communicate()[1]
    assert launcher.returncode == 130
    for ranks in 1, 2, 3:
        shutil.copytree(job.folder / "cut", job.folder / f"on{ranks}")
        said = job(*arguments(f"on{ranks}", *longer), "--resume", launcher=mpirun(ranks)).stderr
        assert said.count("resuming stage") == 1
        assert gap(job, "whole", f"on{ranks}") < SAME
    assert model_bytes(job, "on2") == model_bytes(job, "whole")


def test_a_rank_that_dies_ends_them_all(job):
    endless = ["stages.dense.iterations=1000000", "stages.dense.display=1"]
    launcher = job.start(*arguments("out", *endless), launcher=mpirun(2))
    next(line for line in launcher.stderr if "loss" in line)
    os.kill(ranks_of(launcher)[1], signal.SIGKILL)
    assert "exited on signal 9" in launcher.communicate(timeout=60)[1]


def test_layers_that_fill_several_buckets_train_as_in_one_process(job):
    widths = "[{linear: {features: 900}}, {linear: {features: 700}}, {linear: {features: 4}}]"
    for ranks in 1, 3:
        run(job, ranks, f"by{ranks}", f"model.layers={widths}")
    assert gap(job, "by1", "by3") < SAME


def test_pruned_weights_are_not_sent(job):
    def sent_a_step(zeros):
        layers = "[{linear: {features: 600}}, {linear: {features: 900}}, {linear: {features: 4}}]"
        counts = []
        for steps in 2, 6:
            stage = f"iterations: {steps}, batch: 8, optimizer: {{lr: 0.001}}"
            if zeros:
                stage += f", sparsity: {{target: {zeros}, start_factor: {zeros}, include: '*'}}"
            out = job.folder / f"{steps}at{zeros}"
            changes = [f"model.layers={layers}", f"stages=[{{{stage}}}]"]
            run(job, 2, out, *changes, flags=monitor(out))
            counts.append(bytes_sent(out, 1))
        return (counts[1] - counts[0]) / 4

    weights, biases = 100 * 600 + 600 * 900 + 900 * 4, 600 + 900 + 4
    assert sent_a_step(0) == pytest.approx(4 * (weights + biases), rel=0.01)
    assert sent_a_step(0.9) == pytest.approx(4 * (0.1 * weights + biases), rel=0.02)


def in_two_folders(job, other, *flags):
    """The second rank starts in the folder `other`, with more `flags`."""
    first = [*MPIRUN, "-n", "1", PROGRAM, *arguments("out", "data.path=/proc/self/cwd/data")]
    second = [":", "-n", "1", "-wdir", str(job.folder / other)]
    said = job.error(
        *arguments("out", "data.path=/proc/self/cwd/data"), *flags, launcher=first + second
    )
    assert not (job.folder / "out").exists()
    return said


def test_ranks_that_differ_are_refused_before_training(lone, job):
    shutil.copyfile(lone.folder / "one/model.onnx", job.folder / "model.onnx")
    config = (job.folder / "run.yaml").read_text()
    start, end = config.index("model:"), config.index("stages:")
    config = config[:start] + "model: {from: /proc/self/cwd/model.onnx}\n" + config[end:]
    (job.folder / "run.yaml").write_text(config)
    assert "its config has `seed: 2`" in in_two_folders(job, ".", "--set=seed=2")

    other = job.folder / "other"
    shutil.copytree(job.folder, other, ignore=shutil.ignore_patterns("other"))
    x = np.load(other / "data/train_x.npy")
    x[7, 3, 3] ^= 1
    np.save(other / "data/train_x.npy", x)
    said = in_two_folders(job, "other")
    assert "rank 1 on " in said and "its data is not the same" in said

    lone("export", "one/checkpoints/00000008-dense.ckpt", "-o", other / "dense.onnx")
    os.replace(other / "dense.onnx", other / "model.onnx")
    assert "its model is not the same" in in_two_folders(job, "other")


def test_a_batch_too_small_to_share_is_refused(job):
    for flags in [], ["--dry-run"]:
        said = job.error(*arguments("out", "stages.prune.batch=2"), *flags, launcher=mpirun(3))
        assert "stage 'prune': batch is 2, and each of the 3 ranks" in said


def test_divergence_is_reported_once(job):
    changes = ["stages.dense.optimizer.lr=1e30"]
    assert "diverged" in job.error(*arguments("out", *changes), launcher=mpirun(2), status=1)


@pytest.mark.parametrize("spoilt", [0, 1])
def test_the_rank_that_meets_a_bad_picture_names_it_and_ends_them_all(job, spoilt):
    """Each picture goes to one rank, so the two cases between them try both."""
    random = np.random.default_rng(1)
    for split in "train", "test":
        for label in 0, 1:
            (folder := job.folder / f"pictures/{split}/{label}").mkdir(parents=True)
            Image.fromarray(random.integers(0, 256, (10, 10), np.uint8)).save(folder / "a.png")
    bad = job.folder / f"pictures/train/{spoilt}/a.png"
    stored = bad.read_bytes()
    bad.write_bytes(stored[:50] + bytes(20) + stored[70:])
    stage = "stages=[{iterations: 1, batch: 2, optimizer: {lr: 0.01}}]"
    changes = ["data={format: folder, path: pictures, classes: {'0': 0, '1': 1}}", stage]
    assert f"train/{spoilt}/a.png" in job.error(*arguments("out", *changes), launcher=mpirun(2))


def test_scoring_is_shared_and_gives_the_same_scores(lone):
    command = ["eval", "one/model.onnx", "--config", "run.yaml"]
    prefix = lone.folder / "scoring"
    assert lone.json(*command, launcher=mpirun(2, *monitor(prefix))) == lone.json(*command)
    # The second of two batches: 64 samples, of 4 floats each.
    assert bytes_sent(prefix, 1) >= 64 * 4 * 4


def test_the_others_sleep_while_the_first_rank_works_alone(job):
    """A score command also shows that a program which a rank starts is not taken for one."""
    command = (
        f"{PROGRAM} eval $ESPALIER_MODEL --data {job.folder}/data --mean 0 --std 1 --json >&2 "
        "&& touch begun && sleep 2 && echo 1"
    )
    changes = [f"score={{command: '{command}'}}", "stages=[]", "data=null", "model.input=[1,12,12]"]
    changes.append("model.layers=[{linear: {features: 5}}]")
    launcher = job.start(*arguments("out", *changes), launcher=mpirun(2))
    while launcher.poll() is None and not (job.folder / "begun").exists():
        time.sleep(0.05)
    second = ranks_of(launcher)[1]
    before = processor_seconds(second)
    time.sleep(1)
    assert processor_seconds(second) - before < 0.1
    assert launcher.wait() == 0, launcher.stderr.read()


def test_compress_shares_its_trials(espalier):
    save_spare_model(espalier)
    write_samples(espalier)
    command = ["compress", "model.onnx", "--data", "samples", "--board", "rk3588-npu"]
    prefix = espalier.folder / "search"
    report = espalier.json(*command, "--out", "out", launcher=mpirun(2, *monitor(prefix)))
    search = report["search"]
    assert report["passed"] and report["ranks"] == 2
    assert "refitted" in search["trials"][search["chosen"]]["recipe"]
    assert bytes_sent(prefix, 1) > 10_000


def test_python_has_no_mpi_and_refuses_to_be_launched_twice(job):
    if not (BUILD / "python/espalier").exists():
        pytest.skip("the Python module is not built")
    script = "import espalier; espalier.run('run.yaml', out='out')"
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    command = [*mpirun(2), sys.executable, "-c", script]
    ended = subprocess.run(command, cwd=job.folder, env=environment, capture_output=True, text=True)
    assert "2 processes were started, and this Espalier cannot join them" in ended.stderr
    assert not (job.folder / "out").exists()
