"""What each score means. Each is worked out again from ONNX Runtime's outputs."""

import numpy as np
import pytest
from PIL import Image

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


def kept_by_class(got, wanted):
    return np.mean([np.mean(got[wanted == c] == c) for c in np.unique(wanted)])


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


def test_sensitivity_counts_decisions_where_there_are_no_labels(espalier, classifier):
    result = espalier.json("sensitivity", "model.onnx", "--config", "run.yaml", "--sparsity", 0.8)
    alone = run(espalier, f"stages=[{cut(0.8)}]", status=1)
    (level,) = result["layers"][0]["levels"]
    assert result["metric"] == "decisions_kept" and result["score"] == 1
    assert level["score"] == level["decisions_kept"] == alone["export"]["decisions_kept"]
