"""ONNX Runtime's own int8."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization


class Samples(quantization.CalibrationDataReader):
    def __init__(self, samples: Iterator[np.ndarray], name: str) -> None:
        self.samples, self.name = samples, name

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({self.name: x} for x in self.samples), None)


def quantize_static(source: Path, out: Path, samples: Iterator[np.ndarray]) -> None:
    """In the form that both peers run fastest and rightly."""
    name = onnx.load(source).graph.input[0].name
    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(
        source,
        out,
        Samples(samples, name),
        activation_type=unsigned,
        per_channel=True,
        reduce_range=True,
    )
