"""The reference network and the U-Net example in PyTorch, for the benchmark and for tests."""

from collections import OrderedDict

from torch import Tensor, cat, nn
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


class UNet(nn.Module):
    """configs/unet.yaml, with its layers' names."""

    BLOCKS = (
        ("conv1", 1, 16),
        ("full", 16, 16),
        ("conv3", 16, 32),
        ("half", 32, 32),
        ("conv5", 32, 48),
        ("quarter", 48, 48),
        ("conv7", 48, 64),
        ("conv8", 64, 64),
        ("conv9", 96, 48),
        ("conv10", 64, 32),
        ("conv11", 32, 16),
    )
    RISES = (("up_to_quarter", 64, 48), ("up_to_half", 48, 32), ("up_to_full", 32, 16))

    def __init__(self) -> None:
        super().__init__()
        # Set directly, since add_module refuses `half`, which is also a method's name.
        for name, inputs, outputs in self.BLOCKS:
            self._modules[name] = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
            self._modules[f"{name}_batch_norm"] = nn.BatchNorm2d(outputs)
        for name, inputs, outputs in self.RISES:
            self._modules[name] = nn.ConvTranspose2d(inputs, outputs, 2, 2)
        self.classes = nn.Conv2d(16, 2, 1)

    def forward(self, x: Tensor) -> Tensor:
        layers = dict(self.named_children())
        names = iter(name for name, _, _ in self.BLOCKS)

        def block(x: Tensor) -> Tensor:
            name = next(names)
            return layers[f"{name}_batch_norm"](layers[name](x)).relu_()

        skips = []
        for _ in self.RISES:
            skips.append(block(block(x)))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = block(block(x))
        for name, _, _ in self.RISES:
            x = block(cat([skips.pop(), layers[name](x)], 1))
        return self.classes(x)


def train_step(network: nn.Module, optimizer: Optimizer, x: Tensor, y: Tensor) -> float:
    optimizer.zero_grad()
    loss = nn.functional.cross_entropy(network(x), y)
    loss.backward()
    optimizer.step()
    return float(loss.item())
