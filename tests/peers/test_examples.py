"""The examples in configs/ and the guide for PyTorch's users, run as their pages give them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from tests.conftest import PROGRAM, ROOT

# A small residual network, trained on `pictures` as torchvision reads them.
MY_PROJECT = """
import torch
from torchvision import datasets, models, transforms

torch.manual_seed(1)
model = models.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1])
model.layer3 = model.layer4 = torch.nn.Identity()
model.fc = torch.nn.Linear(128, 3)
normalise = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
prepare = transforms.Compose([transforms.Resize((64, 64)), transforms.ToTensor(), normalise])
batches = torch.utils.data.DataLoader(datasets.ImageFolder("pictures", prepare), 16, shuffle=True)
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
for _ in range(4):
    for x, y in batches:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
"""


def follow(page, folder):
    """Runs a page's Python and shell blocks in order, and saves each YAML one under its name."""
    path = os.pathsep.join([str(Path(PROGRAM).parent), os.environ["PATH"]])
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    for language, text in blocks:
        if language == "yaml":
            (folder / text.split()[1]).write_text(text)
        else:
            shell = {"python": [sys.executable, "-c"], "sh": ["bash", "-ec"]}[language]
            subprocess.run([*shell, text], cwd=folder, env=os.environ | {"PATH": path}, check=True)


def report_of(run):
    return json.loads((run / "report.json").read_text())


def outputs_of(model, x):
    session = onnxruntime.InferenceSession(model)
    return session.run(None, {session.get_inputs()[0].name: x})


def pixels_of(folder, numbers):
    return np.stack([np.asarray(Image.open(folder / f"{n}.png").convert("L")) for n in numbers])


def test_the_guide_takes_a_pytorch_model_to_a_pruned_one(tmp_path):
    random = np.random.default_rng(1)
    for channel, name in enumerate(["red", "green", "blue"]):
        (tmp_path / "pictures" / name).mkdir(parents=True)
        for number in range(60):
            pixels = random.integers(0, 200, (*random.integers(60, 90, 2), 3), dtype=np.uint8)
            pixels[10:50, 10:50, channel] += 55
            Image.fromarray(pixels).save(tmp_path / f"pictures/{name}/{number}.jpg")
    Image.fromarray(pixels).save(tmp_path / "photo.jpg")
    (tmp_path / "my_project.py").write_text(MY_PROJECT)

    follow("docs/guides/pytorch.md", tmp_path)

    operators = {node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node}
    assert "BatchNormalization" in operators
    report = report_of(tmp_path / "pruned")
    assert report["stages"][0]["sparsity"] >= 0.8
    assert report["export"]["accuracy"] >= 0.9
    assert report["export"]["bytes"] < report["export"]["dense_bytes"] / 2
    assert np.load(tmp_path / "logits.npy").argmax() == 0  # "blue" is the first by name.
    assert report_of(tmp_path / "matched")["export"]["decisions_kept"] >= 0.9


def test_the_denoiser_removes_most_of_the_noise(tmp_path):
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    follow("docs/guides/examples.md", tmp_path)
    noisy, clean = (np.load(tmp_path / f"signals/test_{side}.npy")[:, None] for side in "xy")
    (denoised,) = outputs_of(tmp_path / "denoiser/model.onnx", noisy.astype(np.float32))
    error = np.sqrt(np.mean((denoised - clean) ** 2))
    report = report_of(tmp_path / "denoiser")
    assert report["stages"][-1]["sparsity"] >= 0.8
    assert report["export"]["rmse"] == pytest.approx(error, rel=1e-4)
    assert error < 0.11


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
        "stages.prune.sparsity={target: 0.7, start_factor: 0.3}",
        "stages.prune.optimizer.lr=0.001",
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
