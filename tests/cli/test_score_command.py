"""`score.command`: a metric of the user's own."""

import json
import signal
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.support.small_models import cut, evaluate, node, normal, run, save, write_job

# The sum of the sizes of the model's weights, less a number.
METRIC = """\
import os, sys, onnx
from onnx import numpy_helper
weights = onnx.load(os.environ["ESPALIER_MODEL"]).graph.initializer
print("loading 1 model")
print(sum(abs(numpy_helper.to_array(w)).sum() for w in weights) - float(sys.argv[1]))
"""
WEIGHTS = normal(1, 8, 8, 1, 1)
EVAL = ["eval", "model.onnx", "--config", "run.yaml"]


def command(text, **more):
    return "score=" + json.dumps({"command": text, **more})


def metric(less=0):
    return command(f"{sys.executable} metric.py {less}")


def left_after(share):
    return np.sort(np.abs(WEIGHTS), axis=1)[:, round(8 * share) :].sum()


@pytest.fixture(autouse=True)
def job(espalier):
    save(espalier, [node("Conv", ["x", "w"], ["y"])], {"w": WEIGHTS}, [8, 2, 2])
    write_job(espalier, normal(2, 4, 8, 2, 2))
    (espalier.folder / "metric.py").write_text(METRIC)


def is_running(pid_file):
    for _ in range(100):
        status = Path(f"/proc/{int(pid_file.read_text())}/status")
        try:
            if "zombie" in status.read_text():
                return False
        except OSError:
            return False
        time.sleep(0.02)
    return True


def test_a_run_is_judged_by_the_command(espalier):
    report = run(espalier, metric(), f"stages=[{cut(0.125)}]")
    assert report["metric"] == "command_score"
    assert report["source"]["command_score"] == pytest.approx(left_after(0))
    assert report["dense"]["command_score"] == report["source"]["command_score"]
    assert report["export"]["command_score"] == pytest.approx(left_after(0.125))
    failed = run(espalier, metric(), f"stages=[{cut(0.5)}]", out="deep", status=1)
    assert f"{0.95 * left_after(0):.3f}"[:-1] in failed["failures"][0]


def test_floors_are_in_the_commands_own_units(espalier):
    stage, score = f"stages=[{cut(0.5)}]", left_after(0.5) - 100
    run(espalier, metric(100), stage, f"accuracy_floor={score - 0.1}", out="a")
    run(espalier, metric(100), stage, f"accuracy_floor={score + 0.1}", out="b", status=1)
    lost = left_after(0) - left_after(0.5)
    run(espalier, metric(100), stage, f"accuracy_floor.drop={lost + 0.1}", out="c")


def test_a_network_trained_here_is_held_to_its_dense_self(espalier):
    espalier.write_small_job()
    report = run(espalier, metric(), "accuracy_floor.drop=1e6")
    (checkpoint,) = espalier.folder.glob("out/checkpoints/*dense*")
    espalier("export", checkpoint, "--encoding=dense", "-o", "dense.onnx")
    weights = onnx.load(espalier.folder / "dense.onnx").graph.initializer
    expected = sum(abs(numpy_helper.to_array(w)).sum() for w in weights)
    assert report["dense"]["command_score"] == pytest.approx(expected)


def test_it_needs_no_data_and_runs_in_the_configs_folder(espalier):
    folder = espalier.folder / "it's a $folder"
    folder.mkdir()
    (espalier.folder / "metric.py").rename(folder / "metric.py")
    (folder / "own.yaml").write_text(f"score: {{command: {sys.executable} metric.py 0}}")
    flags = ["model.onnx", "--config", folder / "own.yaml"]
    assert espalier.json("eval", *flags)["command_score"] == pytest.approx(left_after(0))
    (layer,) = espalier.json("sensitivity", *flags, "--sparsity", 0.5)["layers"]
    assert layer["levels"][0]["score"] == pytest.approx(left_after(0.5))
    changes = ["--set=model.from=model.onnx", "--set=accuracy_floor=1000"]
    espalier("run", folder / "own.yaml", *changes, "--out", "out", status=1)
    saved = espalier.json("eval", "model.onnx", "--config", "out/config.yaml")
    assert saved["command_score"] == pytest.approx(left_after(0))


@pytest.mark.parametrize(
    "printed", [r"0.25", r" +2.5e-1 \r\n\r\n", r"\357\273\2770.25\n", r"step 1 of 2\n.25\ndone"]
)
def test_the_number_may_be_printed_in_any_usual_way(espalier, printed):
    scores = evaluate(espalier, "model.onnx", command(f"printf '{printed}'; echo 7 >&2"))
    assert scores["command_score"] == 0.25


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("echo 0.9; echo broken >&2; exit 3", "status 3\n  > broken"),
        ("no-such-program", "status 127"),
        ("true", "no line that is just a number"),
        ("echo mAP50 0.9", "> mAP50 0.9"),
        ("echo 0,9", "no line"),
        ("echo 0.9 0.8", "no line"),
        ("echo 0.9; echo 0.8", "2 numbers"),
        ("echo nan", "not finite"),
        ("echo 1e999", "not finite"),
    ],
)
def test_a_bad_command_is_refused_before_any_work(espalier, text, said):
    flags = [f"--set={command(text)}", f"--set=stages=[{cut(0.5)}]"]
    assert said in espalier.error("run", "run.yaml", "--out", "out", *flags)
    assert not (espalier.folder / "out").exists()


@pytest.mark.parametrize("ending", ["timed out", "interrupted", "finished"])
def test_nothing_is_left_behind(espalier, ending):
    text = "sleep 60 & echo $ESPALIER_MODEL > path; echo $! > new; mv new pid; "
    text += "echo 1" if ending == "finished" else "wait"
    limit = 1 if ending == "timed out" else 50
    process = espalier.start(*EVAL, f"--set={command(text, timeout_s=limit)}")
    while not (espalier.folder / "pid").exists() and process.poll() is None:
        time.sleep(0.02)
    if ending == "interrupted":
        process.send_signal(signal.SIGINT)
    _, err = process.communicate(timeout=40)
    assert process.returncode == {"timed out": 2, "interrupted": 130, "finished": 0}[ending]
    assert ending == "finished" or ending in err
    assert not is_running(espalier.folder / "pid")
    assert not Path((espalier.folder / "path").read_text().strip()).parent.exists()
