"""A ruined model never passes, and the run says why."""

import csv
import html
import json

import numpy as np
import pytest

from tests.support.small_models import (
    agreement,
    cut,
    evaluate,
    node,
    normal,
    outputs,
    run,
    save,
    write_job,
)


def test_without_labels_a_ruined_classifier_fails_by_its_decisions(espalier, classifier):
    result = espalier("run", "run.yaml", "--out", "out", f"--set=stages=[{cut(0.8)}]", status=1)
    report = json.loads((espalier.folder / "out/report.json").read_text())
    (t,), (y,) = (outputs(espalier, m, classifier) for m in ("model.onnx", "out/model.onnx"))
    kept = np.mean(y.argmax(1) == t.argmax(1))
    assert 0.3 < kept < 0.85 and report["metric"] == "decisions_kept"
    for scores in (report["export"], evaluate(espalier, "out/model.onnx")):
        assert scores["decisions_kept"] == pytest.approx(kept)
        assert scores["agreement"] == pytest.approx(agreement(y, t), abs=1e-5)
        binomial = 2 * np.sqrt(kept * (1 - kept) / 400)
        assert scores["uncertainty"]["decisions_kept"] == pytest.approx(binomial, rel=0.02)
    with (espalier.folder / "out/metrics.csv").open() as file:
        rows = [float(row["decisions_kept"]) for row in csv.DictReader(file)]
    assert rows == pytest.approx([1, kept])

    assert f"changes {1 - kept:.1%} of the source's" in result.stderr
    assert "lower sparsity target" in result.stderr
    assert result.stdout.endswith("\nFAIL\n") and "PASS" not in result.stdout
    assert f"{kept:.2%} ± " in result.stdout
    page = (espalier.folder / "out/report.html").read_text()
    assert "class=good" not in page and f"{kept:.2%} ± " in page


def test_the_floor_can_be_moved_or_turned_off(espalier, classifier):
    ruin = f"stages=[{cut(0.8)}]"
    off = run(espalier, ruin, "accuracy_floor=none")
    assert off["passed"] and off["accuracy_floor"] is None
    assert espalier("run", "out/config.yaml", "--out", "again").stdout.count("PASS") == 1
    kept = off["export"]["decisions_kept"]
    run(espalier, ruin, f"accuracy_floor={kept}", out="at")
    run(espalier, ruin, f"accuracy_floor={{drop: {0.999 - kept}}}", out="above", status=1)
    assert run(espalier, f"stages=[{cut(0.1)}]", out="mild")["accuracy_floor"]["passed"]
    assert "`none`" in espalier.error("run", "run.yaml", "--set", "accuracy_floor=nome")


def test_a_weak_model_that_falls_to_chance_fails(espalier, classifier):
    ruin = f"stages=[{cut(0.95)}]"
    run(espalier, ruin, "accuracy_floor=none", out="ruined")
    before, after = (
        outputs(espalier, file, classifier)[0].argmax(1)
        for file in ("model.onnx", "ruined/model.onnx")
    )
    changed = np.flatnonzero(before != after)[:100]
    before, after = before[changed], after[changed]
    neither = [min({0, 1, 2} - {a, b}) for a, b in zip(before, after, strict=True)]
    write_job(
        espalier, classifier[changed], np.concatenate([before[:24], after[24:34], neither[34:]])
    )
    assert run(espalier, ruin, status=1)["export"]["accuracy"] == 0.1


def test_labels_forgive_what_few_samples_explain_and_no_more(espalier, classifier):
    labels = outputs(espalier, "model.onnx", classifier)[0].argmax(1)
    write_job(espalier, classifier, labels)
    ruin = f"stages=[{cut(0.6)}]"
    many = run(espalier, ruin, status=1)
    assert many["source"]["accuracy"] == many["dense"]["accuracy"] == 1
    right = outputs(espalier, "out/model.onnx", classifier)[0].argmax(1) == labels
    assert many["export"]["accuracy"] == many["export"]["decisions_kept"] == right.mean()
    assert evaluate(espalier, "out/model.onnx")["decisions_kept"] == right.mean()
    assert f"{100 * (right.mean() - 1):+.2f} points" in many["failures"][0]

    # Of 20, 3 wrong is 15 points with a margin of 16.4, and 6 wrong is 30 with one of 21.
    for wrong, status in ((3, 0), (6, 1)):
        rows = np.r_[np.flatnonzero(~right)[:wrong], np.flatnonzero(right)[: 20 - wrong]]
        write_job(espalier, classifier[rows], labels[rows])
        few = run(espalier, ruin, out=f"few{wrong}", status=status)
        assert any("with 20 test samples" in text for text in few["warnings"]) == (status == 0)


@pytest.mark.parametrize("then", ["", f", {cut(0.1)}"])
def test_a_stage_that_ruins_the_model_does_not_lower_the_floor(espalier, classifier, then):
    write_job(espalier, classifier, outputs(espalier, "model.onnx", classifier)[0].argmax(1))
    wild = "{iterations: 3, batch: 4, optimizer: {lr: 30}}"
    report = run(espalier, f"stages=[{wild}{then}]", status=1)
    assert "as loaded has 100.00%" in report["failures"][0]
    assert "a tenth of optimizer.lr" in report["failures"][0]
    assert (espalier.folder / "out/model.onnx").exists()


def test_an_error_may_grow_by_a_quarter_however_much_samples_differ(espalier, classifier):
    # Most of the error is in a few samples, which would hide any change from an unpaired test.
    x = classifier * np.exp(normal(3, 400, 1) / 2)
    (t,) = outputs(espalier, "model.onnx", x)
    targets = t + 0.25 * t.std(1, keepdims=True) * normal(4, *t.shape)
    write_job(espalier, x, targets)
    for share, status in ((0.25, 0), (0.6, 1)):
        stage = cut(share).replace("{", "{loss: mse, ", 1)
        report = run(espalier, f"stages=[{stage}]", out=str(share), status=status)
        (y,) = outputs(espalier, f"{share}/model.onnx", x)
        growth = np.linalg.norm(y - targets) / np.linalg.norm(t - targets)
        assert (growth > 1.25) == bool(status) and growth > 1.02
        assert report["export"]["rmse"] / report["source"]["rmse"] == pytest.approx(growth, 1e-4)
        assert report["export"]["decisions_kept"] is None


def test_int8_is_blamed_when_the_floats_were_good(espalier):
    save(espalier, [node("Gemm", ["x", "w"], ["y"], transB=1)], {"w": np.eye(4, 5)}, [5])
    write_job(espalier, normal(1, 200, 5) * np.float32([1, 1, 1, 1, 1e4]))
    report = run(espalier, "export.quantize=int8", status=1)
    assert report["export"]["float"]["decisions_kept"] == 1
    assert "int8 lost it" in report["failures"][0]


def test_ruined_values_fail_beside_kept_decisions_or_larger_values(espalier):
    nodes = [
        node("Conv", ["x", "a"], ["z"]),
        node("Softmax", ["z"], ["classes"], axis=1),
        node("Conv", ["x", "b"], ["large"]),
        node("Conv", ["x", "c"], ["small"], name="small"),
        node("Concat", ["large", "small"], ["boxes"], axis=1),
    ]
    weights = {key: normal(seed, 4, 8, 1, 1) for seed, key in enumerate("abc")}
    save(espalier, nodes, weights | {"b": 1000 * weights["b"]}, [8, 3, 3], ["classes", "boxes"])
    x = normal(5, 20, 8, 3, 3)
    write_job(espalier, x)
    report = run(espalier, f"stages=[{cut(0.75).replace('*', 'small')}]", status=1)
    t, y = (outputs(espalier, m, x)[1][:, 4:] for m in ("model.onnx", "out/model.onnx"))
    assert report["export"]["decisions_kept"] == 1
    assert report["export"]["agreement"] == pytest.approx(agreement(y, t), abs=1e-5)
    assert "decisions are unknown" in report["failures"][0]


def test_always_giving_the_commonest_class_does_not_pass(espalier):
    nodes = [node("Gemm", ["x", "w", "b"], ["z"], transB=1), node("Softmax", ["z"], ["y"])]
    # Pruning takes the small weights, which alone tell the rare class.
    save(espalier, nodes, {"w": [[5, -0.1], [5, 0.1]], "b": [0.3, 0]}, [2])
    write_job(espalier, normal(1, 300, 2))
    report = run(espalier, f"stages=[{cut(0.5)}]", status=1)
    assert 0.9 < report["export"]["decisions_kept"] < 0.97
    assert "rarer classes" in report["failures"][0]
    x = normal(1, 300, 2) * np.float32([1, 0.8])
    write_job(espalier, x, outputs(espalier, "model.onnx", x)[0].argmax(1))
    report = run(espalier, f"stages=[{cut(0.5)}]", out="labelled", status=1)
    assert report["export"]["accuracy"] > 0.95 and "rarer classes" in report["failures"][0]


def test_a_guess_at_classes_does_not_pass_outputs_that_have_nothing_else_left(espalier):
    # Pruning takes the small weights, which add the same large term to both outputs.
    w = np.c_[[10, -10], np.ones((2, 3))]
    save(espalier, [node("Gemm", ["x", "w"], ["y"], transB=1)], {"w": w}, [4])
    write_job(espalier, normal(1, 100, 4) * np.float32([1, 100, 100, 100]))
    assert "model.task" in run(espalier, f"stages=[{cut(0.75)}]", status=1)["failures"][0]
    run(espalier, f"stages=[{cut(0.75)}]", "model.task=classes", out="told")


def test_one_wild_output_does_not_excuse_itself(espalier):
    save(espalier, [node("Gemm", ["x", "w"], ["y"], transB=1)], {"w": [[2, 1]]}, [2])
    x = normal(1, 300, 2) * np.float32([1, 0])
    x[7, 1] = 1e4
    write_job(espalier, x, x @ np.float32([[2], [1]]) + normal(2, 300, 1))
    run(espalier, f"stages=[{cut(0.5).replace('{', '{loss: mse, ', 1)}]", status=1)


def test_labels_that_the_source_gets_wrong_hide_no_ruin(espalier, classifier):
    write_job(espalier, classifier, outputs(espalier, "model.onnx", classifier)[0].argmin(1))
    report = run(espalier, f"stages=[{cut(0.8)}]", status=1)
    assert report["source"]["accuracy"] == 0 and "decisions kept" in report["failures"][0]
    assert "guessing among 6 classes" in report["warnings"][0]


def test_weights_from_an_array_count_as_trained(espalier):
    w, x = normal(1, 6, 40, 1, 1), normal(2, 300, 40, 1, 1)
    np.save(espalier.folder / "w.npy", w)
    write_job(espalier, x, (x[..., 0, 0] @ w[..., 0, 0].T).argmax(1))
    model = "model={input: [40, 1, 1], layers: [conv: {channels: 6, kernel: 1, weights: w.npy}]}"
    assert run(espalier, model, f"stages=[{cut(0.8)}]", status=1)["dense"]["accuracy"] == 1


def test_int8_is_suited_to_a_board_without_changing_the_config_or_in_silence(espalier):
    nodes = [
        node("Conv", ["x", "w"], ["c"]),
        node("Relu", ["c"], ["r"]),
        node("Conv", ["r", "v"], ["y"]),
    ]
    save(espalier, nodes, {"w": normal(1, 3, 3, 1, 1), "v": normal(2, 3, 3, 1, 1)}, [3, 4, 4])
    write_job(espalier, normal(3, 20, 3, 4, 4))
    for out, boards in {"plain": "[]", "suited": "[jetson-orin]"}.items():
        run(espalier, "export.quantize=int8", f"boards={boards}", out=out)
        assert "symmetric: false" in (espalier.folder / out / "config.yaml").read_text()
        result = espalier("export", f"{out}/model.onnx", "-o", "j.onnx", "--board", "jetson-orin")
        assert ("more coarsely" in result.stderr) == (out == "plain")


def test_pictures_with_nothing_to_find_do_not_pass(espalier):
    weights = {"w": normal(1, 2, 3, 3, 3), "b": [100, 0]}
    save(espalier, [node("Conv", ["x", "w", "b"], ["y"], pads=[1] * 4)], weights, [3, 6, 6])
    write_job(espalier, normal(2, 20, 3, 6, 6))
    report = run(espalier, f"stages=[{cut(0.1)}]", status=1)
    assert report["export"]["decisions_kept"] == 1
    assert "too few decisions" in report["failures"][0]
    remedied = run(espalier, f"stages=[{cut(0.1)}]", "model.task=values", out="values")
    assert remedied["metric"] == "agreement"


def test_a_vector_whose_largest_value_never_moves_is_judged_by_agreement(espalier):
    weights = {"w": normal(1, 4, 40), "b": [100, 0, 0, 0]}
    save(espalier, [node("Gemm", ["x", "w", "b"], ["y"], transB=1)], weights, [40])
    write_job(espalier, normal(2, 100, 40))
    assert "agreement is" in run(espalier, f"stages=[{cut(0.8)}]", status=1)["failures"][0]


def test_every_warning_is_in_both_reports(espalier, finished):
    changes = [f"model={{from: {finished / 'model.onnx'}}}", "data.mean=0.01"]
    changes += [f"stages=[{cut(0.98)}]", "accuracy_floor=none"]
    result = espalier("run", "run.yaml", "--out", "out", *(f"--set={c}" for c in changes))
    said = [line[9:] for line in result.stderr.splitlines() if line.startswith("warning: ")]
    warnings = json.loads((espalier.folder / "out/report.json").read_text())["warnings"]
    assert [text.splitlines()[0] for text in warnings] == said
    assert "not normalised" in said[0] and "nearly empty" in said[1]
    page = html.unescape((espalier.folder / "out/report.html").read_text())
    assert all(text in page for text in warnings)


def test_sizes_are_given_against_the_users_file_too(espalier, classifier):
    run(espalier, f"stages=[{cut(0.8)}]", "accuracy_floor=none", out="small")
    changes = ["model={from: small/model.onnx, keep_zeros: false}", "accuracy_floor=none"]
    labels = np.arange(400) % 6
    write_job(espalier, classifier, labels)
    changes += [f"stages=[{{epochs: 1, optimizer: {{lr: 0.01}}}}, {cut(0.2)}]"]
    result = espalier("run", "run.yaml", "--out", "out", *(f"--set={c}" for c in changes))
    before, after = ((espalier.folder / f"{f}/model.onnx").stat().st_size for f in ("small", "out"))
    report = json.loads((espalier.folder / "out/report.json").read_text())
    assert report["source"]["bytes"] == before < after
    assert f"{after / before:.2f}x larger" in result.stdout
    assert any("larger than" in text for text in report["warnings"])
