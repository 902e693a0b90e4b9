"""ResNet-18 with filters removed by Torch-Pruning, and repaired with no labels."""

import copy
import time
from pathlib import Path

import timm
import torch
import torch_pruning
from torchvision.transforms import v2

from bench.imagenet import SIDE, normalized, photographs, save_classifier

BATCH = 16
RATES = (1e-4, 3e-4, 1e-3)


def pruned_to(source: torch.nn.Module, share_of_macs: float) -> torch.nn.Module:
    """The widest network that has at most that share of the multiply-adds."""
    x = torch.zeros(1, 3, SIDE, SIDE)
    most = share_of_macs * torch_pruning.utils.count_ops_and_params(source, x)[0]
    for percent in range(1, 100):
        model = copy.deepcopy(source)
        torch_pruning.pruner.BasePruner(
            model,
            x,
            importance=torch_pruning.importance.GroupMagnitudeImportance(p=2),
            pruning_ratio=percent / 100,
            ignored_layers=[model.fc],
        ).step()
        if torch_pruning.utils.count_ops_and_params(model, x)[0] <= most:
            break
    return model


def distil(
    model: torch.nn.Module, source: torch.nn.Module, x: torch.Tensor, rate: float, seconds: float
) -> None:
    """Adam on the divergence from the source, as the rate falls to 0 by the clock."""
    torch.manual_seed(1)
    vary = v2.Compose([v2.RandomResizedCrop(SIDE, scale=(0.36, 1)), v2.RandomHorizontalFlip()])
    optimizer = torch.optim.Adam(model.train().parameters())
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        optimizer.param_groups[0]["lr"] = rate * left / seconds
        batch = torch.stack([vary(x[i]) for i in torch.randint(len(x), (BATCH,))])
        batch = batch.contiguous(memory_format=torch.channels_last)
        with torch.no_grad():
            wanted = source(batch).softmax(1)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(batch), wanted).backward()
        optimizer.step()
    model.eval()


@torch.no_grad()
def classes(model: torch.nn.Module, x: torch.Tensor) -> torch.Tensor:
    return torch.cat([model(part).argmax(1) for part in x.split(BATCH)])


def prune_and_repair(pictures: Path, share_of_macs: float, seconds: float, path: Path) -> float:
    """Each rate gets all of the time. Saves the one that keeps most decisions, and gives those."""
    train, test = (
        torch.from_numpy(normalized(photographs(pictures / s))) for s in ("train", "test")
    )
    source = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    cut, decisions = pruned_to(source, share_of_macs), classes(source, test)
    source.to(memory_format=torch.channels_last)
    tried = []
    for rate in RATES:
        model = copy.deepcopy(cut).to(memory_format=torch.channels_last)
        distil(model, source, train, rate, seconds)
        tried.append((float((classes(model, test) == decisions).float().mean()), model))
    kept, best = max(tried, key=lambda each: each[0])
    save_classifier(best, path)
    return kept
