"""Networks with attention, norms and tails match ONNX Runtime, and can be pruned and trained."""

import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import timm
import torch

from tests.peers.onnx_peer import TOLERANCE, assert_matches, error_of, infer, run
from tests.peers.torch_models import export, with_statistics

IMAGE = (3, 128, 128)
RANDOM = np.random.default_rng(1)


def lively(model):
    """Fresh layer scales and biases would hide most of a network from its output."""
    torch.manual_seed(1)
    for name, parameter in model.named_parameters():
        if name.endswith("gamma"):
            parameter.data.fill_(0.3)
        elif parameter.dim() == 1:
            parameter.data = 0.5 * parameter.data + 0.05 * torch.randn_like(parameter)
    return with_statistics(model, IMAGE)


def assert_learns_as_it_is_pruned(espalier, source):
    """Training brings the pruned model nearer to its source than pruning alone leaves it."""
    x = RANDOM.random((4, *IMAGE), dtype=np.float32)
    for split in ("train", "test"):
        np.save(espalier.folder / f"data/{split}_x.npy", x)
        (espalier.folder / f"data/{split}_y.npy").unlink()
    (espalier.folder / "run.yaml").write_text(f"""
data: {{format: npy, path: data}}
model: {{from: {source}, task: values}}
stages:
  - {{iterations: 12, test_every: 1, batch: 4, loss: match, optimizer: {{type: adam, lr: 2.0e-5}},
     sparsity: {{target: 0.3, start_factor: 0.3}}}}
accuracy_floor: none""")
    espalier("run", "run.yaml", "--out", "out")
    losses = np.genfromtxt(espalier.folder / "out/metrics.csv", delimiter=",", names=True)["loss"]
    losses = losses[np.isfinite(losses)]
    assert 0 < losses[-1] < 0.8 * losses.max()
    layers = espalier.json("inspect", "out/model.onnx")["layers"]
    return {
        layer["name"]: layer["zeros"] / layer["weights"] for layer in layers if layer["weights"]
    }


@pytest.mark.parametrize(
    ("name", "options", "dynamo", "pruned"),
    [
        ("convnext_atto", {"conv_mlp": False}, False, "stages.1.blocks.0.mlp.fc1"),
        ("convnextv2_atto", {}, True, "stages.1.blocks.0.mlp.fc1"),
        ("fastvit_sa12", {}, False, "stages.3.blocks.0.token_mixer.proj"),
        ("fastvit_sa12", {}, True, "stages.3.blocks.0.token_mixer.proj"),
    ],
)
def test_timm(espalier, name, options, dynamo, pruned):
    model = lively(timm.create_model(name, **options))
    source = export(model, IMAGE, espalier.folder / "net.onnx", dynamo)
    assert_matches(espalier, source, IMAGE)
    assert assert_learns_as_it_is_pruned(espalier, source)[pruned] == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("yolo11n", {}),
        ("yolo11n", {"nms": True, "conf": 1e-6}),
        ("yolov10n", {"nms": False, "opset": 12}),
        ("yolo26n", {"nms": False}),
    ],
)
def test_ultralytics(espalier, monkeypatch, name, options):
    monkeypatch.chdir(espalier.folder)
    os.environ.update(
        YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(espalier.folder)
    )
    from ultralytics import YOLO  # noqa: PLC0415, since it reads those as it loads.

    yolo = YOLO(f"{name}.yaml")
    lively(yolo.model)
    source = Path(yolo.export(format="onnx", imgsz=IMAGE[1], simplify=False, **options)).resolve()
    if not options:
        assert_matches(espalier, source, IMAGE)
    else:
        (head,) = (port["name"] for port in espalier.json("inspect", source)["outputs"])
        onnx.utils.extract_model(source, "head.onnx", ["images"], [head])
        assert_matches(espalier, espalier.folder / "head.onnx", IMAGE)
        espalier("export", source, "-o", "whole.onnx")
        x = [RANDOM.random((1, *IMAGE), dtype=np.float32)]
        cut, before, after = (
            run(onnxruntime.InferenceSession(path), x)[0]
            for path in ("head.onnx", source, "whole.onnx")
        )
        assert error_of(infer(espalier, source, x, 1)[0], cut) <= TOLERANCE
        # Rounding may swap two boxes whose scores all but tie.
        np.testing.assert_allclose(after[..., 4], before[..., 4], rtol=1e-4)
        assert np.isclose(after, before, rtol=1e-3, atol=1e-3).all(-1).mean() > 0.9
    shares = assert_learns_as_it_is_pruned(espalier, source)
    assert [share for layer, share in shares.items() if "qkv" in layer][0] == pytest.approx(
        0.3, abs=0.01
    )


@pytest.mark.parametrize("name", ["edgenext_xx_small", "nf_regnet_b0"])
def test_weights_and_positions_that_are_worked_out(espalier, name):
    source = export(lively(timm.create_model(name)), IMAGE, espalier.folder / "net.onnx", False)
    assert_matches(espalier, source, IMAGE)


def test_assignment_to_a_slice(espalier):
    class Decoder(torch.nn.Conv2d):
        def forward(self, x):
            y = super().forward(x).flatten(2).permute(0, 2, 1)
            y[..., :2] = y[..., :2] * 8
            y[..., 4] = y[..., 4].sigmoid()
            return y

    for dynamo in (False, True):
        source = export(Decoder(3, 6, 1).eval(), (3, 4, 4), espalier.folder / "net.onnx", dynamo)
        assert_matches(espalier, source, (3, 4, 4))
