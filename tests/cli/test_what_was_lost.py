"""report.html's pictures, against what ONNX Runtime makes of the source and of the export."""

import base64
import io
import json

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.cli.test_report import Page
from tests.support.detectors import HEIGHT, WIDTH, count_boxes, found_by, overlap, write_detector
from tests.support.small_models import cut, node, normal, outputs, run, save, write_job

MARKUP = "<script>\"'&amp;"
MODELS = ("model.onnx", "out/model.onnx")


def write_pictures(espalier, height, width):
    """Returns them as stored, and as the model gets them."""
    pixels = np.random.default_rng(4).integers(0, 256, (9, height, width, 3), dtype=np.uint8)
    for split in ("train", "test"):
        (espalier.folder / "pictures" / split).mkdir(parents=True)
        for number, picture in enumerate(pixels):
            Image.fromarray(picture).save(
                espalier.folder / f"pictures/{split}/{number}{MARKUP}.png"
            )
    data = "{format: images, path: pictures, channels: bgr, mean: 0.5, std: 0.25}"
    (espalier.folder / "run.yaml").write_text(f"data: {data}\nmodel: {{from: model.onnx}}\n")
    return pixels, (np.float32(pixels[..., ::-1]).transpose(0, 3, 1, 2) / 255 - 0.5) / 0.25


def pruned_page(espalier):
    run(espalier, f"stages=[{cut(0.5)}]", "accuracy_floor=none")
    page = Page(espalier.folder / "out/report.html")
    assert not page.all("script")
    return page


def shown(page):
    return [int(text[5]) for text in page.texts if text.endswith(f"{MARKUP}.png")]


def worst(sizes):
    return sorted(range(len(sizes)), key=lambda number: -sizes[number])[:6]


def images(page):
    files = (base64.b64decode(image["href"].split(",")[1]) for image in page.all("image"))
    return [np.array(Image.open(io.BytesIO(file))) for file in files]


def test_a_detectors_lost_and_new_boxes_are_drawn(espalier):
    _, x = write_pictures(espalier, HEIGHT, WIDTH)
    write_detector(espalier, "yolov8", names=json.dumps([MARKUP, "dog", "hen"]))
    page = pruned_page(espalier)
    before, after = (found_by(espalier, model, x, "yolov8", 0.25, 0.7) for model in MODELS)
    counts = [count_boxes([a], [b]) for a, b in zip(before, after, strict=True)]
    lost = np.array([count["source"] - count["kept"] for count in counts])
    new = np.array([count["new"] for count in counts])
    assert list((lost + new)[shown(page)]) == sorted(lost + new, reverse=True)[:6]
    kinds = [box["class"] for box in page.all("rect")]
    assert kinds.count("lost") == lost[shown(page)].sum() > 0
    assert kinds.count("new") == new[shown(page)].sum() > 0
    assert any(text.startswith(f"{MARKUP}: 0.") for text in page.texts)
    assert [use["href"] for use in page.all("use")] == [f"#{i['id']}" for i in page.all("image")]
    assert [image.shape for image in images(page)] == [(HEIGHT, WIDTH, 3)] * 6

    first = next(box for box in page.all("rect") if box["class"] == "lost")
    left, top, width, height = (float(first[key]) for key in ("x", "y", "width", "height"))
    drawn = np.array([left, top, left + width, top + height]) * WIDTH / 240
    assert any(np.allclose(drawn, box, atol=0.1) for _, box in before[shown(page)[0]])


def test_boxes_that_only_move_are_shown_too(espalier):
    _, x = write_pictures(espalier, HEIGHT, WIDTH)
    write_detector(espalier, "fastestdet", shift=-1.5)
    stage = cut(0.3).replace("'*'", "conv2")
    report = run(espalier, f"stages=[{stage}]", "accuracy_floor=none", "model.detector.iou=0.999")
    assert report["export"]["decisions_kept"] == 1 and report["export"]["new_boxes"] == 0
    before, after = (found_by(espalier, model, x, "fastestdet", 0.65, 0.999) for model in MODELS)
    fits = [
        np.mean([overlap(a, b) for (_, a), (_, b) in zip(*pair, strict=True)] or 1)
        for pair in zip(before, after, strict=True)
    ]
    page = Page(espalier.folder / "out/report.html")
    assert shown(page) == worst([1 - fit for fit in fits])
    assert f"; IoU {min(fits):.2f}" in page.texts


def test_a_segmenters_changed_pixels_are_marked(espalier):
    pixels, x = write_pictures(espalier, 12, 20)
    save(espalier, [node("Conv", ["x", "w"], ["y"])], {"w": normal(1, 4, 3, 1, 1)}, [3, 12, 20])
    page = pruned_page(espalier)
    before, after = (outputs(espalier, model, x)[0].argmax(1) for model in MODELS)
    assert shown(page) == worst((before != after).sum((1, 2)))
    number = shown(page)[0]
    picture, *masks, changes = images(page)[:4]
    np.testing.assert_array_equal(picture, pixels[number])
    np.testing.assert_array_equal(changes[..., 3] == 255, before[number] != after[number])
    for mask, classes in zip(masks, (before[number], after[number]), strict=True):
        pairs = np.unique(np.dstack([mask, classes]).reshape(-1, 5), axis=0)
        assert len(pairs) == len(np.unique(classes)) == len(np.unique(pairs[:, :4], axis=0))


@pytest.mark.parametrize("last", ["Identity", "Softmax", "LogSoftmax"])
def test_a_classifiers_changed_answers_come_first(espalier, last):
    _, x = write_pictures(espalier, 6, 6)
    nodes = [node("Flatten", ["x"], ["f"]), node("Gemm", ["f", "w"], ["z"]), node(last, "z", "y")]
    save(espalier, nodes, {"w": normal(2, 108, 5) / 8}, [3, 6, 6])
    model = onnx.load(espalier.folder / "model.onnx")
    onnx.helper.set_model_props(model, {"names": "a,b,c,d,e"})
    onnx.save(model, espalier.folder / "model.onnx")
    page = pruned_page(espalier)
    scores = np.array([outputs(espalier, model, x)[0] for model in MODELS])
    before, after = (
        scores if last == "Softmax" else np.exp(scores) / np.exp(scores).sum(2)[..., None]
    )
    changed = before.argmax(1) != after.argmax(1)
    assert 0 < changed.sum() < 6
    assert shown(page) == worst(2 * changed + abs(before - after).sum(1) / 2)
    for chances in (before[shown(page)[0]], after[shown(page)[0]]):
        assert f"{'abcde'[chances.argmax()]} ({chances.max():.1%})" in page.texts


def test_a_picture_that_a_model_makes_is_shown(espalier):
    _, x = write_pictures(espalier, 12, 20)
    save(espalier, [node("Conv", ["x", "w"], ["y"])], {"w": normal(1, 3, 3, 1, 1)}, [3, 12, 20])
    page = pruned_page(espalier)
    before, after = (outputs(espalier, model, x)[0] for model in MODELS)
    assert shown(page) == worst(((before - after) ** 2).sum((1, 2, 3)))
    source, result = (y[shown(page)[0], ::-1].transpose(1, 2, 0) for y in (before, after))
    wanted = np.clip((result - source.min()) / np.ptp(source), 0, 1) * 255
    np.testing.assert_allclose(images(page)[2], wanted, atol=0.51)


def test_samples_that_are_no_pictures_are_not_shown(espalier):
    write_job(espalier, normal(1, 9, 20))
    save(espalier, [node("Gemm", ["x", "w"], ["y"])], {"w": normal(2, 20, 5)}, [20])
    assert "What was lost" not in pruned_page(espalier).texts
