"""The reference network in PyTorch, for the benchmark and for tests."""

from collections import OrderedDict

from torch import Tensor, nn
from torch.optim import Optimizer


class MedianPool(nn.Module):
    """3x3 at stride 2 with a replicated border, built as PyTorch's users build it."""

    def forward(self, x: Tensor) -> Tensor:
        windows = (
            nn.functional.pad(x, (1, 1, 1, 1), mode="replicate").unfold(2, 3, 2).unfold(3, 3, 2)
        )
        return windows.flatten(-2).median(-1).values


def reference_network(median: bool = True) -> nn.Module:
    """Layers are named as Espalier names them, with `_` for `.`."""

    def conv(name: str, inputs: int, outputs: int) -> list[tuple[str, nn.Module]]:
        return [
            (name, nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)),
            (f"{name}_batch_norm", nn.BatchNorm2d(outputs)),
            (f"{name}_relu", nn.ReLU(inplace=True)),
        ]

    layers = [
        *conv("conv1", 1, 16),
        ("pool1", MedianPool() if median else nn.MaxPool2d(3, 2, 1)),
        *conv("conv2", 16, 32),
        *conv("conv3", 32, 32),
        ("pool2", nn.MaxPool2d(2)),
        *conv("conv4", 32, 64),
        *conv("conv5", 64, 64),
        ("average", nn.AdaptiveAvgPool2d(1)),
        ("flatten", nn.Flatten()),
        ("linear1", nn.Linear(64, 10)),
    ]
    return nn.Sequential(OrderedDict(layers))


def train_step(network: nn.Module, optimizer: Optimizer, x: Tensor, y: Tensor) -> float:
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(network(x), y)
    loss.backward()
    optimizer.step()
    return float(loss.item())
