"""Makes ncnn's float files int8, in the form that its ncnn2int8 writes: its wheel has no such tool.

Weights get a scale for each filter. An activation's is the one with the least squared error. A
layer that only convolutions read gives them bytes.
"""

import io
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.peers import convert_for_ncnn, load_in_ncnn

QUANTIZED = {"Convolution", "ConvolutionDepthWise", "InnerProduct"}
BYTES_TAG = struct.pack("<I", 0x000D4B38)
# The keys of a layer's settings.
OUTPUTS, GROUPS, INT8 = "0", "7", "8"


@dataclass
class Layer:
    kind: str
    name: str
    inputs: list[str]
    outputs: list[str]
    settings: dict[str, str]

    @staticmethod
    def parse(line: str) -> "Layer":
        kind, name, reads, makes, *rest = line.split()
        inputs, blobs = int(reads), int(reads) + int(makes)
        settings = dict(item.split("=") for item in rest[blobs:])
        return Layer(kind, name, rest[:inputs], rest[inputs:blobs], settings)

    def __str__(self) -> str:
        counts = f"{self.kind} {self.name} {len(self.inputs)} {len(self.outputs)}"
        settings = (f"{key}={value}" for key, value in self.settings.items())
        return " ".join([counts, *self.inputs, *self.outputs, *settings])

    def takes_int8(self) -> bool:
        """Groups of several channels give wrong outputs in it."""
        outputs = self.settings.get(OUTPUTS)
        return self.kind in QUANTIZED and self.settings.get(GROUPS, outputs) == outputs

    def passes_bytes(self) -> bool:
        return self.takes_int8() and self.kind != "InnerProduct"

    def read_parameters(self, file: io.BytesIO) -> tuple[np.ndarray, bytes]:
        """Its weights, and its biases as they are stored."""
        has_bias, size = ("1", "2") if self.kind == "InnerProduct" else ("5", "6")
        weights = np.frombuffer(file.read(4 + 4 * int(self.settings[size])), np.float32)[1:]
        biases = int(self.settings.get(has_bias, 0)) * int(self.settings[OUTPUTS])
        return weights, file.read(4 * biases)


def best_scale(values: np.ndarray) -> np.float32:
    def error(scale: float) -> float:
        return np.square(np.clip(np.rint(values * scale), -127, 127) / scale - values).sum()

    return np.float32(min(127 / abs(values).max() * np.geomspace(1, 16, 17), key=error))


def input_scales(
    model: Path, blobs: Sequence[str], samples: Sequence[np.ndarray]
) -> dict[str, np.float32]:
    import ncnn

    net, random = load_in_ncnn(model, 1), np.random.default_rng(1)
    net.opt.lightmode = False
    seen: dict[str, list[np.ndarray]] = {blob: [] for blob in blobs}
    for x in samples:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(x[0]))
            for blob, drawn in seen.items():
                values = np.array(extractor.extract(blob)[1]).ravel()
                drawn.append(random.choice(values, 400_000 // len(samples)))
    return {blob: best_scale(np.concatenate(drawn)) for blob, drawn in seen.items()}


def last_readers(layers: Sequence[Layer], blob: str) -> list[Layer]:
    """Past any layers that only hand it on."""
    found = []
    for layer in (each for each in layers if blob in each.inputs):
        if layer.kind == "Split":
            found += [reader for copy in layer.outputs for reader in last_readers(layers, copy)]
        else:
            found.append(layer)
    return found


def quantize_for_ncnn(model: Path, out: Path, samples: Sequence[np.ndarray]) -> None:
    """Leaves the files that `in_ncnn` reads for `out`."""
    convert_for_ncnn(model, samples[0].shape)
    magic, counts, *lines = model.with_suffix(".ncnn.param").read_text().splitlines()
    layers = [Layer.parse(line) for line in lines]
    blobs = [layer.inputs[0] for layer in layers if layer.takes_int8()]
    scales = input_scales(model, blobs, samples)
    floats, parts = io.BytesIO(model.with_suffix(".ncnn.bin").read_bytes()), []
    for layer in layers:
        if layer.kind not in QUANTIZED and not layer.kind.startswith("Deconvolution"):
            continue
        weights, biases = layer.read_parameters(floats)
        if not layer.takes_int8():
            parts += [bytes(4), weights.tobytes(), biases]
            continue
        filters = weights.reshape(int(layer.settings[OUTPUTS]), -1)
        factors = (127 / abs(filters).max(1).clip(1e-9)).astype(np.float32)
        levels = np.rint(filters * factors[:, None]).astype(np.int8).tobytes()
        parts += [BYTES_TAG, levels, bytes(-len(levels) % 4), biases, factors.tobytes()]
        parts.append(scales[layer.inputs[0]].tobytes())
        form = 1 if layer.kind == "ConvolutionDepthWise" else 2
        readers = last_readers(layers, layer.outputs[0])
        if readers and all(each.passes_bytes() for each in (layer, *readers)):
            form += 100
            scales |= {each.inputs[0]: scales[readers[0].inputs[0]] for each in readers}
            parts.append(scales[readers[0].inputs[0]].tobytes())
        layer.settings[INT8] = str(form)
    if floats.read():
        raise SystemExit(f"{model} has a layer with weights that is unknown here")
    out.with_suffix(".ncnn.param").write_text("\n".join([magic, counts, *map(str, layers), ""]))
    out.with_suffix(".ncnn.bin").write_bytes(b"".join(parts))
