"""map50 and map, from both formats of labels, are pycocotools' on ONNX Runtime's boxes."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from tests.support.detectors import HEIGHT, WIDTH, overlap, proposals, write_detector
from tests.support.small_models import evaluate, outputs

CATEGORIES = {3: "cat", 7: "dog", 40: "hen"}
IDS = list(CATEGORIES)
# Each is padded to the model's input, and none is resized.
SIZES = [(WIDTH, HEIGHT), (WIDTH, 41), (50, HEIGHT)] * 3


def letterboxed(pixels):
    height, width, _ = pixels.shape
    left, top = (WIDTH - width) // 2, (HEIGHT - height) // 2
    padded = np.full((HEIGHT, WIDTH, 3), 114, np.float32)
    padded[top : top + height, left : left + width] = pixels
    return (padded.transpose(2, 0, 1)[None] / 255 - 0.5) / 0.25, np.array([left, top] * 2)


def find_boxes(espalier, pixels):
    """Each box's class, score and corners in the picture's own pixels, the surest first."""
    x, offset = letterboxed(pixels)
    corners, scores = proposals("yolov8", outputs(espalier, "model.onnx", x)[0][0])
    kept = []
    for anchor in np.argsort(-scores.max(0), kind="stable"):
        label, box = scores[:, anchor].argmax(), corners[:, anchor]
        if all(other != label or overlap(box, place) <= 0.7 for other, _, place in kept):
            kept.append((label, scores[label, anchor], box))
    limits = pixels.shape[1::-1] * 2
    clipped = [(label, score, np.clip(box - offset, 0, limits)) for label, score, box in kept]
    return [each for each in clipped if each[1] > 0.001 and all(each[2][2:] > each[2][:2])]


def entry(picture, label, corners, **fields):
    bbox = [float(value) for value in (*corners[:2], *(corners[2:] - corners[:2]))]
    return {"image_id": picture, "category_id": IDS[label], "bbox": bbox, **fields}


def make_scenes(espalier, crowds):
    """Noise, labelled near some of the boxes that the model finds in it. The last has no labels."""
    random = np.random.default_rng(3)
    (espalier.folder / "set/images/val").mkdir(parents=True)
    images, labels, found = [], [], []
    for number, (width, height) in enumerate(SIZES, 1):
        pixels = random.integers(0, 256, (height, width, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(espalier.folder / f"set/images/val/{number}.png")
        images.append(
            {"id": number, "file_name": f"{number}.png", "width": width, "height": height}
        )
        boxes = find_boxes(espalier, pixels)
        found += [entry(number, label, box, score=float(score)) for label, score, box in boxes]
        if number == len(SIZES):
            break
        for label, _, box in boxes[:24:2]:
            moved = box + random.uniform(-0.15, 0.15, 4) * np.tile(box[2:] - box[:2], 2)
            labels.append(entry(number, label, np.clip(moved, 0, [width, height] * 2), iscrowd=0))
        if crowds:
            labels.append(entry(number, number % 3, np.array([0, 0, 45, 40]), iscrowd=1))
    for number, label in enumerate(labels, 1):
        label.update(id=number, area=label["bbox"][2] * label["bbox"][3])
    categories = [{"id": key, "name": name} for key, name in reversed(CATEGORIES.items())]
    return {"images": images[::-1], "annotations": labels, "categories": categories}, found


def write_yolo_labels(folder, annotations):
    folder.mkdir(parents=True)
    for label in annotations:
        size = np.array(SIZES[label["image_id"] - 1])
        corner, extent = np.reshape(label["bbox"], (2, 2)) / size
        with (folder / f"{label['image_id']}.txt").open("a") as file:
            print(IDS.index(label["category_id"]), *(corner + extent / 2), *extent, file=file)


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_map_is_pycocotools(espalier, form):
    write_detector(espalier, "yolov8")
    labelled, found = make_scenes(espalier, crowds=form == "coco")
    annotations = espalier.folder / "set/instances_val.json"
    annotations.write_text(json.dumps(labelled))
    write_yolo_labels(espalier.folder / "set/labels/val", labelled["annotations"])
    truth = COCO(annotations)
    peer = COCOeval(truth, truth.loadRes(found), "bbox")
    peer.evaluate()
    peer.accumulate()
    peer.summarize()
    assert 0.05 < peer.stats[0] < peer.stats[1] < 0.9

    data = f"{{format: {form}, path: set, mean: 0.5, std: 0.25}}"
    (espalier.folder / "run.yaml").write_text(f"data: {data}\nmodel: {{from: model.onnx}}\n")
    scores = evaluate(espalier, "model.onnx")
    assert [scores["map"], scores["map50"]] == pytest.approx(peer.stats[:2], abs=1e-6)
