"""Runs and searches that end in halves, on a CPU that runs a GPU's kernels."""

import json

import numpy as np
import onnx
import pytest
import yaml

from tests.support.small_models import node, normal, save

GPU = {"ESPALIER_KERNELS": "wide"}
CONFIG = """\
data: {format: npy, path: samples}
model: {from: model.onnx, task: values}
export: {half: true}
"""


def save_model(espalier, gain=1, targets=False):
    """Its inner activations are `gain` times as large as its inputs and outputs."""
    nodes = [node("Conv", ["x", "w0"], ["a"], "up"), node("Conv", ["a", "w1"], ["y"], "down")]
    weights = {"w0": normal(1, 8, 4, 1, 1) * gain, "w1": normal(2, 4, 8, 1, 1) / gain}
    save(espalier, nodes, weights, [4, 6, 6])
    (espalier.folder / "samples").mkdir()
    for seed, split in enumerate(("train", "test")):
        x = normal(seed, 16, 4, 6, 6)
        np.save(espalier.folder / f"samples/{split}_x.npy", x)
        if targets:
            y = np.einsum("om,mi,nihw->nohw", *(weights[w][..., 0, 0] for w in ("w1", "w0")), x)
            np.save(espalier.folder / f"samples/{split}_y.npy", y + normal(seed + 7, *y.shape) / 9)
    (espalier.folder / "half.yaml").write_text(CONFIG)


def test_a_run_scores_the_halves_that_it_exports_with_no_gpu(espalier):
    save_model(espalier)
    printed = espalier("run", "half.yaml", "--out", "out").stdout
    export = json.loads((espalier.folder / "out/report.json").read_text())["export"]
    assert "halves" in printed
    assert 0.99 < export["agreement"] < 1 - 1e-5 < export["float"]["agreement"]
    tags = {
        tag.key: tag.value for tag in onnx.load(espalier.folder / "out/model.onnx").metadata_props
    }
    assert tags["espalier.half"] == "1"


@pytest.mark.parametrize("targets", [False, True])
def test_a_run_whose_halves_overflow_fails_and_says_why(espalier, targets):
    save_model(espalier, 1e6, targets)
    assert "halves lost it" in espalier.error("run", "half.yaml", "--out", "out", status=1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("export.quantize=int8", "to be int8"),
        ("score.command=echo 1", "cannot score export.half"),
        ("boards=[rk3588-npu]", "is for Espalier's runtime"),
    ],
)
def test_halves_are_refused_where_they_could_not_be_judged(espalier, change, message):
    save_model(espalier)
    assert message in espalier.error("run", "half.yaml", "--set", change)


def search(espalier, *flags, env=GPU):
    command = ["compress", "model.onnx", "--data", "samples", "--out", "out", "--minutes", 10]
    settings = ["--set=model.task=values", "--set=export.quantize=none", "--set=timing.runs=1"]
    (espalier.folder / "board.yaml").write_text(
        "{transport: local, patterns: {do_not_pay: [unstructured, block4, filters]}}"
    )
    printed = espalier(*command, *settings, "--board", "board.yaml", *flags, env=env).stderr
    return json.loads((espalier.folder / "out/report.json").read_text())["search"], printed


def test_a_search_tries_halves_on_a_gpu(espalier):
    save_model(espalier)
    trial = search(espalier)[0]["trials"][1]
    assert trial["recipe"] == "halves" and 0 < trial["drop"]["points"] < 0.2 and trial["ms"] > 0
    recipe = yaml.safe_load((espalier.folder / "out/search/1/config.yaml").read_text())
    assert recipe["export"]["half"] is True


@pytest.mark.parametrize("targets", [False, True])
def test_a_search_passes_over_halves_that_overflow(espalier, targets):
    save_model(espalier, 1e6, targets)
    found, printed = search(espalier)
    assert (len(found["trials"]), found["chosen"]) == (2, 0)
    assert "too far from the reference" in printed
    assert search(espalier, "--resume")[0]["chosen"] == 0


@pytest.mark.parametrize(("flags", "env"), [([], {}), (["--set=export.half=false"], GPU)])
def test_a_search_leaves_halves_out_on_a_cpu_or_if_told_to(espalier, flags, env):
    save_model(espalier)
    assert len(search(espalier, *flags, env=env)[0]["trials"]) == 1


def test_infer_warns_when_halves_overflow(espalier):
    save_model(espalier, gain=1e6)
    np.save(espalier.folder / "x.npy", normal(1, 1, 4, 6, 6))
    command = ["infer", "model.onnx", "--input", "x.npy", "--output", "y.npy"]
    assert "not finite" in espalier(*command, "--half", env=GPU).stderr
    assert "not finite" not in espalier(*command, env=GPU).stderr
