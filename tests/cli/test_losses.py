"""A run of each loss, with its scores worked out again from the exported file's outputs."""

import csv
import signal

import numpy as np
import pytest
from PIL import Image

SEGMENTER = """\
data: {format: masks, path: shapes, crop: 16, flip: true, test_last: 4, classes: {0: 0, 255: 1},
       ignore_label: 128}
model:
  input: [1, 16, 16]
  layers:
    - conv: {name: top, channels: 8, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - conv: {channels: 8, kernel: 3, stride: 2, pad: 1, activation: relu}
    - deconv: {name: up, channels: 8, kernel: 2, stride: 2, activation: relu}
    - concat: [top, up]
    - conv: {channels: 2, kernel: 1}
stages:
  - {iterations: 60, batch: 4, test_every: 30, optimizer: {type: adam, lr: 0.02}}
"""

BRANCHED = """\
data: {format: folder, path: photos, crop: 12, flip: true, test_last: 6}
model:
  input: [3, 12, 12]
  layers:
    - conv: {name: stem, channels: 8, kernel: 3, pad: 1, batch_norm: true, activation: relu}
    - conv: {channels: 8, kernel: 3, pad: 1, activation: relu}
    - dropout: {ratio: 20%}
    - add: [stem, dropout1]
    - global_average_pool
    - linear: {features: 2}
stages:
  - {name: dense, epochs: 60, batch: 4, optimizer: {type: adam, lr: 0.01}}
  - {name: prune, epochs: 60, batch: 4, loss: match, optimizer: {type: adam, lr: 0.003},
     sparsity: {target: 70%}}
"""

MATCHING = """\
data: {format: images, path: photos/b, test_last: 3}
model: {from: source/model.onnx}
stages:
  - {name: prune, iterations: 150, batch: 4, test_every: 150, loss: match,
     optimizer: {type: adam, lr: 0.003, lr_schedule: linear}, sparsity: {target: 0.6}}
accuracy_floor: none  # The source is untrained, and the photos are noise.
"""


def save_image(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels.astype(np.uint8)).save(path)


def metrics(folder):
    with (folder / "metrics.csv").open() as file:
        return list(csv.DictReader(file))


def measured(scores):
    return {key for key in ("accuracy", "mean_iou", "rmse", "agreement") if scores[key] is not None}


@pytest.fixture
def photos(espalier):
    """Dark images in photos/a, and bright ones in photos/b, which are returned as batches."""
    random = np.random.default_rng(1)
    for name, top in (("a", 128), ("b", 256)):
        images = random.integers(0, top, (15, 16, 16, 3))
        for i, image in enumerate(images):
            save_image(espalier.folder / f"photos/{name}/{i}.png", image)
    return images.transpose(0, 3, 1, 2) / 255


@pytest.fixture
def source(espalier, photos):
    """match.yaml, and the fully convolutional model with two outputs that it prunes."""
    (espalier.folder / "source.yaml").write_text("""\
model:
  input: [3, 16, 16]
  outputs: [boxes, scores]
  layers:
    - conv: {channels: 8, kernel: 3, pad: 1, activation: relu}
    - conv: {name: neck, channels: 8, kernel: 3, pad: 1, activation: relu}
    - conv: {name: boxes, channels: 4, kernel: 1}
    - conv: {name: scores, from: neck, channels: 2, kernel: 1}
""")
    espalier("run", "source.yaml", "--out", "source")
    (espalier.folder / "match.yaml").write_text(MATCHING)
    return "source/model.onnx"


def test_segmentation_reports_mean_iou_without_the_ignored_pixels(espalier):
    random = np.random.default_rng(1)
    masks = np.zeros((20, 16, 16), int)
    for mask, (y, x) in zip(masks, random.integers(1, 9, (20, 2)), strict=True):
        mask[y : y + 7, x : x + 7] = 255
    images = masks // 3 + random.integers(0, 150, masks.shape)
    masks[:, 0] = 128
    for i, (image, mask) in enumerate(zip(images, masks, strict=True)):
        save_image(espalier.folder / f"shapes/images/{i}.png", image)
        save_image(espalier.folder / f"shapes/masks/{i}.png", mask)
    (espalier.folder / "run.yaml").write_text(SEGMENTER)
    result = espalier("run", "run.yaml", "--out", "out")

    predicted = espalier.infer("out/model.onnx", images[-4:, None] / 255).argmax(1)[:, 1:]
    truth = masks[-4:, 1:] // 255
    ious = [
        ((predicted == c) & (truth == c)).sum() / ((predicted == c) | (truth == c)).sum()
        for c in (0, 1)
    ]
    scores = espalier.json("eval", "out/model.onnx", "--config", "run.yaml")
    assert measured(scores) == {"accuracy", "mean_iou"}
    assert scores["mean_iou"] == pytest.approx(np.mean(ious)) and np.mean(ious) > 0.85
    rows = metrics(espalier.folder / "out")
    assert [row["iteration"] for row in rows] == ["30", "60"]
    assert float(rows[1]["mean_iou"]) == pytest.approx(np.mean(ious), abs=2e-3)
    assert "mean IoU" in result.stdout and "mean IoU" in result.stderr


@pytest.mark.parametrize("loss", ["mse", "l1"])
def test_a_residual_1d_denoiser_reports_rmse(espalier, loss):
    random = np.random.default_rng(1)
    clean = np.sin(np.arange(32) / 4 + random.uniform(0, 7, (160, 1, 1)))
    noisy = clean + random.normal(0, 0.3, clean.shape)
    espalier.write_data((noisy[:128], clean[:128]), (noisy[128:], clean[128:]))
    (espalier.folder / "run.yaml").write_text(f"""\
data: {{format: npy, path: data}}
model:
  input: [1, 32]
  layers:
    - conv: {{channels: 8, kernel: 5, pad: 2, activation: relu}}
    - conv: {{name: noise, channels: 1, kernel: 5, pad: 2}}
    - sub: [input, noise]
stages:
  - {{epochs: 20, batch: 16, loss: {loss}, optimizer: {{type: adam, lr: 0.01}}}}
""")
    report = espalier.json("run", "run.yaml", "--out", "out")
    rmse = np.sqrt(np.mean((espalier.infer("out/model.onnx", noisy[128:]) - clean[128:]) ** 2))
    assert measured(report["export"]) == measured(report["stages"][0]) == {"rmse"}
    assert report["export"]["rmse"] == pytest.approx(rmse, rel=1e-4) and rmse < 0.2
    assert metrics(espalier.folder / "out")[-1]["accuracy"] == ""


def test_a_3d_classifier_trains_and_prunes(espalier):
    random = np.random.default_rng(1)
    y = np.arange(120) % 3
    x = random.random((120, 1, 6, 6, 6), dtype=np.float32)
    for volume, label in zip(x, y, strict=True):
        volume[0, 2 * label : 2 * label + 2] += 1
    espalier.write_data((x[:96], y[:96]), (x[96:], y[96:]))
    conv = "conv: {channels: 4, kernel: 3, pad: 1, activation: relu}"
    layers = f"[{conv}, max_pool: {{kernel: 2}}, {conv}, linear: {{features: 3}}]"
    report = espalier.json(
        "run", "run.yaml", "--set", f"model={{input: [1, 6, 6, 6], layers: {layers}}}",
        "--set", "stages.dense.epochs=6", "--set", "stages.prune.epochs=10",
    )  # fmt: skip
    assert report["stages"][1]["sparsity"] == 87 / 108
    assert report["export"]["accuracy"] > 0.9


def test_match_needs_no_labels_and_mends_what_pruning_alone_loses(espalier, photos, source):
    result = espalier("run", "match.yaml", "--out", "out")
    for text in (result.stdout, result.stderr):
        assert text.count("not mAP") == 1 and "accuracy" not in text

    np.save(espalier.folder / "x.npy", photos[-3:])

    def outputs_of(model):
        espalier("infer", model, "--input", "x.npy", "--output", "a.npy", "b.npy")
        return [np.load(espalier.folder / name) for name in ("a.npy", "b.npy")]

    def error_of(model):
        pairs = zip(outputs_of(source), outputs_of(model), strict=True)
        return max(np.linalg.norm(y - t) / np.linalg.norm(t - t.mean(0)) for t, y in pairs)

    error = error_of("out/model.onnx")
    scores = espalier.json("eval", "out/model.onnx", "--config", "match.yaml")
    assert measured(scores) == {"agreement"}
    assert scores["agreement"] == pytest.approx(1 - error, abs=1e-5)
    assert float(metrics(espalier.folder / "out")[-1]["agreement"]) == pytest.approx(
        1 - error, abs=1e-5
    )

    alone = espalier.json(
        "run", "match.yaml", "--set", "stages.0.optimizer.lr=0", "--set", "stages.0.loss=null"
    )
    assert error < error_of(alone["export"]["path"]) / 2


def test_unlabelled_images_need_match_or_a_model_to_compare_with(espalier, source):
    assert "loss: match" in espalier.error("run", "match.yaml", "--set", "stages.0.loss=null")
    command = ["eval", source, "--config", "match.yaml"]
    assert "model.from" in espalier.error(*command, "--set", "model=null")
    assert espalier.json(*command, "--outputs", "scores")["agreement"] == 1
    espalier("export", source, "-o", "cut.onnx", "--outputs", "boxes")
    assert "--outputs" in espalier.error("eval", "cut.onnx", "--config", "match.yaml")


def test_match_goes_on_without_targets_that_do_not_suit_the_model(espalier, source):
    flags = ["--set", "data={format: folder, path: photos}", "--set", "stages.0.iterations=30"]
    result = espalier("run", "match.yaml", "--out", "out", *flags)
    assert "targets are not used" in result.stderr
    assert metrics(espalier.folder / "out")[-1]["accuracy"] == ""


def test_a_crop_may_differ_from_the_models_size_which_the_export_keeps(espalier, source):
    flags = ["--set", "data.crop=8", "--set", "stages.0.iterations=30"]
    espalier("run", "match.yaml", "--out", "out", *flags)
    assert espalier.json("inspect", "out/model.onnx")["inputs"][0]["shape"] == [1, 3, 16, 16]
    assert "3x8x8" in espalier.error("run", "match.yaml", *flags, "--set", "model.input=3x16x16")


def test_a_branched_run_with_dropout_crops_and_match_resumes_to_the_same_bytes(espalier, photos):
    (espalier.folder / "run.yaml").write_text(BRANCHED)
    report = espalier.json("run", "run.yaml", "--out", "whole")
    assert measured(report["export"]) == {"accuracy", "agreement"}
    for stage in ("dense", "prune"):
        process = espalier.start("run", "run.yaml", "--out", "cut", "--resume")
        next(line for line in process.stderr if line.startswith(f"{stage} epoch 3/"))
        process.send_signal(signal.SIGINT)
        assert f"of stage '{stage}'" in process.communicate()[1]
    assert (
        "resuming stage 'prune'" in espalier("run", "run.yaml", "--out", "cut", "--resume").stderr
    )
    for name in ("model.onnx", "metrics.csv"):
        whole, cut = (espalier.folder / run / name for run in ("whole", "cut"))
        assert cut.read_bytes() == whole.read_bytes()


def test_labels_are_checked_and_may_be_floats_where_no_loss_reads_them(espalier, finished):
    (espalier.folder / "eval.yaml").write_text(
        f"data: {{format: npy, path: data}}\nmodel: {{from: {finished / 'model.onnx'}}}"
    )
    command = ["eval", finished / "model.onnx", "--config", "eval.yaml"]
    accuracy = espalier.json(*command)["accuracy"]
    labels = np.load(espalier.folder / "data/test_y.npy")
    np.save(espalier.folder / "data/test_y.npy", labels.astype(np.float32))
    assert espalier.json(*command)["accuracy"] == accuracy > 0.9
    np.save(espalier.folder / "data/test_y.npy", labels + 1)
    assert "test_y.npy" in espalier.error(*command)


def test_a_dry_run_refuses_a_stage_with_nothing_to_train(espalier):
    flags = ["--dry-run", "--set", "stages.prune.freeze=['*']"]
    assert "freeze fewer layers" in espalier.error("run", "run.yaml", *flags)


def test_integer_signals_and_their_targets_are_scaled_alike_under_keras_names(espalier):
    (espalier.folder / "signals").mkdir()
    for split, count in (("train", 9), ("test", 4)):
        for side in "Xy":
            samples = np.arange(count * 6, dtype=np.int16).reshape(count, 1, 6) * 100
            np.save(espalier.folder / f"signals/{side}_{split}.npy", samples)
    (espalier.folder / "run.yaml").write_text("""\
data: {format: npy, path: signals}
model: {input: [1, 6], layers: [relu]}
stages: [{iterations: 1, batch: 9, loss: mse, optimizer: {lr: 0}}]
""")
    assert espalier.json("run", "run.yaml")["export"]["rmse"] == 0


def test_folders_that_would_get_the_wrong_classes_are_refused(espalier, photos):
    (espalier.folder / "run.yaml").write_text("""\
data: {format: folder, path: photos, mean: 120}
model: {input: [3, 16, 16], layers: [{linear: {features: 3}}]}
""")
    assert "set data.scale: 1" in espalier("run", "run.yaml", "--out", "out").stderr
    command = ["eval", "out/model.onnx", "--config", "run.yaml", "--set", "data.path=held"]
    (espalier.folder / "held").mkdir()
    test = (espalier.folder / "photos").rename(espalier.folder / "held/test")
    (test / "a").rename(test / "c")
    assert "c: the model has no class of this name" in espalier.error(*command)
    (test / "c").rename(test / "images")
    (test / "b").rename(test / "masks")
    assert "data.format: masks" in espalier.error(*command)
