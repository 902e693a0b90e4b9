"""The networks of the training benchmark, each as a config and as its twin in PyTorch.

The twins start from the same weights and masks, and get the same batches.
"""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
import yaml
from torch import Tensor, nn

from bench import fashion_mnist, torch_peer
from bench.checkpoints import state_after
from bench.networks import Zeros
from bench.racing import ROOT, espalier

SGD = {"type": "sgd", "lr": 0.003, "momentum": 0.9, "weight_decay": 5e-4}
BATCHES = 4


@dataclass
class Case:
    config: dict[str, Any]
    network: nn.Module
    x: Tensor
    y: Tensor
    batch: int
    masks: dict[str, Tensor] = field(default_factory=dict)

    def write(self, folder: Path, iterations: int, copies: int = 1) -> Path:
        """Writes the data and the config, and returns the config's path."""
        for name, array in (("x", self.x.numpy()), ("y", self.y.numpy())):
            np.save(folder / f"train_{name}.npy", np.concatenate([array] * copies))
            np.save(folder / f"test_{name}.npy", array[:1])
        stage = {"name": "train", "iterations": iterations, "batch": self.batch, "optimizer": SGD}
        data = {"format": "npy", "path": str(folder)}
        config = self.config | {"data": data, "stages": [stage | {"test_every": iterations}]}
        (folder / "config.yaml").write_text(yaml.safe_dump(config | {"accuracy_floor": "none"}))
        return folder / "config.yaml"


def shipped_model(name: str) -> dict[str, Any]:
    return {"model": yaml.safe_load((ROOT / f"configs/{name}.yaml").read_text())["model"]}


def with_our_weights(case: Case, folder: Path) -> Case:
    config = case.write(folder, 1)
    espalier("run", config, "--out", folder / "start", "--set", "stages.train.optimizer.lr=0")
    state = state_after(folder / "start", "train")
    missing = case.network.load_state_dict(state, strict=False).missing_keys
    assert not missing, missing
    return case


def reference(folder: Path, median: bool) -> Case:
    config = shipped_model("quickstart")
    if not median:
        config["model"]["layers"][1] = {"max_pool": {"kernel": 3, "stride": 2, "pad": 1}}
    x, y = (torch.from_numpy(array[:6400]) for array in fashion_mnist.load("train"))
    return with_our_weights(Case(config, torch_peer.reference_network(median), x, y, 64), folder)


def unet(folder: Path) -> Case:
    x = nn.functional.avg_pool2d(torch.randn(4 * BATCHES, 1, 132, 132), 5, 1) * 5
    case = Case(shipped_model("unet"), torch_peer.UNet(), x, (x[:, 0] > 0).long(), 4)
    return with_our_weights(case, folder)


def resnet18(folder: Path, zeros: Zeros) -> Case:
    """The first layer and the last stay dense, as they do by default."""
    network = torchvision.models.resnet18()
    masks = {}
    for name, weight in network.named_parameters():
        if zeros.share and weight.dim() == 4 and name != "conv1.weight":
            order = torch.rand(len(weight) // zeros.block, weight[0].numel()).argsort(dim=1)
            live = order >= zeros.share * weight[0].numel()
            masks[name] = live.repeat_interleave(zeros.block, dim=0).view_as(weight)
            weight.data *= masks[name] / (1 - zeros.share) ** 0.5
    x = torch.randn(32 * BATCHES, 3, 128, 128)
    model = folder / "resnet18.onnx"
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network.eval(), (x[:1],), model, dynamo=False, do_constant_folding=False)
    config = {"model": {"from": str(model), "keep_zeros": bool(masks)}}
    return Case(config, network.train(), x, torch.randint(1000, (len(x),)), 32, masks)
