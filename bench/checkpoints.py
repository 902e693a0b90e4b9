"""Reads the model in a checkpoint without Espalier's help. See trainer/loop/checkpoint.proto."""

from pathlib import Path

import onnx
import torch
from google.protobuf import empty_pb2, unknown_fields


def field(message: bytes, number: int) -> bytes:
    parsed = empty_pb2.Empty.FromString(message)
    return next(f.data for f in unknown_fields.UnknownFieldSet(parsed) if f.field_number == number)


def constants_after(run: Path, stage: str) -> dict[str, torch.Tensor]:
    """By name, as they were at the end of `stage` in the folder `run`."""
    checkpoint = next((run / "checkpoints").glob(f"*-{stage}.ckpt"))
    model = onnx.load_from_string(field(field(checkpoint.read_bytes(), 3), 1))
    return {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in model.graph.initializer}


def state_after(run: Path, stage: str) -> dict[str, torch.Tensor]:
    """A checkpoint's constants under PyTorch's names."""
    roles = {"weight": "weight", "bias": "bias", "mean": "running_mean", "variance": "running_var"}
    state = {}
    for name, tensor in constants_after(run, stage).items():
        layer, _, role = name.rpartition(".")
        if role in roles:
            state[f"{layer.replace('.', '_')}.{roles[role]}"] = tensor
    return state
