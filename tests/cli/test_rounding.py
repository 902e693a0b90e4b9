"""`quantize: int8` in a stage."""

import signal

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.conftest import SMALL_CONFIG

STAGE = """\
  - name: int8
    quantize: int8
    epochs: 4
    batch: 32
    optimizer: {type: adam, lr: 0.002, lr_schedule: cosine}
export: {encoding: dense}
"""


@pytest.fixture
def job(espalier):
    (espalier.folder / "run.yaml").write_text(SMALL_CONFIG + STAGE)
    return espalier


def byte_weights(model):
    arrays = [onnx.numpy_helper.to_array(each) for each in onnx.load(model).graph.initializer]
    return [array for array in arrays if array.dtype == np.int8 and array.ndim > 1]


def test_the_export_is_what_the_stage_last_scored_and_keeps_its_zeros(job):
    report = job.json("run", "run.yaml", "--out", "out")
    job("run", "run.yaml", "--out", "still", "--set", "stages.int8.optimizer={lr: 0}")
    model = job.folder / "out/model.onnx"
    trained, calibrated = byte_weights(model), byte_weights(job.folder / "still/model.onnx")
    assert len(trained) == 3 and all(abs(levels).max() <= 64 for levels in trained)
    assert all((a != b).any() for a, b in zip(trained, calibrated, strict=True))
    assert (calibrated[1] == 0).mean() >= 0.8
    assert ((trained[1] == 0) & (calibrated[1] == 0)).mean() >= 0.8

    x = np.load(job.folder / "data/test_x.npy")[:, None].astype(np.float32) / 255
    (logits,) = onnxruntime.InferenceSession(model).run(None, {"input": x})
    accuracy = (logits.argmax(1) == np.load(job.folder / "data/test_y.npy")).mean()
    assert accuracy == report["export"]["accuracy"] == report["stages"][-1]["accuracy"]
    (checkpoint,) = (job.folder / "out/checkpoints").glob("*-int8.ckpt")
    assert np.array_equal(job.infer(checkpoint, x), job.infer(model, x))
    layers = job.json("time", model, "--runs", 1)["shapes"][0]["layers"]
    assert sum(layer["kernel"].startswith(("int8_dense", "int8_sparse")) for layer in layers) == 3


def test_it_learns_through_the_rounding(job):
    flags = ["--set=stages.prune=null", "--set=stages.dense.optimizer={lr: 0}"]
    report = job.json("run", "run.yaml", *flags, "--set=stages.int8.epochs=20")
    assert report["stages"][0]["accuracy"] < 0.5 and report["export"]["accuracy"] > 0.9


def test_a_stopped_run_resumes_to_the_same_bytes(job):
    long = ["--set", "stages.int8.epochs=80"]
    job("run", "run.yaml", "--out", "whole", *long)
    process = job.start("run", "run.yaml", "--out", "cut", *long)
    next(line for line in process.stderr if line.startswith("int8 epoch 3/"))
    process.send_signal(signal.SIGINT)
    process.communicate()
    resumed = job("run", "run.yaml", "--out", "cut", "--resume", *long)
    assert "resuming stage 'int8'" in resumed.stderr
    whole, cut = ((job.folder / name / "model.onnx").read_bytes() for name in ("whole", "cut"))
    assert whole == cut


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("stages.int8.sparsity={target: 0.9}", "cannot prune"),
        ("stages.dense.quantize=int8", "comes after one in int8"),
        ("export.quantize=none", "so the export is too"),
    ],
)
def test_what_contradicts_it_is_refused_before_any_work(job, change, words):
    assert words in job.error("run", "run.yaml", "--dry-run", "--set", change)


def test_the_keys_of_export_set_its_form(job):
    job("run", "run.yaml", "--out", "out", "--set", "export.weight_bits=8")
    stored = [
        onnx.numpy_helper.to_array(each)
        for each in onnx.load(job.folder / "out/model.onnx").graph.initializer
    ]
    assert max(np.ptp(array.astype(int)) for array in stored if array.ndim > 1) > 200
