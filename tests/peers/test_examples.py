"""The examples in configs/, on others' data and models."""

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from tests.conftest import ROOT


def outputs_of(model, x):
    session = onnxruntime.InferenceSession(model)
    return session.run(None, {session.get_inputs()[0].name: x})


def pixels_of(folder, numbers):
    return np.stack([np.asarray(Image.open(folder / f"{n}.png").convert("L")) for n in numbers])


def test_the_unet_loses_under_a_point_at_80_percent(espalier, reference_data):
    membrane = reference_data / "membrane"
    config = ROOT / "configs/unet.yaml"
    report = espalier.json("run", config, "--set", f"data.path={membrane}", "--out", "out")
    dense, pruned = report["stages"]
    print(f"mean IoU {dense['mean_iou']:.4f}, then {report['export']['mean_iou']:.4f}")
    assert pruned["sparsity"] >= 0.8
    assert dense["mean_iou"] > 0.75
    assert report["export"]["mean_iou"] >= dense["mean_iou"] - 0.01

    def tiles(folder):
        whole = pixels_of(membrane / folder, range(24, 30))
        return whole.reshape(6, 4, 128, 4, 128).swapaxes(2, 3).reshape(-1, 1, 128, 128)

    x = (tiles("images") / np.float32(255) - 0.5) / 0.25
    found = outputs_of(espalier.folder / "out/model.onnx", x)[0].argmax(1, keepdims=True)
    truth = tiles("masks") // 255
    overlaps = [
        ((found == c) & (truth == c)).sum() / ((found == c) | (truth == c)).sum() for c in (0, 1)
    ]
    assert report["export"]["mean_iou"] == pytest.approx(np.mean(overlaps), abs=1e-4)


def test_match_halves_the_error_of_a_pruned_detector(espalier, reference_data):
    model, pictures = reference_data / "face-slim/model.onnx", reference_data / "membrane/images"
    flags = [ROOT / "configs/detector.yaml"]
    deep = [
        "stages.prune={name: prune, iterations: 600, batch: 4, loss: match, test_every: 200}",
        "stages.prune.optimizer={type: adam, lr: 0.001, lr_schedule: cosine}",
        "stages.prune.sparsity={target: 0.7, start_factor: 0.3}",
        "data.flip=true",
        "data.mean=0.5",
        "data.std=0.5",
    ]
    for setting in (f"model.from={model}", f"data.path={pictures}", "data.test_last=6", *deep):
        flags += ["--set", setting]
    resized = [
        Image.fromarray(pixels.astype(np.float32)).resize((320, 240), Image.BILINEAR)
        for pixels in pixels_of(pictures, range(24, 30))
    ]
    x = np.stack(resized)[:, None].repeat(3, 1) / np.float32(127.5) - 1
    goals = [
        np.concatenate(each)
        for each in zip(*(outputs_of(model, one[None]) for one in x), strict=True)
    ]

    errors = {}
    for name, more in {"alone": ["--set", "stages.prune.optimizer.lr=0"], "matched": []}.items():
        report = espalier.json("run", *flags, *more, "--out", name, status=1)
        outputs = outputs_of(espalier.folder / name / "model.onnx", x)
        errors[name] = max(
            np.linalg.norm(y - goal) / np.linalg.norm(goal)
            for y, goal in zip(outputs, goals, strict=True)
        )
        assert report["stages"][0]["sparsity"] >= 0.7
        # The micrographs hold no faces, so nothing shows that the detector still finds them.
        assert not report["accuracy_floor"]["passed"]
    print(errors)
    assert errors["matched"] <= errors["alone"] / 2
