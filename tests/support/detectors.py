"""Small detectors that end as the real ones do, and a second reading of their outputs in NumPy."""

import numpy as np
import onnx

from tests.support.small_models import node, normal, outputs, save

HEIGHT, WIDTH, CLASSES = 64, 96, 3
STRIDES = (8, 16, 32)
# Each anchor's column, row and stride.
CELLS = np.float32(
    [(x, y, s) for s in STRIDES for y in range(HEIGHT // s) for x in range(WIDTH // s)]
).T
SIZE = np.float32([WIDTH, HEIGHT, WIDTH, HEIGHT])[:, None]


class Builder:
    def __init__(self, damage, shift):
        self.nodes, self.weights, self.damage, self.shift = [], {}, damage, shift

    def __call__(self, operator, *inputs, name=None, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = name or f"t{len(self.nodes)}"
        self.nodes.append(node(operator, names, [name], **attributes))
        return name

    def constant(self, value):
        name = f"c{len(self.weights)}"
        self.weights[name] = value
        return name

    def conv(self, channels, stride, gain=1.0, bias=0.0):
        seed, shape = len(self.nodes), (channels, 3, stride, stride)
        weight = normal(seed, *shape) + self.damage * normal(seed + 1000, *shape)
        weight *= gain / stride / 3**0.5
        return self("Conv", "x", weight, np.zeros(channels) + bias, strides=[stride] * 2)

    def head(self, channels, repeats=1, **options):
        """Batch x channels x anchors."""
        shape = self("Constant", value_ints=[0, channels, -1])
        maps = [self.conv(channels, s, **options) for s in STRIDES * repeats]
        return self("Concat", *(self("Reshape", each, shape) for each in maps), axis=2)

    def scores(self, channels, repeats=1, bias=-3.0):
        return self("Sigmoid", self.head(channels, repeats, bias=bias + self.shift))

    def placed(self, corners=False, repeats=1, offset=0.5):
        cells = np.tile(CELLS, repeats)
        centre = self("Add", self.head(2, repeats, gain=0.3), cells[:2] + offset)
        half = self("Exp", self.head(2, repeats, gain=0.3))
        parts = [centre, self("Add", half, half)]
        if corners:
            parts = [self("Sub", centre, half), self("Add", centre, half)]
        return self("Mul", self("Concat", *parts, axis=1), cells[2])

    def join(self, *parts, turned=False):
        if turned:
            self("Transpose", self("Concat", *parts, axis=1), perm=[0, 2, 1], name="y")
        else:
            self("Concat", *parts, axis=1, name="y")


def yolox(b, boxes):
    b.join(boxes, b.scores(1, bias=-1.5), b.scores(CLASSES, bias=0), turned=True)


def fastestdet(b):
    objectness = b("Sigmoid", b.conv(1, 8, bias=b.shift - 0.5))
    b.join(objectness, b.conv(4, 8), b("Softmax", b.conv(CLASSES, 8), axis=1))


def ssd(b, priors=True):
    logits = b.head(CLASSES + 1, bias=np.float32([2 - b.shift] + [0] * CLASSES))
    b("Softmax", b("Transpose", logits, perm=[0, 2, 1]), name="y")
    boxes = b("Div", b.placed(corners=True), SIZE) if priors else b.head(4)
    b("Transpose", boxes, perm=[0, 2, 1], name="z")


def with_masks(b):
    b.join(b.placed(), b.scores(CLASSES), b.head(5))
    b("Identity", b.conv(5, 4), name="z")


BUILDERS = {
    "yolov8": lambda b: b.join(b.placed(), b.scores(CLASSES)),
    "transposed": lambda b: b.join(b.placed(), b.scores(CLASSES), turned=True),
    "fractions": lambda b: b.join(b("Div", b.placed(), SIZE), b.scores(CLASSES)),
    "corners": lambda b: b.join(b.placed(corners=True), b.scores(CLASSES)),
    "masks": with_masks,
    "yolov5": lambda b: b.join(b.placed(repeats=3), b.scores(1 + CLASSES, 3, -1.5), turned=True),
    "yolox": lambda b: yolox(b, b.head(4, gain=0.3)),
    "decoded yolox": lambda b: yolox(b, b.placed(offset=0)),
    "fastestdet": fastestdet,
    "ssd": ssd,
    "ssd without priors": lambda b: ssd(b, priors=False),
}


def write_detector(espalier, kind, name="model.onnx", damage=0.0, shift=0.0, **metadata):
    """`damage` adds noise to every weight, and `shift` raises every score."""
    builder = Builder(damage, shift)
    BUILDERS[kind](builder)
    ends = [each for each in "yz" if any(each in n.output for n in builder.nodes)]
    save(espalier, builder.nodes, builder.weights, [3, HEIGHT, WIDTH], ends, name)
    model = onnx.load(espalier.folder / name)
    onnx.helper.set_model_props(model, {key: str(value) for key, value in metadata.items()})
    onnx.save(model, espalier.folder / name)


def corners_of(centres):
    return np.concatenate([centres[:2] - centres[2:] / 2, centres[:2] + centres[2:] / 2])


def proposals(kind, y, z=None, size=SIZE):
    """One picture's corners, as 4 x anchors, and its scores, as classes x anchors."""
    if kind == "ssd":
        return z.T * size, y.T[1:]
    if kind == "fastestdet":
        rows, columns = y.shape[1:]
        grid = np.stack(np.meshgrid(range(columns), range(rows)))
        centres = (grid + np.tanh(y[1:3])) / np.reshape([columns, rows], (2, 1, 1))
        boxes = np.concatenate([centres, 1 / (1 + np.exp(-y[3:5]))]).reshape(4, -1)
        return corners_of(boxes) * size, (y[0] ** 0.6 * y[5:] ** 0.4).reshape(-1, rows * columns)
    if "yolox" in kind or kind == "yolov5":
        y = y.T
        if kind == "yolox":
            y[:4] = np.concatenate([y[:2] + CELLS[:2], np.exp(y[2:4])]) * CELLS[2]
        return corners_of(y[:4]), y[4] * y[5:]
    y = y.T if kind == "transposed" else y
    boxes = y[:4] if kind == "corners" else corners_of(y[:4])
    return boxes * (size if kind == "fractions" else 1), y[4 : 4 + CLASSES]


def overlap(a, b):
    shared = np.prod(np.maximum(0, np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2])))
    return shared / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - shared)


def chosen(corners, scores, threshold, iou, size=SIZE):
    """Each box's class and corners. With no `iou`, every class of every anchor counts."""
    if iou is not None:
        scores = np.where(scores == scores.max(0), scores, 0)
    kept = []
    for label, anchor in sorted(np.argwhere(scores > threshold), key=lambda at: -scores[tuple(at)]):
        box = corners[:, anchor]
        if iou is None or all(c != label or overlap(box, other) <= iou for c, other in kept):
            kept.append((label, box))
    clipped = [(label, np.clip(box, 0, size[:, 0])) for label, box in kept]
    return [(label, box) for label, box in clipped if all(box[2:] > box[:2])]


def found_by(espalier, model, x, kind, threshold, iou):
    samples = zip(*outputs(espalier, model, x), strict=True)
    return [chosen(*proposals(kind, *each), threshold, iou) for each in samples]


def count_boxes(source, other):
    """As `eval` gives them, from each picture's boxes."""
    kept = 0
    for before, after in zip(source, other, strict=True):
        pairs = [
            (overlap(a, b), i, j)
            for i, (label, a) in enumerate(before)
            for j, (same, b) in enumerate(after)
            if label == same
        ]
        while pairs and max(pairs)[0] >= 0.5:
            _, i, j = max(pairs)
            pairs = [pair for pair in pairs if pair[1] != i and pair[2] != j]
            kept += 1
    return {"source": sum(map(len, source)), "kept": kept, "new": sum(map(len, other)) - kept}
