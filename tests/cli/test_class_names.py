"""Class names, from the folders that a model learns from to every file that it is saved in."""

import json
import re
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

# In the order of their bytes. Each class is a picture whose channel of that number is lit.
NAMES = ["Zebra", "caf\u00e9 & co", "it's: #1"]
TRAINING = """\
data: {format: folder, path: photos}
model: {input: [3, 1, 1], layers: [{linear: {features: 3}}]}
stages: [{iterations: 40, batch: 6, optimizer: {type: adam, lr: 0.1}}]
"""


def write_classes(folder, channels):
    for name, channel in channels.items():
        (folder / name).mkdir(parents=True)
        for i in range(2):
            colour = tuple(255 * (c == channel) for c in range(3))
            Image.new("RGB", (1, 1), colour).save(folder / name / f"{i}.png")


def write_classifier(espalier, metadata):
    """Its class is the brightest channel."""
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 13]>
    m (float[N,3,1,1] x) => (y) <float[3,3] w = {9,0,0, 0,9,0, 0,0,9}> {
        flat = Flatten(x)
        y = Gemm(flat, w)
    }""")
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, espalier.folder / "m.onnx")
    (espalier.folder / "c.yaml").write_text("data: {format: folder, path: photos}\n")


def metadata_of(path):
    return {entry.key: entry.value for entry in onnx.load(path).metadata_props}


def remedy_in(message):
    return "--set=data.classes=" + re.search(r"data\.classes: (\{.*\})", message)[1]


def test_names_travel_with_a_trained_model_and_match_other_folders(espalier):
    for split in ("Training", "Testing"):
        write_classes(espalier.folder / "photos" / split, {n: i for i, n in enumerate(NAMES)})
    (espalier.folder / "run.yaml").write_text(TRAINING)
    assert espalier.json("run", "run.yaml", "--out", "out")["export"]["accuracy"] == 1
    assert metadata_of(espalier.folder / "out/model.onnx")["espalier.classes"].split("\n") == NAMES

    espalier("pack", "out/model.onnx", "-o", "m.pack")
    write_classes(espalier.folder / "some/test", {"cafe\u0301 & Co": 1, NAMES[2]: 2})
    flags = ["--config", "run.yaml", "--set", "data.path=some"]
    for model in ("out/model.onnx", "m.pack", max(espalier.folder.glob("out/checkpoints/*.ckpt"))):
        assert espalier.json("eval", model, *flags)["accuracy"] == 1

    write_classes(espalier.folder / "some/test", {"zebra's foal": 0})
    message = espalier.error("eval", "m.pack", *flags)
    assert "zebra's foal: the model has no class of this name" in message
    assert "zebra's foal: the model" in espalier.error("sensitivity", "m.pack", *flags)
    assert espalier.json("eval", "m.pack", *flags, remedy_in(message))["accuracy"] == 1


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("names", str({0: "owl", 1: "cat", 2: "it's"})),
        ("names", str(["owl", "cat", "it's"])),
        ("id2label", json.dumps({"2": "it's", "0": "owl", "1": "cat"}, indent=2)),
        ("classes", json.dumps({"cat": 1, "it's": 2, "owl": 0})),
        ("labels", "owl, cat, it's"),
        ("class_names", "owl\r\ncat\r\nit's\r\n"),
    ],
)
def test_names_that_other_tools_record_are_honoured(espalier, key, text):
    write_classifier(espalier, {key: text})
    write_classes(espalier.folder / "photos/test", {"owl": 0, "cat": 1, "it's": 2})
    assert espalier.json("eval", "m.onnx", "--config", "c.yaml")["accuracy"] == 1


def test_a_run_keeps_the_names_unless_it_learns_other_classes(espalier):
    write_classifier(espalier, {"names": str({0: "owl", 1: "cat", 2: "dog"})})
    write_classes(espalier.folder / "photos", {"owl": 0, "dog": 2})
    stage = "stages=[{iterations: 1, batch: 2, optimizer: {lr: 1e-6}}]"
    run = ["run", "c.yaml", "--set", "model.from=m.onnx", "--set", stage]
    assert espalier.json(*run, "--out", "kept")["export"]["accuracy"] == 1
    assert metadata_of(espalier.folder / "kept/model.onnx")["espalier.classes"] == "owl\ncat\ndog"

    shutil.rmtree(espalier.folder / "photos")
    write_classes(espalier.folder / "photos", {"ant": 0, "bee": 1})
    assert "will learn them in place of its own" in espalier(*run, "--out", "new").stderr
    metadata = metadata_of(espalier.folder / "new/model.onnx")
    assert (metadata["espalier.classes"], metadata.get("names")) == ("ant\nbee", None)


def test_a_model_with_no_names_is_not_given_a_guess(espalier):
    write_classifier(espalier, {"labels": "v2"})
    write_classes(espalier.folder / "photos", {"a": 0, "b": 1, "c": 2})
    run = ["run", "c.yaml", "--set", "model.from=m.onnx"]
    assert espalier.json(*run, "--out", "out")["export"]["accuracy"] == 1
    assert "espalier.classes" not in metadata_of(espalier.folder / "out/model.onnx")

    shutil.rmtree(espalier.folder / "photos/a")
    (espalier.folder / "photos/c").rename(espalier.folder / "photos/c: #'1'")
    remedy = remedy_in(espalier.error(*run)).replace("N", "1", 1).replace("N", "2")
    assert espalier.json(*run, remedy, "--out", "some")["export"]["accuracy"] == 1
    assert espalier.json("eval", "m.onnx", "--config", "some/config.yaml")["accuracy"] == 1


def test_colour_masks_are_learnt_and_their_colours_recorded(espalier):
    colours = np.uint8([[0, 0, 255], [0, 255, 0], [255, 0, 0]])
    classes = np.random.default_rng(1).integers(0, 3, (6, 4, 4))
    classes[-1] = classes[-1].clip(1)
    for part in ("images", "masks"):
        (espalier.folder / "set" / part).mkdir(parents=True)
        for i, mask in enumerate(colours[classes]):
            Image.fromarray(mask).save(espalier.folder / f"set/{part}/{i}.png")
    (espalier.folder / "run.yaml").write_text("""\
data: {format: masks, path: set, test_last: 1}
model: {input: [3, 4, 4], layers: [{conv: {channels: 3, kernel: 1}}]}
stages: [{iterations: 40, batch: 5, optimizer: {type: adam, lr: 0.1}}]
""")
    assert espalier.json("run", "run.yaml", "--out", "out")["export"]["mean_iou"] == 1
    recorded = metadata_of(espalier.folder / "out/model.onnx")["espalier.classes"]
    assert recorded.split() == ["#0000ff", "#00ff00", "#ff0000"]
    found = espalier.infer("out/model.onnx", colours[classes]).argmax(1)
    np.testing.assert_array_equal(found, classes)


def test_a_list_gives_the_names_in_the_models_order(espalier):
    write_classifier(espalier, {})
    write_classes(espalier.folder / "photos/test", {"owl": 0, "2024": 2})
    command = ["eval", "m.onnx", "--config", "c.yaml", "--set"]
    assert espalier.json(*command, "data.classes=[owl, cat, 2024]")["accuracy"] == 1
    assert "'owl' twice" in espalier.error(*command, "data.classes=[owl, owl, 2024]")
