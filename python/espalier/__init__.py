"""Finds the fastest form of a convolutional network that is still accurate.

result = espalier.compress("model.onnx", "pictures/", mean=0.5, std=0.5, max_drop=1)
outputs = espalier.Model(result.model)(array)
"""

from espalier._commands import compress, eval, inspect, run, time
from espalier._errors import CheckFailed, DeviceError, Error, EspalierWarning, InputError
from espalier._library import VERSION as __version__
from espalier._model import Model
from espalier._results import (
    Compressed,
    Drop,
    Evaluation,
    Inspection,
    Layer,
    LayerTime,
    Run,
    Scores,
    ShapeTime,
    Timing,
    Trial,
)

__all__ = [
    "CheckFailed",
    "Compressed",
    "DeviceError",
    "Drop",
    "Error",
    "EspalierWarning",
    "Evaluation",
    "InputError",
    "Inspection",
    "Layer",
    "LayerTime",
    "Model",
    "Run",
    "Scores",
    "ShapeTime",
    "Timing",
    "Trial",
    "__version__",
    "compress",
    "eval",
    "inspect",
    "run",
    "time",
]
