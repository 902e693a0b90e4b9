"""Networks in the shapes that users bring, and ways to ready them for export."""

import torch
from torch import nn


def conv(inputs, outputs, kernel=1, stride=1):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.SiLU(),
    )


class C2f(nn.Module):
    """Splits its channels in two, and joins both halves with a chain of blocks on the second."""

    def __init__(self, inputs, outputs, blocks=1, residual=True):
        super().__init__()
        half = outputs // 2
        self.first = conv(inputs, outputs)
        self.blocks = nn.ModuleList(
            nn.Sequential(conv(half, half, 3), conv(half, half, 3)) for _ in range(blocks)
        )
        self.last = conv((2 + blocks) * half, outputs)
        self.residual = residual

    def forward(self, x):
        parts = list(self.first(x).chunk(2, 1))
        for block in self.blocks:
            parts.append(parts[-1] + block(parts[-1]) if self.residual else block(parts[-1]))
        return self.last(torch.cat(parts, 1))


class Sppf(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.first = conv(channels, channels // 2)
        self.pool = nn.MaxPool2d(5, 1, 2)
        self.last = conv(2 * channels, channels)

    def forward(self, x):
        parts = [self.first(x)]
        for _ in range(3):
            parts.append(self.pool(parts[-1]))
        return self.last(torch.cat(parts, 1))


class Detect(nn.Module):
    """Gives each cell's box (centre and size, in pixels) and class scores."""

    BINS = 16
    STRIDES = (8, 16, 32)

    def __init__(self, channels, classes):
        super().__init__()

        def branches(outputs):
            return nn.ModuleList(
                nn.Sequential(conv(c, channels[0], 3), nn.Conv2d(channels[0], outputs, 1))
                for c in channels
            )

        self.boxes = branches(4 * self.BINS)
        self.scores = branches(classes)
        self.classes = classes
        self.dfl = nn.Conv2d(self.BINS, 1, 1, bias=False).requires_grad_(False)
        self.dfl.weight.copy_(torch.arange(self.BINS).view(1, -1, 1, 1))

    def anchors(self, levels):
        centres, strides = [], []
        for level, stride in zip(levels, self.STRIDES, strict=True):
            height, width = level.shape[2:]
            rows = torch.arange(height, dtype=torch.float32) + 0.5
            columns = torch.arange(width, dtype=torch.float32) + 0.5
            y, x = torch.meshgrid(rows, columns, indexing="ij")
            centres.append(torch.stack((x, y), -1).view(-1, 2))
            strides.append(torch.full((height * width, 1), float(stride)))
        return torch.cat(centres).T.unsqueeze(0), torch.cat(strides).T

    def forward(self, levels):
        batch = levels[0].shape[0]
        cells = [
            torch.cat((box(x), score(x)), 1).view(batch, 4 * self.BINS + self.classes, -1)
            for x, box, score in zip(levels, self.boxes, self.scores, strict=True)
        ]
        bins, logits = torch.cat(cells, 2).split((4 * self.BINS, self.classes), 1)
        count = bins.shape[2]
        bins = bins.view(batch, 4, self.BINS, count).transpose(2, 1).softmax(1)
        before, after = self.dfl(bins).view(batch, 4, count).chunk(2, 1)
        centres, strides = self.anchors(levels)
        low, high = centres - before, centres + after
        boxes = torch.cat(((low + high) / 2, high - low), 1) * strides
        return torch.cat((boxes, logits.sigmoid()), 1)


class Yolo(nn.Module):
    """YOLOv8's shape; its nano model has a `width` of 16. An image's sides are multiples of 32."""

    def __init__(self, width=8, classes=3):
        super().__init__()
        w = width
        self.to8 = nn.Sequential(
            conv(3, w, 3, 2),
            conv(w, 2 * w, 3, 2),
            C2f(2 * w, 2 * w),
            conv(2 * w, 4 * w, 3, 2),
            C2f(4 * w, 4 * w, 2),
        )
        self.to16 = nn.Sequential(conv(4 * w, 8 * w, 3, 2), C2f(8 * w, 8 * w, 2))
        self.to32 = nn.Sequential(conv(8 * w, 16 * w, 3, 2), C2f(16 * w, 16 * w), Sppf(16 * w))
        self.up = nn.Upsample(scale_factor=2)
        self.up16 = C2f(24 * w, 8 * w, residual=False)
        self.up8 = C2f(12 * w, 4 * w, residual=False)
        self.halve8 = conv(4 * w, 4 * w, 3, 2)
        self.down16 = C2f(12 * w, 8 * w, residual=False)
        self.halve16 = conv(8 * w, 8 * w, 3, 2)
        self.down32 = C2f(24 * w, 16 * w, residual=False)
        self.detect = Detect((4 * w, 8 * w, 16 * w), classes)

    def forward(self, x):
        x8 = self.to8(x)
        x16 = self.to16(x8)
        x32 = self.to32(x16)
        x16 = self.up16(torch.cat((self.up(x32), x16), 1))
        x8 = self.up8(torch.cat((self.up(x16), x8), 1))
        x16 = self.down16(torch.cat((self.halve8(x8), x16), 1))
        x32 = self.down32(torch.cat((self.halve16(x16), x32), 1))
        return self.detect([x8, x16, x32])


def with_statistics(model, shape):
    """Sets batch norm's statistics from noise, so that an untrained model's signal lasts."""
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        model.train()(torch.randn(8, *shape))
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 0.1
    return model.eval()


def export(model, shape, path, dynamo, free_axes=(), **options):
    """Exports at a batch of 1, with PyTorch's new exporter or its old one."""
    if free_axes and dynamo:
        options["dynamic_shapes"] = (dict.fromkeys(free_axes, torch.export.Dim.DYNAMIC),)
    elif free_axes:
        options["dynamic_axes"] = {"images": {axis: f"size{axis}" for axis in free_axes}}
    # The new exporter takes a size of 1 to be fixed.
    x = torch.randn(2 if 0 in free_axes else 1, *shape)
    torch.onnx.export(model, (x,), path, input_names=["images"], dynamo=dynamo, **options)
    return path
