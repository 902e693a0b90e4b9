"""Detectors are judged by their boxes. Each count is made again from ONNX Runtime's outputs."""

import csv

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image

from tests.support.detectors import HEIGHT, WIDTH, count_boxes, found_by, write_detector
from tests.support.small_models import cut, evaluate, node, normal, run, save, write_job

ULTRALYTICS = {"task": "detect", "names": {0: "cat", 1: "dog", 2: "it's"}}
EVAL = ["eval", "model.onnx", "--config", "run.yaml"]


@pytest.fixture
def x(espalier):
    pictures = normal(7, 6, 3, HEIGHT, WIDTH)
    write_job(espalier, pictures)
    return pictures


@pytest.mark.parametrize(
    ("kind", "metadata", "layout", "threshold", "iou"),
    [
        ("yolov8", {}, "yolov8", 0.25, 0.7),
        ("transposed", ULTRALYTICS, "yolov8", 0.25, 0.7),
        ("fractions", {}, "yolov8", 0.25, 0.7),
        ("masks", ULTRALYTICS | {"task": "segment"}, "yolov8", 0.25, 0.7),
        ("corners", ULTRALYTICS | {"end2end": False}, "yolov8", 0.25, 0.7),
        ("corners", ULTRALYTICS | {"end2end": True}, "end_to_end", 0.25, None),
        ("yolov5", {}, "yolov5", 0.25, 0.45),
        ("yolox", {}, "yolox", 0.3, 0.45),
        ("decoded yolox", {}, "yolox", 0.3, 0.45),
        ("fastestdet", {}, "fastestdet", 0.65, 0.45),
        ("ssd", {}, "ssd", 0.5, 0.45),
    ],
)
def test_each_layout_is_inferred_and_counted(espalier, x, kind, metadata, layout, threshold, iou):
    write_detector(espalier, kind, **metadata)
    write_detector(espalier, kind, "other.onnx", damage=0.4, **metadata)
    scores = evaluate(espalier, "other.onnx")
    read_as = {"layout": layout, "threshold": threshold, "iou": iou, "inferred": True}
    assert scores["detector"] == read_as
    found = [found_by(espalier, m, x, kind, threshold, iou) for m in ("model.onnx", "other.onnx")]
    counts = count_boxes(*found)
    assert 0 < counts["kept"] < counts["source"] and counts["new"] > 0
    assert scores["boxes"] == counts
    assert scores["decisions_kept"] == pytest.approx(counts["kept"] / counts["source"])
    assert scores["new_boxes"] == pytest.approx(counts["new"] / counts["source"])


@pytest.mark.parametrize("kind", ["yolov8", "yolox", "fastestdet", "ssd"])
def test_the_layout_of_a_pruned_int8_export_is_inferred_too(espalier, x, kind):
    write_detector(espalier, kind)
    changes = [f"stages=[{cut(0.5)}]", "export.quantize=int8", "accuracy_floor=none"]
    report = run(espalier, *changes)
    alone = evaluate(espalier, "out/model.onnx", "model.from=out/model.onnx")
    assert alone["detector"] == report["detector"] and alone["detector"]["layout"] == kind


def test_a_layout_in_doubt_is_asked_for(espalier, x):
    write_detector(espalier, "transposed")
    message = espalier.error(*EVAL)
    assert all(f"    {layout}: " in message for layout in ("yolov5", "yolov8", "yolox"))
    assert "ssd" not in message and "model.detector: none" in message
    assert "in doubt" in espalier.error("run", "run.yaml", f"--set=stages=[{cut(0.1)}]")

    scores = evaluate(espalier, "model.onnx", "model.detector={layout: yolo11, iou: 0.1}")
    assert not scores["detector"]["inferred"]
    found = found_by(espalier, "model.onnx", x, "transposed", 0.25, 0.1)
    assert scores["boxes"] == count_boxes(found, found)


def test_configs_that_judge_no_boxes_need_no_layout(espalier, x):
    write_detector(espalier, "transposed")
    for change in ("model.task=values", "model.detector=none"):
        scores = evaluate(espalier, "model.onnx", change)
        assert scores["detector"] is None and scores["agreement"] == 1
    assert run(espalier, out="only exports")["warnings"] == []
    report = run(espalier, f"stages=[{cut(0.1)}]", "accuracy_floor=none")
    assert report["metric"] == "agreement" and "not counted" in report["warnings"][0]


@pytest.mark.parametrize(
    ("kind", "layout"),
    [
        ("yolov8", "yolov5"),
        ("yolov8", "end_to_end"),
        ("yolov8", "ssd"),
        ("yolov5", "yolov8"),
        ("yolov5", "yolox"),
        ("yolox", "yolov5"),
        ("ssd", "fastestdet"),
        ("fastestdet", "yolov8"),
        ("ssd without priors", "ssd"),
    ],
)
def test_a_wrong_layout_is_refused(espalier, x, kind, layout):
    write_detector(espalier, kind)
    message = espalier.error(*EVAL, f"--set=model.detector.layout={layout}")
    assert f"layout {layout} does not fit" in message


def test_rows_of_chosen_boxes_are_read_as_they_are(espalier):
    """The first values of each picture are the model's rows."""
    ends = [node("Constant", [], [n], value_ints=[v]) for n, v in {"a": 0, "b": 72, "c": 1}.items()]
    nodes = [
        *ends,
        node("Constant", [], ["shape"], value_ints=[0, 12, 6]),
        node("Flatten", ["x"], ["flat"]),
        node("Slice", ["flat", "a", "b", "c"], ["first"]),
        node("Reshape", ["first", "shape"], ["rows"]),
        node("Add", ["rows", "change"], ["y"]),
    ]
    x, change = np.zeros((2, 1, 32, 32), "f4"), np.zeros((12, 6))
    x.reshape(2, -1)[:, :24] = np.ravel([[4, 4, 20, 20, 0.9, label] for label in (0, 0, 1, 57)])
    save(espalier, nodes, {"change": change}, [1, 32, 32])
    change[0, 2], change[1, 4], change[2, 5], change[3, 0] = 4, -0.8, 1, 9
    save(espalier, nodes, {"change": change}, [1, 32, 32], name="other.onnx")
    write_job(espalier, x)
    assert "    end_to_end: " in espalier.error(*EVAL)
    scores = evaluate(espalier, "other.onnx", "model.detector=end_to_end")
    assert scores["boxes"] == {"source": 8, "kept": 2, "new": 4}
    assert "from 0 to 1" in espalier.error(*EVAL, "--set=model.detector=yolov5")


def test_a_tail_and_a_fixed_batch_do_not_hide_the_layout(espalier, x):
    write_detector(espalier, "yolov8", **ULTRALYTICS)
    model = onnx.load(espalier.folder / "model.onnx")
    graph = model.graph
    graph.input[0].type.tensor_type.shape.dim[0].dim_value = 2
    graph.node.append(node("Constant", [], ["k"], value_ints=[3]))
    graph.node.append(node("TopK", [graph.output[0].name, "k"], ["best", "places"]))
    graph.output[0].CopyFrom(onnx.helper.make_tensor_value_info("best", 1, [2, 7, 3]))
    onnx.save(model, espalier.folder / "model.onnx")
    # A TopK with no suppression after it makes a YOLO an end-to-end one.
    assert evaluate(espalier, "model.onnx")["detector"]["layout"] == "end_to_end"


def test_a_run_passes_or_fails_by_its_boxes(espalier, x):
    write_detector(espalier, "yolov8")
    result = espalier("run", "run.yaml", "--out", "light", f"--set=stages=[{cut(0.03)}]")
    assert "inferred layout yolov8, with threshold 0.25 and iou 0.7" in result.stderr
    assert "boxes: the source finds" in result.stdout
    report = run(espalier, f"stages=[{cut(0.7)}]", status=1)
    found = [
        found_by(espalier, m, x, "yolov8", 0.25, 0.7) for m in ("model.onnx", "out/model.onnx")
    ]
    assert report["export"]["boxes"] == count_boxes(*found)
    assert report["metric"] == "decisions_kept" and "decisions kept is" in report["failures"][0]
    again = espalier.json(
        "run", "run.yaml", "--out", "out", f"--set=stages=[{cut(0.7)}]", "--resume", status=1
    )
    assert again["stages"][0]["new_boxes"] == report["export"]["new_boxes"] > 0


def change_constants(espalier, name, change):
    model = onnx.load(espalier.folder / "model.onnx")
    for tensor in model.graph.initializer:
        values = change(numpy_helper.to_array(tensor).copy())
        tensor.CopyFrom(numpy_helper.from_array(np.float32(values), tensor.name))
    onnx.save(model, espalier.folder / name)


def test_a_flood_of_new_boxes_fails_though_the_old_ones_are_kept(espalier, x):
    # The fourth channel is a constant, through which the smallest weights hold every score down.
    def with_a_damper(values):
        if values.ndim != 4:
            return values + 1.5 * (values.shape == (3,))
        damper = np.full_like(values[:, :1], -1e-9 * (len(values) == 3) / values.shape[2] ** 2)
        return np.concatenate([values, damper], axis=1)

    write_detector(espalier, "corners", **ULTRALYTICS, end2end=True)
    change_constants(espalier, "model.onnx", with_a_damper)
    model = onnx.load(espalier.folder / "model.onnx")
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 4
    onnx.save(model, espalier.folder / "model.onnx")
    write_job(espalier, np.concatenate([x, np.full_like(x[:, :1], 1.5e9)], axis=1))
    report = run(espalier, f"stages=[{cut(0.25)}]", status=1)
    assert report["export"]["decisions_kept"] > 0.95 and report["export"]["new_boxes"] > 2
    assert "new boxes is" in report["failures"][0]


@pytest.mark.parametrize("shift", [-1, -20])
def test_too_few_objects_do_not_pass(espalier, x, shift):
    write_detector(espalier, "yolov8", shift=shift)
    for number, floor in enumerate(["null", 0.5]):
        changes = [f"stages=[{cut(0.01)}]", f"accuracy_floor={floor}"]
        report = run(espalier, *changes, out=f"out{number}", status=1)
        assert "too few objects" in report["failures"][0]
    assert (report["export"]["boxes"]["source"] > 0) == (shift == -1)
    assert "too few objects" in espalier(*EVAL).stderr
    assert any("this run cannot pass" in warning for warning in report["warnings"])


@pytest.mark.parametrize("ruined", ["prototypes", "coefficients"])
def test_masks_must_agree_too(espalier, x, ruined):
    write_detector(espalier, "masks")
    layers = ["conv13"] if ruined == "prototypes" else ["conv10", "conv11", "conv12"]
    report = run(espalier, f"stages=[{cut(0.8)}]", f"stages.0.sparsity.include={layers}", status=1)
    assert report["export"]["decisions_kept"] == 1 and "agreement is" in report["failures"][0]


def test_sensitivity_counts_boxes(espalier, x):
    write_detector(espalier, "fastestdet")
    result = espalier.json("sensitivity", *EVAL[1:], "--sparsity", 0.6)
    assert result["metric"] == "decisions_kept" and result["score"] == 1
    layer = result["layers"][0]
    stage = [f"stages=[{cut(0.6)}]", f"stages.0.sparsity.include={layer['name']}"]
    run(espalier, *stage, "accuracy_floor=none")
    models = ("model.onnx", "out/model.onnx")
    counts = count_boxes(*(found_by(espalier, m, x, "fastestdet", 0.65, 0.45) for m in models))
    assert layer["levels"][0]["score"] == pytest.approx(counts["kept"] / counts["source"])


@pytest.fixture
def labelled(espalier):
    """Pictures that need bars above and below, labelled with what the model finds in them."""
    write_detector(espalier, "yolov8", **ULTRALYTICS)
    bar, height = 8, HEIGHT - 16
    pixels = np.random.default_rng(1).integers(0, 256, (6, height, WIDTH, 3), dtype=np.uint8)
    padded = np.pad(pixels, [(0, 0), (bar, bar), (0, 0), (0, 0)], constant_values=114)
    x = (np.float32(padded).transpose(0, 3, 1, 2) / 255 - 0.5) / 0.25
    for number, boxes in enumerate(found_by(espalier, "model.onnx", x, "yolov8", 0.25, 0.7)):
        lines = []
        for label, box in boxes:
            low, high = np.clip((box.reshape(2, 2) - [0, bar]) / [WIDTH, height], 0, 1)
            if all(high > low):
                lines.append(" ".join(map(str, [label, *(low + high) / 2, *high - low])))
        for split in ("train", "val"):
            for part in ("images", "labels"):
                (espalier.folder / "set" / part / split).mkdir(parents=True, exist_ok=True)
            picture = Image.fromarray(pixels[number])
            picture.save(espalier.folder / f"set/images/{split}/{number}.png")
            (espalier.folder / f"set/labels/{split}/{number}.txt").write_text("\n".join(lines))
    (espalier.folder / "run.yaml").write_text(
        "data: {format: yolo, path: set, mean: 0.5, std: 0.25}\nmodel: {from: model.onnx}\n"
    )


def test_a_model_has_full_marks_on_its_own_boxes(espalier, labelled):
    scores = evaluate(espalier, "model.onnx", "model.detector.threshold=0.99")
    assert scores["map50"] == scores["map"] == pytest.approx(1)
    assert evaluate(espalier, "model.onnx", "data.letterbox=false")["map"] < 0.5
    result = espalier.json("sensitivity", *EVAL[1:], "--sparsity", 0.9)
    assert result["metric"] == "map50"
    assert max(layer["levels"][0]["loss"] for layer in result["layers"]) > 0.2
    assert "no detector" in espalier.error(*EVAL, "--set=model.detector=none")
    write_detector(espalier, "transposed")
    assert "    yolov8: " in espalier.error(*EVAL)


def test_a_run_with_labels_is_held_to_its_map(espalier, labelled):
    stage = [f"stages=[{cut(0.7)}]", "stages.0.loss=match", "stages.0.optimizer.lr=1e-6"]
    report = run(espalier, *stage, status=1)
    assert report["metric"] == "map50" and report["source"]["map50"] == pytest.approx(1)
    assert "mAP50 is" in report["failures"][0] and "95.00% or more" in report["failures"][0]
    with open(espalier.folder / "out/metrics.csv") as file:
        last = list(csv.DictReader(file))[-1]
    flags = [f"--set={change}" for change in stage]
    again = espalier.json("run", "run.yaml", "--out", "out", *flags, "--resume", status=1)
    for key in ("map50", "map"):
        assert float(last[key]) == pytest.approx(report["export"][key], abs=1e-5)
        assert again["stages"][0][key] == report["stages"][0][key]
    run(espalier, *stage, f"accuracy_floor={report['export']['map50'] - 0.01}", out="lenient")


def test_a_source_that_misses_the_floor_is_blamed(espalier, labelled):
    changes = ["data.letterbox=false", "export.quantize=int8", "accuracy_floor=0.9"]
    assert "as loaded misses that floor" in run(espalier, *changes, status=1)["failures"][0]
