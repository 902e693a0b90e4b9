"""The Python package, as the build lays it out."""

import os
import signal
import subprocess
import sys
import threading
import warnings

import numpy as np
import onnx
import onnxruntime
import pytest

from tests.conftest import BUILD, ROOT
from tests.support.small_models import outputs
from tests.support.spare_model import fresh_accuracy, samples, save_spare_model

sys.path.insert(0, str(BUILD / "python"))
import espalier as package  # noqa: E402

QUICKLY = {"board": "rk3588-npu", "minutes": 0.001, "progress": False}
pytestmark = pytest.mark.filterwarnings("ignore::espalier.EspalierWarning")


@pytest.fixture(autouse=True)
def spare(espalier, monkeypatch):
    save_spare_model(espalier)
    monkeypatch.chdir(espalier.folder)


def batches(labelled=True):
    x, y = samples(2, 400)
    for i in range(0, 400, 64):
        yield (x[i : i + 64], y[i : i + 64]) if labelled else x[i : i + 64]


def test_a_proto_and_batches_become_a_smaller_model_that_runs(espalier):
    lines = []
    result = package.compress(
        onnx.load("model.onnx"), batches(False), board="rk3588-npu", progress=lines.append
    )
    assert "fewer filters" in result.recipe and result.drop.points <= 1
    assert result.trials[0].drop == package.Drop(0, 0) and result.speedup is None
    assert any(line.startswith("trial 2") for line in lines)
    assert fresh_accuracy(espalier, result.model) >= fresh_accuracy(espalier, "model.onnx") - 0.01
    x, _ = samples(4, 9)
    expected = outputs(espalier, result.model, x)[0]
    np.testing.assert_allclose(package.Model(result.pack)(x), expected, atol=0.1)
    assert "espalier.mean" not in {each.key for each in onnx.load(result.model).metadata_props}
    again = package.run(result.config, progress=False)
    assert again.model.read_bytes() == result.model.read_bytes()


def test_batches_are_saved_as_they_were_given():
    result = package.compress("model.onnx", batches(), test_data=samples(5, 50), **QUICKLY)
    for split, given in {"train": samples(2, 400), "test": samples(5, 50)}.items():
        for part, array in zip("xy", given, strict=True):
            assert (np.load(result.folder / f"inputs/data/{split}_{part}.npy") == array).all()
    assert result.measure == "accuracy" and result.document["search"]["samples"] == 25


def test_eval_inspect_and_time_agree_with_arithmetic(espalier):
    found = package.eval("model.onnx", samples(3, 2000))
    assert found.samples == 2000
    assert found.scores.accuracy == pytest.approx(fresh_accuracy(espalier, "model.onnx"))
    assert package.eval("model.onnx", samples(3, 20)[0], source="model.onnx").scores.agreement == 1
    inspected = package.inspect(onnx.load("model.onnx"))
    assert inspected.weights == 64 * 4 * 9 + 64 * 64 * 9 + 64 * 5
    assert inspected.inputs["x"][1:] == [4, 6, 6]
    (timed,) = package.time("model.onnx", shapes=[(2, 4, 6, 6)], runs=3, threads=1).shapes
    assert (timed.shape, timed.runs, timed.layers[0].name) == ([2, 4, 6, 6], 3, "first")


def test_a_model_gives_onnx_runtimes_outputs_from_several_threads(espalier):
    model, results = package.Model("model.onnx"), {}

    def work(seed):
        x = samples(seed, seed)[0][:, :, ::-1].astype(np.float64)
        results[seed] = model(x), outputs(espalier, "model.onnx", np.float32(x))[0]

    threads = [threading.Thread(target=work, args=[seed]) for seed in range(1, 5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 4
    for got, expected in results.values():
        np.testing.assert_allclose(got, expected, atol=1e-3)


def test_halves_are_used_on_a_gpu_when_asked_for(espalier, monkeypatch):
    monkeypatch.setenv("ESPALIER_KERNELS", "wide")
    x, _ = samples(4, 3)
    exact = outputs(espalier, "model.onnx", x)[0]

    def error(**half):
        got = package.Model("model.onnx", engine="opencl", **half)(x)
        return np.abs(got - exact).max() / np.abs(exact).max()

    assert error() < 1e-5 < error(half=True) < 2e-2
    timed = package.time("model.onnx", engine="opencl", half=True, runs=1)
    assert any(layer.kernel.endswith("_half") for layer in timed.shapes[0].layers)


def test_the_score_may_be_a_function(espalier):
    x, y = samples(6, 100)

    def score(path):
        return (onnxruntime.InferenceSession(path).run(None, {"x": x})[0].argmax(1) == y).mean()

    result = package.compress("model.onnx", x, score=score, out="out", **QUICKLY)
    assert result.scores.command_score == score(result.model)
    assert "give it as score=" in espalier.error("run", result.config, "--out", "again")
    with pytest.raises(ZeroDivisionError):
        package.compress("model.onnx", x, score=lambda _: 1 / 0, **QUICKLY)
    with pytest.raises(package.InputError, match="must return a number"):
        package.eval("model.onnx", x, score=lambda _: None)


def test_errors_are_typed():
    with pytest.raises(package.InputError, match="absent.onnx"):
        package.Model("absent.onnx")
    with pytest.raises(package.InputError, match="takes float32, and is given uint8"):
        package.Model("model.onnx")(np.zeros((1, 4, 6, 6), np.uint8))
    with pytest.raises(package.InputError, match="1x3x6x6"):
        package.Model("model.onnx")(np.zeros((1, 3, 6, 6)))
    with pytest.raises(package.DeviceError):
        package.time("model.onnx", device="no such device")
    with pytest.raises(TypeError, match="runs cannot be 'many'"):
        package.time("model.onnx", runs="many")
    with pytest.raises(package.CheckFailed, match="budget") as failed:
        package.time("model.onnx", shapes=[(1, 4, 6, 6)], budget_ms=1e-6, runs=3)
    assert failed.value.result.shapes[0].p95_ms > 0


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ([], "no batches"),
        (list(samples(1, 9)), "a tuple"),
        ((samples(1, 9)[0], np.zeros(8)), "lengths differ"),
        ((samples(1, 50)[0], np.eye(5)[samples(1, 50)[1]]), "one-hot"),
        ([{"x": 1}], "a batch is a dict"),
        ([(np.zeros((4, 6, 6)), 3)], "DataLoader"),
        ([np.zeros((2, 4, 6, 6)), np.zeros((2, 4, 7, 7))], "one type and size"),
        ([(np.zeros((2, 4)), np.zeros(2)), np.zeros((2, 4))], "some have none"),
    ],
)
def test_bad_batches_are_refused_and_leave_the_folder_free(data, said):
    with pytest.raises(package.InputError, match=said):
        package.compress("model.onnx", data, out="out", **QUICKLY)
    assert not os.path.exists("out/inputs")


def test_a_run_is_never_overwritten():
    first = package.compress("model.onnx", batches(), out="out", **QUICKLY)
    with pytest.raises(package.InputError, match="resume=True"):
        package.compress("model.onnx", samples(9, 50), out="out", **QUICKLY)
    resumed = package.compress("model.onnx", batches(), out="out", resume=True, **QUICKLY)
    assert resumed.trials == first.trials


def test_warnings_are_pythons_own():
    with warnings.catch_warnings(), pytest.raises(package.EspalierWarning, match="guessing"):
        warnings.simplefilter("error")
        x, y = samples(2, 400)
        package.eval("model.onnx", (x, (y + 1) % 5))


def test_other_threads_run_meanwhile_and_ctrl_c_stops_it():
    """The signal comes from a thread of Python's, which needs the GIL."""
    script = f"""
import espalier, os, threading
try:
    threading.Timer(1, os.kill, [os.getpid(), {int(signal.SIGINT)}]).start()
    espalier.time("model.onnx", shapes=[(64, 4, 6, 6)], seconds=600)
except KeyboardInterrupt:
    print("stopped")
"""
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, timeout=120)
    assert printed == b"stopped\n"


def test_a_missing_library_is_named_with_the_remedy(tmp_path):
    (tmp_path / "libzip.so.4").write_bytes(b"")
    environment = os.environ | {
        "PYTHONPATH": str(BUILD / "python"),
        "LD_LIBRARY_PATH": str(tmp_path),
    }
    command = [sys.executable, "-c", "import espalier"]
    said = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert "libzip.so.4" in said
    remedy = said.splitlines()[-1].split(": ")[1]
    assert remedy.startswith("apt install") and remedy in (ROOT / "README.md").read_text()
