"""A ruined model never passes. Each score is worked out again from ONNX Runtime's outputs."""

import csv
import html
import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from PIL import Image

node = helper.make_node


def save(espalier, nodes, weights, shape, outputs=("y",), name="model.onnx"):
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["n", *shape])],
        [helper.make_empty_tensor_value_info(output) for output in outputs],
        [numpy_helper.from_array(np.float32(value), key) for key, value in weights.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(onnx.shape_inference.infer_shapes(model), espalier.folder / name)


def outputs(espalier, model, x):
    return onnxruntime.InferenceSession(espalier.folder / model).run(None, {"x": x})


def write_job(espalier, x, y=None):
    """A run.yaml that takes model.onnx, and `x` as both splits."""
    for split in ("train", "test"):
        np.save(espalier.folder / f"data/{split}_x.npy", x)
        (espalier.folder / f"data/{split}_y.npy").unlink(missing_ok=True)
        if y is not None:
            np.save(espalier.folder / f"data/{split}_y.npy", y)
    (espalier.folder / "run.yaml").write_text(
        "data: {format: npy, path: data}\nmodel: {from: model.onnx}\n"
    )


def cut(share):
    sparsity = f"{{target: {share}, start_factor: {share}, include: '*'}}"
    return f"{{iterations: 1, batch: 1, optimizer: {{lr: 0}}, sparsity: {sparsity}}}"


def run(espalier, *changes, out="out", status=0):
    flags = [f"--set={change}" for change in changes]
    return espalier.json("run", "run.yaml", "--out", out, *flags, status=status)


def evaluate(espalier, model, *changes, **options):
    flags = [f"--set={change}" for change in changes]
    return espalier.json("eval", model, "--config", "run.yaml", *flags, **options)


def agreement(y, t):
    return max(0, 1 - np.linalg.norm(y - t) / np.linalg.norm(t - t.mean(0)))


def kept_by_class(got, wanted):
    return np.mean([np.mean(got[wanted == c] == c) for c in np.unique(wanted)])


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


@pytest.fixture
def classifier(espalier):
    """Writes a linear classifier and its job, and returns the samples."""
    save(espalier, [node("Gemm", ["x", "w"], ["y"], transB=1)], {"w": normal(1, 6, 40)}, [40])
    write_job(espalier, normal(2, 400, 40))
    return normal(2, 400, 40)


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


LAST = [node("Transpose", ["z"], ["last"], perm=[0, 2, 3, 1])]
ENDINGS = {
    "logits": (3, [node("Identity", ["z"], ["y"])], lambda y: y.argmax(1)),
    "softmax": (3, [node("Softmax", ["z"], ["y"], axis=1)], lambda y: y.argmax(1)),
    "channels last": (3, [*LAST, node("Softmax", ["last"], ["y"])], lambda y: y.argmax(3)),
    "argmax": (3, [*LAST, node("ArgMax", ["last"], ["y"], axis=3, keepdims=0)], lambda y: y),
    "along rows": (3, [node("Softmax", ["z"], ["y"], axis=3)], lambda y: y.argmax(3)),
    "argmax of columns": (3, [node("ArgMax", ["z"], ["y"], axis=2, keepdims=0)], lambda y: y),
    "sigmoid": (1, [node("Sigmoid", ["z"], ["y"])], lambda y: (y[:, 0] > 0.5).astype(int)),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_masks_are_decided_along_the_models_own_axis(espalier, ending):
    channels, tail, decide = ENDINGS[ending]
    nodes = [node("Conv", ["x", "w", "b"], ["z"]), *tail]
    w, b = normal(1, channels, 4, 1, 1), np.linspace(1, 0, channels)
    save(espalier, nodes, {"w": w, "b": b}, [4, 3, 3])
    save(espalier, nodes, {"w": w + normal(2, *w.shape) / 2, "b": b}, [4, 3, 3], name="other.onnx")
    x = normal(3, 30, 4, 3, 3)
    wanted, got = (decide(outputs(espalier, m, x)[0]) for m in ("model.onnx", "other.onnx"))
    write_job(espalier, x)
    scores = evaluate(espalier, "other.onnx")
    assert scores["decisions_kept"] == pytest.approx(kept_by_class(got, wanted))
    assert scores["decisions_kept"] != pytest.approx(np.mean(got == wanted))
    left_out = [kept_by_class(np.delete(got, i, 0), np.delete(wanted, i, 0)) for i in range(30)]
    margin = 2 * np.sqrt(29 * np.var(left_out))
    assert scores["uncertainty"]["decisions_kept"] == pytest.approx(margin)

    write_job(espalier, x, wanted)
    assert evaluate(espalier, "other.onnx")["accuracy"] == pytest.approx(np.mean(got == wanted))


@pytest.mark.parametrize("axis", [0, 3])
def test_a_softmax_along_no_classes_is_refused(espalier, axis):
    nodes = [node("Conv", ["x", "w"], ["z"]), node("Softmax", ["z"], ["y"], axis=axis)]
    save(espalier, nodes, {"w": normal(1, 3, 2, 1, 1)}, [2, 1, 1])
    write_job(espalier, normal(2, 6, 2, 1, 1), np.arange(6) % 3)
    command = ["eval", "model.onnx", "--config", "run.yaml"]
    assert f"along axis {axis}" in espalier.error(*command)
    assert espalier.json(*command, "--outputs", "z")["accuracy"] is not None


def test_agreement_is_nothing_for_a_model_that_ignores_its_input(espalier):
    nodes = [node("Conv", ["x", "w", "b"], ["y"])]
    w, b = normal(1, 3, 3, 1, 1), np.full(3, 100)
    save(espalier, nodes, {"w": w, "b": b}, [3, 4, 4])
    write_job(espalier, normal(2, 50, 3, 4, 4))
    for factor in (0, 0.5, 0.9):
        save(espalier, nodes, {"w": factor * w, "b": b}, [3, 4, 4], name="other.onnx")
        scores = evaluate(espalier, "other.onnx")
        assert scores["agreement"] == pytest.approx(factor, abs=0.02)
        assert scores["decisions_kept"] is None
    report = run(espalier, f"stages=[{cut(0.66)}]", status=1)
    assert report["metric"] == "agreement"
    assert evaluate(espalier, "other.onnx", "model.task=classes")["decisions_kept"] > 0.99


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


def test_a_detectors_boxes_count_only_where_it_finds_something(espalier):
    nodes = [
        node("Conv", ["x", "a"], ["z"]),
        node("Transpose", ["z"], ["last"], perm=[0, 2, 1]),
        node("Softmax", ["last"], ["scores"]),
        node("Conv", ["x", "b"], ["c"]),
        node("Transpose", ["c"], ["boxes"], perm=[0, 2, 1]),
    ]
    # Channel 0 marks an object. Channel 1 is silent there, and channel 2 everywhere else.
    x = normal(1, 40, 3, 30)
    found = x[:, 0] > 1
    x[:, 0], x[:, 1], x[:, 2] = 2 * found - 1, x[:, 1] * ~found, x[:, 2] * found
    write_job(espalier, x)
    a = np.reshape([0, 0, 0, 1, 0, 0], (2, 3, 1))
    for name, b in {"model": [0, 1, 1], "background": [0, 0, 1], "objects": [0, 1, 0]}.items():
        weights = {"a": a, "b": np.reshape(b, (1, 3, 1))}
        save(espalier, nodes, weights, [3, 30], ["scores", "boxes"], f"{name}.onnx")
    assert evaluate(espalier, "background.onnx")["agreement"] == 1
    assert evaluate(espalier, "objects.onnx")["agreement"] < 0.1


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


def test_labels_under_unknown_names_are_mentioned(espalier, classifier):
    np.save(espalier.folder / "data/test_truth.npy", np.zeros(400))
    assert "test_truth.npy" in espalier("eval", "model.onnx", "--config", "run.yaml").stderr


def test_a_palette_of_greys_in_another_order_is_read_by_its_greys(espalier):
    save(
        espalier,
        [node("Conv", ["x", "w", "b"], ["y"])],
        {"w": np.reshape([0, 1], (2, 1, 1, 1)), "b": [0.5, 0]},
        [1, 4, 4],
    )
    truth = np.uint8(normal(1, 4, 4) > 0)
    for part in ("images", "masks"):
        (espalier.folder / "set/test" / part).mkdir(parents=True)
    Image.fromarray(255 * truth).save(espalier.folder / "set/test/images/a.png")
    (espalier.folder / "run.yaml").write_text("data: {format: masks, path: set}")
    mask = Image.frombytes("P", (4, 4), (1 - truth).tobytes())
    for light, changes in ((1, []), (255, ["data.classes={0: 0, 255: 1}"])):
        mask.putpalette([light] * 3 + [0] * 3)
        mask.save(espalier.folder / "set/test/masks/a.png")
        assert evaluate(espalier, "model.onnx", *changes)["mean_iou"] == 1
    assert "{0: 0, 255: 1}" in espalier.error("eval", "model.onnx", "--config", "run.yaml")


def test_a_stray_pixel_is_no_class(espalier):
    nodes = [node("Conv", ["x", "w"], ["z"]), node("Softmax", ["z"], ["y"], axis=1)]
    for name, last in {"model.onnx": 1, "other.onnx": 0}.items():
        w = np.diag([1, 1, last])[:, :, None, None]
        save(espalier, nodes, {"w": w}, [3, 64, 64], name=name)
    x = np.abs(normal(1, 4, 3, 64, 64)) * np.float32([1, 1, 0])[:, None, None]
    for pixels, kept in ((1, 1), (20, 2 / 3)):
        x[0, 2, 0, :pixels] = 9
        write_job(espalier, x)
        assert evaluate(espalier, "other.onnx")["decisions_kept"] == pytest.approx(kept)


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


def test_heads_that_are_joined_twice_and_moved_are_scored_apart(espalier):
    nodes = [
        node("Conv", ["x", "a"], ["boxes"]),
        node("Conv", ["x", "b"], ["scores"]),
        node("Concat", ["boxes", "scores"], ["head"], axis=1),
        node("Constant", [], ["shape"], value_ints=[0, 9, 9]),
        node("Flatten", ["head"], ["flat"]),
        node("Flatten", ["boxes"], ["more"]),
        node("Concat", ["flat", "more"], ["all"], axis=1),
        node("Reshape", ["all", "shape"], ["rows"]),
        node("Transpose", ["rows"], ["turned"], perm=[0, 2, 1]),
        node("Relu", ["turned"], ["y"]),
    ]
    a, b = 1000 * normal(1, 4, 2, 1, 1), normal(2, 1, 2, 1, 1)
    for name, factor in {"model.onnx": 1, "other.onnx": 0.5}.items():
        save(espalier, nodes, {"a": a, "b": factor * b}, [2, 3, 3], name=name)
    write_job(espalier, normal(3, 100, 2, 3, 3))
    scores = np.maximum(0, np.einsum("nchw,c->nhw", normal(3, 100, 2, 3, 3), b.ravel()))
    expected = agreement(scores / 2, scores)
    assert evaluate(espalier, "other.onnx")["agreement"] == pytest.approx(expected, abs=1e-4)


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


def test_sensitivity_counts_decisions_where_there_are_no_labels(espalier, classifier):
    result = espalier.json("sensitivity", "model.onnx", "--config", "run.yaml", "--sparsity", 0.8)
    alone = run(espalier, f"stages=[{cut(0.8)}]", status=1)
    (level,) = result["layers"][0]["levels"]
    assert result["metric"] == "decisions_kept" and result["score"] == 1
    assert level["score"] == level["decisions_kept"] == alone["export"]["decisions_kept"]
